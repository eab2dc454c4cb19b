"""What a workbook shows of its cells beyond their values: percentages, merged ranges and uncalculated formulas.

The library that reads the values does not report these, so they are looked up in the file itself.
A place is a cell's row and column, both counted from 0.
"""

import io
import itertools
import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeAlias
from xml.etree import ElementTree

Place: TypeAlias = tuple[int, int]

# The number formats that an .xlsx file may use without defining them, and that are percentages.
_BUILT_IN_PERCENTAGES = {"9": "0%", "10": "0.00%"}
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


@dataclass(frozen=True)
class CellFormats:
    """The places of a sheet's cells that a person sees otherwise than their stored values say."""

    percentages: list[Place] = field(default_factory=list)
    uncalculated: list[Place] = field(default_factory=list)
    merged: list[tuple[Place, Place]] | None = None
    """The first and last cell of each merged range. It is None where the reader of values reports them."""


def is_ods(content: bytes) -> bool:
    if not zipfile.is_zipfile(file := io.BytesIO(content)):
        return False
    with zipfile.ZipFile(file) as archive:
        return "content.xml" in archive.namelist()


def zipped_formats(content: bytes, sheet: str, height: int, width: int) -> CellFormats:
    """Read the formats of an .xlsx or .ods sheet whose values fill `height` rows and `width` columns."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "xl/workbook.xml" in archive.namelist():
            return _xlsx_formats(archive, sheet)
        if is_ods(content):
            return _ods_formats(ElementTree.fromstring(archive.read("content.xml")), sheet, height, width)
    return CellFormats()


def xls_formats(content: bytes, sheet: str) -> CellFormats:
    """Read the formats of a sheet in Excel's old binary format."""
    import xlrd

    try:
        book = xlrd.open_workbook(file_contents=content, formatting_info=True, logfile=io.StringIO())
        codes = [book.format_map[style.format_key].format_str or "" for style in book.xf_list]
        cells = book.sheet_by_name(sheet)
    except Exception as error:  # xlrd has no one class for the errors of a damaged file.
        raise ValueError(str(error)) from error
    styles = {k for k, code in enumerate(codes) if _is_percentage(code)}
    places = itertools.product(range(cells.nrows), range(cells.ncols))
    return CellFormats([place for place in places if cells.cell_xf_index(*place) in styles])


def _is_percentage(code: str) -> bool:
    """Whether a number format shows 100 times the value. A % that is quoted or escaped is only decoration."""
    return "%" in re.sub(r'"[^"]*"|\[[^\]]*\]|[\\_*].', "", code)


def _xlsx_formats(archive: zipfile.ZipFile, sheet: str) -> CellFormats:
    """Find the percentages and the uncalculated formulas in an .xlsx sheet.

    A program that writes formulas stores 0 or nothing as their value, and asks for a full calculation on opening.
    """
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    is_stale = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))
    styles, formats = _percentage_styles(archive), CellFormats()
    if not (styles or is_stale):
        return formats
    xml = _xlsx_sheet(archive, book, sheet)
    if not (styles or re.search(rb"<(\w+:)?f[ >]", xml)):
        return formats
    for place, cell in _xlsx_cells(xml):
        if int(cell.get("s", 0)) in styles:
            formats.percentages.append(place)
        if is_stale and cell.find("{*}f") is not None:
            value = cell.findtext("{*}v", "")
            if value == "0" or (not value and cell.get("t") != "str"):
                formats.uncalculated.append(place)
    return formats


def _xlsx_sheet(archive: zipfile.ZipFile, book: ElementTree.Element, sheet: str) -> bytes:
    """Return the XML of the sheet with this name, by following the workbook's link to it."""
    entry = next(each for each in book.iterfind("{*}sheets/{*}sheet") if each.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    return archive.read(posixpath.join("/xl", target).lstrip("/"))


def _percentage_styles(archive: zipfile.ZipFile) -> set[int]:
    """Return the numbers of the cell styles that show a percentage."""
    if "xl/styles.xml" not in archive.namelist():
        return set()
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    defined = {each.get("numFmtId"): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/{*}numFmt")}
    codes = _BUILT_IN_PERCENTAGES | defined
    used = (each.get("numFmtId", "0") for each in styles.iterfind("{*}cellXfs/{*}xf"))
    return {k for k, number in enumerate(used) if _is_percentage(codes.get(number, ""))}


def _xlsx_cells(xml: bytes) -> Iterator[tuple[Place, ElementTree.Element]]:
    """Yield each cell with its place. A row or cell that does not state its place follows the one before it."""
    from xlsxwriter.utility import xl_cell_to_rowcol

    row = -1
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        if element.tag.endswith("}row"):
            row, column = int(element.get("r", row + 2)) - 1, -1
            for cell in element.iterfind("{*}c"):
                row, column = xl_cell_to_rowcol(name) if (name := cell.get("r")) else (row, column + 1)
                yield (row, column), cell
            element.clear()


def _ods_formats(document: ElementTree.Element, sheet: str, height: int, width: int) -> CellFormats:
    table = next(each for each in document.iter(f"{_ODS_TABLE}table") if each.get(f"{_ODS_TABLE}name") == sheet)
    percentages, merged = [], []
    for row, cells in _ods_repeats(table.iter(f"{_ODS_TABLE}table-row"), "rows", height):
        for column, cell in _ods_repeats(iter(cells), "columns", width):
            if cell.get(f"{_ODS_OFFICE}value-type") == "percentage":
                percentages.append((row, column))
            down, across = (int(cell.get(f"{_ODS_TABLE}number-{way}-spanned", 1)) for way in ("rows", "columns"))
            if down * across > 1:
                merged.append(((row, column), (row + down - 1, column + across - 1)))
    return CellFormats(percentages, merged=merged)


def _ods_repeats(
    elements: Iterator[ElementTree.Element], way: str, count: int
) -> Iterator[tuple[int, ElementTree.Element]]:
    """Number the first `count` rows or cells. The file holds a run of equal ones only once, with their number."""
    runs = (itertools.repeat(each, int(each.get(f"{_ODS_TABLE}number-{way}-repeated", 1))) for each in elements)
    return enumerate(itertools.islice(itertools.chain.from_iterable(runs), count))
