"""A workbook's cells are read as a person sees them."""

import io
import zipfile
from datetime import date, datetime

import openpyxl
import polars as pl
import pytest
import xlwt

from frugalfit import InputError
from frugalfit.tables.dataset import Roles, read_dataset
from frugalfit.tables.habits import Decimal, Habits
from frugalfit.tables.reading import read_table
from frugalfit.tables.writing import write_table

SITES = [["id", "site", "ash"], ["a", "north", 0.126], ["b", None, 0.801], ["c", "south", 0.5], ["d", None, 1]]


def xlsx(rows, merges=(), formats=None):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for span in merges:
        book.active.merge_cells(span)
    for cell, code in (formats or {}).items():
        book.active[cell].number_format = code
    book.save(file)
    return file.getvalue()


def sites_xlsx():
    return xlsx(SITES, ["B2:B3", "B4:B5"], {"C2": "0%", "C3": "0.00%", "C4": "0.0%;[Red]-0.0%", "C5": "0%"})


def sites_xls():
    book, file = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("s")
    for k, (name, site, ash) in enumerate(SITES):
        sheet.write(k, 0, name)
        sheet.write(k, 2, ash, xlwt.easyxf(num_format_str="0.0%"))
        if site:
            sheet.write_merge(k, k + bool(k), 1, 1, site)
    book.save(file)
    return file.getvalue()


def sites_ods():
    def cell(value, spans):
        if value is None:
            return "<table:covered-table-cell/>"
        kind = '"string"' if isinstance(value, str) else f'"percentage" office:value="{value}"'
        span = ' table:number-rows-spanned="2"' * spans
        return f"<table:table-cell office:value-type={kind}{span}><text:p>{value}</text:p></table:table-cell>"

    margin = '<table:table-cell table:number-columns-repeated="2"/>'
    rows = f'<table:table-row table:number-rows-repeated="3">{margin}</table:table-row>' + "".join(
        f"<table:table-row>{margin}{''.join(cell(v, v in ('north', 'south')) for v in row)}</table:table-row>"
        for row in SITES
    )
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    body = f'<office:spreadsheet><table:table table:name="s">{rows}</table:table></office:spreadsheet>'
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body>{body}</office:body></office:document-content>",
        )
    return file.getvalue()


def table(content, **habits):
    return read_table(io.BytesIO(content), ["id"], Habits(**habits))


def features(content, **habits):
    return read_dataset(table(content, **habits), Roles(["y"], "id")).features


@pytest.mark.parametrize("make", [sites_xlsx, sites_xls, sites_ods])
def test_each_format_shows_its_merged_cells_and_percentages(make):
    assert table(make()).cells["ash"].to_list() == ["12.6%", "80.1%", "50%", "100%"]
    expected = [("north", 0.126), ("north", 0.801), ("south", 0.5), ("south", 1)]
    assert features(make()).rows() == features(make(), decimal=Decimal.COMMA).rows() == expected


def test_a_percent_cell_among_plain_numbers_is_refused():
    rows = [["id", "yield"], ["a", 0.39], ["b", 50], ["c", 61]]
    with pytest.raises(InputError, match="'50' has no % sign, while '39%' has one"):
        features(xlsx(rows, formats={"B2": "0%"}))
    assert features(xlsx(rows, formats={"B3": '0"%"', "B4": r"0\%"}))["yield"].to_list() == [0.39, 50, 61]


def test_merged_titles_names_and_subtotals_stay_out_of_the_data():
    rows = [
        ["Trials of May"],
        ["site", "id", "Recipe"],
        [None, None, "sugar", "share"],
        ["north", "a", 1, 0.25],
        [None, "b", 2, 0.5],
        [None, "Total", 3, 0.75],
        ["south", "c", 7, 0.1],
        [None, "d", None, 0.2],
    ]
    content = xlsx(rows, ["A1:D1", "A2:A3", "B2:B3", "C2:D2", "A4:A6", "A7:A8", "C7:C8"])
    assert table(content, lines="3-5,7-").cells.rows(named=True)[-1] == {
        "site": "south",
        "id": "d",
        "sugar": "7",
        "share": "0.2",
    }
    plain = [["site", "id", "sugar", "share"], *rows[3:]]
    content = xlsx(plain, ["A2:A4", "A5:A6", "C5:C6"], {f"D{k}": "0%" for k in range(2, 7)})
    assert features(content).rows() == [("north", 1, 0.25), ("north", 2, 0.5), ("south", 7, 0.1), ("south", 7, 0.2)]


def test_a_cell_merged_sideways_fills_its_columns_unless_it_is_a_caption():
    rows = [["id", "u", "v"], ["a", 1, 2], ["b", "failed"], ["Second day"], ["c", 3, 4], ["d", 5, 6]]
    cells = table(xlsx(rows, ["B3:C3", "A4:C4"])).cells
    assert cells.rows()[1:3] == [("b", "failed", "failed"), ("Second day", None, None)]


def test_dates_before_1900_come_back_from_a_workbook():
    days = [date(1851, 5, 1), date(1900, 1, 1), date(1900, 2, 28), date(1900, 3, 1), date(2026, 1, 2)]
    moments = [datetime(day.year, day.month, day.day, 8, 30) for day in days]
    write_table([pl.DataFrame({"id": list("abcde"), "day": days, "at": moments})], file := io.BytesIO(), ".xlsx")
    read = features(file.getvalue())
    assert (read["day"].dt.date().to_list(), read["at"].to_list()) == (days, moments)
