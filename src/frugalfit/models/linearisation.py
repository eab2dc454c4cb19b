"""The loss near a fit, to second order. The guard and the bounds both read a fit's error from this."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.solvers import Problem
from frugalfit.solvers.newton import loss_curvature, loss_slope


def pull(residuals: Floats, unit: float, p: float) -> Floats:
    """How hard each residual pulls on the fit: the slope of |r|^p / p, with r measured in `unit`."""
    return loss_slope(residuals / unit, 1e-9 if p < 2 else 0, p)


@dataclass(frozen=True)
class Linearisation:
    """Residuals and steps are in `unit`, the typical residual, so that no power of them overflows."""

    problem: Problem
    x: Floats
    unit: float

    @classmethod
    def at(cls, problem: Problem, x: Floats) -> "Linearisation":
        r = np.abs(problem.residuals(x))
        peak = r.max() or 1.0
        unit = peak * np.average((r / peak) ** problem.p, weights=problem.weights) ** (1 / problem.p)
        return cls(problem, x, float(unit) or 1.0)

    @cached_property
    def residuals(self) -> Floats:
        return self.problem.residuals(self.x)

    def jacobian(self, rows: Floats) -> Floats:
        return rows if self.problem.link.is_identity else rows * self.problem.link.derivative(rows @ self.x)[:, None]

    @cached_property
    def curvature(self) -> Floats:
        """Of each row's loss. Below p = 2 it is a density at 0 in disguise, so it is smoothed as a density would be."""
        p, r = self.problem.p, self.residuals / self.unit
        if p == 2:
            return np.ones(len(r))
        if p > 2:
            curvature = loss_curvature(r, 0, p) if r.any() else np.ones(len(r))
            return 0.8 * curvature + 0.2 * np.average(curvature, weights=self.problem.weights)
        # The fit itself pulls as many residuals to 0 as it has coefficients, and those say nothing of the density.
        rank = len(self.x)
        free = np.sort(np.abs(r))[min(rank, len(r) - 1) :]
        width = max(np.median(free), 0.1 * free.mean(), 1e-9) * max((rank / len(r)) ** (1 / 3), 0.2)
        return loss_curvature(np.maximum(np.abs(r), width * (np.abs(r) < free[0])), width, p)

    @cached_property
    def hessian(self) -> Floats:
        """The weighted mean over the rows."""
        shares = self.problem.weights / self.problem.weights.sum()
        scaled = self.jacobian(self.problem.rows) * np.sqrt(shares * self.curvature)[:, None]
        return scaled.T @ scaled

    def influence(self, rows: Floats) -> Floats:
        """Shape (rows, rank): how far x moves for a unit of mean pull from each row."""
        ridge = (1e-9 if self.problem.link.is_identity else 1e-6) * np.trace(self.hessian) / len(self.x) + 1e-100
        return np.linalg.solve(self.hessian + ridge * np.eye(len(self.x)), self.jacobian(rows).T).T

    @cached_property
    def own_influence(self) -> Floats:
        return self.influence(self.problem.rows)

    @cached_property
    def leverage(self) -> Floats:
        shares = self.problem.weights / self.problem.weights.sum()
        return shares * self.curvature * np.sum(self.own_influence * self.jacobian(self.problem.rows), axis=1)

    def held_out_residuals(self) -> Floats:
        """Each residual as it would be had the fit not seen that row."""
        return self.residuals / (1 - np.minimum(self.leverage, 0.99))
