"""Factors' distributions, and the correlations between them."""

import json

import numpy as np
import pytest
from scipy import stats

import frugalfit as ff

NORMAL = {"distribution": "normal", "mean": 0, "sd": 1}


def stored(space):
    return ff.Space(**json.loads(json.dumps(space.to_record())))


@pytest.mark.parametrize(
    ("kind", "sd", "skew"), [("gumbel", 8, 1.1395), ("weibull", 50, 2), ("weibull", 26.136, 0.6311)]
)
def test_a_named_distribution_has_its_mean_its_sd_and_the_textbooks_skew(kind, sd, skew):
    space = ff.Space({"x": {"distribution": kind, "mean": 50, "sd": sd}})
    values = space.draw(2**15, 0)["x"].to_numpy()
    assert (values.mean(), values.std(), stats.skew(values)) == pytest.approx((50, sd, skew), rel=0.02)
    assert stored(space) == space


@pytest.mark.parametrize(
    "law",
    [
        stats.beta(2, 5, loc=10, scale=3),
        stats.cauchy(),
        stats.lognorm(0.5, loc=-3),
        stats.poisson(3),
        stats.binom(4, 0.3, loc=0.5),
        stats.rv_discrete(values=([1, 2.5, 10], [0.2, 0.5, 0.3])),
        stats.rv_histogram(([1, 3, 2], [0, 1, 2, 5]), density=False),
        stats.Normal(mu=2, sigma=3),
    ],
)
def test_any_scipy_distribution_is_drawn_from_and_stored(law):
    space = ff.Space({"x": law})
    values = stored(space).draw(2**12, 0)["x"].to_numpy()
    limits = np.quantile(values, [0.01, 0.3, 0.6, 0.99], method="lower")
    assert (values[:, None] <= limits).mean(axis=0) == pytest.approx(law.cdf(limits), abs=0.002)
    assert len(np.unique(limits)) >= 3
    assert stored(space) == space


@pytest.mark.parametrize(
    "given",
    [
        stats.gamma,
        stats.norm(0, -1),
        stats.norm([0, 1]),
        {"distribution": stats.norm(), "mean": 1},
        {"distribution": {"scipy": "describe", "args": [1], "kwds": {}}},
        {"distribution": "weibull", "mean": -1, "sd": 1},
        {"distribution": "weibull", "mean": 1, "sd": 1e-12},
    ],
)
def test_a_distribution_that_cannot_be_made_is_refused(given):
    with pytest.raises(ff.InputError, match="Factor 'x'"):
        ff.Space({"x": given})


def test_a_copula_keeps_each_distribution_and_gives_its_rank_correlation():
    factors = {"a": NORMAL, "alone": NORMAL, "b, max": stats.expon(), "c": (0, 1)}
    space = ff.Space(factors, correlation={("b, max", "a"): 0.6, ("a", "c"): -0.3})
    pool = stored(space).draw(2**13, 0).to_numpy()
    expected = 6 / np.pi * np.arcsin(np.array([1, 0, 0.6, -0.3]) / 2)
    assert stats.spearmanr(pool).statistic[0] == pytest.approx(expected, abs=0.01)
    assert stats.kstest(pool[:, 2], "expon").statistic < 0.005


@pytest.mark.parametrize(
    ("correlation", "words"),
    [
        ("a, z = 0.5", "does not name two"),
        ("a, a = 0.5", "does not name two"),
        ("a, b = 1", "below 1"),
        ("a, fuel = 0.5", "no order"),
        (["a, b = 0.5", "b, a = 0.4"], "second value"),
        (["a, b = 0.9", "a, c = 0.9"], "No factors can have"),
        ("a, p = 0.5", "cannot both"),
    ],
)
def test_impossible_correlations_are_refused(correlation, words):
    factors = {"a": NORMAL, "b": NORMAL, "c": NORMAL, "fuel": ["gas", "oil"], "p": (0, 1), "q": (0, 1)}
    with pytest.raises(ff.InputError, match=words):
        ff.candidates(factors, 10, mixture="p + q = 1", correlation=correlation)
