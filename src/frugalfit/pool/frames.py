"""Pools held as a data frame: pandas, polars, Arrow, or any other that narwhals reads."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from frugalfit.arrays import Block, Positions
from frugalfit.pool.base import Pool, rows_per_block
from frugalfit.pool.encoding import Encoding, Frame
from frugalfit.threads import ordered_map

T = TypeVar("T")


class FramePool(Pool):
    """Keeps one number for each cell, and spreads categories over their columns a block at a time."""

    encoding: Encoding

    def __init__(self, frame: Frame, encoding: Encoding | None = None) -> None:
        self.encoding = encoding or Encoding.of_frame(frame)
        self.shape = (len(frame), len(self.encoding.names))
        self.rounding = self.encoding.rounding
        self._cells = self.encoding.compact(frame)

    def map(self, task: Callable[[Block, int], T]) -> Iterator[T]:
        step = rows_per_block(self.shape[1])
        return ordered_map(
            lambda start: task(self.encoding.expand(self._cells[start : start + step]), start),
            range(0, len(self), step),
        )

    def take(self, rows: Positions) -> Block:
        return self.encoding.expand(self._cells[rows])
