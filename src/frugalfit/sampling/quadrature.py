"""Greedy Bayesian quadrature: take the row that most lowers the expected error of some targets, such as coefficients."""

import numpy as np
from scipy.linalg.blas import dger

from frugalfit.arrays import Floats, squared_norms
from frugalfit.gp.posterior_covariance import PivotedCholesky, PosteriorCovariance
from frugalfit.sampling.spanning import NEW_DIRECTION

# The greedy design costs the cube of its size. Past this many labels, the spatial tree alone spreads the rows.
GREEDY_LABELS = 800
# This caps a shortlist at three rows for each of those labels. Its covariance matrix then takes 46 MB.
SHORTLIST_ROWS = 2400


class GreedyDesign:
    """Picks rows of a shortlist one at a time, so that every prefix of the picks is a good design of its own.

    Seeing label j lowers the targets' total variance by |coupling_j|^2 / variance_j. That is the row's gain. The label
    also changes the couplings and the variances of the other rows, by a rank-one update.
    """

    def __init__(
        self,
        posterior_covariance: PosteriorCovariance,
        coupling: Floats,
        fixed: int,
        most: int,
        rng: np.random.Generator,
        z: Floats | None = None,
    ) -> None:
        """Start with the shortlist's first `fixed` rows as taken, and leave room for `most` rows in all.

        `coupling` has shape (rows, targets), and is the covariance of each label with each target. If the rows'
        coordinates z are given, a row that adds a direction comes before any that does not.
        """
        self.rows, self._coupling = PivotedCholesky(posterior_covariance, most), np.array(coupling, order="F")
        # The jitter settles ties, which rounding would otherwise settle differently from run to run.
        self._jitter = rng.uniform(0.999, 1, len(coupling))
        self._span = None if z is None else _Span(z)
        for row in range(fixed):
            self.take(row, -np.arange(len(coupling), dtype=float))

    @property
    def gains(self) -> Floats:
        """By how much each row's label would lower the targets' total variance. It is 0 for a row that was taken."""
        return (squared_norms(self._coupling) / self.rows.label_variances + 1e-200) * self._jitter

    def take_best(self, preference: Floats | float = 1.0) -> int | None:
        """Take the row whose gain times its `preference` is greatest. Return None if every row that is left has a
        preference of 0.
        """
        gains = self.gains * preference
        if self._span is not None and (widening := gains * self._span.widens).any():
            gains = widening
        if not gains[row := int(gains.argmax())]:
            return None
        self.take(row, gains)
        return row

    def take(self, row: int, priorities: Floats) -> None:
        """Take this row. `priorities` says which rows are likely to come next, so that work can be done ahead."""
        learned = self._coupling[row] / np.sqrt(self.rows.label_variances[row])
        self._coupling = dger(-1, self.rows.take(row, priorities), learned, a=self._coupling, overwrite_a=True)
        self._jitter[row] = 0
        if self._span is not None:
            self._span.add(row)


class _Span:
    """Tracks the part of each row that lies outside the span of the chosen ones, by Gram-Schmidt."""

    def __init__(self, z: Floats) -> None:
        self._rest = np.array(z, order="F")
        self._floor = NEW_DIRECTION * squared_norms(z)
        self.widens = squared_norms(z) > 0
        """This marks the rows that would add a direction."""

    def add(self, row: int) -> None:
        if self.widens[row]:
            direction = self._rest[row] / np.linalg.norm(self._rest[row])
            self._rest = dger(-1, self._rest @ direction, direction, a=self._rest, overwrite_a=True)
            self.widens = squared_norms(self._rest) > self._floor
