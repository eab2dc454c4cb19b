"""The objective that the solvers minimise, and the solution that they return."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from frugalfit.arrays import Floats, Mask, Positions
from frugalfit.errors import ConvergenceWarning
from frugalfit.losses import Link, Loss


@dataclass(frozen=True)
class Problem:
    """The objective sum(weights * loss(labels, link(rows @ x))) + sum(|penalty_rows @ x|^p) / p, as a function of x.

    `rows` has shape (m, d), `labels` and `weights` have shape (m,), and `penalty_rows` has shape (k, d) or is None.
    """

    rows: Floats
    labels: Floats
    weights: Floats
    loss: Loss
    link: Link
    penalty_rows: Floats | None = None

    @property
    def p(self) -> float:
        return self.loss.p

    def means(self, x: Floats) -> Floats:
        return self.link(self.rows @ x)

    def residuals(self, x: Floats) -> Floats:
        """Return each label minus its prediction."""
        return self.labels - self.means(x)

    def subset(self, keep: Mask | Positions) -> "Problem":
        return replace(self, rows=self.rows[keep], labels=self.labels[keep], weights=self.weights[keep])

    def penalised(self, penalty: float, pool_rows: Floats) -> "Problem":
        """Return the problem with Li and Tai's penalty eps L^p ||Ax||_p^p in place of any other.

        Here eps is `penalty`, L is the link's Lipschitz constant, and `pool_rows` stand for the pool's matrix A.
        """
        if penalty == 0:
            return replace(self, penalty_rows=None)
        return replace(self, penalty_rows=pool_rows * (penalty ** (1 / self.p) * self.link.lipschitz))

    @property
    def has_intercept(self) -> bool:
        """Whether x[0] is an intercept, which is so if the first column is all ones."""
        return bool(np.all(self.rows[:, 0] == 1))


@dataclass(frozen=True)
class Solution:
    """The coefficients x that a solver found, and whether it met its tolerance."""

    x: Floats
    converged: bool
    iterations: int

    def warn_unless_converged(self) -> None:
        if not self.converged:
            message = f"The solver had not converged after {self.iterations} steps, so the fit may not be the best."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
