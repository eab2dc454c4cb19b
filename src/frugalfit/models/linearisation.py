"""The loss near a fit, to second order: scores, the Hessian and influence, as for any M-estimator."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from frugalfit.arrays import Floats, Positions, shared_folds
from frugalfit.losses import Loss
from frugalfit.solvers import Problem

# Leverage is capped here, which keeps a held-out residual finite where the fit passes through the label.
_MOST_LEVERAGE = 0.99


@dataclass(frozen=True)
class Linearisation:
    """A problem's loss near the coefficients x, as a quadratic.

    Let J_i be the gradient of row i's mean in x, and H the mean Hessian. A label whose loss has the slope s_i then
    moves x in proportion to unit H^-1 J_i s_i.
    """

    problem: Problem
    x: Floats
    loss: Loss
    """The problem's loss, scaled to the residuals at x."""
    pool_hessian: Floats | None = None
    """The Hessian over the whole pool. If it is known, it replaces the one over the problem's rows."""

    @classmethod
    def at(cls, problem: Problem, x: Floats) -> "Linearisation":
        return cls(problem, x, problem.loss.scaled_to(problem.residuals(x), problem.weights))

    @property
    def unit(self) -> float:
        return self.loss.unit

    @cached_property
    def means(self) -> Floats:
        return self.problem.means(self.x)

    @cached_property
    def residuals(self) -> Floats:
        return self.problem.labels - self.means

    def jacobian(self, rows: Floats) -> Floats:
        """Return the gradient of each row's mean in x, and then in any parameters of the link that were fitted too."""
        link, index = self.problem.link, rows @ self.x
        return rows if link.is_identity else np.c_[rows * link.derivative(index)[:, None], link.tangents(index)]

    @cached_property
    def curvature(self) -> Floats:
        return self.loss.expected_curvature(self.residuals, self.means, self.problem.weights, len(self.x))

    @cached_property
    def hessian(self) -> Floats:
        """H, the weighted mean of the rows' Gauss-Newton Hessians."""
        if self.pool_hessian is not None:
            return self.pool_hessian
        shares = self.problem.weights / self.problem.weights.sum()
        scaled = self.jacobian(self.problem.rows) * np.sqrt(shares * self.curvature)[:, None]
        return scaled.T @ scaled

    @cached_property
    def _inverse_hessian(self) -> Floats:
        ridge = (1e-9 if self.problem.link.is_identity else 1e-6) * np.diag(self.hessian).mean() + 1e-100
        matrix = self.hessian + ridge * np.eye(len(self.hessian))
        if (rows := self.problem.penalty_rows) is not None and self.problem.p == 2:
            matrix[: len(self.x), : len(self.x)] += rows.T @ rows / self.problem.weights.sum()
        return np.linalg.inv(matrix)

    def influence(self, rows: Floats) -> Floats:
        """Return H^-1 J_i for each row, with shape (rows, parameters)."""
        return self.jacobian(rows) @ self._inverse_hessian

    def sandwich(self, meat: Floats) -> Floats:
        """Return H^-1 meat H^-1, where `meat` covers x but none of the link's parameters."""
        return self._inverse_hessian[:, : len(meat)] @ meat @ self._inverse_hessian[: len(meat)]

    @cached_property
    def own_influence(self) -> Floats:
        return self.influence(self.problem.rows)

    @cached_property
    def leverage(self) -> Floats:
        shares = self.problem.weights / self.problem.weights.sum()
        return shares * self.curvature * np.sum(self.own_influence * self.jacobian(self.problem.rows), axis=1)

    def held_out_residuals(self, folds: Positions | None) -> Floats:
        """Return each label's residual, to first order, had its fold been left out of the fit.

        That is (I - hat)^-1 r within each fold, which is r / (1 - leverage) for a label that is held out alone.
        """
        found = self.residuals / (1 - np.minimum(self.leverage, _MOST_LEVERAGE))
        shares = self.problem.weights / self.problem.weights.sum() * self.curvature
        for fold in shared_folds(folds):
            hat = self.own_influence[fold] @ self.jacobian(self.problem.rows[fold]).T * shares[fold]
            found[fold] = np.linalg.solve(np.eye(len(fold)) - _MOST_LEVERAGE * hat, self.residuals[fold])
        return found

    def held_out_means(self, folds: Positions | None) -> Floats:
        return self.loss.shifted(self.means, self.residuals - self.held_out_residuals(folds))

    def error_terms(self, residuals: Floats, variances: Floats) -> Floats:
        """Return a matrix T with a row for each label, for which T'T is the sandwich covariance of x over samples."""
        scores = self.loss.gradient(residuals, self.means)
        return self.own_influence * (self.unit * scores * np.sqrt(variances) / self.problem.weights.sum())[:, None]
