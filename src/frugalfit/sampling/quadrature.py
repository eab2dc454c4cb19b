"""Greedy Bayesian quadrature: take the row that most lowers the expected error of some targets, such as coefficients."""

from typing import Protocol

import numpy as np
from scipy.linalg.blas import dger

from frugalfit.arrays import Floats, Positions, squared_norms
from frugalfit.sampling.prior import DesignPrior
from frugalfit.sampling.spanning import NEW_DIRECTION

# The greedy design costs the cube of its size. Past this many labels, the spatial tree alone spreads the rows.
GREEDY_LABELS, SHORTLIST_ROWS = 800, 2400
# A product with this many rows costs far less than as many products, and most of the runners-up are taken soon after.
_LOOK_AHEAD = 16


class Belief(Protocol):
    """A Gaussian process over a shortlist of rows, and the targets whose variance the design is to cut."""

    @property
    def coupling(self) -> Floats:
        """Shape (rows, targets): the covariance of each label with each target."""

    @property
    def variances(self) -> Floats: ...

    def covariances(self, row: int) -> Floats:
        """Of one row's label with every row's."""


class GreedyDesign:
    """Rows of the shortlist, starting with its first `fixed`. Every prefix is a design of its own.

    Seeing label j lowers the targets' total variance by |coupling_j|^2 / variance_j, and changes both
    by a rank-one update: one step of a pivoted Cholesky factorisation.
    """

    def __init__(
        self, prior: Belief | DesignPrior, fixed: int, most: int, rng: np.random.Generator, z: Floats | None = None
    ) -> None:
        """Given the rows' coordinates z, a row that adds a direction comes before any that does not."""
        count = len(prior.variances)
        self._prior, self._coupling, self._variances = prior, np.asfortranarray(prior.coupling), prior.variances.copy()
        self._factor = np.empty((min(most, count), count))
        # The jitter settles ties, which rounding would otherwise settle differently from run to run.
        self._jitter = rng.uniform(0.999, 1, count)
        self._span = None if z is None else _Span(z)
        self.chosen: list[int] = []
        self._ready: dict[int, tuple[int, Floats]] = {}
        for row in range(fixed):
            self._take(row, -np.arange(count, dtype=float))

    @property
    def has_room(self) -> bool:
        return len(self.chosen) < len(self._factor)

    def take_best(self, merit: Floats | float = 1.0) -> int | None:
        """The row whose gain times its `merit` is greatest. None if every row that is left has a merit of 0."""
        gains = (squared_norms(self._coupling) / np.maximum(self._variances, 1e-6) + 1e-200) * self._jitter * merit
        if self._span is not None and (widening := gains * self._span.widened_by()).any():
            gains = widening
        if not gains[row := int(gains.argmax())]:
            return None
        self._take(row, gains)
        return row

    def _covariances(self, row: int, promise: Floats) -> Floats:
        """Of a row's label with every row's, given the chosen ones. The rows of most `promise` are prepared with it."""
        step, factor = len(self.chosen), self._factor
        if row not in self._ready:
            rows: Positions = np.array([row])
            if isinstance(self._prior, DesignPrior):
                others = np.delete(np.arange(len(promise)), [row, *self.chosen, *self._ready])
                rows = np.r_[rows, others[np.argsort(-promise[others])[: _LOOK_AHEAD - 1]]]
                columns = self._prior.covariances(rows)
            else:
                columns = self._prior.covariances(row)[None]
            columns -= factor[:step, rows].T @ factor[:step]
            self._ready |= {int(each): (step, column.copy()) for each, column in zip(rows, columns, strict=True)}
        since, column = self._ready.pop(row)
        return column - factor[since:step, row] @ factor[since:step]

    def _take(self, row: int, promise: Floats) -> None:
        column = self._covariances(row, promise) / (root := np.sqrt(max(self._variances[row], 1e-6)))
        self._factor[len(self.chosen)] = column
        self.chosen.append(row)
        self._jitter[row] = 0
        if self._span is not None:
            self._span.add(row)
        self._coupling = dger(-1 / root, column, self._coupling[row].copy(), a=self._coupling, overwrite_a=True)
        self._variances -= column**2


class _Span:
    """What is left of each row outside the span of the chosen ones."""

    def __init__(self, z: Floats) -> None:
        self._rest = np.array(z, order="F")
        self._floor = NEW_DIRECTION * squared_norms(z)
        self._widens = squared_norms(z) > 0

    def widened_by(self) -> np.ndarray:
        return self._widens

    def add(self, row: int) -> None:
        if self._widens[row]:
            direction = self._rest[row] / np.linalg.norm(self._rest[row])
            self._rest = dger(-1, self._rest @ direction, direction, a=self._rest, overwrite_a=True)
            self._widens = squared_norms(self._rest) > self._floor
