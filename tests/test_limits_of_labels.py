"""Labels that lie beyond a limit, and labels that cannot leave a range."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import frugalfit as ff
from frugalfit.gp.censoring import beyond_limit, condition_censored

RNG = np.random.default_rng(0)
X, NOISE = RNG.standard_normal((1000, 2)), RNG.standard_normal(1000)
Y = 5 + X @ [2, -1] + 0.5 * NOISE


def read_as(y, low=-np.inf, high=np.inf):
    return np.array([f"<{low}" if value < low else f"> {high}" if value > high else value for value in y], object)


def rmse(model, y=Y, rows=X):
    return np.sqrt(np.mean((model.predict(rows) - y) ** 2))


def test_a_label_beyond_a_limit_is_a_truncated_normal():
    found = beyond_limit(np.array([1.0, 1.0]), np.array([4.0, 4.0]), np.array([2.0, 2.0]), np.array([1, -1]))
    expected = [stats.truncnorm(*ends, loc=1, scale=2).stats() for ends in ((0.5, np.inf), (-np.inf, 0.5))]
    np.testing.assert_allclose(np.transpose(found), expected)


def test_one_such_label_moves_the_process_exactly():
    """f is N(0, 2) and the noise has variance 1, so E(f | y) is 2 y / 3."""
    posterior, _ = condition_censored(np.array([[2.0]]), 1.0, np.array([1.0]), np.array([1.0]))
    assert 2 * posterior.dual[0] == pytest.approx(
        2 / 3 * stats.norm(0, 3**0.5).expect(lb=1, conditional=True), rel=0.02
    )


def test_the_trend_is_near_that_of_tobit_regression():
    model = ff.learn(X, read_as(Y, low=4.5).__getitem__, 100, rng=0)
    rows, y = np.c_[np.ones(100), X[model.sample.indices]], Y[model.sample.indices]

    def cost(x):
        normal = stats.norm(rows @ x[:3], np.exp(x[3]))
        return -np.where(y < 4.5, normal.logcdf(4.5), normal.logpdf(y)).sum()

    np.testing.assert_allclose([model.intercept, *model.coef], optimize.minimize(cost, [5, 2, -1, 0]).x[:3], atol=0.12)
    assert model.bound_reason == "some labels lie beyond a limit"


@pytest.mark.parametrize("width", [2, 150])
def test_the_flexible_model_beats_putting_the_limit_in_their_place(width):
    rows = X if width == 2 else X @ np.random.default_rng(1).standard_normal((2, width))
    ours, theirs = (
        ff.learn(rows, y.__getitem__, 60, model="flexible", rng=0) for y in (read_as(Y, high=5.5), Y.clip(max=5.5))
    )
    assert rmse(ours, rows=rows) < 0.75 * rmse(theirs, rows=rows)


def test_they_stay_as_told_in_a_saved_model_and_on_an_exception(tmp_path):
    told = pd.Series(read_as(Y, 3.0, 8.0))
    model = ff.learn(X, told.iloc.__getitem__, 40, rng=0)
    model.save(tmp_path / "model.json")
    loaded = ff.Model.load(tmp_path / "model.json")
    assert {"<3.0", ">8.0"} <= set(loaded.labels)
    np.testing.assert_allclose(ff.fit(X, loaded.sample, loaded.labels).coef, model.coef)
    with pytest.raises(ff.InputError, match="needs exact values") as caught:
        ff.learn(X, told.iloc.__getitem__, 40, p=1, rng=0)
    assert "<3.0" in caught.value.labels.tolist()


def test_limits_allow_for_what_is_unknown_or_are_withheld():
    y = np.exp(Y / 2) / 10
    # Only a limit that is not positive leaves the labels with no floor.
    endless, bounded = (
        ff.learn(X, read_as(y - shift, low=0.5 - shift).__getitem__, 80, model="flexible", rng=0) for shift in (1, 0)
    )
    assert (endless.mean(X).low, endless.error().high) == (-np.inf, np.inf)
    assert 0 < bounded.mean(X).low < y.mean() < bounded.mean(X).high < np.inf
    assert rmse(bounded, y) < bounded.error().high < np.inf
    assert np.isinf(endless.predict_interval(X)[y < 0.3, 0]).mean() > 0.95
    assert endless.quantile(X, 0.1).low == -np.inf < endless.quantile(X, 0.6).low
    assert np.ptp(tuple(endless.share(X, ff.Spec(high=-0.7)))) > np.mean(y < 0.5) / 2


@pytest.mark.parametrize("model", ["linear", "flexible"])
def test_no_answer_leaves_a_stated_range(model, tmp_path):
    y = (20 * Y - 50).clip(0, 100)
    ff.learn(X, y.__getitem__, 50, model=model, label_range=(0, 100), rng=0).save(tmp_path / "model.json")
    found = ff.Model.load(tmp_path / "model.json")
    answers = np.r_[
        found.predict(3 * X), found.predict_interval(3 * X).ravel(), tuple(found.mean(X, where=X[:, 0] > 2.5))
    ]
    assert 0 <= answers.min() < 1 < 99 < answers.max() <= 100


@pytest.mark.parametrize(("label", "message"), [(44, "44.0 for row"), (">5", ">5.0 for row"), ("ND", "'<0.5'")])
def test_a_label_that_cannot_be_is_refused(label, message):
    with pytest.raises(ff.InputError, match=message):
        ff.fit(X, ff.Sample.given([0, 1, 2]), [1, label, 3], label_range=(1, 5))


@pytest.mark.parametrize("text", [">0", "<100"])
def test_a_limit_at_the_far_end_of_the_range_says_nothing(text):
    sample = ff.select(X, 30, rng=0)
    labels = (45 + Y[sample.indices]).astype(object)
    labels[:5] = text
    model = ff.fit(X, sample, labels, label_range=(0, 100))
    assert rmse(model, 45 + Y) < 0.7
