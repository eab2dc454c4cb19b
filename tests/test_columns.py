"""What a campaign makes of a pool's columns, and the doubts that it names."""

import datetime
import errno
import io
import uuid

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import frugalfit as ff
from frugalfit.arguments import distinct_groups
from frugalfit.campaign import large_pool
from frugalfit.campaign.first_order import suggested_rows
from frugalfit.fronts import worded
from frugalfit.pool.encoding import Column, Encoding
from frugalfit.tables.comparing import differs
from frugalfit.tables.dataset import Roles, read_dataset
from frugalfit.tables.habits import Habits
from frugalfit.tables.labels import read_labels, resembles, target_columns
from frugalfit.tables.reading import read_table
from frugalfit.tables.writing import write_table

RNG = np.random.default_rng(0)
PLOTS = pl.DataFrame(
    {"plot": [f"p{k}" for k in range(40)], "rain": RNG.uniform(20, 90, 40).round(1), "soil": ["clay", "sand"] * 20}
)
CROP = (2 * PLOTS["rain"] + 5 * (PLOTS["soil"] == "sand").cast(int)).alias("crop")


def read(cells, habits=None, name="x", **roles):
    table = read_table({"z": RNG.normal(size=len(cells)), name: cells}, habits=habits)
    return read_dataset(table, Roles(["crop"], **roles))


@pytest.fixture
def create(tmp_path):
    return lambda pool, **options: ff.Campaign.create(tmp_path / "c.frugal", pool, "crop", id="plot", seed=0, **options)


@pytest.fixture(params=["copied", "referenced"])
def stored(request, tmp_path, monkeypatch):
    def stored(frame):
        monkeypatch.setattr(large_pool, "MAX_COPIED_BYTES", 0 if request.param == "referenced" else 10**9)
        frame.write_parquet(tmp_path / "pool.parq")
        return tmp_path / "pool.parq"

    return stored


def label_some(campaign, truth, count=25):
    ids = campaign.ask(count)["plot"]
    campaign.tell({id_: truth[int(id_[1:])] for id_ in ids})


@pytest.mark.parametrize("levels", [["CO₂", "N₂"], ["a", "β"], ["≤5", ">5"], ["Müller", "µm"]])
def test_utf8_is_never_taken_for_another_encoding(tmp_path, levels):
    pl.DataFrame({"id": ["a", "b"], "x": levels}).write_csv(tmp_path / "pool.csv")
    assert read_table(tmp_path / "pool.csv").cells["x"].to_list() == levels


def test_utf16_with_no_mark_needs_its_name(tmp_path):
    (tmp_path / "pool.csv").write_bytes("id,x\na,1\n".encode("utf-16-le"))
    with pytest.raises(ff.InputError, match=r"Habits\.encoding"):
        read_table(tmp_path / "pool.csv")
    assert read_table(tmp_path / "pool.csv", habits=Habits(encoding="utf_16_le")).cells.rows() == [("a", "1")]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["\u22121.5", "2", "1.5D+02"], [-1.5, 2, 150]),
        (["0", "12%", "0%"], [0, 0.12, 0]),
        (
            ["5 Jan 26", "Feb 20, 99", "05MAR2001"],
            [datetime.datetime(*day) for day in [(2026, 1, 5), (1999, 2, 20), (2001, 3, 5)]],
        ),
        (["8:30", "12:15 AM", "1:00:00 PM"], [datetime.timedelta(hours=hours) for hours in (8.5, 0.25, 13)]),
        (["30:00:00", "1 days 06:00:00", "-0:30"], [datetime.timedelta(hours=hours) for hours in (30, 30, -0.5)]),
        (["1:10", "1:20", "1:50"], ["1:10", "1:20", "1:50"]),
        (["[1, 2, 3]", "[4.  5.  6e0]"], [[1, 2, 3], [4, 5, 6]]),
        ([0] * 9 + [1934, 2001], [0] * 9 + [1934, 2001]),
        ([0, 20, 45, 70, 85, 90, 95, 97, 99], [0, 20, 45, 70, 85, 90, 95, 97, 99]),
        ([450, 999, 1500], [450, 999, 1500]),
    ],
)
def test_cells_get_their_value(cells, expected):
    assert read(cells).features["x"].to_list() == expected


def test_a_workbooks_durations_are_ordered_as_written_and_fitted_as_numbers(tmp_path, create):
    book, hours = openpyxl.Workbook(), [0.5 + 1.25 * k for k in range(40)]
    book.active.append(["plot", "soak"])
    for plot, soak in zip(PLOTS["plot"], hours, strict=True):
        book.active.append([plot, datetime.timedelta(hours=soak)])
    book.save(tmp_path / "pool.xlsx")
    campaign = create(tmp_path / "pool.xlsx", model="linear")
    order = campaign.ask(40)
    assert {"0:30:00", "49:15:00"} < set(order["soak"])
    campaign.tell(order.with_columns(crop=pl.Series([hours[int(plot[1:])] for plot in order["plot"]])))
    frame = pd.DataFrame({"soak": pd.to_timedelta([3, 100], unit="h")})
    np.testing.assert_allclose(campaign.model().predict(frame), [3, 100])
    np.testing.assert_allclose(campaign.predict(frame)["crop"], [3, 100])


@pytest.mark.parametrize(
    ("cells", "name", "message", "consent"),
    [
        ([3.1, -999, 4.2], "x", "'-999'.*na='-999'", "number"),
        ([2500, 4100, -999], "x", "na='-999'", "number"),
        (["1990", "2004", "9999.0"], "x", "na='9999'", "number"),
        ([1, 2, 3, 4, 5, 1, 2, 3, 99], "x", "na='99'", "number"),
        (["12%", "25", "8%"], "x", "'25' has no % sign", "number"),
        (["clay", "Clay", "clay"], "x", "row 2.*'Clay' differs from 'clay'.*`category`", "category"),
        ([1.5, 2.5, 3], "Crop (kg)", r"no column 'crop', but it has 'Crop \(kg\)'", "number"),
        ([1.5, 2.5, 3], "crops", "it has 'crops'", "number"),
    ],
)
def test_a_doubt_is_named_and_can_be_overruled(cells, name, message, consent):
    with pytest.raises(ff.InputError, match=message):
        read(cells, name=name)
    assert read(cells, name=name, **{consent: [name]}).features[name].n_unique() == len(set(cells))


def test_a_code_is_an_empty_cell_wherever_it_is_named_but_never_as_an_id():
    table = {
        "id": ["-999", "2", "3"],
        "a": ["-999,0", "1", "3"],
        "b": [99, 1, 5],
        "c": [99, 98, 97],
        "crop": [1, -999, "n.d."],
    }
    data = read_dataset(
        read_table(table, habits=Habits(na=[-999, "B=99", "N.D."])), Roles(["crop"], "id", missing="fill")
    )
    assert data.table.ids[0] == "-999"
    assert data.features.row(0) == (2, 3, 99)
    assert data.labels["crop"].to_list() == [1, None, None]


@pytest.mark.parametrize(
    ("column", "target", "expected"),
    [
        ("Strength [MPa]", "strength", True),
        ("strength_MPa", "strength", True),
        ("strength", "strength (MPa)", True),
        ("yeild", "yield", True),
        ("height", "weight", False),
        ("day 7", "day 28", False),
        ("cement", "cement strength", False),
        ("y position", "y", False),
    ],
)
def test_what_passes_for_the_target(column, target, expected):
    assert resembles(column, target) == expected


def test_a_sheet_may_lack_a_target_but_not_rename_it():
    sheet = {"id": ["a"], "x": [1], "mass": [2], "remark": ["dry"]}
    assert target_columns(read_table(sheet), ["mass", "slump"], ["id", "x"]) == {"mass": "mass"}
    for name in ("slump (mm)", "flow"):
        with pytest.raises(ff.InputError, match="no column 'slump', but it has"):
            target_columns(read_table(sheet | {name: [3]}), ["mass", "slump"], ["id", "x"])


def test_yes_and_no_are_labels_only_for_the_logistic_loss():
    table = read_table(pd.DataFrame({"y": ["Yes", "NO", True, "false", 1, 0.0, "failed", None], "z": range(8)}))
    np.testing.assert_array_equal(read_labels(table, "y", yes_no=True), [1, 0, 1, 0, 1, 0, np.nan, np.nan])
    with pytest.raises(ff.InputError, match=r"'Yes' is not a number.*loss='logistic'"):
        read_labels(table, "y")
    with pytest.raises(ff.InputError, match="'2' is neither yes nor no"):
        read_labels(table, "z", yes_no=True)


@pytest.mark.parametrize(
    ("kind", "own", "same", "other"),
    [
        (
            "number",
            1234.56,
            ["1234.56", "1235", "1.234,6", "1,235", "1.23E+03", "$1,234.56", "####", None],
            ["1234", "1234.4", "x"],
        ),
        ("number", 0.126, ["12.6%", "13%", "0,13"], ["12%", "0.12", "12.6"]),
        ("number", 1, ["TRUE", "1.0"], ["false"]),
        (
            "date",
            "2026-02-01T08:30:20",
            ["01/02/2026", "2/1/26 8:30", "1-Feb-26", "46054"],
            ["2026-02-02", "2/1/26 8:32"],
        ),
        ("duration", "30:15:00", ["30:15", "1 day, 6:15:00", "06:15:00"], ["30:17", "7:15:00"]),
        ("category", "007", ["7"], ["70"]),
        ("category", "1-2", ["2-Jan", "2026-01-02"], ["1-3"]),
        ("category", "CO₂", ["CO?", "co2"], ["N₂"]),
    ],
)
def test_a_cell_differs_only_if_no_display_explains_it(kind, own, same, other):
    cells = [*same, *other]
    assert differs(read_table({"x": cells}), "x", kind, [own] * len(cells)).to_list() == [
        cell in other for cell in cells
    ]


def test_a_column_that_counts_the_rows_is_pointed_at():
    assert "'x' seems only to count" in read([3, 1, 2, 5, 4]).notes[0]
    assert not read([3, 7, 28, 90, 180]).notes


def test_a_new_level_in_other_letter_case_needs_consent(create):
    campaign, row = create(PLOTS), pl.DataFrame({"plot": ["new"], "rain": [50], "soil": ["Clay"]})
    with pytest.raises(ff.InputError, match="'Clay' differs from 'clay'"):
        campaign.add(row)
    campaign.add(row, habits=Habits(category=["soil"]))
    assert set(campaign.ask(41)["soil"]) == {"clay", "Clay", "sand"}


def test_row_names_stay_the_ids_in_later_tables(tmp_path):
    frame = PLOTS.drop("plot").to_pandas()
    frame[:30].to_csv(tmp_path / "pool.csv")
    frame[30:].to_csv(tmp_path / "more.csv")
    frame.assign(crop=CROP)[::-2].to_csv(tmp_path / "results.csv")
    campaign = ff.Campaign.create(tmp_path / "c.frugal", tmp_path / "pool.csv", "crop", model="linear")
    campaign.add(tmp_path / "more.csv")
    campaign.tell(tmp_path / "results.csv", old=True)
    predicted = campaign.predict(tmp_path / "more.csv")
    assert predicted["row"].to_list() == list(map(str, range(30, 40)))
    assert dict(campaign.export()[["row", "crop"]].rows()) == {str(k): CROP[k] for k in range(1, 40, 2)}


def test_a_stored_pandas_index_is_an_id_or_nothing(tmp_path, create):
    PLOTS.to_pandas().set_index("plot").to_parquet(tmp_path / "pool.parquet")
    assert set(create(tmp_path / "pool.parquet").ask(40)["plot"]) == set(PLOTS["plot"])
    assert list(read_dataset(read_table(tmp_path / "pool.parquet"), Roles(["crop"])).kinds) == ["rain", "soil"]


def test_vectors_are_fitted_and_shown_columns_are_ordered(create, stored):
    vectors = RNG.normal(size=(40, 3)).astype(np.float32)
    pool = PLOTS.with_columns(pl.col("soil").cast(pl.Categorical), emb=vectors, owner=pl.format("#{}", pl.col("plot")))
    truth = CROP + vectors @ [1, 2, 3]
    campaign = create(stored(pool), show=["owner"], model="linear")
    label_some(campaign, truth)
    assert campaign.ask(2).columns == ["plot", "rain", "soil", "owner", "crop"]
    assert campaign.pending()["owner"].to_list() == ("#" + campaign.pending()["plot"]).to_list()
    for rows in (None, pool.drop("owner").to_pandas(), stored(pool) if campaign.settings.reference is None else pool):
        np.testing.assert_allclose(campaign.predict(rows)["crop"], truth, atol=0.01)
    with pytest.raises(ff.InputError, match=r"row 1 .*'emb'.* 2 numbers"):
        campaign.predict(pool.with_columns(emb=vectors[:, :2]))


def test_a_pools_own_rows_are_predicted_however_its_levels_are_spelt(create, stored):
    pool = PLOTS.with_columns(
        pl.col("soil").str.pad_end(6), dose=pl.Series([0.0, 1, 2, 1] * 10), wet=pl.col("rain") > 50
    )
    campaign = create(stored(pool), category=["dose", "wet"], model="linear")
    label_some(campaign, CROP)
    for rows in (None, pool.to_pandas(), pool.to_pandas().astype(str)):
        np.testing.assert_allclose(campaign.predict(rows)["crop"], CROP, atol=0.01)
    np.testing.assert_allclose(campaign.model().predict(pool.to_pandas()), CROP, atol=0.01)


@pytest.mark.parametrize(
    ("price", "message"),
    [(None, "row 8.*no price"), (-1, "row 8.*negative"), (np.inf, "row 8.*infinite"), (0, "Every price")],
)
def test_a_bad_price_is_refused_with_its_row(create, stored, price, message):
    prices = pl.Series([0.0] * 7 + [price] + [0.0] * 32, dtype=pl.Float64)
    with pytest.raises(ff.InputError, match=message):
        create(stored(PLOTS.with_columns(price=prices)), cost="price")


@pytest.mark.parametrize("also", [[], ["--number", "rain", "--category", "soil"]])
def test_prices_and_groups_are_features_only_if_named_so(cli, also):
    PLOTS.with_columns(sun=RNG.random(40)).write_csv("pool.csv")
    options = ["--id", "plot", "--cost", "rain", "--group", "soil", "--group-cost", 50, *also]
    said = cli("init", "c.frugal", "--pool", "pool.csv", "--target", "crop", *options).err
    assert list(ff.Campaign("c.frugal").settings.kinds) == ["rain", "soil"] * bool(also) + ["sun"]
    assert said.count("not used by the model") == (0 if also else 2)


@pytest.mark.parametrize(
    ("columns", "degree", "pool_size", "rows"),
    [
        ([Column("a", "number")] * 2, 1, 1000, 20),
        ([Column("a", "number")] * 3, 2, 1000, 40),
        ([Column("a", "number"), Column("site", "category", tuple(map(str, range(65))))], 1, 4000, 264),
        ([Column("site", "category", tuple(map(str, range(65))))], 1, 200, 84),
        ([Column("a", "number")] * 700, 1, 200, 50),
        ([Column("emb", "vector", size=384)], 1, 5000, 104),
    ],
)
def test_the_first_order_follows_the_coefficients(columns, degree, pool_size, rows):
    assert suggested_rows(Encoding(tuple(columns)), degree, pool_size) == rows


def test_a_pool_with_every_label_is_not_sent_to_ask(cli):
    PLOTS.with_columns(CROP).write_csv("pool.csv")
    said = cli("init", "c.frugal", "--pool", "pool.csv", "--target", "crop", "--id", "plot").err
    assert said.endswith("Next: frugalfit status c.frugal\n")


def test_a_full_disk_under_a_workbook_is_a_plain_os_error():
    class Full(io.BytesIO):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        write_table([PLOTS], Full(), ".xlsx")


def test_later_tables_have_the_level_of_an_empty_cell_too(create):
    pool = PLOTS.with_columns(hail=pl.Series(["H", None, None, None, None] * 8))
    truth = CROP - 9 * pool["hail"].is_not_null().cast(int)
    campaign = create(pool[:38], model="linear")
    campaign.add(pool[38:])
    order = campaign.ask(40)
    assert order["hail"].to_list().count("(missing)") == 32
    results = pool.with_columns(truth)
    with pytest.raises(ff.InputError, match="'H' differs from"):
        campaign.tell(results.with_columns(hail=pl.lit("H")))
    campaign.tell(results[:20])
    campaign.tell(order.drop("crop").join(results[20:]["plot", "crop"], on="plot"))
    np.testing.assert_allclose(campaign.predict(pool)["crop"], truth, atol=0.01)
    np.testing.assert_allclose(campaign.predict(pool[1:2])["crop"], truth[1], atol=0.01)


@pytest.mark.parametrize("letters", ["ab ", "🌧 "])
def test_an_order_with_a_text_too_long_for_a_cell_can_be_told(tmp_path, create, letters):
    campaign = create(PLOTS.with_columns(log=pl.col("plot") + letters * 20_000), show=["log"])
    with (tmp_path / "order.xlsx").open("wb") as file:
        write_table([campaign.ask(3).with_columns(crop=5.0)], file, ".xlsx")
    sheet = read_table(tmp_path / "order.xlsx").cells
    assert 32_760 < len(sheet["log"][0].encode("utf-16-le")) / 2 <= 32_767
    with pytest.raises(ff.InputError, match="that the campaign has for this ID"):
        campaign.tell(sheet.with_columns(pl.col("log").reverse()))
    campaign.tell(tmp_path / "order.xlsx")
    assert campaign.pending().is_empty()


def test_parquet_files_are_read_as_listed_with_their_ids_and_moments(tmp_path):
    pytest.importorskip("pyarrow", "24")  # Earlier releases cannot write the UUIDs.
    moments = pd.date_range("2026-01-01 05:30", periods=4, tz="+05:30")
    frame = pd.DataFrame({"tag": [uuid.UUID(int=k) for k in range(4)], "made": moments}, pd.RangeIndex(7, 11, name="n"))
    frame[:2].to_parquet(first := tmp_path / "part.2.parquet.gzip")
    frame[2:].to_parquet(second := tmp_path / "part.10.parquet")
    data = read_dataset(read_table([first, second]), Roles(["crop"], "n", show=["tag"]))
    assert data.table.ids.to_list() == ["7", "8", "9", "10"]
    assert data.carried[0][3] == "00000000-0000-0000-0000-000000000003"
    assert data.features["made"][0] == datetime.datetime(2026, 1, 1)
    assert worded(data.table.place(2)).startswith("part.10.parquet, row 1")
    assert len(read_table(first)) == 2


def test_results_that_a_frame_holds_as_categories_are_read_like_any_others():
    def labels(cells, **habits):
        table = read_table(pd.DataFrame({"x": [1.0, 2.0, 3.0], "crop": pd.Categorical(cells)}), habits=Habits(**habits))
        return read_dataset(table, Roles(["crop"], takes_limits=True)).labels["crop"].to_list()

    assert labels([1.234, 2.345, 3.456]) == [1.234, 2.345, 3.456]
    assert labels([-9, 2, 3], na="-9") == [None, 2, 3]
    assert labels(["<1", "2", "3"]) == ["<1.0", "2.0", "3.0"]


def test_a_list_of_groups_may_have_no_gap():
    with pytest.raises(ff.InputError, match="missing for row 1"):
        distinct_groups(["north", np.nan, "south"], 3)
