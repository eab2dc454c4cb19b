"""Files as people save them."""

import io
from datetime import datetime

import numpy as np
import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from frugalfit import InputError
from frugalfit.tables.dataset import Roles, read_dataset
from frugalfit.tables.habits import Habits
from frugalfit.tables.reading import read_table
from frugalfit.tables.writing import shielded, unshielded, write_table

CLEAN = "id,mass,site,day\n007,1234.5,Zürich,2026-01-31\n008,-2.25,Leeds,2026-02-01\n009,3,Zürich,2026-03-02\n"
ROWS = [
    (1234.5, "Zürich", datetime(2026, 1, 31)),
    (-2.25, "Leeds", datetime(2026, 2, 1)),
    (3.0, "Zürich", datetime(2026, 3, 2)),
]
GERMAN = "id;mass;site;day\n007;1.234,5;Zürich;31.01.2026\n008;-2,25;Leeds;01.02.2026\n009;3;Zürich;02.03.2026\n"
FORMS = {
    "clean": CLEAN.encode(),
    "BOM and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac": CLEAN.replace("\n", "\r").encode(),
    "UTF-16 tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "German Windows": GERMAN.encode("cp1252"),
    "title, gaps and totals": (
        "Trials, 2026\nid,see below\n\n" + CLEAN.replace("\n008", "\n,,,\n008") + "Total,1235,,\n"
    ).encode(),
    "headers and spaces": CLEAN.replace("id,", " ID ,").replace(",", ", ").encode(),
    "pandas index": "".join(f"{k or ''},{line}\n" for k, line in enumerate(CLEAN.splitlines())).encode(),
    "accounting": CLEAN.replace("1234.5", '"$1,234.50"').replace("-2.25", "(2.25)").encode(),
    "US dates": CLEAN.replace("2026-01-31", "1/31/26")
    .replace("2026-02-01", "2/1/26")
    .replace("2026-03-02", "3/2/26")
    .encode(),
    "time zone": CLEAN.replace("2026-01-31", "2026-01-31T02:00:00+02:00").encode(),
    "month names": CLEAN.replace("2026-01-31", "31-Jan-2026").replace("2026-02-01", '"February 1, 2026"').encode(),
}


@pytest.fixture
def read(tmp_path):
    def read(content, habits=None, **roles):
        path, roles = tmp_path / "pool.csv", Roles(["y"], "id", **roles)
        if isinstance(content, openpyxl.Workbook):
            content.save(path := tmp_path / "pool.XLSX")
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_dataset(read_table(path, roles.names, habits), roles)

    return read


def column(*cells, separator=","):
    return f"id{separator}x\n" + "".join(f'r{k}{separator}"{cell}"\n' for k, cell in enumerate(cells))


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(read, form):
    data = read(FORMS[form])
    assert data.table.ids.to_list() == ["007", "008", "009"]
    assert data.features.rows() == ROWS


def test_a_workbook_keeps_every_digit_and_mixes_typed_with_stored_numbers(read):
    rows = [["Title"], [], ["id", "x"], ["007", 1.23456789012e-12], [8, 1.234], ["9", "2,5"]]
    data = read(workbook(notes=[["Read me", "first"], ["and", "this"]], data=rows))
    assert data.table.ids.to_list() == ["007", "8", "9"]
    assert data.features["x"].to_list() == [1.23456789012e-12, 1.234, 2.5]
    with pytest.raises(InputError, match=r"Habits\.sheet"):
        read(workbook(one=rows, two=rows))
    with pytest.raises(InputError, match=r"'1\.710' is ambiguous"):
        read(workbook(data=[["id", "x", "z"], ["a", "1.710", "2,5"], ["b", "3", "3,5"]]))


@pytest.mark.parametrize(
    ("content", "habits", "expected"),
    [
        (column("1,234", "5"), Habits(decimal="point"), [1234, 5]),
        (column("1,234", "5"), Habits(decimal="comma"), [1.234, 5]),
        (column("1,234", "0,5"), None, [1.234, 0.5]),
        (column("1,234", "2,000.5"), None, [1234, 2000.5]),
        (column("1.234", "5"), None, [1.234, 5]),
        (column("1.234", "5"), Habits(decimal="comma"), [1234, 5]),
        (column("12%", "1\u00a0000%"), None, [0.12, 10]),
        (column("TRUE", "false"), None, [1, 0]),
        (column("NA", "EU", "NA"), None, ["NA", "EU", "NA"]),
        (column("01/02/2026"), Habits(dates="month-first"), [datetime(2026, 1, 2)]),
        (column("Пермь", "Омск").encode("cp1251"), Habits(encoding="cp1251"), ["Пермь", "Омск"]),
    ],
)
def test_cells_get_the_right_value(read, content, habits, expected):
    assert read(content, habits).features["x"].to_list() == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (column("1,234", "5"), "'1,234' is ambiguous.*decimal="),
        (column("1,234", "5.5"), "'1,234' is ambiguous"),
        (column("1.234", "5", separator=";"), "'1.234' is ambiguous"),
        ("id\tx\tz\na\t1.234\t2,5\nb\t5\t3,5\n", "'1.234' is ambiguous"),
        (column("1.5", "2.5", "3,5"), "row 4.*decimal comma"),
        (column("1", "18O.5", "3"), r"row 3 \(ID 'r1'\), column 'x': '18O.5' is not a number"),
        (column("~0.5", "~0.5", "~0.5", "1", "2"), "'~0.5' is not a number"),
        (column("5 mg", "6 mg", "7 mg"), "'5 mg' is not a number.*`category`"),
        (column("1", "inf"), "infinite"),
        (column("1", "", "3"), "row 3.*missing='drop'"),
        (column("01/02/2026", "03/04/2026"), "dates="),
        (column("2026-01-31", "2026-02-30"), "'2026-02-30' is not a date"),
        ("id,x\na,1\nb,2\na,3\n", "row 4.*repeats the ID of row 2"),
        ("id,x\na,1\nb,2,5\nc,3\n", "row 3, has 3 cells"),
        ('id,x,note\na,1,"open\nb,2,\n', "line 2, opens a quote"),
        ("id,x,x\na,1,2\n", "two columns named 'x'"),
        ("1,2\n3,4\n", "column names"),
        ("id,x\n", "no rows"),
        ("", "empty"),
        (",".join(["id", *map("c{}".format, range(9000))]), "limit is 8,192"),
    ],
    ids=lambda value: value[:30],
)
def test_doubtful_files_are_refused_with_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_options_overrule_the_guess_and_deal_with_gaps(read):
    assert read(column("1", "2", "3+"), category=["X"]).features["x"].to_list() == ["1", "2", "3+"]
    with pytest.raises(InputError, match="'low' is not a number"):
        read(column("low", "high", "1"), number=["x"])
    assert read(column("1", "n/a", "5"), missing="fill").features["x"].to_list() == [1, 3, 5]
    assert read(column("1", "", "5"), missing="drop").table.ids.to_list() == ["r0", "r2"]


@given(st.text("'=+-@1a\t", max_size=5))
def test_shielded_text_is_no_formula_and_comes_back_whole(text):
    written = shielded(pl.Series([text]))
    assert not written[0].startswith(("=", "+", "@", "\t"))
    assert unshielded(written)[0] == text


@pytest.mark.parametrize("content", ["wet,x\nn,1\ny,2\nn,3\n", "wet,soil\nn,a\ny,b\ny,a\n"])
def test_a_cell_that_spells_the_target_is_not_the_header(tmp_path, content):
    (tmp_path / "pool.csv").write_text(content)
    assert read_table(tmp_path / "pool.csv", ["y"]).cells.shape == (3, 2)


@pytest.mark.parametrize(
    "cells",
    [
        ["US$1,234.50", "-US$2.25", "US$0.00"],
        ["R$ 1.234,50", "-R$ 2,25", "R$ -"],
        ["CHF 1'234.50", "CHF-2.25", "CHF 0.\u2013"],
        [" $1,234.50 ", " $(2.25)", " $-   "],
        ["1 234,50 zł", "-2,25 zł", "- zł"],
        ["1234.5 EUR", "(2.25 EUR)", "0"],
        ["₹1,234.50", "₹-2.25", "₹0"],
    ],
    ids=lambda cells: cells[0],
)
def test_money_is_a_number(read, cells):
    assert read("Prices\n" + column(*cells)).features["x"].to_list() == [1234.5, -2.25, 0]


def test_two_currencies_in_a_column_need_consent(read):
    with pytest.raises(InputError, match=r"'R\$7' is in another currency than 'US\$5'"):
        read(column("US$5", "R$7"))
    assert read(column("US$5", "R$7"), number=["x"]).features["x"].to_list() == [5, 7]


@pytest.mark.parametrize("form", ["07Apr2025-oak-{}", "2025-04-07_{}", "2025-04-07 oak {}", "1.2.10.{}", "LOT {}"])
def test_names_that_start_like_dates_or_money_are_levels(read, form):
    names = [form.format(k) for k in (1, 2, 1)]
    assert read(column(*names)).features["x"].to_list() == names


@pytest.mark.parametrize("standard", [10**5, 10**6, 10**7, 10**8, 10**10])
def test_a_round_number_is_no_code(read, standard):
    assert read(column(120, 340, standard)).features["x"].max() == standard
    with pytest.raises(InputError, match="code for a missing value"):
        read(column(120, 340, standard - 1))


@pytest.mark.parametrize("error", ["#REF!", "#DIV/0!", "#NAME?"])
@pytest.mark.parametrize("name", ["id", "x", "site", "y"])
def test_a_spreadsheets_error_is_no_empty_cell(read, error, name):
    rows = [["id", "x", "site", "y"], ["a", 1, "n", 5], ["b", 2, "s", 6], ["c", 4, "n", 7]]
    rows[3][rows[0].index(name)] = error
    for content in (workbook(data=rows), "\n".join(",".join(map(str, row)) for row in rows)):
        with pytest.raises(InputError, match=f"row 4.*column '{name}'.*error value from a spreadsheet"):
            read(content, missing="fill")


def test_an_error_may_be_named_as_empty_or_stand_in_an_unused_column(read):
    book = workbook(data=[["id", "x", "z", "y"], ["a", 1, "#REF!", "#DIV/0!"], ["b", 2, 1, "#N/A"], ["c", 4, 2, 7]])
    assert read(book, Habits(na=["#DIV/0!"]), drop=["z"]).labels["y"].to_list() == [None, None, 7]


def test_the_prompt_for_a_sheet_lists_every_visible_one(read):
    rows = [["id", "x"], ["a", 1]]
    book = workbook(one=rows, two=rows, three=rows, about=[["Read me"]], old=rows)
    book["old"].sheet_state = "hidden"
    with pytest.raises(InputError, match=r"`Habits.sheet`: 'Sheet', 'one', 'two', 'three', 'about'\.$"):
        read(book)


def test_all_column_problems_are_named_at_once(read):
    rows = [[f"r{k}", k / 4, k % 3, f"remark {'x' * k}", "clay", k] for k in range(12)]
    rows[1][0], rows[2][1], rows[3][2], rows[4][4], rows[5][5] = "r0", "O.5", "", "Clay", "lost"
    with pytest.raises(InputError, match="6 problems") as refusal:
        read("id,a,b,note,soil,y\n" + "\n".join(",".join(map(str, row)) for row in rows))
    for cause in ("repeats the ID", "'O.5'", "'b': the cell has no value", "'note' holds text", "'Clay'", "'lost'"):
        assert cause in str(refusal.value)
    with pytest.raises(InputError, match=r"(?s)no column 'p'.*no column 'q'"):
        read(CLEAN, drop=["p"], show=["q"])


@pytest.mark.parametrize("flag", ["E", "TRUE"])
def test_an_empty_cell_among_levels_is_a_level(read, flag):
    data = read(content := column("", flag, "", ""))
    assert data.features["x"].to_list() == ["(missing)", flag, "(missing)", "(missing)"]
    assert data.notes == ("Took 3 empty cells of 'x' as the level (missing).",)
    assert read(content, missing="drop").table.ids.to_list() == ["r1"]


def test_a_workbook_takes_an_open_limit():
    file = io.BytesIO()
    write_table([pl.DataFrame({"low": [-np.inf, 1.5], "high": [2.0, np.inf]})], file, ".xlsx")
    assert list(openpyxl.load_workbook(file).active.values)[1:] == [(None, 2), (1.5, None)]


@pytest.mark.parametrize(("last", "start"), [("Zürich", b"\xef\xbb\xbfsite\n"), ("York", b"site\n")])
def test_a_csv_file_is_marked_as_utf8_if_any_of_its_parts_needs_it(last, start):
    write_table([pl.DataFrame({"site": [name]}) for name in ("Leeds", last)], file := io.BytesIO(), ".csv")
    assert file.getvalue() == start + f"Leeds\n{last}\n".encode()
