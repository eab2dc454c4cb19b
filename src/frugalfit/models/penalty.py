"""Penalties, and the choice of their size by held-out errors.

An l_p loss takes Li and Tai's penalty eps L^p ||Ax||_p^p, in which a few rows stand for A. A generalised linear model
takes a ridge penalty, which keeps the fit to separable labels finite.
"""

import math
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from frugalfit.arrays import Floats, Positions
from frugalfit.errors import InputError
from frugalfit.geometry.inclusion import inclusion_probabilities
from frugalfit.losses import norm
from frugalfit.models.linearisation import Linearisation
from frugalfit.models.training import TrainingSet
from frugalfit.solvers import Problem, Solution, solve
from frugalfit.solvers.single_index import linearised_start

# The penalty is chosen by cross-validation with this many folds, which is the usual number.
_FOLDS = 5
# A sketch has this many rows for each coefficient. That gives ||Ax||_p^p within about a fifth, which only rescales eps.
_SKETCH_ROWS = 20
# These prior standard deviations of the index over the pool are tried. They double from a nearly flat fit to one that
# all but separates the labels.
_INDEX_SPREADS = np.geomspace(0.2, 12.8, 7)


def check_penalty(penalty: Any) -> float | None:
    """Check the user's `penalty`, and return it as a number, or as None for "auto"."""
    if isinstance(penalty, str) and penalty == "auto":
        return None
    if not isinstance(penalty, Real) or not 0 <= float(penalty) < math.inf:
        raise InputError(f"penalty must be 'auto' or a number from 0 up, not {penalty!r}. Use 0 for none.")
    return float(penalty)


def pool_rows(training: TrainingSet, *, sketch: bool) -> Floats:
    """Return a few rows B for which ||Bx||_p is about ||Ax||_p, where A is the whole pool.

    They are the first stage of Li and Tai's Algorithm 2 if there was one, and otherwise the coreset. With `sketch` they
    are thinned further.
    """
    profile, p = training.profile, training.problem.p
    if training.sample.penalty is not None:
        positions, weights = training.sample.penalty
        rows = profile.coordinates(positions) * weights[:, None] ** (1 / p)
        if p == 2:
            return np.linalg.qr(rows).R
        scores = np.sum(rows**2, axis=1)
    elif p == 2:
        return np.sqrt(len(profile.pool)) * np.eye(profile.basis.rank)
    else:
        coreset = profile.coreset(len(training.sample))
        rows = profile.basis.coordinates(coreset.rows) * coreset.counts[:, None] ** (1 / p)
        scores = coreset.counts * coreset.scores(p)
    if not sketch:
        return rows
    probabilities = inclusion_probabilities(scores, _SKETCH_ROWS * profile.basis.rank + 100)
    kept = training.rng().random(len(rows)) < probabilities
    return rows[kept] / probabilities[kept, None] ** (1 / p)


def solve_penalised(training: TrainingSet, problem: Problem, penalty: float, *, exact: bool) -> Solution:
    """Minimise with the penalty added. A search over many starts sees only a sketch of the pool's rows."""
    if penalty == 0:
        return solve(problem)
    if not exact:
        return solve(problem.penalised(penalty, pool_rows(training, sketch=True)))
    start = None if problem.link.is_identity else solve_penalised(training, problem, penalty, exact=False).x
    return solve(problem.penalised(penalty, pool_rows(training, sketch=False)), start)


class PenaltyChoice(NamedTuple):
    penalty: float
    """The best of the penalties that were tried."""
    loss: float
    """The weighted l_p norm of the held-out errors under that penalty."""


def choose_penalty(training: TrainingSet, *, may_penalise: bool) -> PenaltyChoice:
    """Choose eps by the weighted loss on held-out labels. A linear fit needs none, nor does one to all labels."""
    problem = training.problem
    # A row that was certain to be drawn stands for no other, so it is never held out.
    held_out = training.rng().permutation(np.flatnonzero((training.variances > 0) | ~training.non_adaptive.any()))
    if problem.link.is_identity or problem.loss.link or training.is_complete or len(held_out) < _FOLDS:
        return PenaltyChoice(0.0, math.inf)
    rows = pool_rows(training, sketch=True) if may_penalise else problem.rows[:0]
    # The penalty shrinks x by about eps^(1/(p-1)), so a higher p needs smaller values.
    grid = [*np.logspace(-1, -5, 9) ** max(1, problem.p - 1), 0.0] if may_penalise else [0.0]
    errors = np.zeros((len(grid), len(problem.labels)))
    for fold in np.array_split(held_out, _FOLDS):
        kept = problem.subset(np.delete(np.arange(len(problem.labels)), fold))
        share = kept.weights.sum() / len(training.profile.pool)
        x = linearised_start(kept)
        for k, penalty in enumerate(grid):
            x = solve(kept.penalised(penalty * share, rows), x, tol=1e-4).x
            errors[k, fold] = problem.subset(fold).residuals(x)
    losses = [norm(row * problem.weights ** (1 / problem.p), problem.p) for row in errors]
    return PenaltyChoice(float(grid[np.argmin(losses)]), min(losses))


def best_ridge_fit(
    training: TrainingSet, problem: Problem, folds: Positions | None
) -> tuple[Solution, Linearisation, float]:
    """Try several ridge penalties, and keep the fit with the least held-out loss.

    Returns the solution, the loss's linearisation there, and the penalty on the scale of Li and Tai's eps.
    """
    if np.ptp(problem.labels) == 0 and problem.labels[0] in training.link.range:
        # With no "yes" at all, the mean moves in by half a label, as under Jeffreys' prior.
        problem = replace(problem, labels=(problem.labels * len(problem.labels) + 0.5) / (len(problem.labels) + 1))
    slopes = np.eye(problem.rows.shape[1])[training.profile.basis.matrix.any(axis=0)]
    tried, losses, start = [], [], None
    for spread in _INDEX_SPREADS:
        ridge = problem.weights.mean() * max(len(slopes), 1) / spread**2
        penalised = replace(problem, penalty_rows=np.sqrt(ridge) * slopes)
        solution = solve(penalised, start, tol=1e-9)
        near, start = Linearisation.at(penalised, solution.x), solution.x
        held_out = near.held_out_means(folds)
        tried.append((solution, near, ridge / len(training.profile.pool) / problem.link.lipschitz**2))
        losses.append(problem.weights @ problem.loss.value(problem.labels - held_out, held_out))
    return tried[int(np.argmin(losses))]
