"""What two passes learn about a pool: its basis, and a bounded set of rows that stands for it."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from frugalfit.arrays import Block, Floats, Positions, dense, stack
from frugalfit.pool import ArrayPool, FeatureMap, Pool
from frugalfit.pool.tiles import tiles
from frugalfit.scores.basis import Basis
from frugalfit.scores.gram import find_basis
from frugalfit.scores.lewis import lewis_basis
from frugalfit.scores.space import Space

_LEAST_CANDIDATES = 20_000


def fingerprint(rows: Block) -> str:
    """A digest of the values alone: the same for any type, layout or sparsity that holds them."""
    digest = hashlib.sha256()
    for tile in tiles(rows):
        digest.update(np.ascontiguousarray(dense(tile) + 0.0, dtype="<f8").data)  # adding 0 turns -0.0 into 0.0
    return digest.hexdigest()[:32]


def coarse(values: Floats) -> Floats:
    """Round to about 1%, so that the order in which blocks were summed cannot change a choice of rows."""
    return np.exp((np.round(100 * np.log(np.maximum(values, 1e-300)) + 0.3) - 0.3) / 100)


@dataclass(frozen=True)
class Candidates:
    """Rows kept independently, each standing for `counts` rows of the pool. A small pool is kept whole."""

    size: int
    """How many rows the thinning aimed for."""
    positions: Positions
    rows: Block
    counts: Floats
    _lewis: dict[float, Basis] = field(default_factory=dict, repr=False, compare=False)

    @cached_property
    def space(self) -> Space:
        return Space.of(self.rows, self.counts)

    @cached_property
    def points(self) -> Floats:
        return self.space.points(self.rows)


class Survey:
    """A pool seen through one choice of features and intercept. Later batches and fits reuse it with no new pass."""

    def __init__(self, pool: Pool, basis: Basis, intercept: bool, seed: int, kept: Candidates | None = None) -> None:
        self.pool, self.basis, self.intercept, self.seed, self.kept = pool, basis, intercept, seed, kept

    @classmethod
    def of(cls, pool: Pool, *, intercept: bool, features: FeatureMap | None, seed: int) -> "Survey":
        return cls(pool, find_basis(pool, intercept=intercept, features=features), intercept, seed)

    def describes(self, pool: Pool) -> bool:
        """Whether `pool` holds the rows that were surveyed."""
        if pool is self.pool or (pool.token is not None and pool.token == self.pool.token):
            return True
        if self.kept is None or pool.shape != self.pool.shape or pool.encoding != self.pool.encoding:
            return False
        again = pool.take(self.kept.positions)
        return type(again) is type(self.kept.rows) and not (again != self.kept.rows).sum()

    def candidates(self, labels: int) -> Candidates:
        """Enough rows to choose `labels` of them freely. Only a fourfold growth needs a new pass."""
        size = _LEAST_CANDIDATES
        while size < max(4 * labels, 8 * self.basis.rank):
            size *= 4
        if self.kept is None or self.kept.size != size:
            if len(self.pool) <= 1.5 * size:
                everything = np.arange(len(self.pool))
                self.kept = Candidates(size, everything, self.pool.take(everything), np.ones(len(everything)))
            else:
                task = partial(_thin, basis=self.basis, rate=size / len(self.pool), seed=self.seed)
                positions, rows, counts = zip(*self.pool.map(task), strict=True)
                self.kept = Candidates(size, np.concatenate(positions), stack(list(rows)), np.concatenate(counts))
        return self.kept

    def lewis_scores(self, candidates: Candidates, rows: Block, p: float) -> Floats:
        """Rough Lewis weights of any rows, from the candidates alone, as Li and Tai's second stage finds them."""
        if p == 2:
            return coarse(self.basis.squared_norms(rows) / len(self.pool))
        if p not in candidates._lewis:
            candidates._lewis[p] = lewis_basis(
                ArrayPool(candidates.rows), self.basis, p, tol=0.05, counts=candidates.counts
            )
        return coarse(candidates._lewis[p].squared_norms(rows) ** (p / 2))

    def rows(self, positions: Positions) -> Block:
        """Rows of the pool, read from it only if they are not among the candidates."""
        if self.kept is not None:
            places = np.searchsorted(self.kept.positions, positions).clip(max=len(self.kept.positions) - 1)
            if np.array_equal(self.kept.positions[places], positions):
                return self.kept.rows[places]
        return self.pool.take(positions)

    def coordinates(self, positions: Positions) -> Floats:
        return self.basis.coordinates(self.rows(positions))


def _thin(block: Block, start: int, *, basis: Basis, rate: float, seed: int) -> tuple[Positions, Block, Floats]:
    """Keep each row with a chance that is half by leverage and half uniform, which serves every p."""
    chances = rate * (basis.squared_norms(block) / basis.rank + 1) / 2
    # Row i always gets the i-th number of the stream, however the pool is cut into blocks.
    luck = np.random.Generator(np.random.PCG64(seed).advance(start)).random(len(chances))
    near = np.flatnonzero(luck < 1.01 * chances)
    chances = np.minimum(coarse(chances[near]), 1)
    kept = luck[near] < chances
    return start + near[kept], block[near[kept]], 1 / chances[kept]
