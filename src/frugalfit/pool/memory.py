"""Pools that are held in memory, as an array or a data frame."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from frugalfit.arrays import Block, Positions
from frugalfit.pool.base import Pool, rows_per_block
from frugalfit.pool.column import rounding_of
from frugalfit.pool.encoding import Encoding, Frame
from frugalfit.threads import ordered_map

T = TypeVar("T")


class ArrayPool(Pool):
    """A dense, memory-mapped or sparse array. Its blocks are views, so it is never copied or converted whole."""

    def __init__(self, array: Block, block_rows: int | None = None) -> None:
        self.array = array
        self.shape = array.shape
        self.rounding = np.full(array.shape[1], rounding_of(array.dtype))
        self.block_rows = block_rows or rows_per_block(max(array.shape[1], 1))

    def map(self, task: Callable[[Block, int], T]) -> Iterator[T]:
        step = self.block_rows
        return ordered_map(lambda start: task(self.array[start : start + step], start), range(0, len(self), step))

    def take(self, rows: Positions) -> Block:
        return self.array[rows]


class FramePool(Pool):
    """A data frame of pandas, polars, Arrow or any other library that narwhals reads.

    It keeps one number for each cell, and turns categories into 0/1 columns only a block at a time.
    """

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
