"""Telling a sheet's header from the titles above it and the data below it."""

import itertools
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from frugalfit.tables.cells import (
    COMMENT,
    Row,
    filled,
    is_number,
    is_setting,
    is_unit,
    is_value,
    is_word,
    number_in,
    wanted_in,
)

# Only the first columns are looked at, so that a wide table costs no more.
_COLUMNS_JUDGED = 60
# This many rows that are alike are taken for data, and not for titles that happen to match.
_SEVERAL = 4
# A header may have this many rows of captions below it, as survey tools write them.
_CAPTION_ROWS = 2
ID_NAME = re.compile(r"(?i)(.*[ _.])?(id|no\.?|nr\.?|name|index|row|run|sample|key|#)|(std|run)order|unnamed: 0")
"""This matches the names that columns of IDs usually have."""


@dataclass(frozen=True)
class Body:
    """What a sheet's rows of data are like."""

    first: int
    """The index of the first typical row."""
    length: int
    """How many cells a typical row has."""
    width: int
    """How many of those cells are filled."""
    numeric: tuple[int, ...]
    """The indices of the columns that hold numbers or dates."""
    is_commented: bool
    """Whether the file is of a kind that puts a comment sign before its header."""

    @classmethod
    def of(cls, rows: Sequence[Row], is_spaced: bool) -> "Body":
        """Find the data among a sheet's top rows. `is_spaced` says whether the text was split at spaces.

        Rows are of one kind if they have the same length and words in the same columns. The data are the last kind of
        which there are several rows, unless a wider and commoner kind shows that one to be a footer.
        """
        plain = [k for k, row in enumerate(rows) if not is_comment(row) and not is_setting(row)]
        kinds: dict[tuple[int, tuple[int, ...]], list[int]] = {}
        for k in plain if len(plain) > 1 else range(len(rows)):
            kinds.setdefault(_kind(rows[k]), []).append(k)

        def width(alike: list[int]) -> int:
            return statistics.median_high(len(filled(rows[k])) for k in alike)

        several = min(max(map(len, kinds.values())), _SEVERAL)
        common = sorted((alike for alike in kinds.values() if len(alike) >= several), key=lambda alike: alike[-1])
        rivals = [alike for alike in common if len(alike) >= len(common[-1])]
        alike = max(reversed(rivals), key=lambda alike: (width(alike), len(alike)))
        length = len(rows[alike[0]])
        sample = [row for row in rows[alike[0] : alike[-1] + 1] if len(row) == length]
        numeric = tuple(j for j in range(min(length, _COLUMNS_JUDGED)) if _is_numeric([row[j] for row in sample]))
        is_commented = is_spaced or sum(map(is_comment, rows[: alike[0]])) > 1
        usual = width(alike)
        first = next(k for k in alike if 2 * len(filled(rows[k])) > usual)
        body = cls(first, length, usual, numeric, is_commented)
        while body.first and body.could_hold(rows[body.first - 1]):
            body = replace(body, first=body.first - 1)
        return body

    def could_hold(self, row: Row) -> bool:
        """Whether the row is as full as the data, and has values in their columns of numbers."""
        cells = self.numeric_cells(row)
        fits = len(row) == self.length and len(filled(row)) >= self.width and not is_comment(row)
        return fits and bool(cells) and all(map(is_value, cells))

    def numeric_cells(self, row: Row) -> list[str]:
        """Return the row's filled cells in the data's columns of numbers."""
        return filled([row[j] for j in self.numeric if j < len(row)])


def _kind(row: Row) -> tuple[int, tuple[int, ...]]:
    return len(row), tuple(j for j, cell in enumerate(row[:_COLUMNS_JUDGED]) if is_word(cell))


def _is_numeric(cells: list[str]) -> bool:
    """Whether a column holds numbers or dates, with at most one word in five as slips.

    It needs a digit somewhere, since a column of words such as "none" and "yes" may as well hold categories.
    """
    has_few_words = 5 * sum(map(is_word, cells)) <= len(cells)
    return has_few_words and any(is_value(cell) and re.search(r"\d", cell) for cell in cells)


def is_comment(row: Row) -> bool:
    return bool(COMMENT.match(row[0]))


def uncommented(row: Row, body: Body, wanted: Sequence[str]) -> Row:
    """Return a header without the comment sign, or the word such as "Columns:", that it stands behind."""
    sign = COMMENT.match(row[0])
    if wanted_in(row[:1], wanted) or not (sign or row[0].endswith(":")):
        return row
    rest = row[0][sign.end() :] if sign else row[0]
    if re.match(r"%\w|# ?of ", row[0]) and not (body.is_commented or wanted_in([rest], wanted)):
        return row  # The sign is part of a name such as %fat or # of rooms.
    if rest and not rest.endswith(":"):
        return [rest, *row[1:]]
    # A lone # or % is a name if the row needs it to be as long as the data.
    return uncommented(row[1:], body, wanted) if len(row) > body.length else row


class _Suitability(NamedTuple):
    """How well a row with wanted names would do as the header. Rows are compared field by field, in this order."""

    wanted_names: int
    spans: bool
    is_above: bool
    nearness: int
    """Above data that have numbers, the last row is the best. Otherwise the first is."""

    @property
    def is_convincing(self) -> bool:
        """A single wanted name in a short row is not enough, since that may be a line such as "Target, strength"."""
        return self.wanted_names > 1 or self.spans


def header_position(rows: Sequence[Row], body: Body, wanted: Sequence[str]) -> int | None:
    """Return the header's index, or None if the data have no header.

    It is the row with the most wanted names, or else the row of names that is nearest above the data.
    """
    headers = [uncommented(row, body, wanted) for row in rows]

    def suitability(k: int) -> _Suitability:
        is_above = k <= body.first
        nearness = k if is_above and body.numeric else -k
        return _Suitability(wanted_in(headers[k], wanted), _spans(headers[k], body), is_above, nearness)

    named = [
        k
        for k, row in enumerate(headers)
        if 2 * len(filled(row)) > body.width
        and (_spans(row, body) or not is_comment(rows[k]))
        and wanted_in(row, wanted)
        and (k < body.first or not _is_data(row, rows[k + 1 :], wanted))
    ]
    if any(suitability(k).is_convincing for k in named):
        return max(named, key=suitability)
    if not body.numeric:
        return _header_of_words(rows, body)
    if above := [k for k in range(body.first) if _spans(headers[k], body) and _has_names(headers[k], body)]:
        return max(above, key=lambda k: _likeness(headers[k], k, body))
    for k in range(body.first, max(body.first - 3, -1), -1):
        beneath = rows[max(k + 1, body.first) : body.first + 30]
        if _spans(headers[k], body) and _is_numeric_header(headers[k], beneath, body, wanted):
            return k
    loose = (k for k in reversed(range(body.first)) if _has_names(headers[k], body) and not is_comment(rows[k]))
    return max(named, key=suitability) if named else next(loose, None)


def _header_of_words(rows: Sequence[Row], body: Body) -> int:
    """Find the header of data that have no numbers to tell them from it. It is the first row that is long enough."""
    may_lack_one = _could_be_names([row[0] for row in rows[body.first :]])
    length = body.length - 1 if may_lack_one else body.length
    whole = (k for k, row in enumerate(rows) if _spans(row, body) and length <= len(row) and not is_comment(row))
    return next(whole, body.first)


def _likeness(row: Row, index: int, body: Body) -> tuple[bool, bool, bool, int]:
    """Rank a row of words above the data as their header. Of rows that are alike, the nearest is the best."""
    names = filled(row)
    fits = (len(row) <= body.length or index == body.first - 1) and not is_setting(row)
    are_distinct, has_few_units = len(set(names)) == len(names), 3 * sum(map(is_unit, names)) <= len(names)
    return fits, are_distinct, has_few_units, index


def rival_header(rows: Sequence[Row], places: Sequence[int], start: int, wanted: Sequence[str]) -> int | None:
    """Find an earlier row that could be the header as well as the one at `start`.

    The row at `start` might then hold captions, or head a second table. `places` has each row's place in the sheet,
    where empty rows count too.
    """
    header = filled(rows[start])
    for k, row in enumerate(rows[:start]):
        names = filled(row)
        if names == header or wanted_in(row, wanted) < wanted_in(header, wanted) or is_comment(row) or is_setting(row):
            continue
        if len(set(names)) == len(names) > 1 and all(map(is_word, names)):
            # A setting has two cells: its name, and one value.
            is_stacked = places[start] - places[k] == start - k <= _CAPTION_ROWS and len(names) == len(header) > 2
            below = [filled(other) for other in rows[k + 1 : min(k + 1 + _SEVERAL, start)]]
            has_data = sum(len(cells) == len(names) and sum(map(is_value, cells)) > 1 for cells in below) == _SEVERAL
            if is_stacked or has_data:
                return k
    return None


def has_captions(rows: Sequence[Row], body: Body) -> bool:
    """Whether the first row is only words, which stand over numbers, or are longer than any level below them."""
    if len(below := rows[_CAPTION_ROWS:]) < _SEVERAL or any(map(is_value, rows[0])):
        return False
    misfits = {}
    for j, cell in enumerate(rows[0][:_COLUMNS_JUDGED]):
        levels = {row[j] for row in below if j < len(row)}
        if is_word(cell) and (j in body.numeric or 2 * len(levels) <= len(below)):
            misfits[cell] = j in body.numeric or all(len(cell) > len(level) for level in levels)
    return sum(misfits.values()) > max(len(misfits) / 2, 1)


def _spans(row: Row, body: Body) -> bool:
    """Whether the row has enough names for the data's columns. A first column of row names may go without one."""
    lacks_one = len(row) == body.length - 1 or not row[0].strip()
    needed = body.width - 1 if lacks_one else body.width
    return len(filled(row)) >= needed and (len(row) <= body.length or not is_comment(row))


def _has_names(row: Row, body: Body) -> bool:
    """Whether the row has mostly words over the data's columns of numbers."""
    cells = body.numeric_cells(["", *row] if len(row) == body.length - 1 else row)
    return 2 * sum(map(is_word, cells)) > len(cells)


def _is_data(row: Row, below: Sequence[Row], wanted: Sequence[str]) -> bool:
    """Whether a row with a wanted name is data after all. A cell can spell a name, such as the y of a yes/no column."""
    if wanted_in(row, wanted) > 1:
        return False
    column = next(j for j, cell in enumerate(row) if wanted_in([cell], wanted))
    repeats = any(other[column : column + 1] == row[column : column + 1] for other in below)
    return repeats or not below or any(map(is_number, row))


def _is_numeric_header(row: Row, below: Sequence[Row], body: Body, wanted: Sequence[str]) -> bool:
    """Whether a row of numbers names the columns, as wavelengths, years or 0, 1, 2 do.

    Such names rise or fall throughout, and either take even steps or lie far from the values beneath them.
    """
    if wanted_in(row, wanted) or (not row[0].strip() and all(other[0].strip() for other in below)):
        return True
    if any(map(is_word, body.numeric_cells(row))):
        return True
    numbers = {j: number for j, cell in enumerate(row) if (number := number_in(cell)) is not None}
    steps = [b - a for a, b in itertools.pairwise(numbers.values())]
    if not steps or min(steps) * max(steps) <= 0:
        return False
    beneath = [[number_in(other[j]) for j in numbers] for other in below if len(other) == len(row)]
    whole = [[value for value in values if value is not None] for values in beneath if None not in values]
    if not whole:
        return False
    if len(set(steps)) == 1 and (len(steps) > 2 or list(numbers.values())[:2] == [0, 1]):
        return any(len({b - a for a, b in itertools.pairwise(values)}) > 1 or len(steps) == 1 for values in whole)
    low, high = min(map(min, whole)), max(map(max, whole))
    far = sum(not 2 * low - high <= number <= 2 * high - low for number in numbers.values())
    return len(steps) > 1 and 2 * far > len(numbers)


def is_units(row: Row, body: Body) -> bool:
    """Whether a row under the header describes the columns. A sample with a word for a number must not pass for one."""
    cells = body.numeric_cells(row)
    if not cells or any(is_value(cell) and cell != "1" for cell in cells) or not any(map(is_word, cells)):
        return False
    names_a_sample = any(
        cell.strip() and not is_unit(cell) and not is_comment([cell])
        for j, cell in enumerate(row[:_COLUMNS_JUDGED])
        if j not in body.numeric
    )
    units = sum(is_unit(cell) and (cell != "-" or not names_a_sample) for cell in cells)
    return 2 * units >= len(cells) or not names_a_sample


def has_row_names(header: Row, rows: Sequence[Row], wanted: Sequence[str], separator: str | None) -> bool | None:
    """Whether each row starts with a name that the header has no cell for, as R's write.table has it.

    The answer is None if the extra cell could as well come from a needless separator at the end of each row.
    """
    if not rows or any(len(row) != len(header) + 1 for row in rows):
        return False
    firsts, seconds = ([row[j].strip() for row in rows] for j in (0, 1))
    if not _could_be_names(firsts):
        return False
    counts = firsts in ([str(k + start) for k in range(len(rows))] for start in (0, 1))
    starts_with_id = wanted_in(header[:1], wanted) or ID_NAME.fullmatch(header[0].strip())
    if not any(row[-1].strip() for row in rows):
        # Either the last column is empty, or each row ends in a needless separator.
        if starts_with_id:
            return counts and _could_be_names(seconds) and all(map(is_word, seconds))
        if wanted_in(header[-1:], wanted):
            # R writes spaces or tabs. Programs that end each row with a separator write commas or semicolons.
            return None if separator in (",", ";") else True
        return None if counts else False
    if separator == "," and not (counts and len(header) > 1):
        # An unquoted decimal comma also gives every row one cell more.
        digits = [all(row[j].strip().lstrip("-").isdigit() for row in rows) for j in range(len(header) + 1)]
        return not any(map(all, itertools.pairwise(digits)))
    return True


def _could_be_names(cells: list[str]) -> bool:
    """Whether a column could name its rows: its cells are all filled and distinct, and are no measurements."""
    is_measured = any(is_value(cell) and not cell.isdigit() for cell in cells) and not any(map(is_word, cells))
    return all(cells) and len(set(cells)) == len(cells) and not is_measured
