"""Searches and specifications."""

from itertools import islice

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.ensemble import ExtraTreesRegressor

import frugalfit as ff
from frugalfit.goals.ranking import PoolPosterior
from frugalfit.goals.repeats import setting_keys
from frugalfit.goals.rounds import greedy_batch
from frugalfit.gp.slice_sampling import elliptical_slice_chain
from frugalfit.pool import as_pool
from frugalfit.sampling.design import Choice

RNG = np.random.default_rng(0)
X, NOISE = RNG.uniform(size=(800, 3)), RNG.standard_normal(800)
PEAK = -np.sum((X - [0.3, 0.6, 0.5]) ** 2, axis=1)
Y = PEAK + 0.003 * NOISE
TOP = np.argsort(-PEAK)[:16]


def searched(y=Y, goal=None, budget=40, rows=X, **options):
    return ff.learn(rows, y.__getitem__, budget, goal=goal or ff.Maximize(), **{"round_size": 10, "rng": 0} | options)


@pytest.mark.parametrize(("goal", "sign"), [(ff.Maximize(), 1), (ff.Minimize(), -1)])
def test_a_search_labels_the_best_rows_and_ranks_them(goal, sign):
    model = searched(sign * Y, goal)
    assert np.isin(TOP, model.sample.indices).sum() >= 12
    assert model.best(X, 1)[0] in TOP[:3]
    assert model.sample.design.rows(Choice.TARGETED).sum() == 30
    mean = model.mean(X, confidence=0.99)  # One run cannot test limits that are meant to miss one time in ten.
    assert mean.low <= sign * Y.mean() <= mean.high < mean.low + 0.1 * Y.std()


def test_the_improvement_of_a_known_value_allows_for_a_lucky_pass():
    goal, y = ff.Minimize(X[:, 0], spec=ff.Spec(low=0.5)), X[:, 0] + 0.2 * NOISE
    model = searched(y, goal, 30)
    posterior, passed, prices = PoolPosterior(model, as_pool(X), True), model.labels >= 0.5, np.linspace(0, 1, 9)
    seen, chances = X[model.sample.indices[passed], 0], posterior.measured(0).chance(0.5, np.inf)[passed]
    truly_passes = np.random.default_rng(0).random((20000, len(seen))) < chances
    incumbents = np.where(truly_passes, seen, seen.max()).min(axis=1)
    expected = np.maximum(incumbents[:, None] - prices, 0).mean(axis=0) * model.chance(X[:9], goal.spec)
    found = np.exp(goal.log_acquisition(posterior, X[:9], {"value": prices}))
    np.testing.assert_allclose(found, expected, rtol=0.03, atol=1e-3)
    assert np.any(found[prices > seen.min()] > 0)


def test_a_greedy_batch_takes_worthless_and_failing_rows_last_and_adds_up_the_rest():
    values, feasibility = np.array([9, -np.inf, -5000, 9, np.log(3), 0, 9]), np.array([1, 1, 1, 0.4, 1, 0.8, 0])
    batch = greedy_batch(lambda taken: values, feasibility, 9, pending=1)
    assert batch.rows.tolist() == [4, 5, 2, 1, 3]
    assert np.exp(batch.log_total) == pytest.approx(3.8)


def test_a_row_that_was_seen_to_pass_is_sure_to():
    y, price = 1.0 * (X[:, 0] > 0.4), X[:, :2] @ [9, 1]
    model = searched(y, ff.Minimize(price, spec=ff.Spec(low=1)), loss="logistic", budget=30)
    assert price[model.best(X, 1)[0]] <= price[model.sample.indices[model.labels == 1]].min()


def test_best_and_status_give_the_same_numbers_and_count_a_rows_own_label(tmp_path):
    pool = pd.DataFrame(X, columns=["a", "b", "c"])
    campaign = ff.Campaign.create(tmp_path / "c", pool, "y", goal="maximize", spec="y >= -0.01", seed=0)
    campaign.run(lambda row: Y[np.argmax(X[:, 0] == row["a"])], 30, round_size=10)
    rows, record = campaign.best(40), campaign.status().answer.details["best"]
    shown = rows.select("y", "y_low", "y_high", "chance")
    assert shown.row(0) == pytest.approx([record[key] for key in ("value", "low", "high", "chance")])
    predicted = campaign.predict(rows.select(rows.columns[:4]), interval=True).select(shown.columns).to_numpy()
    is_measured = rows["y_measured"].is_not_null().to_numpy()
    assert 0 < is_measured.sum() < 40
    np.testing.assert_allclose(shown.to_numpy()[~is_measured], predicted[~is_measured], atol=1e-9)
    assert np.all(np.diff(shown.to_numpy()[is_measured, 1:3]) < np.diff(predicted[is_measured, 1:3]))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("is_bad", [RNG.random(800) < 0.08, X[:, 0] > 0.8], ids=["crashes", "cliff"])
def test_how_bad_a_bad_row_is_does_not_matter(is_bad, sign, tmp_path):
    goal = ff.Maximize() if sign > 0 else ff.Minimize()
    model, worse = (searched(sign * np.where(is_bad, bad, Y), goal, 30) for bad in (-50, -5000))
    np.testing.assert_array_equal(model.sample.indices, worse.sample.indices)
    model.save(tmp_path / "model.json")
    assert ff.Model.load(tmp_path / "model.json").best(X, 1)[0] == worse.best(X, 1)[0]
    assert worse.best(X, 1)[0] in np.setdiff1d(TOP[:8], np.flatnonzero(is_bad))
    assert (sign * model.predict(X)).min() < -5  # Predictions still follow the labels as they are.


def test_a_campaign_gives_its_best_row_tight_limits_beside_crashed_runs(tmp_path):
    campaign = ff.Campaign.create(tmp_path / "c", pd.DataFrame(X, columns=[*"abc"]), "y", goal="maximize", seed=0)
    y = np.where(NOISE > 1, -50, PEAK)
    campaign.run(lambda row: y[np.argmax(X[:, 0] == row["a"])], 30, round_size=10)
    low, high, measured = campaign.best(1).select("y_low", "y_high", "y_measured").row(0)
    assert -0.1 < low <= measured <= high < 0.1


def test_slice_sampling_draws_from_the_posterior():
    chain = elliptical_slice_chain(lambda u: -2 * float((u[0] - 1) ** 2), 2, np.random.default_rng(0))
    draws = np.array(list(islice(chain, 4000)))
    # A reading of 1 with variance 1/4 and a standard normal prior give a mean of 4/5 and a variance of 1/5.
    np.testing.assert_allclose([draws.mean(axis=0), draws.var(axis=0)], [[0.8, 0], [0.2, 1]], atol=0.07)


def test_a_setting_is_repeated_only_where_there_is_noise():
    grid = np.repeat([(a, b) for a in range(6) for b in range(6)], 6, axis=0).astype(float)
    y = -np.sum((grid - [3.5, 2]) ** 2, axis=1)
    exact, noisy = (searched(y + size * NOISE[:216], budget=30, rows=grid).sample.indices // 6 for size in (0, 2))
    assert len(set(exact)) >= 29
    settings, counts = np.unique(noisy, return_counts=True)
    assert counts.max() > 1
    assert y[6 * settings[counts > 1]].mean() > np.quantile(y, 0.7)


def test_equal_rows_have_equal_keys_however_they_are_stored():
    rows = np.array([[0.0, 1, 2], [-0.0, 1, 2], [1, 0, 2], [0, 2, 1], [0, 1, -2]])
    keys = setting_keys(rows)
    assert keys[0] == keys[1]
    assert len(set(keys)) == 4
    assert setting_keys(sparse.csr_array(rows)).tolist() == setting_keys(rows.astype("f4")).tolist() == keys.tolist()


def test_status_gives_the_chance_of_a_better_row_until_the_list_is_used_up(tmp_path):
    pool = pd.DataFrame(X[:150, :2], columns=["a", "b"])
    campaign = ff.Campaign.create(tmp_path / "c", pool, "y", goal="minimize", seed=0)
    campaign.run(lambda row: np.sin(2 * row["a"]) + row["b"], 10)
    model, answer = campaign.model(), campaign.status().answer
    chances = np.delete(model.chance(pool, ff.Spec(high=model.labels.min())), model.sample.indices)
    assert 0.5 < answer.details["improvement_chance"] == pytest.approx(chances.max())
    assert "beats the best so far" in answer.sentences[-1]
    campaign.run(lambda row: np.sin(2 * row["a"]) + row["b"], 30, round_size=10)
    answer = campaign.status().answer
    assert answer.details["improvement_chance"] < 0.1
    assert [notice.code for notice in answer.notices] == ["used_up"]
    assert campaign.status().next_step.action == "finish"


def test_a_round_is_not_spent_on_one_spot():
    copies, y = np.repeat(X[:100], 8, axis=0), np.repeat(np.sin(9 * X[:100, 0]) + np.sin(7 * X[:100, 1]), 8)
    first = ff.select(copies, 16, goal=ff.Spec(low=0.5), rng=0)
    second = ff.select(copies, 10, after=first, labels=y[first.indices], rng=0)
    assert len(set(second.new // 8)) >= 6  # each row has eight copies, so the ten best are two spots


def test_a_sample_and_its_model_keep_the_goal(tmp_path):
    goal = ff.Minimize(X[:, 0], spec=ff.Spec(low=-0.05))
    ff.select(X, 20, goal=goal, rng=0).save(tmp_path / "sample.json")
    sample = ff.Sample.load(tmp_path / "sample.json")
    with pytest.raises(ff.InputError, match="need their labels"):
        ff.select(X, 10, after=sample)
    for turn in range(3):
        sample = ff.select(X, 10, after=sample, labels=Y[sample.indices], rng=turn)
    ff.fit(X, sample, Y[sample.indices]).save(tmp_path / "model.json")
    first = ff.Model.load(tmp_path / "model.json").best(X, 1)[0]
    assert Y[first] >= -0.05
    assert X[first, 0] <= np.quantile(X[Y >= -0.05, 0], 0.1)


def test_a_lucky_reading_does_not_win_by_itself():
    sample = ff.select(X, 120, rng=0)
    y = (X[:, 0] + 0.2 * NOISE)[sample.indices]
    lucky = np.abs(X[sample.indices, 0] - 0.6).argmin()
    y[lucky] = y.max() + 0.01
    assert sample.indices[lucky] not in ff.fit(X, sample, y, model="flexible").best(X, 3, ff.Maximize())


def test_names_are_those_of_the_targets_or_of_the_pool():
    frame, labels = pd.DataFrame(X, columns=["price", "b", "c"]), pd.DataFrame({"other": NOISE, "yield": Y})
    model = ff.learn(frame, labels.iloc.__getitem__, 40, goal=ff.Maximize(1), rng=0)
    assert model.best(frame, 1, ff.Maximize("yield"))[0] in TOP
    cheap = model.best(frame, 1, ff.Minimize("price", spec=ff.Spec(low=-0.05, target="yield")))[0]
    assert Y[cheap] >= -0.05
    assert X[cheap, 0] < 0.2
    with pytest.raises(ff.InputError, match="other, yield"):
        model.best(frame, goal=ff.Maximize("yeild"))


def test_a_spec_is_learned_near_its_boundary_with_chances_that_hold():
    y, spec = np.sin(5 * X[:, 0]) + X[:, 1] + 0.1 * NOISE, ff.Spec(low=1.2)
    model, *others = (searched(y, spec, 60, rng=seed) for seed in range(3))
    assert np.median([np.abs(y[each.sample.indices[20:]] - 1.2) for each in (model, *others)]) < 0.2
    chance = model.chance(X, spec)
    assert (y >= 1.2)[chance > 0.9].mean() > 0.9
    assert (y >= 1.2)[chance < 0.1].mean() < 0.05
    np.testing.assert_allclose(chance + model.chance(X, ff.Spec(high=1.2)), 1)


def test_specs_on_two_targets_must_both_be_met():
    y, specs = X[:, :2] + 0.01 * NOISE[:, None], [ff.Spec(low=0.6), ff.Spec(high=0.3, target=1)]
    assert np.mean((searched(y, specs).chance(X, specs) > 0.5) == (y[:, 0] >= 0.6) & (y[:, 1] <= 0.3)) > 0.97


def test_best_says_when_nothing_is_likely_to_pass(caplog):
    searched(goal=ff.Maximize(spec=ff.Spec(low=1)), budget=20).best(X)
    assert "No row is sure" in caplog.text


def test_a_search_keeps_clear_of_rows_that_fail():
    y = np.where(X[:, 0] + X[:, 1] > 1.4, np.nan, X.sum(axis=1))
    model = searched(y, budget=50, round_size=5)
    assert np.isnan(model.labels).mean() < 0.5
    assert y[model.best(X, 1)[0]] >= np.nanquantile(y, 0.99)


def test_a_search_spends_money_within_its_budget():
    cost, groups = 1 + 3 * X[:, 2], np.arange(800) // 20
    model = searched(budget=200, cost=cost, groups=groups, group_cost=2)
    rows = model.sample.indices
    assert 195 < cost[rows].sum() + 2 * len(set(groups[rows])) <= 200
    assert np.isin(TOP, rows).sum() >= 6


def test_a_search_for_a_yes():
    y = 1.0 * (X[:, 0] + 0.1 * NOISE > 0.8)
    assert searched(y, loss="logistic", budget=50).labels[20:].mean() > 0.7


def test_a_search_goes_on_from_old_labels():
    model = searched(after=ff.Sample.given(np.arange(30)), labels=Y[:30], budget=20)
    assert np.isin(TOP, model.sample.indices).sum() >= 10


def test_a_regressor_cannot_guide_a_search():
    with pytest.raises(ff.InputError, match="regressor"):
        ff.learn(X, pytest.fail, 8, goal=ff.Maximize(), model=ExtraTreesRegressor(10))


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        (lambda: ff.Minimize(np.ones(7), spec=ff.Spec(0)), "7 values"),
        (lambda: ff.Minimize(X[:, 0]), "Add a spec"),
        (lambda: [ff.Spec(low=55), ff.Spec(high=40)], "at least 55 and at most 40"),
        (ff.Spec, "needs a limit"),
        (lambda: "maximize", "goal must be"),
        (lambda: ff.Mean(0), "margin must be"),
        (lambda: ff.Audit(np.r_[np.nan, np.ones(799)]), "row 0"),
        (lambda: ff.Audit(np.ones(5)), "5 book values"),
        (lambda: ff.Audit(pd.Series(X[:, 0])[::-1]), "another order"),
    ],
)
def test_a_goal_that_makes_no_sense_is_refused_before_any_label(goal, message):
    with pytest.raises(ff.InputError, match=message):
        ff.learn(pd.DataFrame(X), pytest.fail, 20, goal=goal())


def test_a_misspelt_target_costs_no_label_once_the_targets_have_names():
    earlier = {"after": ff.Sample.given([0, 1]), "labels": pd.DataFrame({"strength": Y[:2]})}
    with pytest.raises(ff.InputError, match="strenght"):
        ff.learn(X, pytest.fail, 20, goal=ff.Maximize("strenght"), **earlier)


def test_two_labels_make_no_row_sure():
    assert set(ff.fit(X, ff.Sample.given([0, 1]), [1, 2], model="flexible").chance(X, ff.Spec(low=50))) == {0.25}


@pytest.mark.parametrize("other", [np.float32, np.float64])
@pytest.mark.parametrize(("spec", "kept"), [(ff.Spec(high=4.3, target="price"), 0), (ff.Spec(4.7, target="price"), 1)])
def test_a_known_value_in_single_precision_meets_a_limit_that_it_equals(spec, kept, other):
    table = pd.DataFrame({"x": X[:40, 0].astype(other), "price": np.tile(np.float32([4.3, 4.7]), 20)})
    sample = ff.select(table, 5, goal=ff.Maximize(spec=spec), rng=0)
    assert sample.excluded.tolist() == list(range(1 - kept, 40, 2))
