"""Reading a workbook's sheets."""

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import python_calamine as calamine

from frugalfit.errors import InputError
from frugalfit.limits import MAX_WORKBOOK_BYTES
from frugalfit.tables.cells import StoredNumber, filled, wanted_in
from frugalfit.tables.table import SPREADSHEET_ERROR, UNCALCULATED

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def is_workbook(content: bytes) -> bool:
    """By content, since instruments give text the name .xls."""
    return content.startswith((_ZIP, _OLD_EXCEL))


def sheet_rows(path: Path, content: bytes, wanted: Sequence[str], sheet: str | None) -> list[list[str]]:
    """The cells of `sheet`, or else of the visible sheet that has the most wanted names."""
    try:
        _check_size(path, content)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{path} has no sheet {sheet!r}. Its sheets are {', '.join(map(repr, book.sheet_names))}.")
        visible = [about.name for about in book.sheets_metadata if about.visible == calamine.SheetVisibleEnum.Visible]
        if not (names := [sheet] if sheet else visible):
            raise InputError(f"{path} has no visible sheet. Name a hidden one with --sheet.")
        sheets = {name: _sheet_text(book.get_sheet_by_name(name, load_merged_cells=False)) for name in names}
        chosen = _choose(path, sheets, wanted)
        return _marked(sheets[chosen], list(_uncalculated_cells(content, chosen)))
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError, KeyError) as error:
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
    def merit(rows: list[list[str]]) -> tuple[int, bool, bool]:
        names = max((wanted_in(row, wanted) for row in rows[:100]), default=0)
        return names, sum(len(filled(row)) > 1 for row in rows[:100]) > 1, bool(rows)

    merits = {name: merit(rows) for name, rows in sheets.items()}
    best = [name for name in merits if merits[name] == max(merits.values())]
    if len(best) > 1 and any(merits[best[0]]):
        listed = ", ".join(map(repr, sheets))
        raise InputError(f"{path} has tables in several sheets. Choose one with --sheet: {listed}.")
    return best[0]


def _sheet_text(sheet: Any) -> list[list[str]]:
    return [list(map(_cell_text, row)) for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)]


def _cell_text(value: Any) -> str:
    if isinstance(value, float):
        return StoredNumber(int(value) if value.is_integer() and abs(value) < 1e18 else value)
    if isinstance(value, calamine.CellError):
        # Some errors lack the usual form, such as #GETTING_DATA.
        return "" if value.value == "#N/A" else value.value if re.match(SPREADSHEET_ERROR, value.value) else "#ERROR!"
    return str(value)


def _uncalculated_cells(content: bytes, sheet: str) -> Iterator[tuple[int, int]]:
    """A program that writes formulas stores 0 or nothing as their value, and asks for a full calculation on opening.

    The reader of values cannot see either sign, so they are looked up in the workbook's XML.
    """
    from xlsxwriter.utility import xl_cell_to_rowcol

    if not content.startswith(_ZIP):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        if not any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr")):
            return
        entry = next(each for each in book.iterfind("{*}sheets/{*}sheet") if each.get("name") == sheet)
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
        xml = archive.read(posixpath.join("/xl", target).lstrip("/"))
    if re.search(rb"<(\w+:)?f[ >]", xml):
        for cell in ElementTree.fromstring(xml).iterfind(".//{*}c"):
            value = cell.findtext("{*}v", "")
            if cell.find("{*}f") is not None and (value == "0" or (not value and cell.get("t") != "str")):
                yield xl_cell_to_rowcol(cell.attrib["r"])


def _marked(rows: list[list[str]], cells: list[tuple[int, int]]) -> list[list[str]]:
    for row, column in cells:
        if row < len(rows) and column < len(rows[row]):
            rows[row][column] = UNCALCULATED
    return rows
