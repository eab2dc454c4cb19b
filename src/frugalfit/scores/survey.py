"""What two passes learn about a pool: its basis, and a bounded set of rows that stands for it."""

import hashlib
from functools import cached_property

import numpy as np

from frugalfit.arrays import Block, Floats, Positions, dense, stack
from frugalfit.features import FeatureMap
from frugalfit.pool import Pool
from frugalfit.pool.tiles import tiles
from frugalfit.scores.basis import Basis
from frugalfit.scores.blocks import LEAST_BLOCK
from frugalfit.scores.candidates import Candidates
from frugalfit.scores.gram import find_basis
from frugalfit.scores.wide import LABELS_PER_COLUMN, WideSurvey

_LEAST_CANDIDATES = 20_000


def fingerprint(rows: Block) -> str:
    """A digest of the values alone: the same for any type, layout or sparsity that holds them."""
    digest = hashlib.sha256()
    for tile in tiles(rows):
        digest.update(np.ascontiguousarray(dense(tile) + 0.0, dtype="<f8").data)  # adding 0 turns -0.0 into 0.0
    return digest.hexdigest()[:32]


class Survey:
    """A pool seen through one choice of features and intercept. Later batches and fits reuse it with no new pass."""

    def __init__(self, pool: Pool, intercept: bool, features: FeatureMap | None, seed: int) -> None:
        self.pool, self.intercept, self.features, self.seed = pool, intercept, features, seed
        self.kept: Candidates | None = None

    @cached_property
    def basis(self) -> Basis:
        """Finding it also checks every cell."""
        return find_basis(self.pool, intercept=self.intercept, features=self.features)

    @cached_property
    def wide(self) -> WideSurvey:
        return WideSurvey(self.pool, self.seed)

    @property
    def has_wide_columns(self) -> bool:
        """Whether the pool has so many columns of numbers that a basis is best avoided. If so, every cell was checked."""
        return self.features is None and self.pool.shape[1] >= LEAST_BLOCK and self.wide.has_many_columns

    def is_wide(self, labels: int) -> bool:
        """Whether this many labels in all are few for the columns."""
        if labels >= LABELS_PER_COLUMN * (self.pool.shape[1] + 1):
            return False
        return self.has_wide_columns and labels < LABELS_PER_COLUMN * self.wide.rank

    @property
    def rank(self) -> int:
        """The number of coefficients that the pool can tell apart. For a wide pool, an estimate."""
        return self.wide.rank if self.has_wide_columns else self.basis.rank

    def check(self) -> None:
        """Refuse a cell that is not finite."""
        _ = self.has_wide_columns or self.basis

    def describes(self, pool: Pool) -> bool:
        """Whether `pool` holds the rows that were surveyed."""
        if pool is self.pool or (pool.token is not None and pool.token == self.pool.token):
            return True
        seen = self.kept or vars(self).get("wide")
        if seen is None or pool.shape != self.pool.shape or pool.encoding != self.pool.encoding:
            return False
        again = pool.take(seen.positions)
        return type(again) is type(seen.rows) and not (again != seen.rows).sum()

    def candidates(self, labels: int) -> Candidates:
        """Enough rows to choose `labels` of them freely. Only a fourfold growth needs a new pass."""
        size = _LEAST_CANDIDATES
        while size < max(4 * labels, 8 * self.basis.rank):
            size *= 4
        if self.kept is None or self.kept.size != size:
            self.kept = Candidates.of(self.pool, self.basis, self.seed, size)
        return self.kept

    def rows(self, positions: Positions) -> Block:
        """Rows of the pool, read from it only if they are not among the candidates."""
        if self.kept is None:
            return self.pool.take(positions)
        places = np.searchsorted(self.kept.positions, positions).clip(max=len(self.kept.positions) - 1)
        rows, absent = self.kept.rows[places], self.kept.positions[places] != positions
        if not absent.any():
            return rows
        order = np.where(absent, len(positions) + np.cumsum(absent) - 1, np.arange(len(positions)))
        return stack([rows, self.pool.take(positions[absent])])[order]

    def coordinates(self, positions: Positions) -> Floats:
        return self.basis.coordinates(self.rows(positions))
