"""Each sampler against its exact law. Each statistical test is also shown a sampler made wrong on purpose."""

import itertools
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pytest
from helpers import hat_diagonal, heavy_rows
from scipy.stats import chisquare

import frugalfit as ff
from frugalfit import sampling
from frugalfit.geometry import PoolProfile
from frugalfit.geometry.inclusion import inclusion_probabilities
from frugalfit.geometry.tree import Tree
from frugalfit.pool import ArrayPool
from frugalfit.sampling import CandidateSet, Draw
from frugalfit.sampling.bss import barrier_weights
from frugalfit.sampling.design import Batch, Choice, Design
from frugalfit.sampling.dpp import dpp_of_rows
from frugalfit.sampling.li_tai import generate_sampling_matrix, row_copies
from frugalfit.sampling.options import Options

X = np.array([[1.0, 0], [0, 1], [1, 1], [1, -2], [3, 1]])
DEGENERATE = np.array([[1.0, 0], [2, 0], [0, 1], [0, 1], [1, 1]])
Y = np.array([1.0, -2, 4, 0, 3])


def draws(sampler, rows, budget, count, p=2):
    candidates = CandidateSet(PoolProfile(ArrayPool(rows), intercept=False, features=None, seed=0), p)
    rng = np.random.default_rng(0)
    return [sampler.draw(candidates, budget, rng) for _ in range(count)]


def weighted_fit(rows, chosen, weights):
    """By `fit`, as for a sample of a paper's method. A row that is drawn twice has its weights added."""
    totals = np.bincount(chosen, weights)
    kept = np.flatnonzero(totals)
    options = Options(sampling.Volume(), intercept=False)
    design = Design((Batch(Choice.DRAWN, len(kept), "volume"),), totals[kept], np.ones(len(kept)))
    sample = ff.Sample(kept, design, options=options)
    return ff.fit(rows, sample, Y[kept]).coef


def volume_law(rows, k):
    """[(probability, rows, weights)]"""
    sets = [list(s) for s in itertools.combinations(range(5), k)]
    return _normalised([(np.linalg.det(rows[s].T @ rows[s]), s, np.full(k, 5 / k)) for s in sets])


def leveraged_law(rows, k):
    q = hat_diagonal(rows) / 2
    sequences = [list(s) for s in itertools.product(range(5), repeat=k)]
    return _normalised(
        [(np.linalg.det(rows[s].T / q[s] @ rows[s]) * q[s].prod(), s, 1 / (k * q[s])) for s in sequences]
    )


def _normalised(law):
    total = sum(mass for mass, _, _ in law)
    return [(mass / total, chosen, weights) for mass, chosen, weights in law if mass > 1e-12]


def outcome(chosen, weights):
    return tuple(np.bincount(chosen, weights, 5).round(6))


def p_value(sampler, law):
    expected = Counter()
    for mass, chosen, weights in law:
        expected[outcome(chosen, weights)] += 2500 * mass
    seen = Counter(outcome(draw.rows, draw.weights) for draw in draws(sampler, X, 3, 2500))
    return (
        chisquare([seen[key] for key in expected], list(expected.values())).pvalue if set(seen) <= set(expected) else 0
    )


@dataclass(frozen=True)
class VolumeToppedUpByLeverage(sampling.Volume):
    def _rows(self, candidates, budget, rng):
        spanning = dpp_of_rows(candidates.orthonormal(candidates.rows), rng)
        others = np.delete(candidates.rows, spanning)
        return np.r_[spanning, rng.choice(others, p=candidates.leverage[others] / candidates.leverage[others].sum())]


@dataclass(frozen=True)
class LeveragedToppedUpUniformly(sampling.LeveragedVolume):
    def draw(self, candidates, budget, rng):
        spanning = dpp_of_rows(candidates.orthonormal(candidates.rows), rng)
        return Draw.with_replacement(np.r_[spanning, rng.integers(5)], candidates.leverage / 2)


@dataclass(frozen=True)
class UnweightedClock(sampling.DistinctVolume):
    def draw(self, candidates, budget, rng):
        return replace(super().draw(candidates, budget, rng), weights=np.ones(budget))


@dataclass(frozen=True)
class LewisWithEvenWeights(sampling.Lewis):
    def draw(self, candidates, budget, rng):
        draw = super().draw(candidates, budget, rng)
        return replace(draw, weights=np.full(len(draw.rows), candidates.count / len(draw.rows)))


@pytest.mark.parametrize(
    ("sampler", "law"),
    [
        (sampling.Volume(), volume_law),
        (sampling.ReverseVolume(), volume_law),
        (sampling.LeveragedVolume(), leveraged_law),
        (sampling.RejectionVolume(), leveraged_law),
    ],
)
def test_follows_its_law(sampler, law):
    assert p_value(sampler, law(X, 3)) > 1e-3


@pytest.mark.parametrize(
    ("sampler", "law"), [(VolumeToppedUpByLeverage(), volume_law), (LeveragedToppedUpUniformly(), leveraged_law)]
)
def test_the_law_test_rejects_a_wrong_sampler(sampler, law):
    assert p_value(sampler, law(X, 3)) < 1e-9


@pytest.mark.parametrize(
    ("rows", "law", "k", "loss_ratio"),
    [
        (X, volume_law, 2, 3),
        (X, volume_law, 3, 1.565434),
        (X, leveraged_law, 2, 3),
        (X, leveraged_law, 3, 2.2055),
        (DEGENERATE, volume_law, 2, 7 / 3),
    ],
)
def test_fit_is_exactly_unbiased_under_the_laws(rows, law, k, loss_ratio):
    best = np.linalg.lstsq(rows, Y)[0]
    masses, fits = map(np.array, zip(*((m, weighted_fit(rows, s, w)) for m, s, w in law(rows, k)), strict=True))
    np.testing.assert_allclose(masses @ fits, best)
    losses = np.sum((fits @ rows.T - Y) ** 2, axis=1)
    assert masses @ losses / np.sum((rows @ best - Y) ** 2) == pytest.approx(loss_ratio, abs=1e-4)


def z_score(values, expected):
    return np.max(np.abs(values.mean(axis=0) - expected) / values.std(axis=0)) * np.sqrt(len(values))


@pytest.mark.parametrize(("sampler", "unbiased"), [(sampling.DistinctVolume(), True), (UnweightedClock(), False)])
def test_the_clock_form_s_fit_is_unbiased(sampler, unbiased):
    scaled = ((draw.rows, np.sqrt(draw.weights)) for draw in draws(sampler, X, 3, 4000))
    fits = np.array([np.linalg.lstsq(X[rows] * root[:, None], Y[rows] * root)[0] for rows, root in scaled])
    assert (z_score(fits, [1.1, 0.4]) < 3.5) == unbiased


@pytest.mark.parametrize("p", [1, 3])
@pytest.mark.parametrize(
    ("sampler", "unbiased"),
    [
        *((sampling.METHODS[name](), True) for name in ("uniform", "lewis", "one-stage", "pivotal")),
        (sampling.TwoStage(first_rate=0.5), True),
        (LewisWithEvenWeights(), False),
    ],
)
def test_weights_and_variances_are_unbiased(sampler, unbiased, p):
    rows = heavy_rows(120, 3)
    values = 1 + np.abs(rows[:, 0])
    found = draws(sampler, rows, 30, 400, p)
    totals = np.array([draw.weights @ values[draw.rows] for draw in found])
    assert (z_score(totals, values.sum()) < 3.5) == unbiased
    assert np.mean([draw.variances @ values[draw.rows] ** 2 for draw in found]) > 0.8 * totals.var()


def test_pivotal_has_exact_marginals_and_spreads_its_rows():
    rng = np.random.default_rng(0)
    tree = Tree.of(np.sort(rng.random(37))[:, None], rng)
    chances = inclusion_probabilities(rng.exponential(size=37) ** 2, 10)
    chosen = np.array([np.bincount(tree.sample(chances, rng), minlength=37) for _ in range(2000)])
    assert np.all(chosen.sum(axis=1) == 10)
    assert np.all(np.abs(chosen.mean(axis=0) - chances) <= 4 * np.sqrt(chances * (1 - chances) / 2000) + 1e-3)
    independent_variance = np.sum((chances * (1 - chances))[:18])
    assert chosen[:, :18].sum(axis=1).var() < 0.4 * independent_variance


def test_algorithm_1_has_mean_weight_one_and_skips_rows_with_no_copies():
    rng, copies = np.random.default_rng(0), np.array([0, 1, 3, 20])
    found = (generate_sampling_matrix(copies, 0.3, rng) for _ in range(3000))
    weights = np.array([np.bincount(draw.rows, draw.weights, 4) for draw in found])
    assert not weights[:, 0].any()
    assert z_score(weights[:, 1:], 1) < 3.5


def test_row_copies_even_out_the_weights_and_ignore_rounding():
    lewis = hat_diagonal(heavy_rows(500, 4))
    copies = row_copies(lewis, 500)
    assert copies.sum() <= 1000
    assert np.all(lewis / copies <= 4 / 500 * (1 + 1e-5))
    assert np.all(row_copies(np.full(49, 3 / 49) + 1e-17 * np.arange(49), 49) == 1)


def test_a_given_rate_sets_the_expected_labels():
    rows = heavy_rows(500, 4)
    expected = np.sum(1 - 0.9 ** row_copies(hat_diagonal(rows), 500))
    assert z_score(np.array([len(d.rows) for d in draws(sampling.OneStage(rate=0.1), rows, 500, 200)]), expected) < 3.5


def test_bss_stays_between_its_barriers():
    u = np.linalg.qr(heavy_rows(400, 5))[0]
    weights, _ = barrier_weights(u, 0.2, np.random.default_rng(0))
    np.testing.assert_allclose(np.linalg.eigvalsh(u.T * weights @ u), 1, atol=0.4)
