"""Reading a column of vectors."""

import numpy as np
import polars as pl

from frugalfit.fronts import option
from frugalfit.pool.series import as_matrix, vector_lengths
from frugalfit.tables.table import Table


def looks_like_vector(text: pl.Series) -> pl.Series:
    """Mark the cells that look like a list or an array that pandas wrote to CSV.

    It takes three numbers, since two in brackets are as likely to name an interval.
    """
    return text.str.contains(r"(?i)^\[\s*([-+.\de]+|nan)([,\s]+([-+.\de]+|nan)){2,}\s*\]$").fill_null(False)


def read_vectors(table: Table, column: str, size: int | None = None) -> pl.Series:
    """Read a column as arrays of one `size`, by default the commonest, with null for an empty cell."""
    cells = table.values(column)
    if cells.dtype == pl.String:
        parts = cells.str.extract_all(r"[^\s,\[\]]+")
        cells = parts.list.eval(pl.element().cast(pl.Float64, strict=False))
    inner = getattr(cells.dtype, "inner", pl.Null())
    if not (inner.is_numeric() or inner == pl.Boolean):
        table.refuse_cell(
            column, cells.is_not_null(), f"is not a vector of numbers. Name the column in {option('drop')}."
        )
        return pl.Series(column, [None] * len(cells), dtype=pl.Array(pl.Float32, size or 1))
    lengths = vector_lengths(cells)
    size = size or max(lengths.drop_nulls().mode().to_list(), default=0) or 1
    if (odd := (lengths != size).fill_null(False)).any():
        problem = f"holds {lengths.filter(odd)[0]} numbers, where the column's vectors have {size}. Mend it."
        table.refuse_cell(column, odd, problem)
    matrix = as_matrix(cells, size)
    spoiled = pl.Series(np.asarray(~np.isfinite(matrix).all(axis=1))) & cells.is_not_null()
    table.refuse_cell(column, spoiled, "holds a vector with NaN or infinity in it. Mend it, or remove the row.")
    return cells.cast(pl.Array(pl.Float32 if str(inner) in ("Float16", "Float32") else pl.Float64, size)).alias(column)
