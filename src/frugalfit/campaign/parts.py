"""A pool that is given as a list of Parquet files."""

from dataclasses import replace
from typing import Any

import polars as pl

from frugalfit.campaign.reference import _tables
from frugalfit.errors import InputError
from frugalfit.pool.parquet_files import ParquetFiles
from frugalfit.pool.parquet_folder import Paths, is_part, parquet_parts
from frugalfit.tables.habits import Habits
from frugalfit.tables.table import Table


def one_or_parts(pool: Any) -> Any:
    """A list of one table is that table. Only Parquet comes in several files."""
    if not isinstance(pool, list | tuple):
        return pool
    if len(pool) == 1:
        return pool[0]
    if other := next((file for file in parquet_parts(pool).files if not is_part(file)), None):
        raise InputError(
            f"Only Parquet files can be listed as one pool, and {other.name} is none. Join the tables first."
        )
    return pool


def read_parts(paths: Paths, habits: Habits) -> Table:
    """As one table, to copy."""
    if habits.lines is not None:
        raise InputError("--lines is for text files and workbooks, but Parquet has no header line. Leave it out.")
    files = ParquetFiles(paths)
    if not (parts := list(_tables(files, files.named_columns, habits))):
        raise InputError("The pool's files have no rows. Name files that hold the candidates.")
    return replace(
        parts[0],
        source="the pool",
        cells=pl.concat([part.cells for part in parts]),
        lines=pl.concat([part.lines for part in parts]),
        files=pl.concat([pl.repeat(part.source, len(part), eager=True) for part in parts]),
    )
