"""Greedy Bayesian quadrature: take the row that most lowers the expected error of some targets, such as coefficients."""

from typing import Protocol

import numpy as np
from scipy.linalg.blas import dger

from frugalfit.arrays import Floats, squared_norms
from frugalfit.sampling.spanning import NEW_DIRECTION

# The greedy design costs the cube of its size. Past this many labels, the spatial tree alone spreads the rows.
GREEDY_LABELS, SHORTLIST_ROWS = 800, 2400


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

    def __init__(self, prior: Belief, fixed: int, most: int, rng: np.random.Generator, z: Floats | None = None) -> None:
        """Given the rows' coordinates z, a row that adds a direction comes before any that does not."""
        count = len(prior.variances)
        self._prior, self._coupling, self._variances = prior, np.asfortranarray(prior.coupling), prior.variances.copy()
        self._factor = np.empty((min(most, count), count))
        # The jitter settles ties, which rounding would otherwise settle differently from run to run.
        self._jitter = rng.uniform(0.999, 1, count)
        self._span = None if z is None else _Span(z)
        self.chosen: list[int] = []
        for row in range(fixed):
            self._take(row)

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
        self._take(row)
        return row

    def _take(self, row: int) -> None:
        step, factor = len(self.chosen), self._factor
        self.chosen.append(row)
        self._jitter[row] = 0
        if self._span is not None:
            self._span.add(row)
        root = np.sqrt(max(self._variances[row], 1e-6))
        factor[step] = (self._prior.covariances(row) - factor[:step, row] @ factor[:step]) / root
        self._coupling = dger(-1 / root, factor[step], self._coupling[row].copy(), a=self._coupling, overwrite_a=True)
        self._variances -= factor[step] ** 2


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
