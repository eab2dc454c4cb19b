"""The pool as it was really run: the rows whose settings differed from the plan have those settings."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
import polars as pl

from frugalfit.arrays import Block, Positions, stack
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.storage.source import Source
from frugalfit.pool import Pool, as_pool
from frugalfit.tables import ColumnKind
from frugalfit.tables.columns import read_feature
from frugalfit.tables.habits import Decimal, Habits
from frugalfit.tables.reading import read_table

T = TypeVar("T")


def pool_as_run(ledger: Ledger, source: Source) -> Pool:
    """Return the pool, with the settings that were really run in place of the planned ones."""
    pool = source.pool()
    rows = sorted((row for row in ledger.rows.values() if row.as_run), key=lambda row: row.position)
    if not rows:
        return pool
    assert pool.encoding is not None
    positions = np.array([row.position for row in rows], dtype=np.intp)
    frame = rows_as_run(ledger, source, positions)[list(ledger.settings.kinds)]
    return _AmendedPool(pool, positions, as_pool(frame, pool.encoding).take(np.arange(len(rows))))


def rows_as_run(ledger: Ledger, source: Source, positions: Positions) -> pl.DataFrame:
    """Return the pool's rows at these positions as a frame, with the settings that were really run."""
    frame = source.rows(positions)
    changes = [row.as_run if (row := ledger.rows.get(position)) else {} for position in positions.tolist()]
    for name in {name for cells in changes for name in cells}:
        kind = ledger.settings.kinds[name]
        stored = typed_cells(name, kind, [cells.get(name) for cells in changes])
        frame = frame.with_columns(pl.coalesce(stored, typed_cells(name, kind, frame[name])).alias(name))
    return frame


def typed_cells(name: str, kind: ColumnKind, cells: list[Any] | pl.Series) -> pl.Series:
    """Convert cells to the one type that their kind of column has, so that they can be compared and joined.

    The ledger keeps dates and durations as text, and a referenced pool keeps its own Parquet types.
    """
    stored = pl.Series(name, cells, strict=False)
    if kind in ("number", "category"):
        return stored
    return read_feature(read_table(stored.to_frame(), habits=Habits(decimal=Decimal.POINT)), name, kind)


class _AmendedPool(Pool):
    """A pool in which the rows at some positions are replaced by others. The positions must be in rising order."""

    def __init__(self, pool: Pool, positions: Positions, rows: Block) -> None:
        self._pool, self._positions, self._rows = pool, positions, rows
        self.shape, self.rounding, self.encoding = pool.shape, pool.rounding, pool.encoding

    def map(self, task: Callable[[Block, int], T]) -> Iterator[T]:
        return self._pool.map(lambda block, start: task(self._amend(block, start + np.arange(block.shape[0])), start))

    def take(self, rows: Positions) -> Block:
        return self._amend(self._pool.take(rows), np.asarray(rows))

    def _amend(self, block: Block, positions: Positions) -> Block:
        if not (amended := np.isin(positions, self._positions)).any():
            return block
        replacements = len(positions) + np.searchsorted(self._positions, positions)
        return stack([block, self._rows])[np.where(amended, replacements, np.arange(len(positions)))]
