"""The objective that the solvers minimise."""

from dataclasses import dataclass, replace

import numpy as np

from frugalfit.arrays import Floats, Mask, Positions
from frugalfit.losses.links import Link


@dataclass(frozen=True)
class Problem:
    """sum weights |link(rows @ x) - labels|^p + sum |penalty_rows @ x|^p.

    Shapes: rows (m, d), labels and weights (m,), penalty_rows (k, d) or None.
    """

    rows: Floats
    labels: Floats
    weights: Floats
    p: float
    link: Link
    penalty_rows: Floats | None = None

    def residuals(self, x: Floats) -> Floats:
        """Label minus prediction."""
        return self.labels - self.link(self.rows @ x)

    def subset(self, keep: Mask | Positions) -> "Problem":
        return replace(self, rows=self.rows[keep], labels=self.labels[keep], weights=self.weights[keep])

    def penalised(self, epsilon: float, pool_rows: Floats) -> "Problem":
        """Add Li and Tai's epsilon L^p ||Ax||_p^p, with `pool_rows` standing for A."""
        if epsilon == 0:
            return replace(self, penalty_rows=None)
        return replace(self, penalty_rows=pool_rows * (epsilon ** (1 / self.p) * self.link.lipschitz))

    @property
    def has_intercept(self) -> bool:
        return bool(np.all(self.rows[:, 0] == 1))
