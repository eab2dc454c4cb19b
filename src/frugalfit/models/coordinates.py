"""Many rows in the pool's basis. Sparse rows are never spread out into their dense coordinates unless asked."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from frugalfit.arrays import Block, Floats
from frugalfit.geometry import Basis
from frugalfit.pool.tiles import tiles

# Sums of squares of the raw columns magnify rounding by the square of the basis's condition number. Below this value
# they keep half of their digits.
_WELL_CONDITIONED = 1e4


@dataclass(frozen=True)
class Coordinates:
    """The matrix Z, which has the coordinates z of each of `rows`."""

    basis: Basis
    rows: Block

    @cached_property
    def dense(self) -> Floats:
        return self.basis.coordinates(self.rows)

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.rows) and self.basis.features is None and self.basis.condition < _WELL_CONDITIONED

    def times(self, x: Floats) -> Floats:
        """Return Z x."""
        return self._factors[0] @ (self._factors[1] @ x) if self.is_sparse else self.dense @ x

    def sum(self, weights: Floats) -> Floats:
        """Return Z' w, the weighted sum of the rows."""
        return (weights @ self._factors[0]) @ self._factors[1] if self.is_sparse else weights @ self.dense

    def gram(self, weights: Floats) -> Floats:
        """Return Z' diag(w) Z. The weights must not be negative."""
        if self.is_sparse:
            rows, matrix = self._factors
            return matrix.T @ ((rows.T @ sparse.diags_array(weights) @ rows) @ matrix)
        scaled = self.dense * np.sqrt(weights)[:, None]
        return scaled.T @ scaled

    @cached_property
    def _factors(self) -> tuple[sparse.csr_array, Floats]:
        """A sparse and a dense matrix whose product is Z: [rows - shift, 1], and the basis's [matrix; offset]."""
        shifted = sparse.vstack([self.rows[:0], *tiles(self.rows, None, self.basis.shift)])
        rows = sparse.csr_array(sparse.hstack([shifted, np.ones((shifted.shape[0], 1))]))
        return rows, np.vstack([self.basis.matrix, self.basis.offset])
