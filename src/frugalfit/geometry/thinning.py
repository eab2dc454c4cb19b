"""Picks the coreset's rows, in the same pass over the pool that works out their leverage."""

import numpy as np
from scipy import sparse

from frugalfit.arrays import Block, Floats, Positions, dense
from frugalfit.geometry.basis import Basis
from frugalfit.pool.tiles import tiles

# These three affect only the speed. The cheap bound on leverage pays only if it lets at most this share of the rows
# through, and if there are few enough columns for the norm of a matrix to be cheap.
_SCREEN_SHARE = 0.25
_SCREEN_COLUMNS = 1024
# Short rows are joined until they have about this many cells.
_LONG_ROW = 1024


def coarse(values: Floats) -> Floats:
    """Round to about 1%, so that the order in which blocks were summed cannot change a choice of rows."""
    return np.exp((np.round(100 * np.log(np.maximum(values, 1e-300)) + 0.3) - 0.3) / 100)


def column_ranges(block: Block) -> Floats:
    """Return each column's least and greatest value, with shape (2, columns)."""
    if sparse.issparse(block):
        return np.array([dense(block.min(axis=0)).ravel(), dense(block.max(axis=0)).ravel()])
    ends = _fewer_rows(block)
    return np.array([ends.min(axis=0), ends.max(axis=0)], float)


def _fewer_rows(block: Floats) -> Floats:
    """Return fewer rows whose columns have the same ranges.

    NumPy vectorises only along a row, so short rows are first joined into long ones.
    """
    joined = max(_LONG_ROW // block.shape[1], 1) if block.flags.c_contiguous else 1
    if not (whole := len(block) // joined * joined):
        return block
    long = block[:whole].reshape(whole // joined, -1)
    return np.concatenate([long.min(axis=0), long.max(axis=0), block[whole:]], axis=None).reshape(-1, block.shape[1])


class Thinning:
    """Keeps each row with a probability that is half by leverage and half uniform, which serves every p.

    Each row first gets a uniform random number, and is kept if that lies below its probability. For nearly every row a
    bound on the leverage, at O(d) cost, already rules that out, and only the rest need the exact O(d^2) product. The
    bound never changes which rows are kept.
    """

    def __init__(self, basis: Basis, rate: float, seed: int) -> None:
        self._basis, self._rate, self._seed = basis, rate, seed
        self._screen: tuple[Floats, Floats, float] | None = None
        if rate < _SCREEN_SHARE and 0 < len(basis.matrix) <= _SCREEN_COLUMNS and basis.features is None:
            # |z|^2 <= 1 + stretch |(x - mean) / spread|^2, where stretch is the map's largest squared singular value.
            used = basis.matrix.any(axis=1)
            stretch = np.linalg.norm(basis.matrix * basis.spread[:, None], 2) ** 2
            weights = used * stretch / np.where(used, basis.spread, 1) ** 2
            if rate * stretch * used.sum() / basis.rank < _SCREEN_SHARE:
                self._screen = weights, 2 * weights * basis.mean, 1 + float(weights @ basis.mean**2)

    def __call__(self, block: Block, start: int) -> tuple[Positions, Block, Floats, Floats]:
        """Thin the block that begins at position `start` of the pool.

        Returns the kept rows' positions, the rows, how many of the pool's rows each stands for, and the whole block's
        `column_ranges`.
        """
        # Row i always gets the i-th number of the stream, however the pool is cut into blocks.
        uniforms = np.random.Generator(np.random.PCG64(self._seed).advance(start)).random(block.shape[0])
        places = np.arange(len(uniforms))
        if self._screen and not sparse.issparse(block):
            bounds, ranges = self._bounds_and_ranges(block, *self._screen)
            places = np.flatnonzero(uniforms < 1.02 * self._probabilities(bounds))
            block, uniforms = block[places], uniforms[places]
        else:
            ranges = column_ranges(block)
        probabilities = self._probabilities(self._basis.squared_norms(block))
        near = np.flatnonzero(uniforms < 1.01 * probabilities)
        probabilities = np.minimum(coarse(probabilities[near]), 1)
        kept = uniforms[near] < probabilities
        return start + places[near[kept]], block[near[kept]], 1 / probabilities[kept], ranges

    def _bounds_and_ranges(
        self, block: Block, weights: Floats, linear: Floats, constant: float
    ) -> tuple[Floats, Floats]:
        """Bound each row's |z|^2 and find the columns' ranges together, since fetching a tile costs as much as either."""
        bounds, ends, shift = [], [], self._basis.shift
        for tile in tiles(block):
            shifted = tile - shift if shift.any() else tile
            bounds.append(constant - shifted @ linear + np.square(shifted) @ weights)
            ends.append(_fewer_rows(tile))
        return np.concatenate(bounds), column_ranges(np.vstack(ends))

    def _probabilities(self, squared_norms: Floats) -> Floats:
        return self._rate * (squared_norms / self._basis.rank + 1) / 2
