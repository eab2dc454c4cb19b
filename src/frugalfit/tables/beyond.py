"""Cells that give a limit in place of a number, such as <0.2 and >8."""

from dataclasses import replace

import polars as pl

from frugalfit.tables.numbers import looks_numeric, read_numbers
from frugalfit.tables.table import Table
from frugalfit.wording import counted

_SIGN = r"^[<>≤≥]=?\s*"


def is_limit(cells: pl.Series) -> pl.Series:
    """Mark the cells that are a number behind a sign such as < or ≥."""
    if cells.dtype != pl.String:
        return pl.repeat(False, len(cells), eager=True)
    is_signed = cells.str.contains(_SIGN).fill_null(False)
    return is_signed & looks_numeric(without_signs(cells)) if is_signed.any() else is_signed


def without_signs(text: pl.Series) -> pl.Series:
    return text.str.replace(_SIGN, "")


def are_numbers_and_limits(text: pl.Series) -> bool:
    """Whether a column mixes plain numbers with limits, and holds nothing else.

    Bands such as <18, 18-65 and >65 fail this test and stay categories, and so does a column of limits alone.
    """
    limits = is_limit(text)
    return limits.any() and not limits.all() and looks_numeric(text.filter(~limits)).all()


def stand_ins(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Give each limit a number to stand for it: half of a limit such as <0.2, and otherwise the limit itself.

    `numbers` were read from `text` without the signs. Half of a negative limit would lie above it, so that one stays.
    """
    is_below = (text.str.contains("^[<≤]") & (numbers > 0)).fill_null(False)
    return (numbers / 2).zip_with(is_below, numbers)


def read_numbers_or_limits(table: Table, column: str, remedy: str) -> pl.Series:
    """Read a feature's numbers, with a stand-in for each limit. `remedy` ends the message about a bad cell."""
    numbers = read_numbers(bare := with_bare_limits(table, column), column, remedy)
    return numbers if bare is table else stand_ins(table.cells[column], numbers)


def with_bare_limits(table: Table, column: str) -> Table:
    """Return the table without the signs of one column's limits, or the very same table if there are none.

    The result has lost its codes for empty cells, so it serves only to read this column.
    """
    text = table.values(column)
    if not (limits := is_limit(text)).any():
        return table
    # The codes for no value are gone already, and must not take the 99 of >99.
    cells = table.cells.with_columns(without_signs(text).zip_with(limits, text))
    return replace(table, cells=cells, habits=replace(table.habits, na=()))


def limit_notes(table: Table, column: str) -> list[str]:
    """Return a note on how the column's limits were read, if it has any."""
    cells = table.values(column)
    if not len(limits := cells.filter(is_limit(cells))):
        return []
    return [
        f"Column {column!r} gives a limit, such as {limits[0]!r}, in {counted(len(limits), 'cell')}. Took < as half "
        "the limit (or the limit, if that is negative), and > as the limit."
    ]
