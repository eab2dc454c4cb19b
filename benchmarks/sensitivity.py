"""Sobol indices from few runs, beside sparse polynomial chaos as OpenTURNS builds it."""

import itertools
import time
from importlib.metadata import version

import numpy as np
from scipy import stats

import frugalfit as ff
from benchmarks.pages import geomean, provenance, table, write_page
from benchmarks.simulators import SIMULATORS

BUDGETS, SEEDS, POOL_ROWS = (30, 60, 120), 3, 2**13
# Polynomial chaos takes the highest degree, up to the first number, at which it has at most the second number of terms.
MOST_DEGREE, MOST_TERMS = 10, 400


def g_function(units):
    """Sobol's g function, which has a kink in the middle of every input."""
    weights = np.array([0, 1, 4.5, 9, 99, 99])
    return np.prod((np.abs(4 * units - 2) + weights) / (1 + weights), axis=1)


def on_unit_cube(name):
    function, ranges = SIMULATORS[name]
    low, high = np.transpose(ranges)
    return lambda units: function(low + units * (high - low)), len(ranges)


PROBLEMS = {name: on_unit_cube(name) for name in ("Ishigami", "Friedman", "borehole")} | {"g function": (g_function, 6)}


def true_indices(function, width):
    found = stats.sobol_indices(func=lambda units: function(units.T), n=2**16, dists=[stats.uniform()] * width, rng=0)
    return np.r_[found.first_order, found.total_order]


def ours(function, width, budget, seed):
    """Return the first-order and then the total indices, and their low and high limits."""
    pool = stats.qmc.Sobol(width, rng=seed).random(POOL_ROWS)
    found = ff.learn(pool, lambda rows: function(pool[rows]), budget, model="flexible", rng=seed).sensitivity(pool)
    return [np.r_[found[f"first{end}"], found[f"total{end}"]] for end in ("", "_low", "_high")]


def chaos(function, width, budget, seed):
    """Fit Legendre polynomials to a Latin hypercube, and select the terms by LARS and the leave-one-out error."""
    import openturns as ot

    units = stats.qmc.LatinHypercube(width, optimization="random-cd", rng=seed).random(budget)
    order = ot.HyperbolicAnisotropicEnumerateFunction(width, 0.75)
    sizes = [order.getBasisSizeFromTotalDegree(degree) for degree in range(1, MOST_DEGREE + 1 - width // 2)]
    basis = ot.OrthogonalProductPolynomialFactory([ot.LegendreFactory()] * width, order)
    algorithm = ot.FunctionalChaosAlgorithm(
        units,
        function(units)[:, None],
        ot.JointDistribution([ot.Uniform(0, 1)] * width),
        ot.FixedStrategy(basis, max(size for size in sizes if size <= MOST_TERMS)),
        ot.LeastSquaresStrategy(ot.LeastSquaresMetaModelSelectionFactory(ot.LARS(), ot.CorrectedLeaveOneOut())),
    )
    algorithm.run()
    found = ot.FunctionalChaosSobolIndices(algorithm.getResult())
    return np.array([index(j) for index in (found.getSobolIndex, found.getSobolTotalIndex) for j in range(width)])


def trial(name, truth, budget, seed):
    """Return each method's worst error in an index, the share of our limits that hold, and each method's CPU time."""
    start = time.process_time()
    value, low, high = ours(*PROBLEMS[name], budget, seed)
    middle, theirs = time.process_time(), chaos(*PROBLEMS[name], budget, seed)
    # The reference is itself a Monte Carlo estimate, so an index of 0 may come out a little beside it.
    held = np.mean((low - 0.001 <= truth) & (truth <= high + 0.001))
    return np.abs(value - truth).max(), np.abs(theirs - truth).max(), held, middle - start, time.process_time() - middle


def run(_):
    truths = {name: true_indices(*problem) for name, problem in PROBLEMS.items()}
    cells = list(itertools.product(PROBLEMS, BUDGETS))
    found = np.array([[trial(name, truths[name], budget, seed) for seed in range(SEEDS)] for name, budget in cells])
    means = found.mean(axis=1)
    rows = [
        [*cell, *(f"{error:.3f}" for error in own[:2]), f"{own[2]:.0%}"] for cell, own in zip(cells, means, strict=True)
    ]
    errors = means[:, :2].reshape(len(PROBLEMS), len(BUDGETS), 2)
    with_half = geomean((errors[:, :-1, 0] / errors[:, 1:, 1]).ravel())
    write_page(
        "benchmarks/sensitivity.md",
        f"""
# Which inputs matter

A Sobol index is the share of a result's variation that is due to one input. How near the truth are the indices from
`Model.sensitivity`, after only a few runs of a simulator?

{provenance("sensitivity")}

The peer is sparse polynomial chaos from OpenTURNS {version("openturns")}. It gets the same number of runs, placed by an
optimised Latin hypercube. The true indices are SciPy's estimate from 65,536 base points.

A trial's error is the largest miss among all the first-order and total indices, which lie between 0 and 1. The table gives
each method's mean error over {SEEDS} trials. Its last column is the share of the true indices that lie within frugalfit's
90% limits.

{table(["problem", "simulator runs", "frugalfit's error", "the peer's error", "limits hold"], rows)}

As a geometric mean over the table, frugalfit's error is {geomean(means[:, 0] / means[:, 1]):.2f} times the peer's.
If frugalfit gets only half as many runs as the peer, its error is {with_half:.2f} times the peer's.
Its limits hold for {means[:, 2].mean():.0%} of the indices, on average over the table.
Choosing the runs, fitting and estimating take {means[:, 3].sum() / means[:, 4].sum():.1f} times the peer's CPU time.
""",
    )
