"""Finding the table in a sheet: below its titles and units, above its notes, and without empty rows or columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from frugalfit.errors import InputError
from frugalfit.fronts import option, place
from frugalfit.limits import check_width
from frugalfit.tables.cells import CoveredCell, Row, StoredNumber, filled, is_value, wanted_in
from frugalfit.tables.footer import end_of_data, without_summaries
from frugalfit.tables.header import (
    Body,
    has_captions,
    has_row_names,
    header_position,
    is_comment,
    is_units,
    rival_header,
    uncommented,
)
from frugalfit.tables.lines import NAME_THE_LINES
from frugalfit.tables.separators import SPACES
from frugalfit.tables.table import Table
from frugalfit.tables.writing import unshielded
from frugalfit.wording import counted

# The header is looked for among at most this many rows and cells, so that a large file costs no more.
_ROWS_JUDGED = 500
_CELLS_JUDGED = 200_000
_RULE = re.compile(r"[-=_:+]{3,}")


def table_of(
    source: str, sheet: Mapping[int, Row], wanted: Sequence[str], separator: str | None, *, lines_are_named: bool
) -> Table:
    """Find the header and the data among a sheet's rows, which `sheet` holds by their line numbers.

    `wanted` names columns that the header may have, which is the surest way to tell it from a title. `separator` is
    what the text was split at, or None for a workbook. If the user has named the lines, the first row is the header
    and all the others are data.
    """
    numbered = {line: row for line, row in sheet.items() if any(map(str.strip, row)) and not _is_rule(row)}
    if not numbered:
        raise InputError(f"{source} is empty. It needs a row of column names, then the data.")
    lines, rows = list(numbered), list(numbered.values())
    if lines_are_named:
        body = Body.of(rows[1 : _rows_judged(rows)] or rows, separator == SPACES)
        header, kept, notes = uncommented(rows[0], body, wanted), list(range(1, len(rows))), list[str]()
        header_line = lines[0]
    else:
        # A line's number does not show an empty row before it, since a quoted cell may span lines.
        places = {line: k for k, line in enumerate(sheet) if line in numbered}
        start, header, kept, notes = _find_table(source, rows, places, wanted, separator)
        header_line = lines[start]
    lines, rows = [lines[k] for k in kept], [rows[k] for k in kept]
    header, header_notes = _whole_header(source, header, rows, wanted, separator)
    _check_lengths(source, header, rows, lines, wanted, separator)
    table = table_of_columns(source, header, rows, lines, has_stored=separator is None)
    column_notes = table.notes
    table = table if lines_are_named else without_summaries(table)
    if separator is None and any(CoveredCell in map(type, row) for row in (header, *rows)):
        # This comes last, since a merged site would hide the label of a subtotal beside it.
        lines, summary_notes = table.lines.to_list(), table.notes[len(column_notes) :]
        header, rows = _unmerged(header, header_line, [sheet[line] for line in lines], lines)
        table = table_of_columns(source, header, rows, lines, has_stored=True).with_notes(*summary_notes)
    return replace(table, notes=(*notes, *header_notes, *table.notes), delimiter=separator, is_sheet=True)


def _find_table(
    source: str, rows: list[Row], places: dict[int, int], wanted: Sequence[str], separator: str | None
) -> tuple[int, Row, list[int], list[str]]:
    """Return the header's index in `rows`, its names, the indices of the rows of data, and notes on the other rows.

    `places` maps each line's number to its row's place in the sheet, where empty rows count too.
    """
    lines = list(places)
    start, body = _find_header(source, rows, places, wanted, separator)
    header = uncommented(rows[start], body, wanted)
    notes = [f"Took row {lines[start]} of {source} as the header, and left out what is above it."] if start else []
    first = start + 1
    while first < len(rows) - 1 and first <= body.first + 2 and is_units(rows[first], body):
        notes.append(f"Left out row {lines[first]} of {source}, which holds units or remarks on the columns.")
        first += 1
    # Files that were joined repeat their header.
    kept = [k for k in range(first, len(rows)) if rows[k] != rows[start] and not _is_remark(rows[k], body)]
    if skipped := len(rows) - first - len(kept):
        notes.append(f"Left out {counted(skipped, 'row')} of comments or repeated headers in {source}.")
    lines, rows = [lines[k] for k in kept], [rows[k] for k in kept]
    gaps = [k for k in range(1, len(rows)) if places[lines[k]] > places[lines[k - 1]] + 1]
    end = end_of_data(source, rows, lines, gaps, body, max(len(header), body.length))
    if end < len(rows):
        notes.append(f"Left out the notes from row {lines[end]} of {source} on: {' '.join(filled(rows[end]))[:60]!r}.")
    if has_captions(rows[: min(end, _ROWS_JUDGED)], body):
        shown = ", ".join(filled(rows[0]))[:100]
        raise InputError(f"{place(source, lines[0])}, looks like captions, not data: {shown!r}. {NAME_THE_LINES}")
    return start, header, kept[:end], notes


def _whole_header(
    source: str, header: Row, rows: list[Row], wanted: Sequence[str], separator: str | None
) -> tuple[Row, list[str]]:
    """Return the header with a cell for each column, which takes an empty one over any row names, and a note if so."""
    if header[0].startswith(('{"', '[{"')):
        raise InputError(
            f"{source} has JSON for a header. If it is JSON, end its name in .json. If not: {NAME_THE_LINES}"
        )
    if separator == SPACES:
        header = [name.removesuffix(",") for name in header]
    if (is_short := has_row_names(header, rows, wanted, separator)) is None:
        raise InputError(
            f"Each row of {source} has one cell more than the header: its name at the start, or an empty one at the "
            f"end. If the first column is {header[0]!r}, name it in {option('id')}, "
            f"{option('number')} or {option('drop')}. If not, add a name for it. "
            f"If that is not the header, use {option('lines')}."
        )
    if is_short:
        return ["", *header], [f"The header of {source} is one name short, so its first column holds the rows' names."]
    return header, []


def _unmerged(header: Row, header_line: int, rows: list[Row], lines: list[int]) -> tuple[Row, list[Row]]:
    """Give the cells of merged ranges the value that they show.

    A name is not repeated sideways, nor down into the data. Nor is a caption that is alone in its row spread over it.
    """
    names = [cell.shown if isinstance(cell, CoveredCell) and cell.line < header_line else cell for cell in header]
    names = [name if name == own or names.count(name) == 1 else own for name, own in zip(names, header, strict=True)]

    def as_shown(row: Row, line: int) -> Row:
        last_start = line if len(filled(row)) > 1 else line - 1
        return [
            cell.shown if isinstance(cell, CoveredCell) and name and header_line < cell.line <= last_start else cell
            for cell, name in zip(row, names, strict=False)
        ]

    return names, list(map(as_shown, rows, lines))


def _rows_judged(rows: list[Row]) -> int:
    """Return how many of the first rows to look at, which is fewer in a wide sheet."""
    return min(_ROWS_JUDGED, _CELLS_JUDGED // max(map(len, rows[:_ROWS_JUDGED])))


def _find_header(
    source: str, rows: list[Row], places: dict[int, int], wanted: Sequence[str], separator: str | None
) -> tuple[int, Body]:
    """Return the header's index in `rows`, and what the rows of data are like."""
    lines, order = list(places), list(places.values())
    # Of a long block of comments only the end is looked at, since the header may be its last line.
    comments = next((k for k, row in enumerate(rows) if not is_comment(row)), 0)
    skipped = max(comments - _ROWS_JUDGED // 5, 0)
    top = rows[skipped : skipped + max(_rows_judged(rows[skipped:]), comments - skipped + 50)]
    body = Body.of(top, separator == SPACES)
    check_width(body.width, source)
    start = 0 if len(top) == 1 else header_position(top, body, wanted)
    if start is None:
        raise InputError(
            f"{source} starts with numbers in row {lines[skipped + body.first]}. Put a row of column names above them, "
            f"or if it has one, name that and the data in {option('lines')}."
        )
    # Between spaces, any title of the right number of words would be a rival.
    if separator != SPACES and (rival := rival_header(top, order[skipped:], start, wanted)) is not None:
        raise InputError(
            f"Both row {lines[skipped + rival]} and row {lines[skipped + start]} of {source} could be the header. "
            + NAME_THE_LINES
        )
    return skipped + start, replace(body, first=skipped + body.first)


def _is_rule(row: Row) -> bool:
    """Whether the row is a line drawn with dashes or the like."""
    return row[0][:1] in "-=_:+ " and all(map(_RULE.fullmatch, filled(row)))


def _is_remark(row: Row, body: Body) -> bool:
    """Whether the row is a comment among the data, and not a sample whose ID starts with a sign such as #."""
    if not is_comment(row):
        return False
    if len(row) > body.length:
        return True
    cells = body.numeric_cells(row)
    is_full = len(row) == body.length and len(filled(row)) >= min(body.width, 2) and all(map(is_value, cells))
    return not (is_full or re.fullmatch(r"\s*\W\w\S*\s*", row[0]))


def _check_lengths(
    source: str, header: Row, rows: list[Row], lines: list[int], wanted: Sequence[str], separator: str | None
) -> None:
    """Refuse a row with a filled cell beyond the header's end, or a short row whose cells cannot be put in their columns."""
    width = len(header)
    # Spaces cannot show which cell is empty, unless it is a last column that is still to be filled in.
    unfilled = len(set(map(len, rows))) == 1 and all(wanted_in([name], wanted) for name in header[len(rows[0]) :])
    for line, row in zip(lines, rows, strict=True):
        if len(row) == width:
            continue
        if any(map(str.strip, row[width:])):
            remedy = "Put quotes round any value that holds the separator, or name the extra column."
        elif len(row) < width and separator == SPACES and not unfilled:
            remedy = "Between spaces, write NA for an empty cell, and put quotes round a name of several words."
        else:
            continue
        raise InputError(
            f"{place(source, line)}, has {len(row)} cells but the header has {width}: {', '.join(row)[:100]!r}. "
            f"{remedy} If either row is not part of the table, leave it out with {option('lines')}."
        )


def table_of_columns(source: str, header: Row, rows: Sequence[Row], lines: list[int], *, has_stored: bool) -> Table:
    """Make a table of a header and its rows, without the columns that have no name.

    `has_stored` says whether the file's format tells numbers from text, as workbooks and JSON do.
    """
    width = len(header)
    check_width(len(filled(header)), source)
    names = clean_text(pl.Series(header, dtype=pl.String)).to_list()
    whole = (row if len(row) == width else [*row, *[""] * width][:width] for row in rows)
    cells_by_column = zip(*whole, strict=True) if rows else [()] * width
    columns: dict[str, pl.Series] = {}
    stored, repeated, notes, row_names = {}, set(), [], None
    for position, (name, cells) in enumerate(zip(names, cells_by_column, strict=True)):
        values = clean_text(pl.Series(name or "", cells, dtype=pl.String))
        if name in columns:
            if not values.equals(columns[name]):
                repeated.add(name)
        elif name:
            columns[name] = values
            if has_stored:
                stored[name] = pl.Series([isinstance(cell, StoredNumber) for cell in cells], dtype=pl.Boolean)
        elif values.is_null().all():
            continue
        elif not columns and row_names is None:
            row_names = values
        else:
            notes.append(f"Left out column {position + 1} of {source}, which has no name.")
    return Table(
        source,
        pl.DataFrame(columns),
        pl.Series(lines, dtype=pl.Int64),
        notes=tuple(notes),
        stored=pl.DataFrame(stored) if has_stored else None,
        row_names=row_names,
        repeated=frozenset(repeated),
    )


def clean_text(text: pl.Series) -> pl.Series:
    """Trim each cell, undo the apostrophe that guards against formulas, and make empty cells null."""
    cleaned = unshielded(text.str.normalize("NFC").str.strip_chars().str.strip_chars("\ufeff\u200b"))
    return cleaned.replace("", None)
