import numpy as np
import pytest
from helpers import curved_labels, excess, fit_all, heavy_rows, least_squares

import frugalfit as ff

X = heavy_rows(1200, 3)
Y = curved_labels(X, noise=0.7)


@pytest.mark.parametrize(
    ("method", "p", "link"),
    [
        *((method, 2, "identity") for method in ("auto", "lewis", "volume", "two-stage", "pivotal", "bss")),
        ("distinct-volume", 1, "identity"),
        ("distinct-volume", 3, "identity"),
        ("distinct-volume", 2, "softplus"),
        ("auto", 1, "identity"),
    ],
)
def test_bounds_and_intervals_cover_and_are_not_loose(method, p, link):
    best = fit_all(X, Y, p=p, link=link)
    models = [ff.learn(X, Y.__getitem__, 60, method=method, p=p, link=link, rng=seed) for seed in range(25)]
    losses = np.array([np.sum(np.abs(model.predict(X) - Y) ** p) for model in [best, *models]])
    truth, bounds = losses[1:] / losses[0] - 1, np.array([model.excess_bound(0.9) for model in models])
    limits = np.array([model.intervals(0.9, finite_pool=True) for model in models])
    assert np.mean(truth <= bounds) >= 0.8
    assert np.median(bounds) < 3.5 * np.quantile(truth, 0.9)
    assert np.mean((limits[..., 0] <= best.coef) & (best.coef <= limits[..., 1])) >= 0.8


def test_the_bound_counts_what_a_fixed_penalty_costs():
    model = ff.learn(X, Y.__getitem__, 200, method="lewis", penalty=0.3, rng=0)
    assert 0.5 < excess(model, X, Y) <= model.excess_bound()
    assert model.labels_needed(0.1) is None


def test_the_forecast_is_about_right():
    early = ff.learn(X, Y.__getitem__, 60, method="pivotal", rng=0)
    needed = early.labels_needed(0.04)
    assert early.excess_bound(0.5) < early.excess_bound(0.99)
    assert early.labels_needed(10) == 60 < needed
    assert ff.learn(X, Y.__getitem__, needed, method="pivotal", rng=1).excess_bound() == pytest.approx(0.04, rel=0.5)


REGION = X[:, 0] > np.quantile(X[:, 0], 0.75)
CORE = np.abs(X[:, 1]) < np.quantile(np.abs(X[:, 1]), 0.3)
GAP = "a region of the pool failed or is excluded"
NO_COMFORT = {
    "too few": (lambda: ff.learn(X, Y.__getitem__, 6, rng=0), "too few labels"),
    "hand-picked": (lambda: ff.fit(X, ff.Sample.given(np.argsort(Y)[:90]), np.sort(Y)[:90]), "only hand-picked labels"),
    "equal": (lambda: ff.learn(X, lambda rows: 0 * Y[rows], 40, rng=0), "labels all equal"),
    "region fails": (lambda: ff.learn(X, np.where(REGION, np.nan, Y).__getitem__, 80, rng=0), GAP),
    "region excluded": (lambda: ff.learn(X, Y.__getitem__, 80, exclude=REGION, rng=0), GAP),
    "inner band excluded": (lambda: ff.learn(X, Y.__getitem__, 80, exclude=CORE, rng=0), GAP),
    "link nearly all flat": (
        lambda: ff.learn(X, (1.0 * (X[:, 0] > 2.5)).__getitem__, 30, link="sigmoid", rng=0),
        "too few labels",
    ),
    "rare column missed": (
        lambda: ff.learn(np.c_[X, np.arange(1200) == 0], Y.__getitem__, 40, method="uniform", rng=0),
        "too few labels",
    ),
}


@pytest.mark.parametrize("case", NO_COMFORT)
def test_no_false_comfort(case):
    build, reason = NO_COMFORT[case]
    model = build()
    assert (model.excess_bound(), model.bound_reason) == (np.inf, reason)
    assert np.isinf(model.intervals(finite_pool=True)).all()
    assert np.isinf(model.intervals()).all() == (reason != "only hand-picked labels")


def test_scattered_failures_and_exclusions_leave_a_bound():
    for seed in range(10):
        broken, barred = np.random.default_rng(seed).random((2, 1200)) < 0.15
        model = ff.learn(X, np.where(broken, np.nan, Y).__getitem__, 80, exclude=barred, rng=seed)
        assert excess(model, X, Y) < 0.15
        assert model.bound_reason is None
        assert np.nansum(model.targets[0].weights) == pytest.approx(1200)


def test_only_complete_labels_have_a_bound_of_zero():
    exact = ff.learn(X, (X @ [1, 2, 3]).__getitem__, 20, rng=0)
    assert exact.bound_reason == "exact"
    assert exact.excess_bound(0.9) == pytest.approx(0.1 ** (-1 / 20) - 1, rel=0.03)
    complete = fit_all(X, Y)
    assert (complete.excess_bound(), complete.bound_reason) == (0, "all labels")
    np.testing.assert_allclose(complete.intervals(finite_pool=True)[:, 0], least_squares(X, Y)[1:])
