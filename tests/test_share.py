"""The share of a pool that meets a spec: its limits, its stop and its words."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats
from typer.testing import CliRunner

import frugalfit as ff
from frugalfit.cli import app
from frugalfit.goals.passing import _rows_in_doubt

X = np.random.default_rng(0).normal(size=(3000, 2))
Y = X[:, 0] + 0.3 * X[:, 1] ** 2
FAILS = ff.Spec(low=np.quantile(Y, 0.99))


@pytest.fixture(scope="module")
def model():
    return ff.learn(X, Y.__getitem__, 80, goal=ff.Share(FAILS, relative_margin=0.1), rng=0)


def command(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def test_it_stops_with_narrow_limits_that_hold_a_rare_share(model):
    value, low, high = model.share(X, FAILS)
    assert model.stop_reason == "margin reached"
    assert len(model.labels) <= 50
    assert 0.9 * value <= low <= 0.01 <= high <= 1.1 * value


def test_the_other_side_and_a_part_of_the_pool_get_the_same_limits(model):
    assert model.share(X, ff.Spec(high=FAILS.low)).value == pytest.approx(0.99, abs=0.001)
    part = X[:, 1] > 0
    assert model.share(X, FAILS, where=part).value == pytest.approx(FAILS.is_met(Y[part]).mean(), rel=0.1)


def test_a_limit_that_the_labels_were_not_chosen_for_keeps_the_designs_wide_limits(model):
    _, low, high = model.share(X, ff.Spec(low=np.median(Y)))
    assert high - low > 0.1


def test_a_spec_as_the_goal_gets_the_same_limits(model):
    as_spec = replace(model, sample=replace(model.sample, goal=ff.goals.LevelSet((FAILS,))))
    assert as_spec.share(X, FAILS) == model.share(X, FAILS)


def test_a_saved_model_keeps_its_goal_and_its_share(model, tmp_path):
    model.save(tmp_path / "model.json")
    loaded = ff.Model.load(tmp_path / "model.json")
    assert loaded.sample.goal == ff.Share(FAILS, relative_margin=0.1)
    assert tuple(loaded.share(X, FAILS)) == pytest.approx(tuple(model.share(X, FAILS)))


def test_one_good_look_is_no_stop():
    plane, spec = X[:, 0] + X[:, 1], ff.Spec(low=0)
    first = ff.learn(X, plane.__getitem__, 20, goal=ff.Share(spec, relative_margin=0.1), rng=0)
    value, low, high = first.share(X, spec)
    assert high - low < 0.01 * value
    assert first.stop_reason == "budget spent"


def test_a_side_that_was_never_seen_is_no_stop_and_is_not_ruled_out():
    spec = ff.Spec(high=100)
    model = ff.learn(X, Y.__getitem__, 30, goal=ff.Share(spec, relative_margin=0.5), rng=0)
    assert model.stop_reason == "budget spent"
    assert tuple(model.share(X, spec)) == pytest.approx((1, 0.05 ** (1 / 20), 1), abs=0.002)


def test_a_few_rows_stand_for_many_slight_doubts():
    chances = np.r_[np.full(200_000, 1e-4), np.full(100, 0.5), 0, 1]
    positions, weights = _rows_in_doubt(chances, np.random.default_rng(0))
    assert len(positions) == 2000
    assert weights @ chances[positions] == pytest.approx(70, rel=0.02)


@pytest.mark.parametrize("margin", [0, 1, 10, "10%"])
def test_a_margin_is_a_part_of_the_share(margin):
    with pytest.raises(ff.InputError, match="between 0 and 1"):
        ff.Share(FAILS, relative_margin=margin)


def test_a_share_cannot_leave_out_rows():
    with pytest.raises(ff.InputError, match="whole pool"):
        ff.select(pl.DataFrame(X, ["a", "b"]), 10, goal=ff.Share([FAILS, ff.Spec(low=0, target="a")]))


def test_a_pool_from_distributions_allows_for_its_size_and_can_be_enlarged(tmp_path):
    path, factors = tmp_path / "beam.frugal", tmp_path / "factors.csv"
    factors.write_text("name,distribution,mean,sd\nload,normal,50,8\nstrength,normal,70,10\n")
    goal = ("--target", "reserve", "--goal", "share", "--spec", "reserve <= 0", "--seed", 0)
    command("init", path, "--factors", factors, "--correlation", "load, strength = 0.5", "--size", 1000, *goal)
    campaign, truth = ff.Campaign(path), stats.norm.sf(20 / np.sqrt(64 + 100 - 80))

    def run():
        return campaign.run(lambda row: row["strength"] - row["load"], 40, margin="10%").stop_reason

    assert run() == "the pool is too small for the margin"
    status = json.loads(command("status", path, "--json").stdout)
    count = 1000 * status["share"]["value"]
    jeffreys = stats.beta(count + 0.5, 1000 - count + 0.5).ppf([0.05, 0.95])
    assert [status["share"]["low"], status["share"]["high"]] == pytest.approx(jeffreys, rel=0.02)
    assert [notice["code"] for notice in status["notices"]] == ["small_pool"]

    command("configure", path, "--size", 40_000)
    assert run() == "margin reached"
    status = campaign.status(margin="10%")
    assert status.answer.estimates["share"].low < truth < status.answer.estimates["share"].high
    assert "relies on the model" in status.answer.sentences[1]
    assert "could have missed a separate region" in status.answer.sentences[1]
    with pytest.raises(ff.InputError, match="below 100%"):
        campaign.status(margin=10)
    with pytest.raises(ff.InputError, match="cannot shrink"):
        campaign.configure(size=500)


def test_the_labels_at_a_jump_keep_it_from_stopping_short():
    rows = np.random.default_rng(2).normal(size=(10_000, 3))
    labels = rows[:, 0] + 0.5 * rows[:, 1] + 2 * (rows[:, 2] > 1.5)
    spec = ff.Spec(low=np.quantile(labels, 0.99))
    model = ff.learn(rows, labels.__getitem__, 55, goal=ff.Share(spec, relative_margin=0.1), rng=2)
    _, low, high = model.share(rows, spec)
    assert model.stop_reason == "budget spent"
    assert low <= 0.01 <= high
