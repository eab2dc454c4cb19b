"""Pools held as a data frame: pandas, polars, Arrow, or any other that narwhals reads."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from frugalfit.arrays import Block, Positions
from frugalfit.pool.base import Pool, rows_per_block
from frugalfit.pool.encoding import Encoding, Frame
from frugalfit.pool.memory import ArrayPool

T = TypeVar("T")


class FramePool(Pool):
    """Keeps one number for each cell, and spreads categories over their columns a block at a time."""

    encoding: Encoding

    def __init__(self, frame: Frame, encoding: Encoding | None = None) -> None:
        self.encoding = encoding or Encoding.of_frame(frame)
        self.shape = (len(frame), len(self.encoding.names))
        self.rounding = self.encoding.rounding
        self._cells = ArrayPool(self.encoding.compact(frame), rows_per_block(max(self.shape[1], 1)))

    def map(self, task: Callable[[Block, int], T]) -> Iterator[T]:
        return self._cells.map(lambda block, start: task(self.encoding.expand(block), start))

    def take(self, rows: Positions) -> Block:
        return self.encoding.expand(self._cells.take(rows))
