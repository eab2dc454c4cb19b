"""The objective that the solvers minimise."""

from dataclasses import dataclass, replace

import numpy as np

from frugalfit.arrays import Floats, Mask, Positions
from frugalfit.losses import Link, Loss


@dataclass(frozen=True)
class Problem:
    """sum weights * loss(labels, link(rows @ x)) + sum |penalty_rows @ x|^p / p.

    Shapes: rows (m, d), labels and weights (m,), penalty_rows (k, d) or None.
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
        """Label minus prediction."""
        return self.labels - self.means(x)

    def subset(self, keep: Mask | Positions) -> "Problem":
        return replace(self, rows=self.rows[keep], labels=self.labels[keep], weights=self.weights[keep])

    def penalised(self, penalty: float, pool_rows: Floats) -> "Problem":
        """Add Li and Tai's eps L^p ||Ax||_p^p, with `pool_rows` standing for A."""
        if penalty == 0:
            return replace(self, penalty_rows=None)
        return replace(self, penalty_rows=pool_rows * (penalty ** (1 / self.p) * self.link.lipschitz))

    @property
    def has_intercept(self) -> bool:
        return bool(np.all(self.rows[:, 0] == 1))
