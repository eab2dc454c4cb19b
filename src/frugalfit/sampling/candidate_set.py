"""What a sampler may choose from."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from frugalfit.arrays import NO_ROWS, Floats, Positions
from frugalfit.errors import InputError
from frugalfit.geometry import Basis, PoolProfile
from frugalfit.geometry.lewis import lewis_basis, score_rows
from frugalfit.sampling.prices import Prices, Spending

# Sampling needs the Lewis weights only up to a constant factor.
LEWIS_TOLERANCE = 0.02


@dataclass
class CandidateSet:
    """The pool's rows less the barred ones. Scores are computed on first use, so many draws can share them."""

    profile: PoolProfile
    p: float = 2
    barred: Positions = field(default_factory=lambda: NO_ROWS)
    """Sorted positions that are excluded or were asked for before."""
    earlier: Positions = field(default_factory=lambda: NO_ROWS)
    """The barred rows that belong to the design being continued. Only a sequential sampler gets any."""
    failed: Positions = field(default_factory=lambda: NO_ROWS)
    """Rows known to have given no label, so that a design can make up for them."""
    prices: Prices | None = None
    """With these, a budget is money."""
    paid: Positions = field(default_factory=lambda: NO_ROWS)
    """Rows that were bought earlier in the same order, so that their groups are open."""
    most: float = math.inf
    """With prices, a limit on the rows as well as on the money."""
    avoided: Positions = field(default_factory=lambda: NO_ROWS)
    """Rows that are expected to fail. A sampler may ignore them."""

    def after(self, rows: Positions) -> "CandidateSet":
        return replace(self, barred=np.union1d(self.barred, rows))

    @property
    def closed(self) -> Positions:
        return np.union1d(self.barred, self.avoided)

    @property
    def usable(self) -> Positions:
        """The earlier rows that have not failed."""
        return self.earlier[~np.isin(self.earlier, self.failed)]

    @property
    def cheapest(self) -> float:
        """The least budget that buys a row."""
        return float(self.row_prices.min(initial=np.inf)) if self.prices else 1.0

    @property
    def row_prices(self) -> Floats:
        return Spending(self.prices, 0, self.paid).price(self.rows) if self.prices else np.ones(self.count)

    def expected_labels(self, budget: float) -> int:
        return math.ceil(min(budget / self.prices.typical, self.count, self.most)) if self.prices else int(budget)

    @property
    def count(self) -> int:
        return len(self.profile.pool) - len(self.barred)

    @cached_property
    def rows(self) -> Positions:
        return np.delete(np.arange(len(self.profile.pool)), self.barred)

    @cached_property
    def basis(self) -> Basis:
        """Coordinates u with U'U = I over the rows on offer, which may span less than the pool."""
        whole = self.profile.basis
        gram = len(self.profile.pool) * np.eye(whole.rank)
        if not self.barred.size:
            return whole.then(np.eye(whole.rank) / np.sqrt(len(self.profile.pool)))
        for z in whole.tiles(self.profile.rows(self.barred)):
            gram -= z.T @ z
        values, vectors = np.linalg.eigh(gram)
        kept = values > len(self.profile.pool) * max(1e-7, 1e-14 * whole.condition)
        if not kept.any():
            raise InputError("Every row that exclude leaves is all zeros. Exclude fewer rows.")
        return whole.then(vectors[:, kept] / np.sqrt(values[kept]))

    def orthonormal(self, rows: Positions) -> Floats:
        return self.basis.coordinates(self.profile.rows(rows))

    @cached_property
    def leverage(self) -> Floats:
        """Leverage among the rows on offer, and 0 for the barred ones. Shape (n,)."""
        return self._scores(self.basis, 2)

    @cached_property
    def lewis(self) -> Floats:
        """The l_p Lewis weights, and 0 for the barred rows. Shape (n,)."""
        if self.p == 2:
            return self.leverage
        return self._scores(lewis_basis(self.profile.pool, self.profile.basis, self.p, tol=LEWIS_TOLERANCE), self.p)

    def _scores(self, basis: Basis, p: float) -> Floats:
        scores = score_rows(self.profile.pool, basis, p)
        scores[self.barred] = 0
        return scores
