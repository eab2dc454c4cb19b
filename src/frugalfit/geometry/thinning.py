"""Thinning the pool in the pass that scores it."""

import numpy as np
from scipy import sparse

from frugalfit.arrays import Block, Floats, Positions, dense
from frugalfit.geometry.basis import Basis
from frugalfit.pool.tiles import tiles

# The cheap bound on leverage pays only if it lets at most this share of the rows through.
_SCREEN_SHARE = 0.25
_SCREEN_COLUMNS = 1024
_LONG_ROW = 1024


def coarse(values: Floats) -> Floats:
    """Round to about 1%, so that the order in which blocks were summed cannot change a choice of rows."""
    return np.exp((np.round(100 * np.log(np.maximum(values, 1e-300)) + 0.3) - 0.3) / 100)


def column_ranges(block: Block) -> Floats:
    """Shape (2, columns): each one's least and greatest value."""
    if sparse.issparse(block):
        return np.array([dense(block.min(axis=0)).ravel(), dense(block.max(axis=0)).ravel()])
    ends = _fewer_rows(block)
    return np.array([ends.min(axis=0), ends.max(axis=0)], float)


def _fewer_rows(block: Floats) -> Floats:
    """Rows with the same ranges. NumPy vectorises only along a row, so short rows are joined into long ones."""
    joined = max(_LONG_ROW // block.shape[1], 1) if block.flags.c_contiguous else 1
    if not (whole := len(block) // joined * joined):
        return block
    long = block[:whole].reshape(whole // joined, -1)
    return np.concatenate([long.min(axis=0), long.max(axis=0), block[whole:]], axis=None).reshape(-1, block.shape[1])


class Thinning:
    """Keeps each row with a chance that is half by leverage and half uniform, which serves every p.

    A row's luck is drawn first. Nearly every row is so unlucky that a bound on its leverage, at O(d) cost, rules it
    out, and only the rest need the exact O(d^2) product. The bound never changes which rows are kept.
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
        """The kept rows' positions, the rows, how many of the pool's each stands for, and the block's `column_ranges`."""
        # Row i always gets the i-th number of the stream, however the pool is cut into blocks.
        luck = np.random.Generator(np.random.PCG64(self._seed).advance(start)).random(block.shape[0])
        places = np.arange(len(luck))
        if self._screen and not sparse.issparse(block):
            bounds, ranges = self._bounds_and_ranges(block, *self._screen)
            places = np.flatnonzero(luck < 1.02 * self._chances(bounds))
            block, luck = block[places], luck[places]
        else:
            ranges = column_ranges(block)
        chances = self._chances(self._basis.squared_norms(block))
        near = np.flatnonzero(luck < 1.01 * chances)
        chances = np.minimum(coarse(chances[near]), 1)
        kept = luck[near] < chances
        return start + places[near[kept]], block[near[kept]], 1 / chances[kept], ranges

    def _bounds_and_ranges(
        self, block: Block, weights: Floats, linear: Floats, constant: float
    ) -> tuple[Floats, Floats]:
        """Both at once, since fetching a tile from memory costs as much as either."""
        bounds, ends, shift = [], [], self._basis.shift
        for tile in tiles(block):
            shifted = tile - shift if shift.any() else tile
            bounds.append(constant - shifted @ linear + np.square(shifted) @ weights)
            ends.append(_fewer_rows(tile))
        return np.concatenate(bounds), column_ranges(np.vstack(ends))

    def _chances(self, squared_norms: Floats) -> Floats:
        return self._rate * (squared_norms / self._basis.rank + 1) / 2
