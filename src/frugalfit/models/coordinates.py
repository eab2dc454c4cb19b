"""Many rows in the pool's basis. Sparse rows are never spread out into their dense coordinates unless asked."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from frugalfit.arrays import Block, Floats
from frugalfit.geometry import Basis
from frugalfit.pool.tiles import tiles

# Sums of squares of the raw columns lose the square of the basis's condition number.
_WELL_CONDITIONED = 1e4


@dataclass(frozen=True)
class Coordinates:
    """The matrix Z, with a row z for each of `rows`."""

    basis: Basis
    rows: Block

    @cached_property
    def dense(self) -> Floats:
        return self.basis.coordinates(self.rows)

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.rows) and self.basis.features is None and self.basis.condition < _WELL_CONDITIONED

    def times(self, x: Floats) -> Floats:
        """Z x"""
        return self._factors[0] @ (self._factors[1] @ x) if self.is_sparse else self.dense @ x

    def sum(self, weights: Floats) -> Floats:
        """Z' w"""
        return (weights @ self._factors[0]) @ self._factors[1] if self.is_sparse else weights @ self.dense

    def gram(self, weights: Floats) -> Floats:
        """Z' diag(w) Z, for w >= 0."""
        if self.is_sparse:
            rows, matrix = self._factors
            return matrix.T @ ((rows.T @ sparse.diags_array(weights) @ rows) @ matrix)
        scaled = self.dense * np.sqrt(weights)[:, None]
        return scaled.T @ scaled

    @cached_property
    def _factors(self) -> tuple[sparse.csr_array, Floats]:
        """Z = [rows - shift, 1] [matrix; offset]"""
        shifted = sparse.vstack([self.rows[:0], *tiles(self.rows, None, self.basis.shift)])
        rows = sparse.csr_array(sparse.hstack([shifted, np.ones((shifted.shape[0], 1))]))
        return rows, np.vstack([self.basis.matrix, self.basis.offset])
