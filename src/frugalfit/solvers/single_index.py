"""The single-index fit. Its objective is not convex, so the search starts from several points."""

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.solvers.gauss_newton import descend, objective_norm
from frugalfit.solvers.least_squares import weighted_least_squares
from frugalfit.solvers.problem import Problem, Solution

# Starts are compared at this loose tolerance, and only the best is solved in full.
_ROUGH = 1e-4
# Each further start costs one more descent. The number is a rule of thumb.
_RANDOM_STARTS = 3
# The coordinate search tries values of either sign, from 1/8 to 16 times a typical coefficient.
_SCAN_STEPS = np.outer([1, -1], 2.0 ** np.arange(-3, 4.5, 0.5)).ravel()


def solve_single_index(problem: Problem, *, tol: float = 1e-10) -> Solution:
    """Return the best local minimum from several starts and a coordinate search. No method can promise the global one."""

    def settle(x: Floats) -> Floats:
        return descend(problem, x, tol=_ROUGH, max_iterations=40).x

    best = min(map(settle, _starts(problem)), key=lambda x: objective_norm(problem, x))
    for _ in range(10):
        jumped = _scan_axes(problem, best)
        if objective_norm(problem, jumped) >= (1 - _ROUGH) * objective_norm(problem, best):
            break
        best = settle(jumped)
    return descend(problem, best, tol=tol)


def linearised_start(problem: Problem, margin: float = 0.02) -> Floats:
    """Fit a linear model to the labels after taking them back through the link. `margin` is that of
    `Link.rough_inverse`.
    """
    target, centre = problem.link.rough_inverse(problem.labels, margin), np.zeros(problem.rows.shape[1])
    if problem.has_intercept:
        centre[0] = np.average(target, weights=problem.weights)
    return centre + weighted_least_squares(problem.rows, target - centre[0], problem.weights)


def _starts(problem: Problem) -> list[Floats]:
    """Return the linearised fit, some multiples of it, and a few random points about it."""
    linear = linearised_start(problem)
    # The seed is fixed, so that the same labels always give the same model. The noise stays in the rows' span.
    noise = np.random.default_rng(0).standard_normal((_RANDOM_STARTS, len(problem.labels))) @ problem.rows
    noise *= _typical_size(problem, linear) / np.maximum(np.linalg.norm(noise, axis=1, keepdims=True), 1e-300)
    # The usual margin hides labels that are small beside the largest one, so a tiny margin is tried too.
    return [linear, linearised_start(problem, 1e-6), 3 * linear, -linear, *(linear / 2 + noise)]


def _typical_size(problem: Problem, x: Floats) -> float:
    """Guess how large the norm of a good fit is, from x and from the indices that the labels imply."""
    return max(float(np.linalg.norm(x)), float(np.abs(problem.link.rough_inverse(problem.labels)).mean()))


def _scan_axes(problem: Problem, x: Floats) -> Floats:
    """Move each coordinate in turn to the best of a wide range of values, over any hill in between."""
    size, x = _typical_size(problem, x), x.copy()
    unit = objective_norm(problem, x) or 1.0
    for axis in range(len(x)):
        moves = np.r_[x[axis], -x[axis], size * _SCAN_STEPS / np.sqrt(len(x))] - x[axis]
        with np.errstate(over="ignore", invalid="ignore"):
            errors = problem.link(_along(problem.rows, x, axis, moves)) - problem.labels
            losses = np.abs(errors / unit) ** problem.p @ problem.weights
            if problem.penalty_rows is not None:
                losses += np.sum(np.abs(_along(problem.penalty_rows, x, axis, moves) / unit) ** problem.p, axis=1)
        x[axis] += moves[np.argmin(np.nan_to_num(losses, nan=np.inf))]
    return x


def _along(rows: Floats, x: Floats, axis: int, moves: Floats) -> Floats:
    """Return rows @ x after each of the moves along one axis, with shape (moves, rows)."""
    return rows @ x + np.outer(moves, rows[:, axis])
