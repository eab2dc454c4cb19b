"""Features that each work alone, used together."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import fit_all

import frugalfit as ff
from frugalfit.backtest import backtest
from frugalfit.gp.warp import candidate_warps
from frugalfit.models.predictor import Prediction

RNG = np.random.default_rng(0)
X = RNG.standard_normal((200, 3))
Y = 10 + X @ [2, 0, 1] + 0.3 * RNG.standard_normal(200)


def below(limit, labels):
    return np.array([f"<{limit}" if value < limit else value for value in labels], object)


def test_a_loaded_model_withholds_what_the_saved_one_did(tmp_path):
    model = ff.fit(X, ff.Sample.given(range(30)), Y[:30])
    model.save(tmp_path / "model.json")
    loaded = ff.Model.load(tmp_path / "model.json")
    assert loaded.error() == model.error()
    assert loaded.error().high == np.inf
    assert loaded._repr_html_() == model._repr_html_()


@pytest.mark.parametrize("model", ["linear", "flexible"])
def test_a_range_holds_in_any_unit(model):
    sample = ff.select(X, 30, rng=0)
    small, large = (
        ff.fit(X, sample, unit * Y[sample.indices], model=model, label_range=(unit * Y.min(), unit * Y.max()))
        for unit in (1, 1e13)
    )
    assert large.predict_interval(X) / 1e13 == pytest.approx(small.predict_interval(X), rel=1e-3)


def test_a_link_that_grows_slowly_has_no_end():
    assert min(np.abs(ff.Link(lambda t: t / (1 + np.abs(t)) ** 0.8).range)) >= 1e200
    assert ff.Link.sigmoid(0, 1e13).range == (0, 1e13)


def test_an_open_interval_of_an_exact_model_is_infinite():
    y = 10 + X @ [2, 0, 1]
    error = ff.learn(X, y.__getitem__, 20, rng=0).targets[0].error
    assert error.exact_share
    blind = replace(error.calibration.without_scores(), departure=1.0)
    assert np.isinf(blind.labels(Prediction(y, np.ones(200))).interval(0.9)).all()


@pytest.mark.parametrize("seed", [1, 2, 4])
def test_a_link_is_learned_from_equal_labels(seed):
    model = ff.learn(X[:25], lambda rows: np.full(len(rows), 3.3), 13 + seed, link="auto", rng=seed)
    assert model.predict(X) == pytest.approx(3.3)


@pytest.mark.parametrize("limit", [5e-9, 0.3, 5e9])
def test_labels_that_all_lie_below_one_limit_give_predictions_in_its_unit(limit):
    sample = ff.select(X, 10, rng=0)
    found, usual = (ff.fit(X, sample, [f"<{each}"] * 10, model="flexible").predict(X) for each in (limit, 1))
    assert found / limit == pytest.approx(usual, abs=1e-3)


def test_a_range_of_the_labels_is_not_one_of_their_errors():
    book = Y * np.where(X[:, 1] > 0, 1.3, 1)
    sample = ff.select(X, 60, goal=ff.Audit(book), rng=0)
    free, within = (ff.fit(X, sample, Y[sample.indices], label_range=ends).total(X) for ends in (None, (1, 100)))
    assert tuple(within) == pytest.approx(tuple(free))


def test_an_audit_takes_labels_beyond_a_limit():
    y = np.where(X[:, 1] > 0, 0.7, 1) * Y
    total = ff.learn(X, below(6, y).__getitem__, 60, goal=ff.Audit(Y), label_range=(2, None), rng=0).total(X)
    assert total.low < y.sum() < total.high < 1.2 * y.sum()


def test_an_audited_total_keeps_to_the_range():
    book = 100 - np.abs(X[:, 0])
    model = ff.learn(X, book.__getitem__, 20, goal=ff.Audit(book), label_range=(95, 100), rng=0)
    value, low, high = model.mean(X)
    assert 95 <= low < value == pytest.approx(book.mean())
    assert value < high <= 100


def test_a_late_round_whose_weights_are_below_one_leaves_limits():
    sample = ff.select(X[:25], 3, after=ff.select(X[:25], 12, goal=ff.Mean(), rng=0), rng=0)
    assert sample.weights[-1] < 1
    labels = Y[sample.indices] + np.r_[np.zeros(14), 100]
    value, low, high = ff.fit(X[:25], sample, labels).mean(X[:25])
    assert low < value < high


def test_a_quantile_of_a_pool_that_is_nearly_all_labelled_is_within_its_limits():
    y = X[:25] @ [2, 0, 1]
    found = [ff.learn(X[:25], y.__getitem__, 22, rng=seed).quantile(X[:25], 0.5) for seed in range(10)]
    assert sum(low <= np.median(y) <= high for _, low, high in found) >= 9


def test_a_quantile_is_exact_once_every_row_is_labelled_unless_it_lies_beyond_a_limit():
    model = fit_all(X[:25], below(9, Y[:25]))
    assert tuple(model.quantile(X[:25], 0.75)) == (np.sort(Y[:25])[18],) * 3
    value, low, high = model.quantile(X[:25], 0.05)
    assert 0 == low < value < high == 9


def test_named_targets_in_another_order_are_refused_and_kept():
    table = pd.DataFrame({"strength": Y, "slump": -Y})
    with pytest.raises(ff.InputError, match="Return them in that order") as caught:
        ff.learn(X, lambda rows: table.iloc[rows, ::-1], 20, after=ff.Sample.given(range(10)), labels=table[:10], rng=0)
    assert len(caught.value.sample) == 30
    assert np.array_equal(caught.value.labels, table.iloc[caught.value.sample.indices])


def test_a_named_target_that_moves_beside_a_new_name_is_refused_and_handed_back():
    table = pd.DataFrame({"strength": Y, "slump": -Y})
    moved = pd.DataFrame({"slump": -Y, "Strength": Y})
    with pytest.raises(ff.InputError, match="same targets, in the same order") as caught:
        ff.learn(X, lambda rows: moved.iloc[rows], 20, after=ff.Sample.given(range(10)), labels=table[:10], rng=0)
    assert np.array_equal(caught.value.labels, table[:10])
    assert caught.value.answer.equals(moved.iloc[caught.value.rows])


def test_an_audit_takes_books_that_are_all_wrong_by_one_share():
    value, low, high = ff.learn(X, Y.__getitem__, 40, goal=ff.Audit(1.1 * Y), rng=0).total(X)
    assert value == pytest.approx(Y.sum())
    assert -np.inf < low < value < high < np.inf


@pytest.mark.parametrize("goal", [None, ff.Maximize(), ff.Mean()])
def test_labels_that_differ_only_by_rounding_are_equal(goal):
    y = np.where(X[:, 1] > 0, 0.3, 0.1 + 0.2)
    model = ff.learn(X, y.__getitem__, 40, goal=goal, model="flexible", rng=0)
    assert np.ptp(model.labels)
    assert model.predict(X) == pytest.approx(0.3)
    assert model.mean(X).high == model.error().high == np.inf


def test_no_warp_starts_at_a_label():
    labels = np.r_[np.full(999, 1.5), 1.5 + 2e-14]
    assert all(np.isfinite(warp.latent(labels)).all() for warp in candidate_warps(labels, (-1e200, 1e200)))


def test_a_label_below_a_spec_s_own_limit_does_not_meet_it():
    price = Y + 0.1 * X[:, 1]
    goal = ff.Minimize(price, spec=ff.Spec(low=9))
    model = ff.learn(X, below(9, Y).__getitem__, 30, goal=goal, round_size=10, rng=0)
    assert goal._observed_utility(model).max() == -price[model.sample.indices][model.sides == 0].min()


def test_known_values_are_not_matched_to_other_rows():
    table, spec = pd.DataFrame(X, columns=["a", "price", "c"], index=np.arange(200) + 5), ff.Spec(low=11)
    model = ff.learn(table, Y.__getitem__, 12, goal=ff.Minimize("price", spec=spec), rng=0)
    with pytest.raises(ff.InputError, match="values for these rows"):
        model.best(table[::-1])
    assert 199 - model.best(table[::-1], 1, ff.Minimize("price", spec=spec)) == model.best(table, 1)
    backwards = ff.Minimize(table.price[::-1], spec=spec)
    with pytest.raises(ff.InputError, match="another order"):
        model.best(table, goal=backwards)
    with pytest.raises(ff.InputError, match="another order"):
        ff.ActiveRegressor(12, goal=backwards).fit(table, Y)


@pytest.mark.parametrize("y", [Y[:, None], list(Y), pd.DataFrame({"y": Y})], ids=["column", "list", "frame"])
def test_a_backtest_takes_labels_in_any_form(y):
    assert backtest(X, y, budgets=[10], trials=1) == backtest(X, Y, budgets=[10], trials=1)


@pytest.mark.parametrize(
    "y",
    [Y[:100], np.r_[np.nan, Y[1:]], np.r_[np.inf, Y[1:]], below(9, Y), pd.Series(Y)[::-1]],
    ids=["short", "failed", "infinite", "beyond a limit", "reordered"],
)
def test_a_backtest_refuses_labels_that_it_cannot_use(y):
    with pytest.raises(ff.InputError):
        backtest(X, y, budgets=[10], trials=1, goal=ff.Maximize(), methods=["uniform"])


def test_a_backtest_refuses_two_targets_unless_a_goal_says_what_they_are_for():
    with pytest.raises(ff.InputError, match="2 targets"):
        backtest(X, np.c_[Y, Y], budgets=[10], trials=1)


@pytest.mark.parametrize(("sign", "text", "ends"), [(1, "<1", (0, None)), (-1, ">-1", (None, 0))])
def test_a_label_beyond_a_limit_is_not_known_to_lie_at_the_end_of_the_range(sign, text, ends):
    y = 20 * X[:, 0]
    told = np.array([text if value < 1 else sign * value for value in y], object)
    model = ff.learn(X, told.__getitem__, 45, model="flexible", label_range=ends, rng=0)
    assert sorted(tuple(model.quantile(X, 0.5 - 0.3 * sign))[1:]) == sorted([0, sign])
    assert model.share(X, ff.Spec(*ends[::-1])).low < 0.05


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_a_learned_link_does_not_depend_on_the_labels_unit(unit):
    rng = np.random.default_rng(0)
    pool = rng.normal(size=(300, 3))
    y, sample = np.exp(pool[:, 0] + 0.5 * pool[:, 1] + 0.1 * rng.normal(size=300)), ff.select(pool, 40, rng=1)
    plain, scaled = (ff.fit(pool, sample, c * y[sample.indices], link="auto").predict(pool) / c for c in (1, unit))
    np.testing.assert_allclose(scaled, plain, rtol=1e-4, atol=1e-4)


def test_a_loaded_model_keeps_its_enumerations(tmp_path):
    pool = np.random.default_rng(0).normal(size=(100, 2))
    model = ff.learn(pool, lambda rows: pool[rows, 0] ** 2, 20, rng=0)
    model.save(tmp_path / "model.json")
    loaded = ff.Model.load(tmp_path / "model.json")
    assert loaded.stop_reason is model.stop_reason
    assert loaded.targets[0].error.scope is model.targets[0].error.scope
