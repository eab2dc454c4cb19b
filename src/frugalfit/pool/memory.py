"""Pools held as one array: dense, memory-mapped or sparse."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from frugalfit.arrays import Block, Positions
from frugalfit.pool.base import Pool, rows_per_block
from frugalfit.pool.precision import rounding_of
from frugalfit.threads import ordered_map

T = TypeVar("T")


class ArrayPool(Pool):
    """Blocks are views, so the array is never copied or converted whole."""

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
