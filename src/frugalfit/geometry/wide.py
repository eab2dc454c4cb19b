"""What a bounded sample of rows tells of a pool with many columns."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from frugalfit.arrays import Block, Floats
from frugalfit.geometry.blocks import ColumnBlock, find_blocks, is_short_embedding
from frugalfit.geometry.metric import Components, Metric, metric_of
from frugalfit.geometry.projection import MAX_DIMENSIONS
from frugalfit.geometry.spectra import LEAST_BLOCK, Correction
from frugalfit.pool import Pool
from frugalfit.pool.tiles import report_non_finite

# The profile holds this many of the pool's rows. It is a limit on memory, and on the cost of the design.
_SAMPLE_ROWS = 3000
# A spectrum's components come from at most this many of them. It has few strong ones, and each correction needs its
# own.
_SPECTRA_ROWS = 750
LABELS_PER_COLUMN = 3
"""With fewer labels than this for each column, a wide pool's trend is ridge regression.

From here on, the estimator for narrow pools was measured to be within a few percent of it.
"""


class WideProfile:
    """A uniform sample of the pool's rows, which is the same for any storage, and the blocks of columns that it shows."""

    def __init__(self, pool: Pool, seed: int, rows: Block | None = None) -> None:
        """Pass the `rows` of an earlier profile with this pool and seed, and the pool is not read for them."""
        self.pool, self.width = pool, pool.shape[1]
        rng = np.random.default_rng([seed, 4])
        self.positions = np.sort(rng.choice(len(pool), min(len(pool), _SAMPLE_ROWS), replace=False))
        self.rows: Block = pool.take(self.positions) if rows is None else rows
        if not _is_finite(self.rows):
            report_non_finite(pool)
        self.is_checked = len(self.positions) == len(pool)
        self._components: dict[Correction, list[Components]] = {}

    @cached_property
    def blocks(self) -> list[ColumnBlock]:
        return find_blocks(self._values(), self.pool.encoding)

    @cached_property
    def has_many_columns(self) -> bool:
        """Whether there are more numeric columns than a projection keeps, or a block that is plainly one object."""
        declared = self.pool.encoding.vector_blocks if self.pool.encoding else []
        return (
            sum(len(block.columns) for block in self.blocks if block.kind != "category") > MAX_DIMENSIONS
            or self.has_spectra
            or any(span.stop - span.start >= LEAST_BLOCK for span in declared)
            or any(is_short_embedding(block, self.rows) for block in self.blocks)
        )

    def check_cells(self) -> None:
        """Refuse a pool with a cell that is not finite. That takes one pass, unless the sample is the whole pool."""
        if not self.is_checked and not all(self.pool.map(_is_finite)):
            report_non_finite(self.pool)
        self.is_checked = True

    @property
    def has_spectra(self) -> bool:
        return any(block.kind == "spectrum" for block in self.blocks)

    @cached_property
    def corrections(self) -> list[Correction]:
        """The corrections of spectra that are worth trying. The first changes nothing."""
        if not (spectra := tuple(block.columns for block in self.blocks if block.kind == "spectrum")):
            return [Correction()]
        return [Correction(spectra, order, normalise) for normalise in (False, True) for order in (0, 1, 2)]

    @property
    def rank(self) -> int:
        """An upper limit on the number of coefficients, as far as the sample shows."""
        return min(1 + sum(block.rank for block in self.components()), len(self.pool))

    @cached_property
    def shares(self) -> Floats:
        """Each block's share of the signal, before any label is seen. It grows only slowly with the block's width.

        Lone columns count as one block between them, or many that are idle would drown the rest.
        """
        widths = np.array([1 if block.kind == "category" else len(block.columns) for block in self.blocks])
        lone = max(np.sum(widths == 1), 1)
        shares = np.where(widths == 1, lone**-0.7, widths**0.3)
        return shares / shares.sum()

    def components(self, correction: Correction | None = None) -> list[Components]:
        """Return the principal components of each of `blocks`, after this correction of any spectra."""
        raw = self.corrections[0]
        if raw not in self._components:
            values = self._values()
            self._components[raw] = [Components.of(block, _rows_for(block, values)) for block in self.blocks]
        if correction and correction not in self._components:
            values = correction(self.rows[:: -(-len(self.positions) // _SPECTRA_ROWS)])
            self._components[correction] = [
                Components.of(block, values) if block.kind == "spectrum" else same
                for block, same in zip(self.blocks, self._components[raw], strict=True)
            ]
        return self._components[correction or raw]

    def prior_metric(self, power: float, correction: Correction | None = None) -> Metric:
        """Return the metric that is used before any label is seen. It is centred on the pool's mean."""
        centred = [replace(block, mostly_zero=False) for block in self.components(correction)]
        return metric_of(centred, self.shares, power, correction or self.corrections[0], self.width)

    def _values(self) -> Floats:
        rows = self.rows.astype(np.promote_types(self.rows.dtype, np.float32), copy=False)
        return np.ascontiguousarray(rows.toarray() if sparse.issparse(rows) else rows)


def _rows_for(block: ColumnBlock, values: Floats) -> Floats:
    """Return the rows from which a block's components are found: all of them, or for a spectrum evenly spaced ones."""
    return values[:: -(-len(values) // _SPECTRA_ROWS)] if block.kind == "spectrum" else values


def _is_finite(block: Block, _: int = 0) -> bool:
    return bool(np.isfinite(block.data if sparse.issparse(block) else block).all())
