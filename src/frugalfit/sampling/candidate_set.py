"""The rows that a sampler may choose from, and their scores."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from frugalfit.arrays import NO_ROWS, Floats, Positions
from frugalfit.errors import InputError
from frugalfit.geometry import Basis, PoolProfile
from frugalfit.geometry.lewis import lewis_basis, score_rows
from frugalfit.sampling.prices import Prices, Spending

# The papers' guarantees need the Lewis weights only up to a constant factor, so a loose tolerance will do.
LEWIS_TOLERANCE = 0.02


@dataclass
class CandidateSet:
    """The pool's rows less the barred ones. Their scores are computed on first use, so that many draws can share them."""

    profile: PoolProfile
    p: float = 2
    barred: Positions = field(default_factory=lambda: NO_ROWS)
    """Sorted positions that are excluded or were asked for before."""
    earlier: Positions = field(default_factory=lambda: NO_ROWS)
    """The barred rows that belong to the design being continued. Only a sequential sampler gets any."""
    failed: Positions = field(default_factory=lambda: NO_ROWS)
    """Rows known to have given no label, so that a design can make up for them."""
    prices: Prices | None = None
    """If there are prices, a budget is money. Otherwise it counts labels."""
    paid: Positions = field(default_factory=lambda: NO_ROWS)
    """Rows that were bought earlier in the same order, so that their groups are open."""
    most: float = math.inf
    """The greatest number of rows that an order may have, when its budget is money."""
    avoided: Positions = field(default_factory=lambda: NO_ROWS)
    """Rows that are expected to fail. A sampler may ignore them."""

    def after(self, rows: Positions) -> "CandidateSet":
        """Return the candidates that are left once these rows have been chosen."""
        return replace(self, barred=np.union1d(self.barred, rows))

    @property
    def closed(self) -> Positions:
        """The positions that are barred or avoided."""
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
        """What each candidate would cost as the next row, with the opening of its group. Without prices it is 1."""
        return Spending(self.prices, 0, self.paid).price(self.rows) if self.prices else np.ones(self.count)

    def spending(self, money: float) -> Spending:
        """Start an order that may cost so much. There must be prices."""
        assert self.prices is not None
        return Spending(self.prices, money, self.paid, self.most, self.rows if math.isfinite(self.most) else NO_ROWS)

    def expected_labels(self, budget: float) -> int:
        """Guess how many labels this budget will buy."""
        return math.ceil(min(budget / self.prices.typical, self.count, self.most)) if self.prices else int(budget)

    @property
    def count(self) -> int:
        return len(self.profile.pool) - len(self.barred)

    @cached_property
    def rows(self) -> Positions:
        """The candidates' positions in the pool, in rising order."""
        return np.delete(np.arange(len(self.profile.pool)), self.barred)

    @cached_property
    def basis(self) -> Basis:
        """Coordinates in which the candidates' matrix U has U'U = I. They may span less than the whole pool does."""
        whole = self.profile.basis
        gram = len(self.profile.pool) * np.eye(whole.rank)
        if not self.barred.size:
            return whole.then(np.eye(whole.rank) / np.sqrt(len(self.profile.pool)))
        for z in whole.tiles(self.profile.rows(self.barred)):
            gram -= z.T @ z
        values, vectors = np.linalg.eigh(gram)
        kept = values > len(self.profile.pool) * max(1e-7, 1e-14 * whole.condition)
        if not kept.any():
            raise InputError(
                "Every row that is not excluded is all zeros, so its label would teach the model nothing. "
                "Exclude fewer rows."
            )
        return whole.then(vectors[:, kept] / np.sqrt(values[kept]))

    def orthonormal(self, rows: Positions) -> Floats:
        """Return the rows of U at these positions of the pool."""
        return self.basis.coordinates(self.profile.rows(rows))

    @cached_property
    def leverage(self) -> Floats:
        """The leverage of each row of the pool among the candidates. It is 0 for a barred row."""
        return self._scores(self.basis, 2)

    @cached_property
    def lewis(self) -> Floats:
        """The l_p Lewis weight of each row of the pool. It is 0 for a barred row."""
        if self.p == 2:
            return self.leverage
        return self._scores(lewis_basis(self.profile.pool, self.profile.basis, self.p, tol=LEWIS_TOLERANCE), self.p)

    def _scores(self, basis: Basis, p: float) -> Floats:
        scores = score_rows(self.profile.pool, basis, p)
        scores[self.barred] = 0
        return scores


def rows_outside(closed: Positions, ranks: Positions) -> Positions:
    """For each k in `ranks`, return the k-th position that is not among the sorted `closed` ones."""
    # The k-th open row lies past every closed row that has at most k open rows before it.
    return ranks + np.searchsorted(closed - np.arange(len(closed)), ranks, side="right")
