"""The parts of a Parquet pool, their order, and the rarer types of column."""

import shutil
from dataclasses import replace
from datetime import datetime, time
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import frugalfit as ff
from frugalfit.campaign import large_pool
from frugalfit.campaign.storage.database import transaction
from frugalfit.campaign.storage.settings import Settings
from frugalfit.pool import as_pool
from frugalfit.pool.parquet_files import ParquetFiles

TABLE = pd.DataFrame(np.random.default_rng(0).uniform(size=(120, 2)), columns=["a", "b"])
NUMBERED = [f"part.{k}.parquet" for k in range(12)]


def written(folder, names, table=TABLE, **options):
    size = len(table) // len(names)
    for k, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        table[size * k : size * (k + 1)].to_parquet(folder / name, **options)
    return [folder / name for name in names]


def rows_of(pool):
    return pool.head(len(pool))


def asked(campaign):
    return campaign.ask(120).to_pandas().set_index(campaign.settings.id_column)


@pytest.fixture
def referenced(monkeypatch):
    monkeypatch.setattr(large_pool, "MAX_COPIED_BYTES", 0)


@pytest.fixture(params=[0, 10**9], ids=["referenced", "copied"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(large_pool, "MAX_COPIED_BYTES", request.param)


def test_parts_with_two_orders_must_be_listed(tmp_path):
    files = written(tmp_path, NUMBERED)
    with pytest.raises(ff.InputError, match=r"part.10.parquet before part.2.parquet.*open_pool\(\["):
        ff.open_pool(tmp_path)
    np.testing.assert_array_equal(rows_of(ff.open_pool(files)), TABLE)
    for bad, problem in [(files * 2, "twice"), ([], "list"), (set(files), "order"), ([tmp_path, *files], "folder")]:
        with pytest.raises(ff.InputError, match=problem):
            ff.open_pool(bad)


def test_listed_files_keep_their_partition_columns(tmp_path):
    files = written(tmp_path, [f"c={c}/0.parquet" for c in ("2", "10", "1e-7")])
    np.testing.assert_array_equal(rows_of(ff.open_pool(files))[::40, 2], [2, 10, 1e-7])


def test_no_part_is_skipped(tmp_path):
    written(tmp_path, ["0.parquet", "1.parquet.gzip", "2.snappy.parquet", "3.PQ.zst", "4_0"])
    (tmp_path / "README").write_text("No data.")
    np.testing.assert_array_equal(rows_of(ff.open_pool(tmp_path)), TABLE)
    shutil.copy(tmp_path / "0.parquet", tmp_path / "0.parquet.bak")
    with pytest.raises(ff.InputError, match=r"0.parquet.bak holds Parquet"):
        ff.open_pool(tmp_path)


def test_a_campaign_keeps_the_order_of_its_list_after_a_move(tmp_path, referenced):
    files = written(tmp_path / "pool", NUMBERED)
    assert large_pool.is_too_large_to_copy(files)
    campaign = ff.Campaign.create(tmp_path / "my mixes", files, "y")
    (tmp_path / "pool").rename(tmp_path / "moved")
    with pytest.raises(ff.InputError, match=r"Campaign\('.*my mixes'\).relink\('POOL'\)"):
        campaign.ask(1)
    campaign.relink(tmp_path / "moved")
    order = asked(campaign)
    np.testing.assert_array_equal(order[["a", "b"]], TABLE.iloc[order.index.astype(int) - 1])


def test_a_stored_campaign_keeps_the_parts_and_order_that_it_began_with(tmp_path, referenced):
    files = written(tmp_path / "pool", ["01.parquet", "02.parquet", "03.parquet"])
    campaign = ff.Campaign.create(tmp_path / "c", tmp_path / "pool", "y")
    with transaction(campaign.path, write=True) as db:
        settings = Settings.read(db)
        old = {key: settings.reference[key] for key in ("path", "follows_links", "files", "columns")}
        replace(settings, reference=old).write(db)
    for file, name in zip(files, ["1.parquet", "10.parquet", "2.parquet"], strict=True):
        file.rename(file.with_name(name))
    written(tmp_path / "pool", ["0.parquet.gzip"])
    order = asked(campaign)
    np.testing.assert_array_equal(order[["a", "b"]], TABLE.iloc[order.index.astype(int) - 1])


@pytest.mark.parametrize(
    ("ids", "options"),
    [
        (pd.RangeIndex(1001, 1241, 2, name="jar"), {"row_group_size": 7}),
        (pd.Index([UUID(int=k) for k in range(120)], name="jar"), {}),
    ],
    ids=["range", "uuid"],
)
def test_an_index_gives_the_ids(tmp_path, either_way, monkeypatch, ids, options):
    if isinstance(ids[0], UUID):
        pytest.importorskip("pyarrow", "24")  # Earlier releases cannot write UUIDs.
    monkeypatch.setattr("frugalfit.pool.parquet_files.rows_per_block", lambda _: 10)
    written(tmp_path / "pool", ["0.parquet", "1.parquet"], TABLE.set_axis(ids), **options)
    assert ff.open_pool(tmp_path / "pool").column_names() == ["a", "b"]
    order = asked(ff.Campaign.create(tmp_path / "c", tmp_path / "pool", "y", id="jar"))
    np.testing.assert_array_equal(order.loc[list(map(str, ids)), ["a", "b"]], TABLE)


def test_a_range_that_outlived_a_filter_is_no_index(tmp_path):
    pq.write_table(pa.table(TABLE.rename_axis("jar"))[5:], tmp_path / "p.parquet")
    assert ParquetFiles(tmp_path / "p.parquet").named_columns == ["a", "b"]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pa.array([0, 43_200_000], pa.timestamp("ms", "+05:30")), [0, 0.5]),
        (pa.array([Decimal("0.25"), Decimal(10**39)], pa.decimal256(50, 10)), [0.25, 1e39]),
        (pa.array([Decimal(1), Decimal(10**30)], pa.decimal256(50, 0)), [1, 1e30]),
    ],
    ids=["offset", "decimal256", "whole decimal256"],
)
def test_types_that_polars_lacks(tmp_path, either_way, column, expected):
    pq.write_table(table := pa.table({"c": column}), path := tmp_path / "p.parquet")
    for pool in (table, table.to_pandas(), ff.open_pool(path)):
        np.testing.assert_allclose(rows_of(as_pool(pool))[:, 0], expected)
    assert len(ff.Campaign.create(tmp_path / "c", path, "y", number=["c"] * (expected[0] > 0)).ask(2)) == 2


def test_integers_of_128_bits(tmp_path):
    frame = pl.DataFrame({"c": pl.Series([1, 2**100], dtype=pl.Int128)})
    np.testing.assert_array_equal(rows_of(as_pool(frame))[:, 0], [1, 2.0**100])
    frame.write_parquet(tmp_path / "p.parquet")
    with pytest.raises(ff.InputError, match=r"64 bits.*Store it as Int64"):
        ff.open_pool(tmp_path / "p.parquet")


@pytest.mark.parametrize(
    ("column", "cell", "options", "statistics", "problem"),
    [
        ("a", -999, {}, True, "2.parquet, row 31.*na='-999'"),
        ("a", -999, {}, False, "2.parquet, row 31.*na='-999'"),
        ("a", 0.5, {"na": ["0.5"]}, True, "2.parquet, row 31.*marks an empty cell"),
        ("wood", "?", {"na": ["?"]}, True, "2.parquet, row 31.*marks an empty cell"),
        ("wood", "Oak", {}, True, "letter case"),
    ],
)
def test_a_doubtful_cell_is_found_in_any_part(tmp_path, referenced, column, cell, options, statistics, problem):
    table = TABLE.assign(wood=["oak", "ash"] * 60)
    table.loc[110, column] = cell
    written(tmp_path / "pool", [f"{k}.parquet" for k in range(3)], table, write_statistics=statistics)
    with pytest.raises(ff.InputError, match=problem):
        ff.Campaign.create(tmp_path / "c", tmp_path / "pool", "y", **options)


def test_a_code_among_like_values_of_later_parts_is_real_and_costs_no_pass(tmp_path, referenced, monkeypatch):
    table = TABLE.assign(a=np.r_[TABLE["a"][:59], 999, np.linspace(0, 2000, 60)])
    written(tmp_path / "pool", ["0.parquet", "1.parquet"], table)
    passes, tables = [], large_pool.parquet_tables
    monkeypatch.setattr(large_pool, "parquet_tables", lambda *given: passes.append(given) or tables(*given))
    ff.Campaign.create(tmp_path / "c", tmp_path / "pool", "y")
    assert len(passes) == 1  # for the first rows


@pytest.mark.parametrize("names", [NUMBERED, ["x.parquet.gzip"]], ids=["list", "codec"])
def test_a_campaign_starts_on_its_files_in_their_order(tmp_path, either_way, names):
    order = asked(ff.Campaign.create(tmp_path / "c", written(tmp_path, names), "y"))
    np.testing.assert_array_equal(order.loc[[str(k + 1) for k in range(120)], ["a", "b"]], TABLE)


def test_each_command_offers_its_own_way_out_of_two_orders(tmp_path):
    written(folder := tmp_path / "pool", NUMBERED)
    with pytest.raises(ff.InputError, match="`pool` for each"):
        ff.Campaign.create(tmp_path / "c", folder, "y")
    campaign = ff.Campaign.create(tmp_path / "c", TABLE.assign(y=TABLE["a"]), "y", model="linear")
    for command in (campaign.predict, campaign.add, campaign.tell):
        with pytest.raises(ff.InputError, match=r"Pad the numbers in the names with zeros\.$"):
            command(folder)


def test_whole_numbers_too_long_to_keep_are_named(tmp_path):
    table = pa.table({"c": pa.array([Decimal(1), Decimal(10**45)], pa.decimal256(50, 0))})
    pq.write_table(table, path := tmp_path / "p.parquet")
    with pytest.raises(ff.InputError, match=r"over 38 digits.*Store them as Float64"):
        rows_of(ff.open_pool(path))


@pytest.mark.parametrize("dtype", [object, "category"])
def test_an_empty_cell_is_a_level_even_if_the_first_part_has_no_other(tmp_path, either_way, dtype):
    table = TABLE.assign(hail=pd.Series([None] * 80 + ["H", "", " ", None] * 10, dtype=dtype))
    truth = table["a"] - 9 * (table["hail"] == "H")
    written(tmp_path / "pool", [f"{k}.parquet" for k in range(3)], table)
    campaign = ff.Campaign.create(tmp_path / "c", tmp_path / "pool", "y", model="linear", seed=0)
    assert any("of 'hail' as the level (missing)" in note for note in campaign.notes)
    order = asked(campaign)
    assert order["hail"].value_counts().to_dict() == {"(missing)": 110, "H": 10}
    campaign.tell(order.assign(y=truth[order.index.astype(int) - 1].to_numpy()))
    for rows in (table, table[:2], table[:2].assign(hail=np.nan)):
        np.testing.assert_allclose(campaign.model().predict(rows), truth[: len(rows)], atol=1e-6)
    np.testing.assert_allclose(campaign.predict()["y"], truth, atol=1e-6)


@pytest.mark.parametrize(
    ("column", "as_run"),
    [
        (
            pa.array([datetime(2020, 1, 1 + k % 20) for k in range(120)], pa.timestamp("ns", "Europe/Paris")),
            "2020-01-10",
        ),
        (pa.array([time(k % 20) for k in range(120)]), "8:30"),
        (pa.array(np.linspace(0, 1, 120, dtype=np.float16)), 0.3),
    ],
    ids=["zoned", "time of day", "half precision"],
)
def test_a_referenced_column_of_any_type_can_differ_as_run(tmp_path, referenced, column, as_run):
    pq.write_table(pa.table(TABLE).append_column("c", column), tmp_path / "pool.parquet")
    campaign = ff.Campaign.create(tmp_path / "c", tmp_path / "pool.parquet", "y", model="linear", seed=0)
    sheet = campaign.ask(8).with_columns(y=pl.col("a"), c=pl.lit(as_run))
    assert campaign.tell(sheet, as_run=True, confirm=sheet["row"]).as_run
    assert campaign.status().labelled == 8


def test_a_renamed_partition_is_a_changed_pool(tmp_path, referenced):
    pool = tmp_path / "pool"
    TABLE.assign(dose=[1, 2] * 60).to_parquet(pool, partition_cols=["dose"])
    campaign = ff.Campaign.create(tmp_path / "c", pool, "y")
    (pool / "dose=2").rename(pool / "dose=5")
    with pytest.raises(ff.InputError, match="a folder has another name"):
        campaign.ask(5)
    with pytest.raises(ff.InputError, match="differs from the pool"):
        campaign.relink(pool)
    (pool / "dose=5").rename(pool / "dose=2")
    campaign.relink(pool.rename(tmp_path / "moved"))
    assert set(campaign.ask(10)["dose"]) == {1, 2}
