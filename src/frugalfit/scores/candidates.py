"""A bounded set of rows that stands for the whole pool."""

from functools import cached_property

import numpy as np

from frugalfit.arrays import Block, Floats, Positions, stack
from frugalfit.pool import ArrayPool, Pool
from frugalfit.scores.basis import Basis
from frugalfit.scores.inclusion import inclusion_probabilities
from frugalfit.scores.lewis import lewis_basis
from frugalfit.scores.space import Space
from frugalfit.scores.thinning import Thinning, coarse
from frugalfit.scores.tree import Tree
from frugalfit.scores.views import ViewMap, Views

_VIEW_ROWS = 2500


class Candidates:
    """Rows kept independently, each standing for `counts` rows of the pool. A small pool is kept whole.

    Methods name a candidate by its place in these arrays, not by its position in the pool.
    """

    def __init__(self, basis: Basis, seed: int, size: int, positions: Positions, rows: Block, counts: Floats) -> None:
        self.basis, self.seed, self.size = basis, seed, size
        self.positions, self.rows, self.counts = positions, rows, counts
        self._lewis: dict[float, tuple[Basis, Floats]] = {}

    @classmethod
    def of(cls, pool: Pool, basis: Basis, seed: int, size: int) -> "Candidates":
        """About `size` rows, in one pass."""
        if len(pool) <= 1.5 * size:
            everything = np.arange(len(pool))
            return cls(basis, seed, size, everything, pool.take(everything), np.ones(len(pool)))
        positions, rows, counts = zip(*pool.map(Thinning(basis, size / len(pool), seed)), strict=True)
        return cls(basis, seed, size, np.concatenate(positions), stack(list(rows)), np.concatenate(counts))

    def extremity(self, rows: Block) -> Floats:
        """Leverage over the mean leverage."""
        return coarse(self.basis.squared_norms(rows) / self.basis.rank)

    def scores(self, p: float, rows: Block | None = None) -> Floats:
        """Rough Lewis weights, up to a constant factor, of the candidates or of any other rows.

        They come from the candidates alone, as in Li and Tai's second stage, so no p needs a pass of its own.
        """
        if p not in self._lewis:
            basis = self.basis
            if p != 2:
                basis = lewis_basis(ArrayPool(self.rows), basis, p, tol=0.05, counts=self.counts)
            self._lewis[p] = basis, coarse(basis.squared_norms(self.rows) ** (p / 2))
        basis, own = self._lewis[p]
        return own if rows is None else coarse(basis.squared_norms(rows) ** (p / 2))

    def reference(self, size: int, rng: np.random.Generator) -> tuple[Positions, Floats]:
        """Fewer rows still, well spread, and the rows of the pool that each stands for."""
        if size >= len(self.counts):
            return np.arange(len(self.counts)), self.counts
        probabilities = inclusion_probabilities(self.counts * (self.scores(2) / self.basis.rank + 0.5), size)
        places = np.sort(self.tree.sample(probabilities, rng))
        return places, self.counts[places] / probabilities[places]

    def views(self, rows: Block) -> Views:
        return self.view_map(self.space.points(rows))

    @cached_property
    def space(self) -> Space:
        return Space.of(self.rows, self.counts)

    @cached_property
    def tree(self) -> Tree:
        return Tree.of(self.space.points(self.rows), np.random.default_rng([self.seed, 2]))

    @cached_property
    def view_map(self) -> ViewMap:
        places, counts = self.reference(_VIEW_ROWS, np.random.default_rng([self.seed, 3]))
        return ViewMap(self.space.points(self.rows[places]), counts)
