"""Checking that the features on a sheet of results are still those of its rows after a trip through a spreadsheet."""

import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from frugalfit.pool.column import level_key
from frugalfit.tables import ColumnKind
from frugalfit.tables.beyond import is_limit, stand_ins, without_signs
from frugalfit.tables.cells import number_in
from frugalfit.tables.dates import date_readings, durations_in, looks_like_date
from frugalfit.tables.numbers import Readings, is_blank
from frugalfit.tables.table import UNCALCULATED, Table, folded
from frugalfit.tables.writing import within_cell

_DAY = 86_400
_SPREADSHEET_1970 = 25_569
"""A spreadsheet's number for 1 January 1970."""


def differs(table: Table, column: str, kind: ColumnKind, own: Sequence[Any]) -> pl.Series:
    """Mark each filled cell that cannot be its row's `own` value, however it is read, to the digits that it shows."""
    if kind == "vector" or not len(table):
        return pl.repeat(False, len(table), eager=True)
    text = table.text(column)
    if kind == "number" and text.cast(pl.Float64, strict=False).to_list() == list(own):
        return pl.repeat(False, len(table), eager=True)  # This shortcut matters for a spectrum's thousand columns.
    # A column that is too narrow is saved as ####.
    says_nothing = is_blank(text) | text.str.contains(f"^(#+|{UNCALCULATED})$")
    compare = {"number": _same_numbers, "date": _same_dates, "duration": _same_durations, "category": _same_levels}
    return (~compare[kind](text, own).fill_null(False) & ~says_nothing).fill_null(False)


def _same_numbers(text: pl.Series, own: Sequence[Any]) -> pl.Series:
    values = pl.Series([None if value is None else float(value) for value in own], dtype=pl.Float64)
    text = text.str.to_lowercase().replace({"true": "1", "false": "0"})
    readings = Readings.of(without_signs(text).zip_with(is_limit(text), text))
    exponent = readings.text.str.extract(r"\de([-+]?\d{1,3})").cast(pl.Float64).fill_null(0)
    exponent -= 2 * text.str.contains("%", literal=True).cast(pl.Float64)
    same = pl.repeat(False, len(text), eager=True)
    for mark, reading in ((r"\.", readings.point), (",", readings.comma)):
        decimals = readings.text.str.extract(rf"{mark}(\d*)").str.len_chars().fill_null(0).cast(pl.Float64)
        # The slack is half of the last digit shown, plus the rounding of float32.
        slack = 0.5 * 10.0 ** (exponent - decimals) + 2e-7 * values.abs()
        same |= ((stand_ins(text, reading) - values).abs() <= slack).fill_null(False)
    return same


def _same_dates(text: pl.Series, own: Sequence[Any]) -> pl.Series:
    def seconds(moments: pl.Series) -> pl.Series:
        return moments.dt.timestamp("us") / 1e6

    values, slack = seconds(date_readings(pl.Series(map(str, own), dtype=pl.String))[0]), _last_unit(text)
    serial = (text.cast(pl.Float64, strict=False) - _SPREADSHEET_1970) * _DAY
    by_day, by_month = map(seconds, date_readings(text))
    return _any_near([by_day, by_month, serial], values, slack)


def _same_durations(text: pl.Series, own: Sequence[Any]) -> pl.Series:
    def seconds(cells: pl.Series) -> pl.Series:
        return durations_in(cells).dt.total_microseconds() / 1e6

    values, shown = seconds(pl.Series(map(str, own), dtype=pl.String)), seconds(text)
    # A cell may show only the time of day, or the duration as a number of days.
    whole_days = values // _DAY * _DAY
    days = text.cast(pl.Float64, strict=False) * _DAY
    return _any_near([shown, shown + whole_days, days], values, _last_unit(text).clip(upper_bound=60))


def _last_unit(text: pl.Series) -> pl.Series:
    """Return the smallest unit that each cell shows (a day, a minute or a second), in seconds."""
    colons = text.str.count_matches(":", literal=True).fill_null(0)
    return colons.replace_strict({0: _DAY, 1: 60}, default=1, return_dtype=pl.Float64)


def _any_near(readings: list[pl.Series], values: pl.Series, slack: pl.Series) -> pl.Series:
    """Mark the values that one of the readings could show, where `slack` is the last unit shown, in seconds.

    A spreadsheet cuts off what is below that unit, or rounds it. It never rounds a date up to the next day.
    """
    rounded_up = slack.clip(upper_bound=60) / 2
    near = ((values - reading < slack) & (reading - values <= rounded_up) for reading in readings)
    return pl.select(pl.any_horizontal(near)).to_series()


def _same_levels(text: pl.Series, own: Sequence[Any]) -> pl.Series:
    levels = [level_key(str(value).replace("\r\n", "\n")) for value in own]
    cells = [level_key(cell.replace("\r\n", "\n")) for cell in text.fill_null("")]
    known = set(levels)
    return pl.Series(
        [
            cell == level
            or _is_cut_short(level, cell)
            or _same_number(level, cell)
            or (cell not in known and _is_mangled(level, cell))
            for cell, level in zip(cells, levels, strict=True)
        ],
        dtype=pl.Boolean,
    )


def _is_cut_short(level: str, cell: str) -> bool:
    """Whether the cell is the start of a level that is too long for a spreadsheet to keep whole."""
    kept = within_cell(level)
    return kept != level and level.startswith(cell) and 2 * len(cell) > len(kept)


def _same_number(level: str, cell: str) -> bool:
    """Whether both are the same number. A spreadsheet gives 007 back as 7, and 1.10 perhaps as 1,1."""
    return number_in(level) is not None and number_in(level) == number_in(cell)


def _is_mangled(level: str, cell: str) -> bool:
    """Whether a spreadsheet could have made the cell of the level: as a date, a time, or in a poorer encoding."""
    if re.fullmatch(r"(?i)(\d+|[a-z]{3,9}) ?[-/:.]? ?\d+([-/:.]\d+)?", level) and not level.isdigit():
        is_day = re.fullmatch(r"(?i)\d\d?[-. ]+[a-z]{3}|[a-z]{3}[- ]\d\d|\d+:\d\d:00", cell)
        if is_day or looks_like_date(pl.Series([cell])).item():
            return True
    if folded(level) == folded(cell):
        return True
    lost = len(cell) == len(level) and all(
        a == b or (b == "?" and not a.isascii()) for a, b in zip(level, cell, strict=True)
    )
    return lost or cell == level.encode().decode("cp1252", errors="replace")
