"""Reading a workbook's sheets."""

import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import python_calamine as calamine

from frugalfit.errors import InputError
from frugalfit.fronts import option
from frugalfit.limits import MAX_WORKBOOK_BYTES
from frugalfit.tables.cell_formats import is_ods, xls_formats, zipped_formats
from frugalfit.tables.cells import CoveredCell, StoredNumber, filled, wanted_in
from frugalfit.tables.table import SPREADSHEET_ERROR, UNCALCULATED

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_DAMAGE = (calamine.CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError, KeyError, ValueError)


def is_workbook(content: bytes) -> bool:
    """Tell a workbook by its content, since some instruments give their text files the name .xls."""
    return content.startswith((_ZIP, _OLD_EXCEL))


def sheet_rows(path: Path, content: bytes, wanted: Sequence[str], sheet: str | None) -> list[list[str]]:
    """Return the cells of `sheet` as text, or else those of the visible sheet that has the most wanted names."""
    try:
        _check_size(path, content)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{path} has no sheet {sheet!r}. Its sheets are {', '.join(map(repr, book.sheet_names))}.")
        visible = [about.name for about in book.sheets_metadata if about.visible == calamine.SheetVisibleEnum.Visible]
        if not (names := [sheet] if sheet else visible):
            raise InputError(f"{path} has no visible sheet. Name a hidden one with {option('sheet')}.")
        loaded = {name: book.get_sheet_by_name(name, load_merged_cells=not is_ods(content)) for name in names}
        sheets = {name: _sheet_text(loaded[name]) for name in names}
        chosen = _choose(path, sheets, wanted)
        return _as_shown(sheets[chosen], content, loaded[chosen])
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{path} cannot be read as a workbook ({error}). Open it and save it again.") from error


def _check_size(path: Path, content: bytes) -> None:
    if content.startswith(_ZIP):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise InputError(
                    f"{path} expands to more than {MAX_WORKBOOK_BYTES // 10**9} GB, which is the limit for a workbook. "
                    "Save the table as CSV or Parquet."
                )


def _choose(path: Path, sheets: dict[str, list[list[str]]], wanted: Sequence[str]) -> str:
    """Return the sheet with the most wanted names, or else the one that holds a table. A tie is refused."""

    def suitability(rows: list[list[str]]) -> tuple[int, bool, bool]:
        names = max((wanted_in(row, wanted) for row in rows[:100]), default=0)
        return names, sum(len(filled(row)) > 1 for row in rows[:100]) > 1, bool(rows)

    scores = {name: suitability(rows) for name, rows in sheets.items()}
    best = [name for name in scores if scores[name] == max(scores.values())]
    if len(best) > 1 and any(scores[best[0]]):
        listed = ", ".join(map(repr, sheets))
        raise InputError(f"{path} has tables in several sheets. Choose one with {option('sheet')}: {listed}.")
    return best[0]


def _sheet_text(sheet: Any) -> list[list[str]]:
    return [list(map(_cell_text, row)) for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)]


def _cell_text(value: Any) -> str:
    if isinstance(value, float):
        return StoredNumber(int(value) if value.is_integer() and abs(value) < 1e18 else value)
    if type(value) is int:
        return StoredNumber(value)
    if isinstance(value, calamine.CellError):
        if value.value == "#N/A":
            return ""
        # Some errors lack the usual form, such as #GETTING_DATA.
        return value.value if re.match(SPREADSHEET_ERROR, value.value) else "#ERROR!"
    return str(value)


def _as_shown(rows: list[list[str]], content: bytes, sheet: Any) -> list[list[str]]:
    """Change the cells that a person sees otherwise than their stored values say."""
    height, width = len(rows), len(rows[0]) if rows else 0
    is_zipped = content.startswith(_ZIP)
    formats = zipped_formats(content, sheet.name, height, width) if is_zipped else xls_formats(content, sheet.name)
    for row, column in formats.percentages:
        if row < height and column < width and isinstance(cell := rows[row][column], StoredNumber):
            rows[row][column] = StoredNumber(f"{Decimal(cell).scaleb(2):f}%")
    for row, column in formats.uncalculated:
        if row < height and column < width:
            rows[row][column] = UNCALCULATED
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if formats.merged is None else formats.merged:
        if top < height and left < width:
            first = rows[top][left]
            covered = CoveredCell(first, top + 1)
            for cells in rows[top : bottom + 1]:
                cells[left : right + 1] = [covered] * len(cells[left : right + 1])
            rows[top][left] = first
    return rows
