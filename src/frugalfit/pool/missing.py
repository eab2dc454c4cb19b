"""Pools with empty cells, for a transformer or a regressor that takes them.

Choosing rows and judging a model need a number in every cell. So each empty cell is read as a placeholder, which is
nearly its column's median, and it is made empty again before the user's own transformer or regressor sees it.
"""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from scipy import sparse

from frugalfit.arrays import Block, Floats, Mask, Positions, WithGaps, dense
from frugalfit.pool.base import Pool
from frugalfit.pool.encoding import Encoding

T = TypeVar("T")

# A placeholder differs from the median by this share of the column's size. That is too little to matter to any
# model, and enough that no real cell has the placeholder's value, so it can be recognised again.
_OFFSET = np.sqrt(2) * 1e-12


@dataclass(frozen=True, eq=False)
class Placeholders:
    """The number that stands for an empty cell in each column. It is NaN for a column whose cells may not be empty."""

    values: WithGaps

    @classmethod
    def of(cls, rows: Block, encoding: Encoding | None) -> "Placeholders":
        """Find them from some of a pool's rows. Categories and vectors get none, since a NaN there is a fault."""
        cells = dense(rows)
        with warnings.catch_warnings(action="ignore"):  # A column may be empty in all of these rows.
            medians = np.nan_to_num(np.nanmedian(np.where(np.isfinite(cells), cells, np.nan), axis=0))
        sizes = np.abs(cells).max(axis=0, where=np.isfinite(cells), initial=0)
        found = cls(medians + _OFFSET * np.where(sizes > 0, sizes, 1))
        if encoding is None:
            return found
        kinds = [column.kind for column in encoding.columns for _ in column.feature_names]
        return found.only(np.isin(kinds, ("number", "date")))

    @property
    def columns(self) -> Mask:
        """Which columns have a placeholder."""
        return ~np.isnan(self.values)

    def only(self, columns: Mask) -> "Placeholders":
        """Keep the placeholders of the marked columns alone."""
        return Placeholders(np.where(columns, self.values, np.nan))

    def fill(self, block: Block) -> Block:
        """Put placeholders in the empty cells. A block that has none is returned as it is."""
        cells, placeholders = self._cells(block)
        return _with_cells(block, np.isnan(cells), placeholders)

    def restore(self, block: Block) -> Block:
        """Make the cells that hold a placeholder empty again."""
        cells, placeholders = self._cells(block)
        return _with_cells(block, cells == placeholders, np.nan)

    def taken_by(self, function: Callable[[Block], Block], rows: Block) -> "Placeholders | None":
        """Keep the columns in which a fitted transformer or regressor takes empty cells, as a trial of it shows.

        It is tried with all columns empty, and then with those that have an empty cell among `rows`, which are filled.
        The result is None if it takes neither.
        """
        first, (cells, placeholders) = dense(rows[:1]), self._cells(rows)
        is_empty = cells == placeholders
        with_gaps = rows.indices[is_empty] if sparse.issparse(rows) else np.flatnonzero(is_empty.any(axis=0))
        for columns in (self.columns, np.isin(np.arange(len(self.values)), with_gaps)):
            try:
                with warnings.catch_warnings(action="ignore"):
                    if columns.any() and np.isfinite(dense(function(np.where(columns, np.nan, first)))).all():
                        return self.only(columns)
            except Exception:  # The user's code may refuse in any way.
                continue
        return None

    def _cells(self, block: Block) -> tuple[Floats, Floats]:
        """Return the block's stored cells, and the placeholder that goes with each."""
        return (block.data, self.values[block.indices]) if sparse.issparse(block) else (block, self.values)


def _with_cells(block: Block, changed: Mask, values: Floats | float) -> Block:
    """Return a copy in float64, which a placeholder needs, with `values` in the `changed` cells."""
    if not changed.any():
        return block
    block = block.astype(np.float64)
    np.copyto(block.data if sparse.issparse(block) else block, values, where=changed)
    return block


class FilledPool(Pool):
    """Another pool, with placeholders in its empty cells. The user's regressor sees those in `for_regressor` as empty."""

    def __init__(self, source: Pool, placeholders: Placeholders, for_regressor: Placeholders | None = None) -> None:
        self.source, self.placeholders, self.for_regressor = source, placeholders, for_regressor
        self.shape, self.rounding, self.encoding = source.shape, source.rounding, source.encoding
        self.token = source.token and (source.token, placeholders.values.tobytes())

    def map(self, task: Callable[[Block, int], T]) -> Iterator[T]:
        return self.source.map(_OnFilled(task, self.placeholders))

    def sum(self, task: Callable[[Block, int], Floats]) -> Floats:
        return self.source.sum(_OnFilled(task, self.placeholders))

    def take(self, rows: Positions) -> Block:
        return self.placeholders.fill(self.source.take(rows))

    def encoded_as(self, encoding: Encoding) -> Pool:
        source = self.source.encoded_as(encoding)
        return self if source is self.source else FilledPool(source, self.placeholders)

    def locate(self, row: int, column: int) -> str:
        return self.source.locate(row, column)


@dataclass(frozen=True)
class _OnFilled(Generic[T]):
    """A task that fills its block first. It is a class so that Dask can send it to a worker."""

    task: Callable[[Block, int], T]
    placeholders: Placeholders

    def __call__(self, block: Block, start: int) -> T:
        return self.task(self.placeholders.fill(block), start)


def filled(pool: Pool, placeholders: Placeholders | None) -> Pool:
    """Return the pool with these placeholders in place of any that it had. Without any, its empty cells stay empty."""
    if placeholders is placeholders_of(pool):
        return pool
    source = pool.source if isinstance(pool, FilledPool) else pool
    if placeholders is None or len(placeholders.values) != pool.shape[1]:
        return source  # The caller refuses a pool of the wrong width.
    return FilledPool(source, placeholders)


def restored(block: Block, placeholders: Placeholders | None) -> Block:
    """Make the cells that hold a placeholder empty again, if there are any placeholders."""
    return placeholders.restore(block) if placeholders else block


def placeholders_of(pool: Pool) -> Placeholders | None:
    return pool.placeholders if isinstance(pool, FilledPool) else None
