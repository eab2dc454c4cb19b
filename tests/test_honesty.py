"""Every label counts, a stop is earned, and a limit is given only where it holds."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import frugalfit as ff
from frugalfit.fitting.config import ModelConfig
from frugalfit.fitting.refits import fresh_error
from frugalfit.goals.stopping import EpsilonRule, ErrorRule, InterimAnalysis, Stop
from frugalfit.sampling.design import Choice
from frugalfit.sampling.profiles import pool_for, profile_for

X = np.random.default_rng(0).uniform(size=(1000, 2))
NOISE = np.random.default_rng(1).standard_normal(1000)
Y = 10 + np.sin(4 * X[:, 0]) + 2 * X[:, 1] + 0.1 * NOISE
POOL = pl.DataFrame(X, schema=["a", "b"])
SAMPLE = ff.select(X, 60, rng=0)
HOT = X[:, 0] > 0.75


def fitted(y, sample=SAMPLE, **options):
    return ff.fit(X, sample, y[sample.indices], **{"model": "flexible"} | options)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def told(campaign, count, y):
    labels = {row: y[int(row) - 1] for row in campaign.ask(count)["row"]}
    campaign.tell(labels)
    return labels


class TestExtremeLabels:
    def test_a_lone_one_counts_in_full_and_bends_no_prediction(self):
        y = Y + 100 * (np.arange(1000) == SAMPLE.indices[30])
        model, clean, weight = fitted(y), fitted(Y), SAMPLE.weights[30]
        assert model.targets[0].doubtful.tolist() == [30]
        assert rms(model.predict(X) - Y) < 0.15
        assert model.error().value == pytest.approx(100 * np.sqrt(weight / 1000), rel=0.5)
        assert model.total(X).value > clean.total(X).value + 95  # the other rows' predictions move a little
        assert model.total(X).high > clean.total(X).value + 100 * weight

    @pytest.mark.parametrize("corner", [0.25, 0.45])
    def test_those_that_agree_are_followed_without_overshoot(self, corner):
        inside = X.max(axis=1) < corner
        y = 0.1 + 50 * inside + 0.01 * NOISE
        model = fitted(y)
        predicted = model.predict(X)
        assert np.median(predicted[inside]) > 25 > 3 > np.median(np.abs(predicted[~inside]))
        assert -15 < predicted.min() < predicted.max() < 65
        assert model.error().value < 25
        assert model.error().high > rms(predicted - y)

    def test_learn_looks_around_one_names_it_and_claims_no_small_error(self, caplog):
        asked = []

        def oracle(rows):
            asked.extend(rows)
            return Y[rows] + 100 * (rows == asked[20])

        model = ff.learn(X, oracle, 70, error=1, model="flexible", rng=0)
        near = model.sample.indices[model.sample.design.rows(Choice.TARGETED)]
        assert model.stop_reason != "error reached"
        assert len(near) >= 2
        assert np.linalg.norm(X[near] - X[asked[20]], axis=1).max() < 0.1
        assert f"rows [{asked[20]}]" in caplog.text


class TestADoubtfulLabel:
    @pytest.fixture
    def doubted(self, tmp_path):
        """The campaign, and the ID and the label of its slip, which is not yet told."""
        campaign = ff.Campaign.create(tmp_path / "c.frugal", POOL, "y", seed=0)
        *ids, last = campaign.ask(60)["row"]
        campaign.tell({row: Y[int(row) - 1] for row in ids})
        return campaign, last, round(10 * Y[int(last) - 1], 2)

    def test_is_named_by_every_command_and_holds_up_the_stop(self, doubted, cli, caplog):
        campaign, row, label = doubted
        pl.DataFrame({"row": [row], "y": [label]}).write_csv("slip.csv")
        for command, *rest in (["tell", "slip.csv"], ["status"], ["total"], ["predict"]):
            caplog.clear()
            done = cli(command, campaign.path, *rest)
            assert (done.code, f"Check ID {row}:" in done.out + done.err + caplog.text) == (0, True), command
        found = json.loads(cli("status", campaign.path, "--error", 1000, "--json").out)
        assert (found["wild"], found["more_labels"]) == ([row], None)
        assert "you can stop" not in cli("status", campaign.path, "--error", 1000).out
        assert campaign.run(pytest.fail, 100, error=1000).stop_reason == Stop.DOUBTFUL

    @pytest.mark.parametrize("answer", ["corrected", "confirmed", "repeated"])
    def test_is_settled_by_the_user(self, doubted, answer):
        campaign, row, label = doubted
        campaign.tell({row: label})
        campaign.tell({row: label})
        assert [doubt.id for doubt in campaign.doubts()] == [row], "the same sheet again is no answer"
        if answer == "repeated":
            campaign.tell({row: [label, label + 0.1]}, repeats=True)
        else:
            campaign.correct(row, label / 10 if answer == "corrected" else label)
        found = campaign.status(error=1000).to_record()
        assert (found["wild"], found["more_labels"]) == ([], 0)
        assert (found["error"]["value"] < 0.2) == (answer == "corrected")

    def test_needs_no_answer_if_a_program_gave_it(self, doubted, caplog):
        campaign, row, label = doubted
        result = campaign.run(lambda _: label, 60, error=1000, take_pending=True)
        assert (result.stop_reason, campaign.doubts()) == (Stop.ERROR, [])
        assert f"ID {row}:" in caplog.text


class TestAStop:
    @staticmethod
    def look(model, fresh=0.0, is_automatic=True):
        return InterimAnalysis(
            model, None, 0, 1000 - len(model.labels), 0.9, is_automatic, lambda _: fresh, lambda: None
        )

    def test_waits_for_labels_enough_to_meet_a_twentieth_of_the_pool(self):
        model = ff.learn(X, Y.__getitem__, 200, error=50, rng=0)
        assert (model.stop_reason, model.sample.design.batches[0].size) == ("error reached", 56)
        assert len(model.labels) <= 56 + 5  # one small round may test the extremes
        assert (
            ErrorRule.of(50, 0.9).labels_remaining(self.look(fitted(Y, ff.select(X, 30, rng=0), model="linear"))) == 26
        )

    @pytest.mark.parametrize("sign", [1, -1])
    def test_waits_for_the_row_where_the_response_may_run_away(self, sign):
        pool = np.random.default_rng(7).random((2000, 3))
        y = sign * (3 * pool[:, 2] + 2 / (1.02 - pool[:, 0] * pool[:, 1]))
        model = ff.learn(pool, y.__getitem__, 100, model="flexible", error=50, rng=0)
        assert model.stop_reason == "error reached"
        assert 1.5 * np.abs(model.labels[:57]).max() < np.abs(model.labels).max()

    def test_does_not_chase_extremes_along_a_plateau(self):
        y = np.minimum(Y, np.quantile(Y, 0.7))
        model = ff.learn(X, y.__getitem__, 200, error=50, rng=0)
        assert model.stop_reason == "error reached"
        assert len(model.labels) < 80

    def test_does_not_chase_extremes_that_fail(self):
        y = np.where(np.sort(Y)[-6] < Y, np.nan, Y)
        model = ff.learn(X, y.__getitem__, 200, error=50, rng=0)
        assert model.stop_reason == "error reached"
        assert len(model.labels) < 80

    def test_does_not_count_steered_rows_among_them(self):
        model = ff.learn(X, Y.__getitem__, 60, model="flexible", rng=0)
        assert (
            ErrorRule.of(50, 0.9).labels_remaining(self.look(model)) >= 55 - model.sample.design.non_adaptive.sum() > 20
        )

    def test_needs_the_high_limit_and_the_error_on_unseen_labels_within_the_goal(self):
        model = fitted(Y, model="linear")
        high = model.error().high
        assert ErrorRule.of(1.01 * high, 0.9).labels_remaining(self.look(model, high)) == 0
        assert ErrorRule.of(1.01 * high, 0.9).labels_remaining(self.look(model, 1.02 * high)) > 0
        assert ErrorRule.of(0.99 * high, 0.9).labels_remaining(self.look(model)) > 0

    def test_is_confirmed_by_a_model_that_never_saw_the_labels(self):
        model = fitted(NOISE, model="linear")
        profile = profile_for(SAMPLE, pool_for(SAMPLE, X), model.options)
        config = ModelConfig.of(model.options, "identity", "auto", "linear")
        fresh = fresh_error(model, profile, config, 0, 60)
        seen = np.sqrt(np.average((model.predict(X) - NOISE)[SAMPLE.indices] ** 2, weights=SAMPLE.weights))
        assert 1.01 * seen < fresh < 1.3 * seen
        assert fresh_error(replace(model, values=3 * model.values), profile, config, 0, 60) > 2.9 * fresh

    def test_at_the_first_good_look_is_held_to_half_the_risk(self):
        model = fitted(Y, model="linear")
        goal = EpsilonRule((model.excess_bound(0.9) + model.excess_bound(0.95)) / 2)
        assert (
            goal.labels_remaining(self.look(model, is_automatic=False)) == 0 < goal.labels_remaining(self.look(model))
        )

    def test_says_what_share_could_still_differ(self, tmp_path):
        campaign = ff.Campaign.create(tmp_path / "c", POOL, "y", model="linear", seed=0)
        told(campaign, 60, Y)
        assert "could have been missed: up to 3.5% of the pool" in campaign.status(error=5).targets["y"].advice.text

    def test_is_not_claimed_where_a_small_region_runs_away(self):
        y = Y + 60 * (np.linalg.norm(X - [0.3, 0.6], axis=1) < 0.13)
        assert ff.learn(X, y.__getitem__, 80, error=2, model="flexible", rng=0).stop_reason != "error reached"


@pytest.mark.parametrize("model", ["linear", "flexible"])
class TestOldLabels:
    def test_from_the_top_of_a_table_cover_the_other_rows_or_mark_them(self, model):
        found = fitted(Y, ff.Sample.given(np.argsort(-Y)[:60]), model=model)
        low, high = found.predict_interval(X).T
        assert np.mean(((low <= Y) & (high >= Y)) | found.outside(X)) > 0.85

    def test_that_look_like_the_pool_keep_useful_limits(self, model):
        low, high = fitted(Y, ff.Sample.given(np.arange(60)), model=model).predict_interval(X).T
        assert np.mean((low <= Y) & (high >= Y)) > 0.8
        assert np.median(high - low) < 2.5 * Y.std()


@pytest.mark.parametrize("size", [2000, 50_000])
def test_outside_means_the_same_in_a_pool_of_any_size(size):
    rows = np.random.default_rng(0).uniform(size=(size, 3))
    model = ff.learn(rows, lambda chosen: rows[chosen, 0], 12, rng=0)
    assert model.outside([[x, 0.5, 0.5] for x in (1.2, 1.3, -0.2, -0.3)]).tolist() == [False, True, False, True]


class TestFailures:
    def test_in_a_region_are_marked_and_the_rest_keeps_its_limits(self):
        model, clear = fitted(np.where(HOT, np.nan, Y)), X[:, 0] < 0.6
        assert model.outside(X)[X[:, 0] > 0.85].mean() > 0.9
        assert not model.outside(X)[clear].any()
        assert rms((model.predict(X) - Y)[~HOT]) < model.error().high < 0.3
        _, low, high = model.mean(X, clear)
        assert low < Y[clear].mean() < high < low + 0.3
        assert model.mean(X).high == model.mean(X, HOT).high == np.inf

    def test_that_are_scattered_mark_nothing(self):
        model = fitted(np.where(np.arange(1000) % 4, Y, np.nan))
        assert not model.outside(X).any()
        assert model.mean(X).high < np.inf

    def test_are_avoided_by_later_orders_in_python(self):
        y = np.where(HOT, np.nan, Y)
        later = ff.learn(X, y.__getitem__, 40, after=SAMPLE, labels=y[SAMPLE.indices], rng=0).sample.indices[60:]
        assert HOT[later].sum() <= 3

    def test_are_avoided_and_counted_in_a_campaign(self, tmp_path, caplog):
        campaign, y = ff.Campaign.create(tmp_path / "c", POOL, "y", model="linear", seed=0), np.where(HOT, np.nan, Y)
        told(campaign, 60, y)
        marked = campaign.predict(interval=True)["outside"].to_numpy()
        assert np.mean(marked == HOT) > 0.9
        assert f"{marked.sum()} rows" in caplog.text
        assert np.isnan(list(told(campaign, 40, y).values())).sum() <= 6  # 10 or more if they are not avoided


@pytest.mark.parametrize("model", ["linear", "flexible"])
@pytest.mark.parametrize("value", [0.0, 0.1, 100.0])
def test_equal_labels_bound_nothing(value, model):
    found = fitted(np.full(1000, value), model=model)
    np.testing.assert_allclose(found.predict(X), value, atol=1e-9)
    assert found.error().high == found.mean(X).high == found.predict_interval(X)[0, 1] == np.inf


@pytest.mark.parametrize("model", ["linear", "flexible"])
def test_a_wide_pool_s_intervals_cover_the_groups_that_have_no_label(model):
    rng, groups = np.random.default_rng(0), np.arange(600) // 10
    rows = rng.standard_normal((60, 100))[groups] + 0.2 * rng.standard_normal((600, 100))
    y = rng.standard_normal(60)[groups] + 0.1 * NOISE[:600]
    found = ff.learn(rows, y.__getitem__, 200, groups=groups, group_cost=10, model=model, rng=0)
    new, (low, high) = ~np.isin(groups, groups[found.sample.indices]), found.predict_interval(rows).T
    assert np.mean(((low <= y) & (y <= high))[new]) > 0.75
    assert found.error().high > rms((found.predict(rows) - y)[new]) > found.error().value / 1.5


def test_orders_by_hand_can_earn_a_stop_soon_after_the_least_labels(tmp_path):
    pool = np.random.default_rng(3).random((1000, 2))
    y = np.sin(4 * pool[:, 0]) * pool[:, 1]
    campaign = ff.Campaign.create(tmp_path / "c", pl.DataFrame(pool, ["a", "b"]), "y", seed=0)
    for size in (25, 25, 25, 22):
        ids = campaign.ask(size)["row"]
        campaign.tell(dict(zip(ids, y[ids.cast(int).to_numpy() - 1], strict=True)))
    assert not campaign.model().sample.design.non_adaptive.all()
    assert campaign.status(error=0.2).more_labels == 0


def test_orders_by_hand_try_the_row_where_the_response_may_run_away(tmp_path):
    pool = np.random.default_rng(7).random((2000, 3))
    y = 3 * pool[:, 2] + 2 / (1.02 - pool[:, 0] * pool[:, 1])
    campaign = ff.Campaign.create(tmp_path / "c", pl.DataFrame(pool, ["a", "b", "c"]), "y", seed=0)
    for size in (50, 10):
        ids = campaign.ask(size)["row"]
        campaign.tell(dict(zip(ids, y[ids.cast(int).to_numpy() - 1], strict=True)))
    labels = campaign.model().labels
    assert labels[50] > labels[:50].max()
