"""Least absolute deviations by the Frisch-Newton interior point method."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.solvers.least_squares import normal_matrix
from frugalfit.solvers.problem import Solution


class _Point(NamedTuple):
    """Variables of the dual programme, max y.a subject to q'a = q'1 / 2 and 0 <= a <= 1, with its multipliers.

    `above` and `below` are the parts of the residual y - qx above and below 0.
    """

    x: Floats
    a: Floats
    rest: Floats
    """This is 1 - a. It is stored apart so that it does not round to 0."""
    below: Floats
    above: Floats

    def gap(self) -> float:
        """Return the duality gap, which is 0 at the optimum."""
        return float(self.a @ self.below + self.rest @ self.above)

    def moved(self, step: "_Point") -> "_Point":
        """Move as far along the step as the bounds allow, with one length for the primal variables and one for the
        dual.
        """
        primal = min(_reach(self.a, step.a), _reach(self.rest, step.rest))
        dual = min(_reach(self.below, step.below), _reach(self.above, step.above))
        lengths = (dual, primal, primal, dual, dual)
        return _Point(*(old + length * change for old, change, length in zip(self, step, lengths, strict=True)))


def solve_l1(q: Floats, y: Floats, *, tol: float = 1e-10, max_iterations: int = 100) -> Solution:
    """Minimise ||q x - y||_1, for q with orthonormal columns and y orthogonal to them."""
    half, spread = np.full(len(y), 0.5), np.abs(y).mean()
    point = _Point(np.zeros(q.shape[1]), half, half, np.maximum(-y, 0) + spread, np.maximum(y, 0) + spread)
    for iteration in range(max_iterations):
        residual, gap = y - q @ point.x, point.gap()
        if 2 * gap <= tol * np.abs(residual).sum():
            return Solution(point.x, True, iteration)
        # This is Mehrotra's predictor-corrector. A probe aims at a gap of 0, and its progress sets the step's target.
        direction = _newton_system(q, residual, point)
        probe = direction(0.0, 0.0)
        target = (point.moved(probe).gap() / gap) ** 3 * gap / (2 * len(y))
        step = direction(target - probe.a * probe.below, target + probe.a * probe.above)
        point = point.moved(step)
    return Solution(point.x, False, max_iterations)


def _newton_system(q: Floats, residual: Floats, at: _Point) -> Callable[[Floats | float, Floats | float], _Point]:
    """Return a function of (low, high) that gives the Newton step towards a * below = low and (1 - a) * above = high.

    The predictor and the corrector share one matrix, which is formed here.
    """
    below_rate, above_rate = at.below / at.a, at.above / at.rest
    curvature = 1 / (below_rate + above_rate)
    matrix = normal_matrix(q, curvature)

    def direction(low: Floats | float, high: Floats | float) -> _Point:
        low, high = low / at.a, high / at.rest
        pull = residual + low - high
        dx = np.linalg.solve(matrix, q.T @ (curvature * pull))
        da = curvature * (pull - q @ dx)
        return _Point(dx, da, -da, low - at.below - below_rate * da, high - at.above + above_rate * da)

    return direction


def _reach(values: Floats, change: Floats) -> float:
    """Return the longest step of at most 1 that keeps the values positive. It stops just short of 0, as is customary."""
    return 0.9995 / max(0.9995, float(-(change / values).min()))
