"""What two passes learn about a pool: its basis, and a bounded set of rows that stands for it."""

import hashlib
from collections.abc import Callable
from functools import cached_property

import numpy as np

from frugalfit.arrays import Block, Floats, Positions, dense, stack
from frugalfit.features import FeatureMap
from frugalfit.geometry.basis import Basis
from frugalfit.geometry.coreset import Coreset
from frugalfit.geometry.gram import find_basis
from frugalfit.geometry.inputs import BASIC_VIEWS, InputMap
from frugalfit.geometry.levels import ManyLevels
from frugalfit.geometry.projection import Whitening
from frugalfit.geometry.spectra import LEAST_BLOCK
from frugalfit.geometry.wide import LABELS_PER_COLUMN, WideProfile
from frugalfit.pool import Pool
from frugalfit.pool.tiles import tiles
from frugalfit.threads import serial_blas

# A coreset has at least the first number of rows, and views are scaled on the second. Both are limits on cost.
_LEAST_CORESET, _SCALING_ROWS = 20_000, 1000


def fingerprint(rows: Block) -> str:
    """Return a digest of the values alone, which is the same for any type, layout or sparsity that holds them."""
    digest = hashlib.sha256()
    for tile in tiles(rows):
        digest.update(np.ascontiguousarray(dense(tile) + 0.0, dtype="<f8").data)  # adding 0 turns -0.0 into 0.0
    return digest.hexdigest()[:32]


class PoolProfile:
    """A pool seen through one choice of features and intercept. Later batches and fits reuse it with no new pass."""

    def __init__(self, pool: Pool, intercept: bool, features: FeatureMap | None, seed: int) -> None:
        self.pool, self.intercept, self.features, self.seed = pool, intercept, features, seed
        self.kept: Coreset | None = None
        self.scaled_by: PoolProfile | None = None
        """If only some rows are typical of the pool, this is their profile. The views are then scaled over those."""
        self.is_fair_draw: bool | None = None
        """If the rows came from a space, whether they are a fair draw from it. For the user's own table this is None."""
        self.settings_near: Callable[[int], tuple[Block, dict[str, Floats]] | None] | None = None
        """If the rows came from a space, this gives settings near one of them that the space allows and the pool lacks.

        They come as encoded rows, with their columns by name, or as None if there are none.
        """
        self._input_maps: dict[tuple[int, tuple[str, ...]], InputMap] = {}

    @cached_property
    def basis(self) -> Basis:
        """The pool's orthonormal basis. The pass that finds it also checks that every cell is finite."""
        return find_basis(self.pool, intercept=self.intercept, features=self.features)

    @cached_property
    def wide(self) -> WideProfile:
        return WideProfile(self.pool, self.seed)

    @property
    def has_wide_columns(self) -> bool:
        """Whether the pool has so many columns of numbers that a basis is best avoided. If so, every cell was checked."""
        has_many = self.features is None and self.pool.shape[1] >= LEAST_BLOCK and self.wide.has_many_columns
        if has_many and "basis" not in vars(self):
            self.wide.check_cells()
        return has_many

    def is_wide(self, labels: int) -> bool:
        """Whether the pool has many columns, and this many labels in all are few for them."""
        return self._are_few(labels) and self.has_wide_columns and labels < LABELS_PER_COLUMN * self.wide.rank

    def _are_few(self, labels: float) -> bool:
        return labels < LABELS_PER_COLUMN * (self.pool.shape[1] + 1)

    @property
    def rank(self) -> int:
        """The number of coefficients that the pool can tell apart. For a wide pool, an estimate."""
        return self.wide.rank if self.has_wide_columns else self.basis.rank

    @serial_blas
    def check(self, labels: float = 0) -> None:
        """Refuse a cell that is not finite, in the pass that so many labels need anyway."""
        if not (self._are_few(min(labels, len(self.pool))) and self.has_wide_columns):
            _ = self.basis

    def describes(self, pool: Pool) -> bool:
        """Whether `pool` holds the rows that were profiled."""
        if pool is self.pool or (pool.token is not None and pool.token == self.pool.token):
            return True
        seen = self.kept or vars(self).get("wide")
        if seen is None or pool.shape != self.pool.shape or pool.encoding != self.pool.encoding:
            return False
        again = pool.take(seen.positions)
        return type(again) is type(seen.rows) and not (again != seen.rows).sum()

    def coreset(self, labels: int) -> Coreset:
        """Return a coreset with enough rows to choose `labels` of them freely. Only a fourfold growth needs a new pass."""
        size = _LEAST_CORESET
        while size < max(4 * labels, 8 * self.basis.rank):
            size *= 4
        if self.kept is None or self.kept.size != size:
            self.kept = Coreset.of(self.pool, self.basis, self.seed, size)
        return self.kept

    @property
    def any_coreset(self) -> Coreset:
        """The coreset that is in hand, whatever its size. If there is none yet, the smallest is made."""
        return self.kept or self.coreset(0)

    @cached_property
    def levels(self) -> ManyLevels:
        return ManyLevels() if self.features else ManyLevels.of(self.pool)

    def input_map(self, names: tuple[str, ...] = BASIC_VIEWS) -> InputMap:
        """Return the map to the views with these names. It is scaled over the pool, so every fit can share it."""
        if self.scaled_by:
            return self.scaled_by.input_map(names)
        coreset = self.any_coreset
        if (key := (coreset.size, names)) not in self._input_maps:
            places, counts = self.levels.reference(coreset, _SCALING_ROWS, np.random.default_rng([self.seed, 3]))
            rows = coreset.rows
            ends = np.setdiff1d([rows.argmin(axis=0), rows.argmax(axis=0)], places)
            weights = np.r_[counts, np.ones(len(ends))]
            self._input_maps[key] = InputMap.of(rows[np.r_[places, ends]], weights, self.levels, names)
        return self._input_maps[key]

    @cached_property
    def whitening(self) -> Whitening:
        if self.kept is None and self.has_wide_columns:
            return Whitening.of(self.wide.rows, np.ones(len(self.wide.positions)))
        return self.input_map().whitening

    def whitening_for(self, labels: int) -> Whitening:
        """Return the whitening for a fit to this many labels.

        A fit to every row needs no input map, and making one would cost more than the fit.
        """
        return self._coreset_whitening if labels == len(self.pool) and not self.has_wide_columns else self.whitening

    @cached_property
    def _coreset_whitening(self) -> Whitening:
        coreset = self.any_coreset
        return Whitening.of(self.levels.hidden(coreset.rows), coreset.counts)

    def reference(self, size: int, without: Positions, rng: np.random.Generator) -> tuple[Positions, Block, Floats]:
        """Draw about `size` rows that stand for the pool, apart from the positions `without`.

        Returns their positions, the rows, and how many of the pool's rows each stands for.
        """
        if self.kept is None and self.has_wide_columns:
            positions, rows = self.wide.positions, self.wide.rows
            places = np.sort(rng.permutation(len(positions))[:size])
            counts: Floats = np.ones(len(places))
        else:
            coreset = self.any_coreset
            positions, rows = coreset.positions, coreset.rows
            places, counts = self.levels.reference(coreset, size, rng)
        kept = ~np.isin(positions[places], without)
        places, counts = places[kept], counts[kept]
        return positions[places], rows[places], counts * (len(self.pool) - len(without)) / max(counts.sum(), 1)

    def rows(self, positions: Positions) -> Block:
        """Return the rows at these positions. The pool is read only for those that are not in the coreset."""
        return self.rows_given(self.kept, positions) if self.kept else self.pool.take(positions)

    def rows_given(self, held: Coreset | WideProfile, positions: Positions) -> Block:
        """Return the rows at these positions. The pool is read only for those that `held` does not have in memory."""
        places = np.searchsorted(held.positions, positions).clip(max=len(held.positions) - 1)
        rows, absent = held.rows[places], held.positions[places] != positions
        if not absent.any():
            return rows
        order = np.where(absent, len(positions) + np.cumsum(absent) - 1, np.arange(len(positions)))
        return stack([rows, self.pool.take(positions[absent])])[order]

    def coordinates(self, positions: Positions) -> Floats:
        return self.basis.coordinates(self.rows(positions))
