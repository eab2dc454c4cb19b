"""What a single cell looks like, before its column has a meaning."""

import re
from collections.abc import Sequence
from typing import TypeAlias

from frugalfit.tables.table import SPREADSHEET_ERROR, header_key

Row: TypeAlias = Sequence[str]

# R, pandas, databases, Minitab (*), JMP and SAS (. and a bullet) write these for no value.
BLANKS = ["na", "n/a", "#n/a", "n.a.", "<na>", "nan", "nat", "null", "none", "*", ".", "\u2022", "?"]
COMMENT = re.compile(r"\s*(#|%|//|!)+\s*")

_CODES = "USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|NZD|HKD|SGD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|KRW|RUB|ILS|AED|SAR|THB|IDR"
# A currency is a sign with any letters of its country, as in US$, or a known code or abbreviation.
# Other letters before a number are no currency, since they may name a lot, as in LOT 12.
CURRENCY = rf"(?:[A-Z]{{0,3}}[$£¤¥฿\u20a0-\u20c0]|{_CODES}|kr\.?|zł|Kč|S?Fr\.|Rs[. ]|Rp[. ])"

COMMA_OR_THOUSANDS = r"[-+]?[1-9]\d{0,2},\d{3}"
"""This matches a number such as 1,250, whose comma may be a decimal mark or a separator of thousands."""

_NUMBER = re.compile(r"[-+\u2212]?(\d+([.,]\d*)?|[.,]\d+)([eEdD][-+]?\d+)?")
# A value is a number in any format, a date, a time, or what a lab writes in their place, such as <0.5.
_VALUE = re.compile(
    rf"([-+\u2212\u2013(<>~\s]|{CURRENCY})*[.,]?\d([-+\u2212\d.,:/%)'\u2019\seEdDTZ]*[\d.%)Z])?( [AP]M|\s*{CURRENCY}\)?)?"
    rf"|{CURRENCY}\s*-|-\s*{CURRENCY}|{SPREADSHEET_ERROR}"
)
_WORDS_FOR_VALUES = {*BLANKS, "failed", "true", "false", "yes", "no", "inf", "-inf"}
_UNIT = re.compile(
    r"[(\[].*[)\]]|\S{0,5}[°%‰^²³]\S{0,5}( \S{1,3})?|-+|\d+[sdn]|"
    r"(1|[pnuµμmcdkMGh]?(g|m|s|[lL]|M|mol|Pa|bar|N|J|W|Wh|V|A|Hz|S|K|eV|Ω|ohm)[23]?|[dD]eg ?[CFKT]?|[vV]olts|[CF]|"
    r"h|hr|yr|min|sec|d|(day|hour|year)s?|ppm|ppb|rpm|psi|lb|ft|in|dB|rad|AU|a\.u\.|wt|counts|units?|USD|EUR)([/*·. ][^\s(\[]+)?"
)


class StoredNumber(str):
    """The text of a number that a workbook or JSON holds as a number. Its decimal mark is always a point."""

    # A sheet holds millions of these, so they carry no dictionary of attributes.
    __slots__ = ()


class CoveredCell(str):
    """A cell that a merged range covers. It counts as empty while the table is being found in the sheet.

    A title that is merged across the sheet would otherwise look like a row of names or data.

    Attributes:
        shown: The text of the range's first cell, which a person sees here too.
        line: The number of the range's first row.
    """

    shown: str
    line: int

    def __new__(cls, shown: str, line: int) -> "CoveredCell":
        cell = super().__new__(cls)
        cell.shown, cell.line = shown, line
        return cell


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def number_in(cell: str) -> float | None:
    """Return the cell's plain number, with either decimal mark, or None if it holds anything else."""
    return float(re.sub("[dD]", "e", cell).replace(",", ".").replace("\u2212", "-")) if is_number(cell) else None


def is_value(cell: str) -> bool:
    """Whether the cell could stand in a column of numbers or dates."""
    return bool(_VALUE.fullmatch(cell := cell.strip())) or cell.lower() in _WORDS_FOR_VALUES


def is_word(cell: str) -> bool:
    """Whether the cell is filled with text that could not stand in a column of numbers or dates."""
    return bool(cell.strip()) and not is_value(cell)


def is_unit(cell: str) -> bool:
    """Whether the cell looks like a unit of measurement, such as mg/L, °C or anything in brackets."""
    return bool(_UNIT.fullmatch(cell.strip())) and not is_value(cell)


def is_setting(row: Row) -> bool:
    """Whether the row is a line such as "Gain: 5" or "gain = 5" that was cut at its spaces."""
    return any(cell.endswith(":") or cell == "=" for cell in row[:6])


def shape_of(cell: str) -> str:
    """Reduce each run of letters to "a" and each run of digits to "9", so that J07 and K123 have one shape."""
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", cell.strip()[:100]))


def filled(row: Row) -> list[str]:
    """Return the row's cells that are not empty, without their surrounding spaces."""
    return [cell for cell in map(str.strip, row) if cell]


def wanted_in(row: Row, wanted: Sequence[str]) -> int:
    """Count how many of the wanted column names are cells of the row."""
    keys = {header_key(cell.lstrip("'")) for cell in row if len(cell) < 1000}
    return sum(header_key(name.lstrip("'")) in keys for name in wanted)
