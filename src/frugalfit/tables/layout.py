"""Finding the table in a sheet: past titles above it, and without empty rows, empty columns or a row of totals."""

import itertools
import re
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeAlias

import polars as pl

from frugalfit.errors import InputError
from frugalfit.limits import check_width
from frugalfit.tables.formulas import unshielded
from frugalfit.tables.table import Table, header_key

Row: TypeAlias = Sequence[str]

_HEADER_SEARCH = 100
_NUMBER = re.compile(r"[-+]?[.,]?\d[-+\d.,eE]*")
_TOTALS = re.compile(r"(grand |sub)?(totals?|totale|sum|summe|gesamt)\s*:?", re.IGNORECASE)


class StoredNumber(str):
    """The text of a workbook's number cell."""


def wanted_in(row: Row, wanted: Sequence[str]) -> int:
    keys = {header_key(cell.lstrip("'")) for cell in row}
    return sum(header_key(name.lstrip("'")) in keys for name in wanted)


def table_of(source: str, sheet: Iterable[Row], wanted: Sequence[str], *, is_workbook: bool = False) -> Table:
    """`wanted` names columns that the header may have, which is the surest way to tell it from a title."""
    numbered = ((line, row) for line, row in enumerate(sheet, 1) if any(map(str.strip, row)))
    top = list(itertools.islice(numbered, _HEADER_SEARCH))
    if not top:
        raise InputError(f"{source} is empty. It needs a row of column names, then the data.")
    start = _header_position([row for _, row in top], wanted)
    header_line, header = top[start]
    check_width(_filled(header), source, "Keep fewer columns.")
    names = clean_text(pl.Series(header, dtype=pl.String)).to_list()
    if not wanted_in(header, wanted) and all(_NUMBER.fullmatch(name) for name in names if name):
        raise InputError(f"{source} starts with numbers in row {header_line}. Put a row of column names above them.")

    lines, rows, width = [], [], len(header)
    for line, row in itertools.chain(top[start + 1 :], numbered):
        if any(map(str.strip, row[width:])):
            raise InputError(
                f"{source}, row {line}, has {len(row)} cells but the header has {width}: {', '.join(row)[:100]!r}. "
                "Put quotes round any value that holds the separator, or name the extra column."
            )
        lines.append(line)
        rows.append(row if len(row) == width else [*row, *[""] * width][:width])

    notes = [f"Took row {header_line} of {source} as the header, and left out what is above it."] if start else []
    columns, stored = {}, {}
    for place, (name, cells) in enumerate(
        zip(names, zip(*rows, strict=True) if rows else [()] * width, strict=True), 1
    ):
        values = clean_text(pl.Series(name or "", cells, dtype=pl.String))
        if name in columns:
            raise InputError(f"{source} has two columns named {name!r}. Rename or remove one.")
        if name:
            columns[name] = values
            stored[name] = pl.Series(
                [isinstance(cell, StoredNumber) for cell in cells] if is_workbook else [], dtype=pl.Boolean
            )
        elif values.is_not_null().any():
            notes.append(f"Left out column {place} of {source}, which has no name.")
    table = Table(source, pl.DataFrame(columns), pl.Series(lines, dtype=pl.Int64), notes=tuple(notes))
    return _without_totals(replace(table, stored=pl.DataFrame(stored)) if is_workbook else table)


def clean_text(text: pl.Series) -> pl.Series:
    cleaned = unshielded(text.str.normalize("NFC").str.strip_chars().str.strip_chars("\ufeff\u200b"))
    return cleaned.replace("", None)


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _header_position(rows: list[Row], wanted: Sequence[str]) -> int:
    usual = statistics.median_low(map(_filled, rows[len(rows) // 2 :]))
    # A title, or a line such as "Operator, A. N.", is narrower than the data. A header may lack one name.
    wide = [k for k, row in enumerate(rows) if _filled(row) >= usual - (not row[0].strip() and usual > 2)]
    named = [k for k, row in enumerate(rows) if wanted_in(row, wanted) and 2 * _filled(row) > usual]
    named = [k for k in named if k <= wide[0] or not _is_data(rows[k], rows[k + 1 :], wanted)]
    return max(named, key=lambda k: (wanted_in(rows[k], wanted), _filled(rows[k]), -k)) if named else wide[0]


def _is_data(row: Row, below: list[Row], wanted: Sequence[str]) -> bool:
    """A data cell can spell a wanted name too, such as the y of a yes/no column."""
    if wanted_in(row, wanted) > 1:
        return False
    column = next(j for j, cell in enumerate(row) if wanted_in([cell], wanted))
    repeats = any(other[column : column + 1] == row[column : column + 1] for other in below)
    return repeats or not below or any(map(_NUMBER.fullmatch, map(str.strip, row)))


def _without_totals(table: Table) -> Table:
    if len(table) < 3:
        return table
    column, label = next(((name, cell) for name, cell in table.cells.row(-1, named=True).items() if cell), ("", ""))
    if not _TOTALS.fullmatch(label) or (table.cells[column] == label).sum() > 1:
        return table
    note = f"Left out row {table.lines[-1]} of {table.source}, which holds totals."
    return replace(table.filter(table.lines != table.lines[-1]), notes=(*table.notes, note))
