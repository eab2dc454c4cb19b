"""Telling whether two rows have the same settings, however each was written or stored."""

import polars as pl

from frugalfit.campaign.as_run import typed_cells
from frugalfit.pool.column import MISSING_LEVEL, level_key
from frugalfit.pool.series import as_text
from frugalfit.tables.kinds import ColumnKind

# A spreadsheet keeps 15 significant digits, and arithmetic may have spoilt the last few of those.
_DIGITS = 13


def comparable(values: pl.Series, kind: ColumnKind, stored: pl.DataType) -> pl.Series:
    """Put a column into a form in which the same settings are equal. `stored` is the column's type in the pool."""
    if kind == "category":
        text = as_text(values).fill_null(MISSING_LEVEL)
        return text.replace({level: level_key(level) for level in text.unique()})
    if kind == "vector":
        return values.cast(pl.List(pl.Float32))
    if kind == "number":
        if stored == pl.Float32:
            values = values.cast(pl.Float32)
        return values.cast(pl.Float64).round_sig_figs(_DIGITS) + 0.0  # Adding 0 turns -0.0 into 0.0.
    return typed_cells(values.name, kind, values).cast(pl.Datetime("us") if kind == "date" else pl.Duration("us"))
