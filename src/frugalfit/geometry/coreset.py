"""A bounded set of rows that stands for the whole pool."""

from functools import cached_property

import numpy as np

from frugalfit.arrays import Block, Floats, Positions, stack
from frugalfit.geometry.basis import Basis
from frugalfit.geometry.inclusion import inclusion_probabilities
from frugalfit.geometry.lewis import lewis_basis
from frugalfit.geometry.projection import Projection
from frugalfit.geometry.thinning import Thinning, coarse, column_ranges
from frugalfit.geometry.tree import Tree
from frugalfit.pool import ArrayPool, Pool


class Coreset:
    """A random subset of the pool, in which each row stands for `counts` of the pool's rows.

    The rows are kept independently of each other, and extreme ones with a greater chance. A small pool is kept whole.
    Methods name a row by its place in these arrays, not by its position in the pool.
    """

    def __init__(
        self, basis: Basis, seed: int, size: int, positions: Positions, rows: Block, counts: Floats, ranges: Floats
    ) -> None:
        """`ranges` has the least and the greatest value of each column over the whole pool."""
        self.basis, self.seed, self.size = basis, seed, size
        self.positions, self.rows, self.counts, self.ranges = positions, rows, counts, ranges
        self._lewis: dict[float, tuple[Basis, Floats]] = {}

    @classmethod
    def of(cls, pool: Pool, basis: Basis, seed: int, size: int) -> "Coreset":
        """Keep about `size` of the pool's rows, in one pass."""
        if len(pool) <= 1.5 * size:
            rows = pool.take(everything := np.arange(len(pool)))
            return cls(basis, seed, size, everything, rows, np.ones(len(pool)), column_ranges(rows))
        positions, blocks, counts, ranges = zip(*pool.map(Thinning(basis, size / len(pool), seed)), strict=True)
        kept = np.concatenate(positions), stack(list(blocks)), np.concatenate(counts)
        return cls(basis, seed, size, *kept, column_ranges(np.vstack(ranges)))

    def extremity(self, rows: Block) -> Floats:
        """Return each row's leverage divided by the pool's mean leverage."""
        return coarse(self.basis.squared_norms(rows) / self.basis.rank)

    def scores(self, p: float, rows: Block | None = None) -> Floats:
        """Return rough Lewis weights, up to a constant factor, of the coreset's rows or of the `rows` given.

        They come from the coreset alone, as in Li and Tai's second stage, so no p needs a pass of its own.
        """
        if p not in self._lewis:
            basis = self.basis
            if p != 2:
                basis = lewis_basis(ArrayPool(self.rows), basis, p, tol=0.05, counts=self.counts)
            self._lewis[p] = basis, coarse(basis.squared_norms(self.rows) ** (p / 2))
        basis, own = self._lewis[p]
        return own if rows is None else coarse(basis.squared_norms(rows) ** (p / 2))

    def reference(self, size: int, rng: np.random.Generator) -> tuple[Positions, Floats]:
        """Draw about `size` well-spread rows. Return their places, and how many of the pool's rows each stands for."""
        if size >= len(self.counts):
            return np.arange(len(self.counts)), self.counts
        probabilities = self.reference_probabilities(size)
        places = np.sort(self.tree.sample(probabilities, rng))
        return places, self.counts[places] / probabilities[places]

    def reference_probabilities(self, size: int) -> Floats:
        """Return each row's probability of being among `size` reference rows. It grows with the row's leverage."""
        return inclusion_probabilities(self.counts * (self.scores(2) / self.basis.rank + 0.5), size)

    @cached_property
    def space(self) -> Projection:
        return Projection.of(self.rows, self.counts)

    @cached_property
    def tree(self) -> Tree:
        return Tree.of(self.space.points(self.rows), np.random.default_rng([self.seed, 2]))
