"""Reading a column of durations, or of times of day, which count from midnight."""

import polars as pl

from frugalfit.fronts import option
from frugalfit.tables.table import Table

# This matches 8:30, 30:00:05.5 and 8:30 PM, and also pandas' "-1 days +06:00:00" and Python's "1 day, 6:00:00".
_CLOCK = (
    r"(?i)^(?:(?<days>-?\d{1,6}) days?,? ?\+?)?"
    r"(?:(?<minus>-)?(?<hours>\d{1,7}):(?<minutes>[0-5]\d)(?::(?<seconds>[0-5]\d(?:[.,]\d+)?))? ?(?<half>[ap])?\.?(?:m\.?)?)?$"
)


def looks_like_duration(text: pl.Series) -> pl.Series:
    """Mark the cells that are written like a clock.

    Dilutions such as 1:10 and 1:20 are not marked. Nor are "7 days" and "28 days", which are numbers with a unit.
    """
    if text.str.contains(r"^1:\d+$").all() or not text.str.contains(":", literal=True).any():
        return pl.repeat(False, len(text), eager=True)
    return text.str.contains(_CLOCK).fill_null(False)


def durations_in(text: pl.Series) -> pl.Series:
    """Read each cell as a duration, with null for a cell that is not one."""
    days, hours, minutes, seconds = (
        pl.col(name).str.replace(",", ".").cast(pl.Float64).fill_null(0)
        for name in ("days", "hours", "minutes", "seconds")
    )
    half = pl.col("half").str.to_lowercase()
    hours = pl.when(half.is_null()).then(hours).otherwise(hours % 12 + 12 * (half == "p"))
    clock = (3600 * hours + 60 * minutes + seconds) * pl.when(pl.col("minus").is_null()).then(1).otherwise(-1)
    microseconds = ((86_400 * days + clock) * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
    found = pl.col("days").is_not_null() | pl.col("hours").is_not_null()
    return text.str.extract_groups(_CLOCK).struct.unnest().select(pl.when(found).then(microseconds)).to_series()


def read_durations(table: Table, column: str, text: pl.Series) -> pl.Series:
    durations = durations_in(text)
    remedy = f"Write it as 8:30:00, or name the column in {option('category')} or {option('drop')}." + table.lines_hint
    table.refuse_cell(column, text.is_not_null() & durations.is_null(), f"is not a time like the others. {remedy}")
    return durations.alias(column)
