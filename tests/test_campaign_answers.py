"""What a campaign answers: predictions with their intervals, and totals."""

import json
import logging

import numpy as np
import polars as pl
import pytest
from lab import POOL, TRUTH, measure, parse, results

import frugalfit as ff
from frugalfit.campaign import snapshot
from frugalfit.campaign.storage import model_cache
from frugalfit.geometry import profile

Y = np.array(list(TRUTH.values()))


@pytest.fixture
def labelled(campaign):
    campaign.tell(results(campaign.ask(60)["mix"]))
    return campaign


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ({}, "flexible"),
        ({"loss": "poisson"}, "flexible"),
        ({"p": 2}, "linear"),
        ({"degree": 2, "model": "flexible"}, "flexible"),
    ],
)
def test_shaping_the_trend_without_naming_a_model_means_linear(tmp_path, campaign, options, model):
    campaign.configure(**options)
    made = ff.Campaign.create(tmp_path / "other", POOL, "y", id="mix", **options)
    assert campaign.settings.model == made.settings.model == model


def test_the_model_setting_decides_what_predicts(labelled):
    errors = {}
    for model in ("flexible", "linear"):
        labelled.configure(model=model)
        errors[model] = np.sqrt(np.mean((labelled.predict()["y"].to_numpy() - Y) ** 2))
    assert errors["flexible"] < 0.8 * errors["linear"]
    with pytest.raises(ff.InputError, match=r"label .*, but the logistic loss takes 0 or 1"):
        labelled.configure(loss="logistic")
    assert labelled.settings.loss is None


def test_intervals_hold_the_labels_and_rows_outside_the_pool_are_counted(labelled, cli, caplog):
    found = labelled.predict(interval=True)
    assert found.columns == ["mix", "y", "y_low", "y_high", "outside"]
    assert 0.8 <= np.mean((found["y_low"].to_numpy() <= Y) & (found["y_high"].to_numpy() >= Y)) < 1
    assert not found["outside"].any()
    POOL[:4].with_columns(a=pl.Series([0.0, 1e4, 0, -1e4])).write_csv("new.csv")
    with caplog.at_level(logging.WARNING):
        printed = parse(cli("predict", labelled.path, "new.csv", "--interval").out)
    assert printed["outside"].to_list() == ["false", "true", "false", "true"]
    assert "2 rows, such as ID '0001', lie well outside" in caplog.text


def test_a_run_stops_at_an_error(campaign):
    with pytest.raises(ff.InputError, match="needs a budget"):
        campaign.run(measure, error=1)
    result = campaign.run(measure, 200, error=0.6 * Y.std())
    assert result.stop_reason == "error reached"
    assert result.labelled < 100
    assert campaign.model().error().high <= 0.6 * Y.std()


def test_totals_cover_the_truth_and_add_up_over_groups(labelled, cli):
    (whole,), groups = (json.loads(cli("total", labelled.path, "--json", *by).out) for by in ((), ("--by", "Site")))
    assert (whole["group"], whole["rows"]) == (None, 240)
    assert whole["mean"]["low"] < Y.mean() < whole["mean"]["high"] < whole["mean"]["low"] + 0.3 * Y.std()
    assert [(each["group"], each["rows"]) for each in groups] == [("=1+1", 80), ("north", 80), ("south", 80)]
    assert sum(each["total"]["value"] for each in groups) == pytest.approx(whole["total"]["value"])
    assert groups[2]["mean"]["value"] == pytest.approx(Y[POOL["site"] == "south"].mean(), abs=0.2 * Y.std())
    assert "90% interval" in cli("total", labelled.path).out
    assert "no column 'town'" in cli("total", labelled.path, "--by", "town").err


def test_totals_are_exact_with_every_label_and_have_no_interval_from_old_ones(tmp_path, cli):
    pool = POOL.with_columns(y=Y, z=-Y, batch=pl.Series(["b", None, "a", "a"] * 60))
    known = ff.Campaign.create(tmp_path / "all", pool, ["y", "z"], id="mix", show="batch")
    found = {(each.target, each.group): tuple(each.total) for each in known.total("batch")}
    assert list(found) == [(target, group) for target in "yz" for group in ("", "a", "b")]
    assert found["z", ""] == pytest.approx([-Y[1::4].sum()] * 3)
    assert found["y", "b"] == pytest.approx([Y[::4].sum()] * 3)
    picked = ff.Campaign.create(tmp_path / "some", POOL, "y", id="mix")
    picked.tell(results(list(TRUTH)[:30]), old=True)
    assert "y has no interval" in cli("total", picked.path).out
    assert json.loads(cli("total", picked.path, "--json").out)[0]["mean"]["high"] is None


def test_exported_weights_stand_for_the_pool_and_a_plain_export_warns(labelled, cli):
    labelled.fail(labelled.ask(2)["mix"])
    weights = labelled.export(weights=True)["weight"]
    assert (weights.null_count(), weights.sum()) == (2, pytest.approx(240, rel=0.02))
    assert "not the pool's" in cli("export", labelled.path).err
    assert "not the pool's" not in cli("export", labelled.path, "--weights").err


def test_orders_leave_vectors_out_and_carry_shown_columns(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(240, 8))
    pool = POOL.with_columns(vector=vectors, title=pl.format("The {}th", "mix"))
    campaign = ff.Campaign.create(tmp_path / "c", pool, "y", id="mix", show="title", seed=0)
    sheet = campaign.ask(40)
    assert sheet.columns == ["mix", "a", "b", "site", "title", "y"]
    sheet = sheet.with_columns(y=5 * vectors[sheet["mix"].cast(int), 0])
    with pytest.raises(ff.InputError, match="column 'title'"):
        campaign.tell(sheet.with_columns(pl.col("title").reverse()))
    campaign.tell(sheet)
    assert np.corrcoef(campaign.predict()["y"], vectors[:, 0])[0, 1] > 0.95


def test_a_copied_pool_is_profiled_only_when_it_changes(labelled, monkeypatch):
    labelled.add(POOL[:5].with_columns(pl.col("mix") + "b"))
    monkeypatch.setattr(profile, "find_basis", lambda *_, **__: pytest.fail("profiled the pool again"))
    labelled.ask(5)
    assert len(labelled.predict()) == 245


@pytest.mark.parametrize("options", [{}, {"degree": 2}])
def test_a_slow_fit_is_shared_until_the_campaign_changes(labelled, monkeypatch, options):
    labelled.configure(**options)
    monkeypatch.setattr(model_cache, "LEAST_LABELS", 10)
    fits, fit = [], snapshot.model_of
    monkeypatch.setattr(snapshot, "model_of", lambda *given: fits.append(1) or fit(*given))
    first, totals = labelled.predict(interval=True), labelled.total()
    np.testing.assert_allclose(labelled.predict(interval=True)[:, 1:4], first[:, 1:4], rtol=1e-6)
    assert len(fits) == 1
    labelled.correct(labelled.export()["mix"][0], 9)
    assert labelled.total() != totals
    assert len(fits) == 2


def test_the_labels_steer_a_flexible_campaign_s_orders_and_not_a_linear_one_s(tmp_path):
    def second_order(model, column):
        campaign = ff.Campaign.create(tmp_path / f"{model} {column}", POOL, "y", id="mix", seed=1, model=model)
        campaign.tell(campaign.ask(30).with_columns(y=(2 * pl.col(column)).sin()))
        return set(campaign.ask(15)["mix"])

    assert second_order("linear", "a") == second_order("linear", "b")
    assert second_order("flexible", "a") != second_order("flexible", "b")


def test_a_flexible_run_spends_a_plain_budget_in_rounds(campaign):
    assert campaign.run(measure, 60).labelled == 60
    assert snapshot.take_snapshot(campaign.path).ledger.order_sizes == [24, 18, 18]


def test_a_yes_and_a_no_for_one_row_count_as_a_share(campaign):
    campaign.configure(loss="logistic")
    ids = campaign.ask(60)["mix"]
    told = {id_: ["yes" if TRUTH[id_] > np.median(Y) else "no"] for id_ in ids} | {ids[0]: ["yes", "no"]}
    campaign.tell(told, repeats=True)
    chances = campaign.predict()["y"].to_numpy()
    assert campaign.model().labels[0] == 0.5
    assert 0 <= chances.min() < chances.max() <= 1
    assert np.mean((chances > 0.5) == (np.median(Y) < Y)) > 0.8


@pytest.mark.parametrize("goal", ["predict", "maximize"])
def test_the_fit_that_tell_makes_serves_the_next_commands(tmp_path, cli, monkeypatch, goal):
    campaign = ff.Campaign.create(tmp_path / "c.frugal", POOL, "y", id="mix", seed=1, goal=goal)
    for _ in range(2):
        campaign.tell({id_: ">4" if TRUTH[id_] > 4 else TRUTH[id_] for id_ in campaign.ask(10)["mix"]})
    before, fitted = campaign.path.read_bytes(), cli("status", campaign.path).out
    assert campaign.path.read_bytes() == before
    campaign.doubts()
    monkeypatch.setattr(snapshot, "model_of", lambda *_: pytest.fail("fitted again"))
    assert cli("status", campaign.path).out == fitted
    assert len(campaign.ask(5)) == 5


def test_the_labels_of_all_targets_make_a_fit_worth_sharing(tmp_path, monkeypatch):
    campaign = ff.Campaign.create(tmp_path / "c.frugal", POOL, ["y", "z"], id="mix", seed=1)
    campaign.tell(campaign.ask(12).with_columns(y="a", z="b"))
    monkeypatch.setattr(model_cache, "LEAST_LABELS", 20)
    first = campaign.predict()
    monkeypatch.setattr(snapshot, "model_of", lambda *_: pytest.fail("fitted again"))
    np.testing.assert_allclose(campaign.predict()["z"], first["z"])
