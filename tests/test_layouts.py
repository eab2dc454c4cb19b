"""Tables as instruments, R, pandas and statistics packages lay them out."""

import bz2
import gzip
import lzma

import openpyxl
import pandas as pd
import pytest
import xlsxwriter

from frugalfit import InputError
from frugalfit.campaign import Campaign
from frugalfit.tables import unpacking
from frugalfit.tables.dataset import Roles, read_dataset
from frugalfit.tables.habits import Habits
from frugalfit.tables.labels import read_labels, target_columns
from frugalfit.tables.reading import read_table

POTS = pd.DataFrame(
    {
        "pot": [f"P{k}" for k in range(8, 14)],
        "water": [12.5, 7.25, 130.0, 9.5, 11.0, 8.75],
        "light": [300, 450, 20, 610, 75, 220],
    }
)
NAMED = POTS.set_index("pot").rename_axis(None)
CSV = POTS.to_csv(index=False)
HEADER, BODY = CSV.split("\n", 1)
SPACED = POTS.to_csv(index=False, sep=" ")
ALIGNED = POTS.to_string(index=False) + "\n"
PREAMBLE = "".join(f"Setting {k}: channel gain is {k}\n" for k in range(40))

WITH_IDS = {
    "single spaces": SPACED,
    "spaces at line ends": SPACED.replace("\n", " \n"),
    "aligned": ALIGNED,
    "aligned, with an empty target": ALIGNED.replace("light", "light  growth"),
    "aligned and underlined": ALIGNED.replace("\n", "\n---  -----  -----\n", 1),
    "aligned by tabs": POTS.to_csv(index=False, sep="\t").replace("\t", "\t\t"),
    "aligned under a plain header": "# pot water light\n" + ALIGNED.split("\n", 1)[1],
    "aligned, after prose": PREAMBLE + "\nData:  " + ALIGNED,
    "aligned, with units": ALIGNED.replace("\n", "\n  -  ml  lx\n", 1),
    "aligned, with a remark inside and prose below": ALIGNED.replace("\nP10", "\n# lamp 2 changed\nP10")
    + "\nAll pots were watered on 3 days of the week.\n",
    "spaces and decimal commas": POTS.to_csv(index=False, sep=" ", decimal=","),
    "pandas' printout": POTS.to_string(),
    "R's write.table with row numbers": POTS.set_axis(range(1, 7)).to_csv(sep=" ", index_label=False, quoting=2),
    "R's write.csv2": POTS.to_csv(sep=";", decimal=",", quoting=2),
    "a header behind #": '# 5" pots, "new\n#' + CSV,
    "a header behind %": "% made by the logger\n% " + SPACED,
    "a header behind # and a tab": "#\t" + POTS.to_csv(index=False, sep="\t"),
    "many comments": "# pot water light are listed, for one bench\n" * 700 + CSV,
    "settings above": "".join(f"Setting {k},{k}\n" for k in range(30)) + "Target,growth\n[Data]\n" + CSV,
    "prose above": PREAMBLE + CSV,
    "Excel's separator line": "sep=;\n" + POTS.to_csv(index=False, sep=";"),
    "a logger's four header lines": f'"TOA5","bench","CR6","1177"\n{HEADER}\n"","ml","umol/m2/s"\n"","Avg","Avg"\n{BODY}',
    "units in brackets": f"{HEADER}\n[-],[ml],[lx]\n{BODY}",
    "column formats": f"{HEADER}\n5s,14n,10n\n{BODY}",
    "Minitab's column numbers": "C1-T,C2,C3\n" + CSV,
    "group titles": ",Inputs,\n" + CSV,
    "joined files": CSV.replace("P11", HEADER + "\nP11"),
    "a separator after each row": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "a markdown table": "".join(f"| {line.replace(',', ' | ')} |\n" for line in [HEADER, "---,---,---", *BODY.split()]),
    "notes below": CSV + ",,\nSource: bench log,,\n,signed on Friday,\n\nOperator,17\n",
    "a sentence below": CSV + "Watered by hand, twice, or three times, each week\n",
    "a count below": CSV + "(6 rows)\n\x1a",
    "statistics below": CSV + "Mean,29.8,279.2\nSD,49.1,224.7\nn,6,6\nTOTAL (all),179,1675\n\nChecked twice,,\n",
    "statistics with other names": CSV + "Average,29.8,279.2\nSpread in percent,160,80\n",
    "settings below": CSV + "\n[Method]\nLamp,2,on\nGain,4,5\n",
    "only extremes below": CSV + "Min,7.25,20\nMax,130,610\n",
    "an unlabelled total": CSV + ",179,1675\n",
    "subtotals": CSV.replace("P10", "East total,19.75,750\nP10") + "West total,159.25,925\nGrand Total,179,1675\n",
    "an empty column from R": POTS.assign(remark="NA").to_csv(index=False),
    "the ID at both ends": pd.concat([POTS, POTS["pot"]], axis=1).to_csv(index=False),
}
WITH_ROW_NAMES = {
    "an empty header": NAMED.to_csv(),
    "R's write.table": NAMED.to_csv(sep=" ", index_label=False, quoting=2),
    "R's, with an empty target": NAMED.assign(growth=None).to_csv(sep="\t", index_label=False),
    "R's, with spaces and an empty target": NAMED.assign(growth=None).to_csv(sep=" ", index_label=False),
    "R's, with commas and NA": NAMED.assign(growth="NA").to_csv(index_label=False),
    "R's, with an empty target in the middle": '"water" "growth" "light"\n'
    + "".join(f'"{pot}" {water}  {light}\n' for pot, water, light in POTS.values),
    "a printout": NAMED.to_string(),
    "statistics below": NAMED.to_csv() + "mean,29.8,279.2\nstd,49.1,224.7\n",
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="pool.txt", habits=None, targets=("growth",), **roles):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        roles = Roles(targets, **roles)
        return read_dataset(read_table(tmp_path / name, roles.names, habits), roles)

    return read


def assert_pots(data):
    assert data.table.ids.to_list() == POTS["pot"].tolist()
    assert data.features.to_dict(as_series=False) == NAMED.to_dict("list")
    assert all(labels.is_null().all() for labels in data.labels.values())


@pytest.mark.parametrize("form", WITH_IDS)
def test_every_layout_gives_the_clean_rows(read, form):
    assert_pots(read(WITH_IDS[form], id="pot"))


@pytest.mark.parametrize("form", [form for form in WITH_IDS if "empty target" not in form and "Minitab" not in form])
def test_the_header_is_found_with_no_name_to_go_by(tmp_path, form):
    (tmp_path / "pool.txt").write_text(WITH_IDS[form])
    cells = read_table(tmp_path / "pool.txt").cells
    assert cells.columns[:3] == ["pot", "water", "light"]
    assert cells["pot"].to_list() == POTS["pot"].tolist()


@pytest.mark.parametrize("form", WITH_ROW_NAMES)
def test_row_names_are_the_ids(read, form):
    assert_pots(read(WITH_ROW_NAMES[form]))


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files_are_read_within_a_limit(read, monkeypatch, suffix, module):
    packed = module.compress(CSV.encode())
    assert_pots(read(packed, f"pool.csv.{suffix}", id="pot"))
    with pytest.raises(InputError, match="not a whole"):
        read(packed[:-9], f"pool.csv.{suffix}")
    monkeypatch.setattr(unpacking, "MAX_EXPANDED_BYTES", 50)
    with pytest.raises(InputError, match="limit"):
        read(packed, f"pool.csv.{suffix}")


def test_text_that_is_named_like_a_workbook_is_read(read):
    assert_pots(read(POTS.to_csv(index=False, sep="\t"), "plate.xls", id="pot"))


def test_columns_that_are_dropped_may_be_odd(read):
    odd = f"{HEADER},note,note\n" + BODY.replace("\n", ",a,b\n").replace(",a,", f",{'a' * 140_000},", 1)
    assert_pots(read(odd, id="pot", drop=["note"]))


def test_aligned_names_and_cells_may_hold_spaces(read):
    table = "Peak Area   Ret Time   Site\n" + "".join(f"   {k}0.5       {k}.25   New York\n" for k in range(1, 5))
    assert read(table).features.row(0, named=True) == {"Peak Area": 10.5, "Ret Time": 1.25, "Site": "New York"}
    cars = pd.DataFrame({"mpg": [21.5, 9.25, 33.0], "gears": ["4", "", "5"]}, ["Red Wagon 2", "Van", "Old Coupe"])
    data = read(cars.to_string(), missing="fill")
    assert data.table.ids.to_list() == cars.index.tolist()
    assert data.features.rows() == [(21.5, 4), (9.25, 4.5), (33, 5)]
    assert read("mass (g) size [mm]\n1.5 2\n2.5 4\n3.5 5\n").features.columns == ["mass (g)", "size [mm]"]


@pytest.mark.parametrize(
    "header", [",900,902,904,906", "900,902,904,906", "900.4,901.9,903.5,905", "0,1,2,3", "# nm\n4000,3000,1500,400"]
)
def test_a_header_may_be_only_wavelengths(read, header):
    rows = ["0.11,0.12,0.14,0.17", "0.31,0.25,0.34,0.4", "0.2,0.21,0.28,0.3"]
    rows = [f"{k}," * header.startswith(",") + row for k, row in enumerate(rows)]
    assert read("\n".join([header, *rows])).features.shape == (3, 4)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0.11,0.12,0.14,0.17\n0.31,0.25,0.34,0.4\n0.2,0.21,0.28,0.3\n", "column names"),
        (BODY, "column names"),
        (SPACED.replace(" 9.5", ""), "row 5, has 2 cells.*NA"),
        ("pot,water\nP1,1,5\nP2,2,5\nP3,3,5\n", "row 2, has 3 cells"),
        ("water\n1,5\n2,5\n3,5\n", "row 2, has 2 cells"),
    ],
)
def test_a_layout_in_doubt_is_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    "content",
    [
        "id,y\nP1,broken\nP2,3\nP3,4\nP4,5\n",
        "id,y\nP1,failed\nP2,3\nP3,4\nP4,5\n",
        "id,y\nP1,-\nP2,3\nP3,4\nP4,5\n",
        "id,y\nP1,2\nP2,3\nP3,4\n\nP4,broken\n",
        "id,y\nP1,2\nP2,3\nP3,4\nlast-b,n.d.\n",
        "id,y\nP1,2\nP2,3\nP3,4\n,7\n",
        "id,y\nP1,\nP2,\nP3,\nP4,7\n",
        "id,y\nP1,2\nP2,3\nP3,4\nP4\n",
        "id,y\n#1,2\n#2,\n#3,broken\n#4,5\n",
        "id,y\na b,1\nc d,2\ne f,3\nNote: dry,4\n",
        "id,y\nsun,a\n#fun in the sun,b\n% of it,a\nrain,b\n",
        "id,x,y,z\nP1,1,2,\nP2,2,3,\nP3,4,4,\nlast,,,u\n",
        "id,y\nAnn,2\nBob,9\nEve,4\nMax,5\n",
        "id,x,y\nND,1,2\nOH,2,3\nRI,4,4\nSD,3,5\n",
        "id,x,y\nP1,1,2\nP2,2,3\nP3,4,4\n\nextra_7,,5\n",
    ],
)
def test_no_sample_is_taken_for_units_a_note_or_a_statistic(tmp_path, content):
    (tmp_path / "results.csv").write_text(content)
    assert read_table(tmp_path / "results.csv", ["id", "y"]).cells.shape == (4, content.split()[0].count(",") + 1)


@pytest.mark.parametrize("name", ["%fat", "# of rooms", "#"])
def test_a_name_may_start_like_a_comment(read, name):
    assert read(f"{name},x\n5,2\n7,1\n6,4\n").features.columns == [name, "x"]


def test_a_sample_may_equal_the_sum_of_the_others(read):
    assert len(read("id,x\na,1\nb,2\nc,3\nd,4\ne,5\nf,15\n", id="id").features) == 6


def test_the_centre_of_a_design_is_no_total(read):
    assert len(read("a,b\n-1,-1\n-1,1\n1,-1\n1,1\n2,0\n-2,0\n0,0\n").features) == 7


def test_one_column_of_sentences_stays_whole(tmp_path):
    lines = ["Good, but slow to start", "It broke after 2 days", "Fine; no more than that", "Would buy it again"]
    pd.DataFrame({"review": lines}).to_csv(tmp_path / "pool.csv", index=False)
    assert read_table(tmp_path / "pool.csv", ["review"]).cells["review"].to_list() == lines


def test_a_formula_that_was_never_calculated_is_no_label(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "results.xlsx") as book:
        book.add_worksheet("About")
        sheet = book.add_worksheet()
        for k, row in enumerate([["id", "y", "z", "remark"], ["a", 0, 0, "=1+1"], ["b", "=AVERAGE(1,2)"]]):
            sheet.write_row(k, 0, row)
        sheet.write_formula(2, 2, "=1+2", None, 3)
    table = read_table(tmp_path / "results.xlsx", ["id", "y"])
    assert read_labels(table, "z").to_list() == [0, 3]
    with pytest.raises(InputError, match=r"row 3, column 'y'.*never calculated"):
        read_labels(table, "y")


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    book = openpyxl.Workbook()
    draft = book.create_sheet("Draft")
    for sheet, rows in ((book.active, [["id", "y (kg)"], ["a", 5]]), (draft, [["id", "y"], ["a", -1]])):
        for row in rows:
            sheet.append(row)
    draft.sheet_state = "hidden"
    book.save(tmp_path / "results.xlsx")
    with pytest.raises(InputError, match=r"no column 'y', but it has 'y \(kg\)'"):
        target_columns(read_table(tmp_path / "results.xlsx", ["id", "y"]), ["y"], ["id"])
    assert read_table(tmp_path / "results.xlsx", ["id", "y"], Habits(sheet="Draft")).cells["y"].to_list() == ["-1"]


def test_a_last_separator_is_not_taken_for_row_names_and_an_empty_target(tmp_path):
    (tmp_path / "pool.csv").write_text("rpm,gap,growth\n100,5,1.5,\n250,7,2.5,\n400,6,3.5,\n")
    with pytest.raises(InputError, match="one cell more"):
        Campaign.create(tmp_path / "a.frugal", tmp_path / "pool.csv", "growth")
    found = Campaign.create(tmp_path / "b.frugal", tmp_path / "pool.csv", "growth", number=["rpm"]).export()
    assert found.drop("row").rows() == [(100, 5, 1.5), (250, 7, 2.5), (400, 6, 3.5)]


@pytest.mark.parametrize("content", [POTS.set_index("pot").to_string(), f",water,light\npot,,\n{BODY}"])
@pytest.mark.parametrize("roles", [{}, {"id": "pot"}])
def test_a_header_of_two_rows_needs_its_lines_named(read, content, roles):
    with pytest.raises(InputError, match=r"Habits[.(]lines"):
        read(content, **roles)
    assert_pots(read(content, habits=Habits(lines="1,3-")))


def test_many_samples_with_only_a_name_may_follow_an_empty_row(tmp_path):
    names = ["q" + str(k).translate(str.maketrans("0123456789", "abcdefghij")) for k in range(2600)]
    rows = [*(f"{name},1.5,2" for name in names[:1300]), "", *(f"{name},," for name in names[1300:])]
    (tmp_path / "t.csv").write_text("\n".join(["id,a,y", *rows]))
    assert len(read_table(tmp_path / "t.csv", ["id", "y"])) == 2600


def test_finding_a_column_does_not_go_through_all_the_headers(monkeypatch):
    table, keyed = read_table({f"Band {k}": [1] for k in range(200)}), []
    monkeypatch.setattr("frugalfit.tables.table.header_key", lambda name: keyed.append(name) or name.lower())
    assert [table.require(f"band {k}") for k in range(200)] == table.cells.columns
    assert len(keyed) <= 400
