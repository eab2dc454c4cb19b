"""Inputs on which a plausible implementation is confidently wrong."""

import numpy as np
import pandas as pd
import pytest
from helpers import curved_labels, excess, fit_all, heavy_rows, least_squares

import frugalfit as ff

X = np.random.default_rng(0).uniform(1, 10, (2000, 3))
RULE = X @ [1, 2, 3]
Y = curved_labels(X, noise=2)


@pytest.mark.parametrize("noise", [0, 0.005], ids=["exact", "rounded to cents"])
def test_bounds_allow_for_departures_too_rare_to_be_drawn(noise):
    rng = np.random.default_rng(1)
    y = np.where(rng.random(2000) < 0.03, RULE / 2, RULE) + noise * rng.uniform(-1, 1, 2000)
    models = [ff.learn(X, y.__getitem__, 20, method="pivotal", rng=seed) for seed in range(30)]
    limits, best = np.array([model.intervals(finite_pool=True) for model in models]), least_squares(X, y)[1:]
    assert np.mean([excess(model, X, y) <= model.excess_bound() < np.inf for model in models]) >= 0.85
    assert np.mean((limits[..., 0] <= best) & (best <= limits[..., 1])) >= 0.85


@pytest.mark.parametrize("method", ["auto", "pivotal"])
@pytest.mark.parametrize(
    "fails",
    [np.quantile(Y, 0.88) < Y, np.quantile(Y, 0.15) > Y, np.abs(Y - np.median(Y)) > 1.5 * Y.std()],
    ids=["high", "low", "both ends"],
)
def test_failures_that_follow_the_label_withhold_the_bound(fails, method):
    model = ff.learn(X, np.where(fails, np.nan, Y).__getitem__, 100, method=method, rng=0)
    assert (model.excess_bound(), model.labels_needed(0.1)) == (np.inf, None)
    assert "fail" in model.bound_reason


def test_failures_that_follow_a_noisy_label_are_told_from_random_ones():
    y = RULE + 9 * np.random.default_rng(2).standard_normal(2000)

    def withheld(fails):
        oracle = np.where(fails, np.nan, y).__getitem__
        return np.mean([ff.learn(X, oracle, 100, method="uniform", rng=s).excess_bound() == np.inf for s in range(20)])

    assert withheld(y > np.quantile(y, 0.85)) >= 0.9
    assert withheld(np.random.default_rng(3).random(2000) < 0.15) <= 0.15


def test_intervals_widen_under_a_heavy_tail():
    rng = np.random.default_rng(0)
    y = np.exp(0.5 * X[:, 0] + 1.8 * rng.standard_normal(2000))
    best = least_squares(X, y)[1]
    limits = np.array(
        [ff.learn(X, y.__getitem__, 30, method="pivotal", rng=s).intervals(finite_pool=True)[0] for s in range(60)]
    )
    assert np.mean((limits[:, 0] <= best) & (best <= limits[:, 1])) >= 0.75


class TestPandasLabels:
    frame = pd.DataFrame(X, columns=list("abc")).sample(frac=1, random_state=0)
    y = frame @ [1, 2, 3]

    def test_picked_by_index_label_or_reordered_they_are_refused(self):
        sample = ff.select(self.frame, 20, rng=0)
        for labels in (self.y[sample.indices], self.y.iloc[sample.indices].sort_values()):
            with pytest.raises(ff.InputError, match="iloc"):
                ff.fit(self.frame, sample, labels)

    def test_an_oracle_s_answer_is_refused_and_kept(self):
        with pytest.raises(ff.InputError, match="iloc") as caught:
            ff.learn(self.frame, lambda rows: self.y[rows], 20, rng=0)
        assert len(caught.value.answer) == 20

    def test_picked_by_position_they_are_taken(self):
        for oracle in (lambda rows: self.y.iloc[rows], lambda rows: pd.Series(self.y.to_numpy()[rows])):
            np.testing.assert_allclose(ff.learn(self.frame, oracle, 20, rng=0).coef, [1, 2, 3])


@pytest.mark.parametrize("method", [*ff.sampling.METHODS, "given"])
def test_every_method_s_weights_are_on_the_scale_of_the_penalty_and_of_a_later_batch(method):
    rows = X[:400] - 5.5
    first = ff.Sample.given(np.arange(100)) if method == "given" else ff.select(rows, 100, method=method, rng=0)
    second = ff.select(rows, 20, after=first, method="pivotal", rng=0)
    assert second.weights.sum() == pytest.approx(400, rel=0.25)
    for sample in (first, second):
        found = ff.fit(rows, sample, rows[sample.indices] @ [1, 2, 3], penalty=0.1).coef
        np.testing.assert_allclose(found, np.array([1, 2, 3]) / 1.1, atol=0.15)


def test_one_row_from_another_method_does_not_drop_the_surrogate():
    rows = heavy_rows(1000, 3)
    y, found = curved_labels(rows, noise=0.02), []
    for seed in range(4):
        sample = ff.select(rows, 50, rng=seed)
        grown = ff.select(rows, 1, after=sample, method="pivotal", rng=seed)
        found.append([excess(ff.fit(rows, s, y[s.indices]), rows, y) for s in (sample, grown)])
    alone, mixed = np.mean(found, axis=0)
    assert mixed < 1.3 * alone


def test_a_polynomial_finds_no_effect_of_a_category_that_has_none():
    table = pd.DataFrame({"wood": np.resize(["ash", "ash", "elm", "oak"], 2000), "load": X[:, 0], "wet": X[:, 1] > 5})
    found = fit_all(table, X[:, 0] ** 2, features=ff.Polynomial(2)).coefficients
    assert [name for name, value in found.items() if abs(value) > 1e-8] == ["P1(load)", "P2(load)"]
    assert {"wood=elm", "wood=oak*P1(load)"} < set(found)
    assert not [name for name in found if name.count("wood") > 1 or "ash" in name or "P2(wet)" in name]


@pytest.mark.parametrize("digits", [15, 1], ids=["exactly", "as rounded"])
def test_fractions_that_sum_to_a_total_are_named(digits):
    parts = (100 * X / X.sum(axis=1, keepdims=True)).round(digits)
    table = pd.DataFrame(parts, columns=["sand", "silt", "clay"]).assign(depth=Y, site=np.resize(["a", "b"], 2000))
    assert fit_all(table, RULE).dependent_features == [["sand", "silt", "clay"]]
    assert fit_all(table.drop(columns="clay"), RULE).dependent_features == []


def test_an_argument_error_in_learn_carries_the_earlier_labels():
    old = ff.Sample.given([3, 4])
    with pytest.raises(ff.InputError, match="link") as caught:
        ff.learn(X, pytest.fail, 10, after=old, labels=Y[3:5], link="cubic")
    assert (caught.value.sample.indices.tolist(), list(caught.value.labels)) == ([3, 4], list(Y[3:5]))
    with pytest.raises(ff.InputError, match="oracle") as caught:
        ff.learn(X, None, 10)
    assert len(caught.value.sample) == len(caught.value.labels) == 0
