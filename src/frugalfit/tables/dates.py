"""Reading a column of dates, of durations, or of times of day, which count from midnight."""

import polars as pl

from frugalfit.fronts import option
from frugalfit.tables.habits import DateOrder
from frugalfit.tables.table import Table

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_SHAPES = [
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.](\d\d){1,2}",
    rf"\d\d?[-/. ]*{_MONTH}[-/. ,]*\d\d",
    rf"{_MONTH}[-/. ]+\d\d?[-/, ]+\d\d",
]
# Only a time or a zone may follow. With anything else it is a name, such as 07Apr2025-oak-1.
_END = r"(\d\d)?([T:, ]+(at )?\d\d?([:.h]\d\d.*|\d*Z?| ?[ap]m)| ?(Z|UTC|[-+]\d\d:\d\d))?$"
_TIMES = ["", " %H:%M", " %H:%M:%S%.f", " %I:%M %p", " %I:%M:%S %p", " %H:%M%#z", " %H:%M:%S%.f%#z"]
_UNAMBIGUOUS = ["%Y-%m-%d", "%d-%B-%Y"]
# This matches 8:30, 30:00:05.5 and 8:30 PM, and also pandas' "-1 days +06:00:00" and Python's "1 day, 6:00:00".
_CLOCK = (
    r"(?i)^(?:(?<days>-?\d{1,6}) days?,? ?\+?)?"
    r"(?:(?<minus>-)?(?<hours>\d{1,7}):(?<minutes>[0-5]\d)(?::(?<seconds>[0-5]\d(?:[.,]\d+)?))? ?(?<half>[ap])?\.?(?:m\.?)?)?$"
)


def looks_like_date(text: pl.Series) -> pl.Series:
    return text.str.contains(f"(?i)^({'|'.join(_SHAPES)}){_END}").fill_null(False)


def read_dates(table: Table, column: str, text: pl.Series) -> pl.Series:
    """Read the cells of a column as moments in time. A moment with a time zone is moved to UTC."""
    by_day, by_month = date_readings(text)
    order = table.habits.dates
    if order is None and by_day.null_count() == by_month.null_count():
        # No country writes the month first with dots.
        unclear = (by_day != by_month) & ~text.str.contains(r"^\d+\.")
        remedy = f"Say which with {option('dates', 'day-first')} or {option('dates', 'month-first')}."
        table.refuse_cell(column, unclear, f"may be day first or month first. {remedy}")
    if order is None and by_month.null_count() < by_day.null_count():
        order = DateOrder.MONTH_FIRST
    moments = by_month if order == DateOrder.MONTH_FIRST else by_day
    remedy = (
        f"Write it as 2026-12-31, or name the column in {option('category')} or {option('drop')}." + table.lines_hint
    )
    table.refuse_cell(column, text.is_not_null() & moments.is_null(), f"is not a date like the others. {remedy}")
    return moments.alias(column)


def date_readings(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Read each cell twice: with the day first, and with the month first. A reading that fails is null."""
    text = (
        text.str.replace(r"^(\d+)[/.](\d+)[/.](\d+)", "${1}-${2}-${3}")
        .str.replace(rf"(?i)^(\d\d?)[-/. ]*{_MONTH}[-/. ,]*(\d+)", "${1}-${2}-${3}")
        .str.replace(rf"(?i)^{_MONTH}[-/. ]+(\d\d?)[-/, ]+(\d+)", "${2}-${1}-${3}")
        .str.replace(r"^(\d+-\w+-\d+)[T:, ]+(\d)", "${1} ${2}")
        .str.replace(r"\s*(Z|UTC)$", "+00:00")
        # Two-digit years are read as spreadsheets read them, with 30 to 99 in the last century.
        .str.replace(r"^(\d\d?-\w+-)([0-2]\d)( |$)", "${1}20${2}${3}")
        .str.replace(r"^(\d\d?-\w+-)([3-9]\d)( |$)", "${1}19${2}${3}")
    )
    text = text.set(~text.str.contains(r"^(\d{4}-|\d\d?-\w+-\d{4})").fill_null(False), None)
    year_last = text.str.contains(r"^\d\d?-\d").fill_null(False)
    clear, unclear = _parse(text.set(year_last, None), _UNAMBIGUOUS), text.set(~year_last, None)
    return clear.fill_null(_parse(unclear, ["%d-%m-%Y"])), clear.fill_null(_parse(unclear, ["%m-%d-%Y"]))


def _parse(text: pl.Series, days: list[str]) -> pl.Series:
    """Read each cell by the first format that fits it, which is one of `days` followed by any form of the time."""
    moments = pl.Series([None] * len(text), dtype=pl.Datetime("us"))
    for form in (day + time for day in days for time in _TIMES):
        if moments.null_count() == text.null_count():
            break
        moments = moments.fill_null(text.str.to_datetime(form, time_unit="us", strict=False).dt.replace_time_zone(None))
    return moments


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
    """Read the cells of a column as durations, and refuse a filled one that is none."""
    durations = durations_in(text)
    remedy = f"Write it as 8:30:00, or name the column in {option('category')} or {option('drop')}." + table.lines_hint
    table.refuse_cell(column, text.is_not_null() & durations.is_null(), f"is not a time like the others. {remedy}")
    return durations.alias(column)
