"""Greedy Bayesian quadrature: take the row that most lowers the expected error of some targets, such as coefficients."""

import numpy as np
from scipy.linalg.blas import dger

from frugalfit.arrays import Floats, squared_norms
from frugalfit.gp.posterior_covariance import PivotedCholesky, PosteriorCovariance
from frugalfit.sampling.spanning import NEW_DIRECTION

# The greedy design costs the cube of its size. Past this many labels, the spatial tree alone spreads the rows.
GREEDY_LABELS, SHORTLIST_ROWS = 800, 2400


class GreedyDesign:
    """Rows of a shortlist, starting with its first `fixed`. Every prefix is a design of its own.

    Seeing label j lowers the targets' total variance by |coupling_j|^2 / variance_j, and changes both by a rank-one update.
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
        """`coupling`, shape (rows, targets), is the covariance of each label with each target.

        Given the rows' coordinates z, a row that adds a direction comes before any that does not.
        """
        self.rows, self._coupling = PivotedCholesky(posterior_covariance, most), np.array(coupling, order="F")
        # The jitter settles ties, which rounding would otherwise settle differently from run to run.
        self._jitter = rng.uniform(0.999, 1, len(coupling))
        self._span = None if z is None else _Span(z)
        for row in range(fixed):
            self._take(row, -np.arange(len(coupling), dtype=float))

    def take_best(self, merit: Floats | float = 1.0) -> int | None:
        """The row whose gain times its `merit` is greatest. None if every row that is left has a merit of 0."""
        gains = (squared_norms(self._coupling) / self.rows.label_variances + 1e-200) * self._jitter * merit
        if self._span is not None and (widening := gains * self._span.widened_by()).any():
            gains = widening
        if not gains[row := int(gains.argmax())]:
            return None
        self._take(row, gains)
        return row

    def _take(self, row: int, promise: Floats) -> None:
        learned = self._coupling[row] / np.sqrt(self.rows.label_variances[row])
        self._coupling = dger(-1, self.rows.take(row, promise), learned, a=self._coupling, overwrite_a=True)
        self._jitter[row] = 0
        if self._span is not None:
            self._span.add(row)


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
