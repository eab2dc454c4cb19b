"""What a single cell looks like, before its column has a meaning."""

import re
from collections.abc import Sequence
from typing import TypeAlias

from frugalfit.tables.table import SPREADSHEET_ERROR, header_key

Row: TypeAlias = Sequence[str]

# What R, pandas, databases, Minitab (*), JMP and SAS (. and a bullet) write for no value.
BLANKS = ["na", "n/a", "#n/a", "n.a.", "<na>", "nan", "nat", "null", "none", "*", ".", "\u2022", "?"]
COMMENT = re.compile(r"\s*(#|%|//|!)+\s*")

_CODES = "USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|NZD|HKD|SGD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|KRW|RUB|ILS|AED|SAR|THB|IDR"
# A sign with any letters of its country, as in US$; or a code or abbreviation. Other letters may name a lot: LOT 12.
CURRENCY = rf"(?:[A-Z]{{0,3}}[$£¤¥฿\u20a0-\u20c0]|{_CODES}|kr\.?|zł|Kč|S?Fr\.|Rs[. ]|Rp[. ])"

_NUMBER = re.compile(r"[-+\u2212]?(\d+([.,]\d*)?|[.,]\d+)([eEdD][-+]?\d+)?")
# Numbers however they are dressed, dates and times; and what a lab writes in their place, such as <0.5.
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
    return float(re.sub("[dD]", "e", cell).replace(",", ".").replace("\u2212", "-")) if is_number(cell) else None


def is_value(cell: str) -> bool:
    """Whether it could stand in a column of numbers or dates."""
    return bool(_VALUE.fullmatch(cell := cell.strip())) or cell.lower() in _WORDS_FOR_VALUES


def is_word(cell: str) -> bool:
    return bool(cell.strip()) and not is_value(cell)


def is_unit(cell: str) -> bool:
    return bool(_UNIT.fullmatch(cell.strip())) and not is_value(cell)


def is_setting(row: Row) -> bool:
    """A line such as "Gain: 5" or "gain = 5", cut at its spaces."""
    return any(cell.endswith(":") or cell == "=" for cell in row[:6])


def shape_of(cell: str) -> str:
    """J07 and K123 have one shape."""
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", cell.strip()[:100]))


def filled(row: Row) -> list[str]:
    return [cell for cell in map(str.strip, row) if cell]


def wanted_in(row: Row, wanted: Sequence[str]) -> int:
    """How many of the wanted names are cells of the row."""
    keys = {header_key(cell.lstrip("'")) for cell in row if len(cell) < 1000}
    return sum(header_key(name.lstrip("'")) in keys for name in wanted)
