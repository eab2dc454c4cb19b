"""A campaign from the command line."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest
from lab import POOL, TRUTH, counts, parse, results, stored_labels

import frugalfit as ff
from frugalfit.campaign import large_pool
from frugalfit.pool.parquet import ParquetPool
from frugalfit.pool.parquet_files import ParquetFiles


@pytest.fixture
def tell(cli, campaign):
    def tell(*pairs, options=()):
        Path("results.csv").write_text(" Y ,note,MIX\n" + "".join(f'"{label}",x,{id_}\n' for id_, label in pairs))
        return cli("tell", campaign.path, "results.csv", *options)

    return tell


def test_a_round_from_init_to_predict(cli):
    POOL.write_csv("pool.csv")
    made = cli("init", "c.frugal", "--pool", "pool.csv", "--id", "mix", "--target", "y", "--seed", 1)
    assert "site: category with 3 levels" in made.err
    assert json.loads(cli("status", "c.frugal", "--json").out)["coefficients"] is None
    order = cli("ask", "c.frugal", "-n", 50)
    assert cli("ask", "c.frugal", "--pending").out == order.out
    sheet = parse(order.out)
    assert sheet.columns == ["mix", "a", "b", "site", "y"]
    assert "'=1+1" in sheet["site"]
    Path("pool.csv").unlink()
    sheet.with_columns(y=pl.Series(["Failed", "NA", *(str(TRUTH[id_]) for id_ in sheet["mix"][2:])])).write_csv(
        "done.csv"
    )
    told = cli("tell", "c.frugal", "done.csv")
    assert "48 new labels, 1 failure. 1 row still pending" in told.err

    words, status = cli("status", "c.frugal"), json.loads(cli("status", "c.frugal", "--json").out)
    assert "48 labels are in" in words.out
    assert 0 < status["excess_bound"] < 0.3
    assert status["coefficients"]["site=south"] - status["coefficients"]["site=north"] == pytest.approx(2, abs=0.4)
    POOL.reverse()[["site", "b", "a", "mix"]].write_csv("new.csv")
    predicted = cli("predict", "c.frugal", "new.csv")
    assert parse(predicted.out).reverse().equals(parse(cli("predict", "c.frugal").out))
    assert all(
        done.err.splitlines()[-1].startswith("Next: frugalfit ") for done in (made, order, told, words, predicted)
    )
    Path("new.csv").write_text("a,b,site\n1,2,north\n1,2,west\n")
    assert "row 3 (ID '2'), column 'site': 'west' is a category" in cli("predict", "c.frugal", "new.csv").err


def test_doubtful_results_are_refused_whole(campaign, tell):
    known, good, other, *_ = ids = campaign.ask(10)["mix"].to_list()
    campaign.tell({known: 1.5})
    unasked = next(id_ for id_ in TRUTH if id_ not in ids)
    for id_, text, cause in [
        ("X-9", "4", "no ID"),
        (unasked, "4", "never asked"),
        (other, "ND", "limit of detection"),
        (other, "-inf", "infinite"),
        (other, "1,234", "--decimal"),
        (other, "(5)", "not a number"),
        (good, "3", "another value"),
        (known, "2.5", "--correct"),
        (known, "failed", "--correct"),
    ]:
        done = tell((good, 2), (id_, text))
        assert done.code == 1
        assert all(word in done.err for word in ("row 3", id_, text, cause, "Nothing was recorded")), done.err
    assert stored_labels(campaign) == {known: 1.5}


def test_later_word_replaces_a_failure_and_old_sheets_undo_nothing(campaign, tell, cli):
    first, second = campaign.ask(2)["mix"]
    for pairs in ([(first, "failed"), (second, 1)], [(first, 7), (second, "")]):
        assert tell(*pairs).code == tell(*pairs).code == 0
    assert cli("correct", campaign.path, second, -2).code == 0
    assert tell((first, "failed"), (second, 1)).code == 0
    assert stored_labels(campaign) == {first: 7, second: -2}
    history = parse(cli("export", campaign.path, "--history").out).filter(pl.col("id") == second)
    assert history[["value", "source"]].rows() == [("1.0", "results.csv"), ("-2.0", "correction")]


def test_stripped_zeros_match_only_where_one_id_fits(tmp_path):
    pool = pl.DataFrame({"mix": ["0007", "08", "8", "009", "0009", "=A1"], "x": np.arange(6.0)})
    campaign = ff.Campaign.create(tmp_path / "c", pool, "y", id="mix")
    campaign.ask(6)
    for unclear in ("8", "9"):
        with pytest.raises(ff.InputError, match="could be"):
            campaign.tell({unclear: 1})
    campaign.tell({"7.0": 1, "'=A1": 2})
    campaign.tell({"8": 3, "08": 4})
    assert stored_labels(campaign) == {"0007": 1, "=A1": 2, "8": 3, "08": 4}


def test_a_workbook_order_holds_text_as_text_and_is_never_overwritten(campaign, cli):
    cli("ask", campaign.path, "-n", 12, "--out", "order.xlsx")
    book = openpyxl.load_workbook("order.xlsx")
    rows = list(book.active.iter_rows(min_row=2))
    assert {row[3].data_type for row in rows} == {row[0].data_type for row in rows} == {"s"}
    for row in rows:
        row[4].value = 1e-12 * TRUTH[row[0].value]
    book.save("order.xlsx")
    assert "order.xlsx already exists" in cli("ask", campaign.path, "-n", 5, "--out", "order.xlsx").err
    cli("tell", campaign.path, "order.xlsx")
    assert counts(campaign) == (12, 0, 0)
    assert stored_labels(campaign) == pytest.approx({row[0].value: row[4].value for row in rows}, rel=1e-14, abs=0)


def test_old_labels_from_the_pool_and_from_tell(tmp_path):
    pool = POOL.drop("mix").with_columns(y=pl.Series([*list(TRUTH.values())[:20], *[None] * 220]))
    campaign = ff.Campaign.create(tmp_path / "c", pool, "y", seed=0)
    campaign.tell({"21": 1.0}, old=True)
    assert campaign.status().to_record()["bound_reason"] == "only hand-picked labels"
    assert campaign.ask(219)["row"].cast(int).sort().to_list() == list(range(22, 241))
    with pytest.raises(ff.InputError, match="No row is left"):
        campaign.ask(1)


def test_cancel_bar_and_fail(campaign, cli):
    late, barred, failed, *_ = campaign.ask(5)["mix"]
    assert cli("bar", campaign.path, barred).code == cli("fail", campaign.path, failed).code == 0
    assert "is failed, not pending" in cli("cancel", campaign.path, failed).err
    assert "Cancelled 3 rows" in cli("cancel", campaign.path, "--all").err
    campaign.tell({late: 1})
    assert set(campaign.ask(999)["mix"]) == set(TRUTH) - {late, barred, failed}
    cli("bar", campaign.path, barred, "--undo")
    assert campaign.ask(9)["mix"].to_list() == [barred]


def test_cancelling_a_region_gives_no_false_comfort(campaign):
    order = campaign.ask(80)
    campaign.tell(results(order.filter(pl.col("a") < 0.3)["mix"]))
    campaign.cancel()
    assert campaign.model().excess_bound() == np.inf


@pytest.mark.parametrize(("shift", "keeps_bound"), [(0, True), (10, False)])
def test_added_rows_unlike_the_rest_suspend_the_bound_until_some_are_labelled(tmp_path, shift, keeps_bound):
    campaign = ff.Campaign.create(tmp_path / "c", POOL[:160], "y", id="mix", seed=0)
    campaign.tell(results(campaign.ask(40)["mix"]))
    with pytest.raises(ff.InputError, match="already in the pool"):
        campaign.add(POOL[159:])
    campaign.add(POOL[160:].with_columns(pl.col("a") + shift))
    assert np.isfinite(campaign.model().excess_bound()) == keeps_bound
    assert len(campaign.predict()) == 240
    campaign.tell(results(campaign.ask(20)["mix"]))
    model = campaign.model()
    assert np.isfinite(model.excess_bound())
    assert model.sample.drawn.sum() == 60


def test_options_change_unless_the_labels_rule_them_out(campaign, cli):
    campaign.tell(results(campaign.ask(50)["mix"]))
    assert "spans 0 to 1" in cli("configure", campaign.path, "--link", "sigmoid").err
    assert cli("configure", campaign.path, "--degree", 2, "--p", 1).code == 0
    model = campaign.model()
    assert (model.p, model.link.name, "P2(a)" in model.feature_names) == (1, "identity", True)


def test_several_targets_arrive_apart(tmp_path):
    campaign = ff.Campaign.create(tmp_path / "c", POOL, ["y", "z"], id="mix", seed=0)
    sheet = campaign.ask(30).with_columns(y=pl.col("mix").replace_strict(TRUTH))
    campaign.tell(sheet.drop("z"))
    assert [target["excess_bound"] is None for target in campaign.status().to_record()["targets"].values()] == [
        False,
        True,
    ]
    assert counts(campaign) == (0, 30, 0)
    campaign.tell(sheet.with_columns(z=-pl.col("y")))
    predicted = campaign.predict()
    np.testing.assert_allclose(predicted["z"], -predicted["y"], atol=1e-6)


def test_other_files_are_refused_by_name_and_left_untouched(campaign, cli):
    POOL.write_csv("pool.csv")
    Path("empty").touch()
    with closing(sqlite3.connect(campaign.path)) as db:
        db.execute("PRAGMA user_version = 99")
    for name, cause in [("pool.csv", "not a frugalfit"), ("empty", "not a frugalfit"), ("c.frugal", "newer frugalfit")]:
        before = Path(name).read_bytes()
        assert all(word in cli("ask", name, "-n", 3).err for word in (name, cause))
        assert "never overwrites" in cli("init", name, "--pool", "pool.csv", "--target", "y").err
        assert Path(name).read_bytes() == before
    assert cli("init", "new", "--pool", "pool.csv", "--target", "y", "--link", "odd").code == 1
    assert sorted(path.name for path in Path().iterdir()) == ["c.frugal", "empty", "pool.csv"]


class TestReferencedPool:
    @pytest.fixture
    def campaign(self, tmp_path, monkeypatch):
        monkeypatch.setattr(large_pool, "MAX_COPIED_BYTES", 0)
        (tmp_path / "pool").mkdir()
        for k, part in enumerate(POOL.with_columns(y=pl.Series([None] * 239 + [1.5])).iter_slices(100)):
            part.write_parquet(tmp_path / "pool" / f"{k}.parquet")
        return ff.Campaign.create(tmp_path / "c.frugal", tmp_path / "pool", "y", id="mix", seed=1)

    def test_behaves_as_a_copy_does_with_no_pass_for_the_model(self, campaign, tmp_path, monkeypatch):
        copied = ff.Campaign.create(tmp_path / "copy", POOL, "y", id="mix", seed=1)
        copied.tell({"0239": 1.5}, old=True)
        for each in (campaign, copied):
            each.tell(results(each.ask(30)["mix"]))
        assert campaign.export().equals(copied.export())
        np.testing.assert_allclose(campaign.predict(tmp_path / "pool")["y"], copied.predict()["y"], atol=1e-5)
        monkeypatch.setattr(ParquetFiles, "batches", lambda *_: pytest.fail("read the pool again"))
        assert campaign.status().targets["y"].labels == 31

    @pytest.mark.parametrize("width", [30, 90])
    def test_many_columns_and_prices_need_no_pass_for_the_model_either(self, campaign, tmp_path, monkeypatch, width):
        values = np.random.default_rng(0).normal(size=(400, width))
        pl.DataFrame(values).with_columns(price=1 + pl.int_range(400) % 3).write_parquet(tmp_path / "wide.parquet")
        wide = ff.Campaign.create(
            tmp_path / "wide", tmp_path / "wide.parquet", "y", cost="price", model="linear", seed=1
        )
        wide.tell(wide.ask(spend=80).with_columns(y=pl.col("column_0")))
        monkeypatch.setattr(ParquetPool, "map", lambda *_: pytest.fail("read the pool again"))
        assert wide.model().coef.argmax() == 0

    def test_a_moved_or_changed_pool_is_named_and_the_labels_stay(self, campaign, cli):
        ids = campaign.ask(20)["mix"]
        shutil.copytree("pool", "moved", copy_function=shutil.copy)
        POOL[:100].reverse().write_parquet("pool/0.parquet")
        assert "0.parquet differs" in cli("ask", campaign.path, "-n", 5).err
        assert "differs from the pool" in cli("relink", campaign.path, "pool").err
        shutil.rmtree("pool")
        assert "frugalfit relink" in cli("status", campaign.path).err
        campaign.tell(results(ids))
        assert len(parse(cli("export", campaign.path).out)) == 21
        assert cli("relink", campaign.path, "moved").code == 0
        assert counts(campaign) == (21, 0, 0)

    @pytest.mark.parametrize(
        ("column", "value", "message"),
        [("mix", "0003", "repeats the ID"), ("a", None, "row 5, column 'a' of .*9.parquet")],
    )
    def test_bad_cells_are_found_at_init(self, campaign, tmp_path, column, value, message):
        extra = pl.read_parquet(tmp_path / "pool" / "0.parquet")[:9].with_columns(pl.col("mix") + "b")
        extra[5, column] = value
        extra.write_parquet(tmp_path / "pool" / "9.parquet")
        with pytest.raises(ff.InputError, match=message):
            ff.Campaign.create(tmp_path / "again", tmp_path / "pool", "y", id="mix")


def test_pending_rows_count_towards_the_forecast(campaign):
    ids = campaign.ask(240)["mix"]
    campaign.tell(results(ids.sample(40, seed=0)))
    assert 0 < campaign.status(epsilon=0.02).more_labels <= 200


def test_an_order_shows_each_value_as_the_pool_has_it(tmp_path):
    campaign = ff.Campaign.create(
        tmp_path / "c", pl.DataFrame({"x": [1.0, 2], "day": ["2026-01-31", "2026-02-01"]}), "y"
    )
    campaign.ask(2)
    campaign.add(pl.DataFrame({"x": [2.5], "day": ["2026-03-01"]}))
    campaign.ask(1)
    assert campaign.pending().sort("row").rows() == [
        ("1", 1, "2026-01-31", None),
        ("2", 2, "2026-02-01", None),
        ("3", 2.5, "2026-03-01", None),
    ]


def test_giving_up_the_book_values_sets_no_goal(campaign):
    campaign.configure(goal="maximize")
    campaign.configure(book="none")
    assert campaign.settings.goal == "maximize"


def test_added_rows_keep_the_pool_s_precision_and_its_groups(tmp_path):
    pool = POOL.select("mix", pl.col("a").cast(pl.Float32), plate=pl.int_range(240) % 3).with_columns(b=3 * pl.col("a"))
    campaign = ff.Campaign.create(tmp_path / "c", pool, "y", id="mix", group="plate", model="linear", seed=0)
    campaign.add(pl.DataFrame({"mix": ["new"], "a": [0.5], "b": [1.5], "plate": ["2.0"]}))
    sheet = campaign.ask(241)
    assert sorted(sheet["plate"].unique()) == ["0", "1", "2"]
    campaign.tell(sheet.with_columns(y=pl.col("a") + np.random.default_rng(0).normal(size=241)))
    assert np.abs(campaign.model().coef).max() < 2


def test_a_column_to_hide_is_known_in_any_letter_case(campaign):
    campaign.configure(hide="Site")
    assert campaign.ask(1).columns == ["mix", "a", "b", "y"]
