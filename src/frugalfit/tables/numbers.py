"""Reading a column of numbers, with either decimal mark and any usual grouping of thousands."""

import functools
from dataclasses import dataclass

import polars as pl

from frugalfit.fronts import option
from frugalfit.tables.cells import BLANKS, CURRENCY
from frugalfit.tables.habits import Decimal
from frugalfit.tables.table import Table

ACCOUNTING = r"^\(.*\d.*\)$|\d[.,]?-+$"
"""Matches the ways in which accountants write -5, which are (5) and 5-."""
_PERCENT = "[%\uff05]"
_SETTLE = f"Say which mark is the decimal one, with {option('decimal', 'point')} or {option('decimal', 'comma')}."


def is_blank(text: pl.Series) -> pl.Series:
    """Mark the cells that are empty, or hold a usual word for no value such as NA."""
    return text.is_null() | text.str.to_lowercase().is_in(BLANKS).fill_null(False)


@dataclass(frozen=True)
class Readings:
    """Each cell's value if the decimal mark is a point, and if it is a comma. A reading that fails is null.

    `text` holds the cells without their currency and percent signs.
    """

    point: pl.Series
    comma: pl.Series
    text: pl.Series

    @classmethod
    def of(cls, text: pl.Series) -> "Readings":
        """Read each cell both ways."""
        if not text.str.contains(r"[^-0-9,]|[0-9]-").any():
            # Cells of only digits and commas, which are usual where the comma is decimal, need none of the tidying below.
            grouped = text.set(~text.str.contains(r"^-?(\d+|[1-9]\d{0,2}(,\d{3})+)$").fill_null(False), None)
            point = grouped.str.replace_all(",", "", literal=True).cast(pl.Float64, strict=False)
            return cls(point, text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False), text)
        text = text.str.normalize("NFKC").str.replace_all("[\u2212\u2013]", "-")
        text = text.str.replace(r"(\.\d*)[dD]([-+]\d+)$", "${1}e${2}")  # Fortran writes D for the exponent.
        is_percentage = text.str.contains("%", literal=True)
        # Accountants write a dash for zero, and the Swiss one for no cents.
        text = text.str.replace(rf"^({CURRENCY}\s*-|-\s*{CURRENCY})$", "0")
        text = text.str.replace(rf"\s*({CURRENCY}|%)\s*", "").str.replace(r"(\d)[.,]--?$", "${1}")
        text = text.str.replace(r"^\((.*)\)$|^(.*\d)-$", "-${1}${2}")
        return cls(_parse(text, ".", ",", is_percentage), _parse(text, ",", ".", is_percentage), text)

    def only(self, mark: Decimal) -> pl.Series:
        """Mark the cells that are numbers with this decimal mark, and not with the other."""
        own, other = (self.point, self.comma) if mark == Decimal.POINT else (self.comma, self.point)
        return own.is_not_null() & other.is_null()


def _parse(text: pl.Series, mark: str, group: str, is_percentage: pl.Series) -> pl.Series:
    """Read each cell with this decimal `mark`, and with `group` between its thousands. One that does not fit is null."""
    plain = rf"(\d+[{mark}]?\d*|[{mark}]\d+)([eE][+-]?\d+)?"
    grouped = rf"[1-9]\d{{0,2}}([{group} '\u2019]\d{{3}})+([{mark}]\d*)?"
    digits = text.str.replace_all(f"[{group} '\u2019]", "").str.replace(mark, ".", literal=True)
    values = digits.cast(pl.Float64, strict=False)
    if is_percentage.any():
        # An exponent gives the very number that 0.126 does for 12.6%, where division may miss it by a last digit.
        fractions = (digits + "e-2").cast(pl.Float64, strict=False).fill_null(values / 100)
        values = fractions.zip_with(is_percentage.fill_null(False), values)
    return values.set(~text.str.contains(rf"^[+-]?({plain}|{grouped})$").fill_null(False), None)


def looks_numeric(text: pl.Series) -> pl.Series:
    """Mark the cells that are numbers with either decimal mark."""
    readings = Readings.of(text)
    return readings.point.is_not_null() | readings.comma.is_not_null()


def as_floats(cells: pl.Series) -> pl.Series:
    """Cast cells to floats, with null for any that is no number.

    Single precision is kept. NumPy then rounds a limit in the same way, so a stored 4.3 still meets a limit of 4.3.
    """
    return cells if cells.dtype == pl.Float32 else cells.cast(pl.Float64, strict=False)


def read_numbers(
    table: Table, column: str, remedy: str, *, skip: pl.Series | None = None, formatted: bool = True
) -> pl.Series:
    """Read a column as finite floats, with null for blank cells and for those in `skip`.

    If `formatted`, a cell may be written as 5%, which is 0.05, as $5, or as (5) for -5.
    `remedy` ends the message about a bad cell.
    """
    table.refuse_errors(column)
    cells = table.values(column)
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        values = as_floats(cells).fill_nan(None)
    else:
        text = table.text(column)
        text = text.set(is_blank(text) if skip is None else is_blank(text) | skip, None)
        values = _numbers_of_text(table, column, text)
        unread = text.is_not_null() & values.fill_nan(None).is_null()
        if not formatted:
            unread |= units_in(text).is_not_null() | text.str.contains(ACCOUNTING)
        table.refuse_cell(column, unread, f"is not a number. {remedy}{table.lines_hint}")
        if not table.is_among(column, table.habits.number):
            _refuse_mixed_units(table, column, text, values)
    table.refuse_cell(column, values.is_infinite(), f"is infinite. {remedy}")
    return values.alias(column)


def _numbers_of_text(table: Table, column: str, text: pl.Series) -> pl.Series:
    """Read a column's cells, with null for one that is no number.

    Those that the file stores as numbers have a decimal point. The others are read with the column's own mark.
    """
    values = text.cast(pl.Float64, strict=False)
    stored = text.is_null() if table.stored is None else table.stored[column]
    typed = text.set(stored, None)
    if (stored & values.is_null()).any():  # A workbook's percent cells are stored numbers that end in %.
        values = text.str.replace("%$", "e-2").cast(pl.Float64, strict=False).zip_with(stored, values)
    if values.null_count() > text.null_count() or table.habits.decimal == Decimal.COMMA or _may_be_thousands(typed):
        return values.zip_with(stored, _by_decimal_mark(table, column, Readings.of(typed)))
    return values


def units_in(text: pl.Series) -> pl.Series:
    """Return "%" for each percentage, the currency of each sum of money, and null for any other cell."""
    return text.str.normalize("NFKC").str.extract(f"(%|{CURRENCY})").str.strip_chars(". ")


def _refuse_mixed_units(table: Table, column: str, text: pl.Series, values: pl.Series) -> None:
    """Refuse plain numbers other than 0 among percentages, and sums of money in a second currency."""
    remedy = f"Write them all alike, or name the column in {option('number')} if each is meant as it stands."
    if (percent := text.str.contains(_PERCENT)).any():
        problem = f"has no % sign, while {text.filter(percent)[0]!r} has one. {remedy}"
        table.refuse_cell(column, ~percent & (values != 0), problem)
    if (money := text.str.contains(CURRENCY)).any():
        first, currencies = money.arg_true()[0], units_in(text)
        problem = f"is in another currency than {text[first]!r}. {remedy}"
        table.refuse_cell(column, currencies != currencies[first], problem)


def _by_decimal_mark(table: Table, column: str, readings: Readings) -> pl.Series:
    """Choose the column's decimal mark and return its reading. A cell that stays ambiguous is refused."""
    votes = {mark: readings.only(mark).sum() for mark in Decimal}
    mark = table.habits.decimal or (max(votes, key=lambda mark: votes[mark]) if any(votes.values()) else None)
    either = (readings.point != readings.comma).fill_null(False)
    if table.habits.decimal is None and either.any():
        mark = mark or mark_of_file(table)
        # 1,234 is safe as a decimal where that is the file's habit. As a thousand it needs 1,234.5 beside it.
        group = "." if mark == Decimal.COMMA else ","
        as_thousands = either & readings.text.str.contains(group, literal=True)
        proven = mark is not None and (readings.only(mark) & readings.text.str.contains(group, literal=True)).any()
        unclear = either if mark is None else as_thousands & (not proven)
        table.refuse_cell(
            column, unclear, f"is ambiguous: its mark may be a decimal mark or a separator of thousands. {_SETTLE}"
        )
    other = Decimal.POINT if mark == Decimal.COMMA else Decimal.COMMA
    table.refuse_cell(
        column, readings.only(other), f"has a decimal {other}, but the column is read with a {mark}. Retype it."
    )
    return readings.comma if mark == Decimal.COMMA else readings.point


def _may_be_thousands(text: pl.Series) -> bool:
    """Whether every cell with a point looks like 1.234."""
    pointed = text.filter(text.str.contains(".", literal=True))
    return len(pointed) > 0 and pointed.str.contains(r"^[+-]?[1-9]\d{0,2}\.\d{3}$").all()


@functools.lru_cache(maxsize=1)
def mark_of_file(table: Table) -> Decimal | None:
    """Return the decimal mark that the file's columns agree on, or None if that is unclear.

    If no cell shows a mark, it is a point, unless semicolons between the cells hint at a country that writes commas.
    """
    texts = [cells.head(2000).cast(pl.String) for cells in table.cells if cells.dtype in (pl.String, pl.Categorical)]
    if table.stored is not None:
        texts = [text.set(table.stored[text.name].head(2000), None) for text in texts]
    readings = Readings.of(pl.concat([text.drop_nulls().alias("") for text in texts]).unique())
    found = [mark for mark in Decimal if readings.only(mark).any()]
    if found:
        return found[0] if len(found) == 1 else None
    return None if table.delimiter == ";" else Decimal.POINT
