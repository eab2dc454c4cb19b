"""Completing a table that names the pool's rows but lacks their columns, as an order with a hidden feature does."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from frugalfit.campaign.as_run import rows_as_run
from frugalfit.campaign.frames import read_with_index
from frugalfit.campaign.new_rows import rows_to_predict, table_kinds
from frugalfit.campaign.results.identify import positions_of
from frugalfit.campaign.snapshot import Snapshot
from frugalfit.campaign.storage.settings import Settings
from frugalfit.errors import InputError
from frugalfit.notices import Notice
from frugalfit.pool.encoding import Encoding
from frugalfit.tables.habits import Habits, Missing
from frugalfit.tables.reading import is_parquet, parquet_tables
from frugalfit.wording import listed


def left_out(data: Any, settings: Settings, habits: Habits | None) -> list[str]:
    """List the columns that a table lacks and that may be looked up in the pool by ID.

    That is allowed if the table has an order's columns, or only IDs and targets. In any other table a missing column
    may be a misspelling, so the list is empty.
    """
    from frugalfit.pool.parquet_files import ParquetFiles

    needed = list(dict.fromkeys([*table_kinds(settings), *settings.text, *settings.smiles]))
    try:
        if isinstance(data, str | Path) and is_parquet(Path(data)):
            table = next(parquet_tables(ParquetFiles(data), habits=habits), None)
        else:
            table = read_with_index(data, [settings.id_column, *needed], habits)
        if table is None or not table.find(settings.id_column):
            return []
        lacking = [name for name in needed if not table.find(name)]
        has_others = any(not table.is_among(c, [settings.id_column, *settings.targets]) for c in table.cells.columns)
    except InputError:
        return []
    is_order = all(name in settings.hide or settings.kinds.get(name) == "vector" for name in lacking)
    return lacking if is_order or not has_others else []


def lacks(names: list[str]) -> str:
    """Write the start of a message about columns that a table lacks."""
    noun = "columns" if len(names) > 1 else "column"
    return f"The table lacks the {noun} {listed(list(map(repr, names)))}"


def from_pool(
    data: Any,
    lacking: list[str],
    snapshot: Snapshot,
    usual: pl.DataFrame | None,
    habits: Habits | None,
    missing: Missing,
) -> Iterator[pl.DataFrame]:
    """Yield the pool's rows that the table names by ID, with the table's own values of the targets.

    Any features that the table does have must agree with the pool's, as planned or as run. Otherwise its IDs mean
    other rows.
    """
    settings, encoding = snapshot.ledger.settings, snapshot.required_model().encoding
    assert encoding is not None
    unread = {*lacking, *(name for name, kind in settings.kinds.items() if kind == "vector")}
    kinds = {name: kind for name, kind in table_kinds(settings).items() if name not in unread}
    texts = [name for name in (*settings.text, *settings.smiles) if name not in (*lacking, *kinds)]
    shown = replace(settings, kinds=kinds, show=texts, text=[], smiles=[], derived=[], cost=None, group=None)
    encoding = Encoding(tuple(column for column in encoding.columns if column.name in kinds))
    remedy = "For rows that are not the pool's, add every column."
    for part in rows_to_predict(data, shown, usual, encoding, habits, missing, full=True):
        ids = part.to_series()
        try:
            found = positions_of(ids.to_list(), snapshot.ledger, lambda: snapshot.source, lambda _: lacks(lacking))
        except InputError as error:
            raise InputError(f"{error} {remedy}", quoting=[error]) from error
        positions = np.array(found, np.intp)
        planned, as_run = snapshot.source.rows(positions), rows_as_run(snapshot.ledger, snapshot.source, positions)
        for name in (*kinds, *texts):
            if (differs := ~(_agree(part[name], planned[name]) | _agree(part[name], as_run[name]))).any():
                id_ = ids.filter(differs)[0]
                raise InputError(f"{lacks(lacking)}, and the pool's ID {id_!r} has another {name!r}. {remedy}")
        yield as_run.with_columns(part[target] for target in settings.targets if target in part)
    Notice("filled_from_pool", f"{lacks(lacking)}, so the pool's values are used for its IDs.").issue()


def _agree(told: pl.Series, own: pl.Series) -> pl.Series:
    """Compare two columns cell by cell. Numbers may differ by the rounding of single precision."""
    if told.dtype.is_numeric():
        return pl.Series(np.isclose(told.cast(pl.Float64), own.cast(pl.Float64), rtol=1e-6, atol=0))
    return told.eq_missing(own.cast(told.dtype, strict=False))
