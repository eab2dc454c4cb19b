"""Greedy Bayesian quadrature: take the row that most lowers the expected error of the all-label coefficients."""

import numpy as np
from scipy.linalg.blas import dger

from frugalfit.arrays import Floats, Positions, squared_norms
from frugalfit.sampling.prior import Prior
from frugalfit.sampling.spanning import NEW_DIRECTION


def greedy_design(prior: Prior, z: Floats, fixed: int, size: int, rng: np.random.Generator) -> Positions:
    """`size` rows of the shortlist z, starting with its first `fixed`. Every prefix is a design of its own.

    Seeing label j lowers the coefficients' total variance by |coupling_j|^2 / variance_j, and changes both
    by a rank-one update: one step of a pivoted Cholesky factorisation.
    """
    coupling, variances = np.asfortranarray(prior.coupling), prior.variances.copy()
    factor = np.empty((size, len(z)))
    # The jitter settles ties, which rounding would otherwise settle differently from run to run.
    appeal = rng.uniform(0.999, 1, len(z))
    span = _Span(z) if size >= z.shape[1] else None
    chosen = np.arange(size)
    for step in range(size):
        if step >= fixed:
            gains = (squared_norms(coupling) / np.maximum(variances, 1e-6) + 1e-300) * appeal
            if span is not None and (widens := span.widened_by() & (appeal > 0)).any():
                gains *= widens
            chosen[step] = gains.argmax()
        row = chosen[step]
        appeal[row] = 0
        if span is not None:
            span.add(row)
        root = np.sqrt(max(variances[row], 1e-6))
        factor[step] = (prior.covariances(row) - factor[:step, row] @ factor[:step]) / root
        coupling = dger(-1 / root, factor[step], coupling[row].copy(), a=coupling, overwrite_a=True)
        variances -= factor[step] ** 2
    return chosen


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
