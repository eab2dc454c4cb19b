"""The few operations that every kind of pool offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from typing import TypeVar

import numpy as np

from frugalfit.arrays import Block, Floats, Positions
from frugalfit.pool.encoding import Encoding

T = TypeVar("T")

_BLOCK_VALUES = 2**21


def rows_per_block(columns: int) -> int:
    """Enough rows that a block's d x d sum costs far more to compute than to add up."""
    return max(_BLOCK_VALUES // columns, 2048)


def add_up(parts: Iterator[Floats]) -> Floats:
    total = next(parts)
    for part in parts:
        total += part
    return total


class Pool(ABC):
    """The unlabelled rows, wherever they live. A new kind of storage implements `map` and `take`."""

    shape: tuple[int, int]
    rounding: Floats
    """Relative precision of each column as stored, shape (columns,). It decides what counts as dependent."""
    encoding: Encoding | None = None
    """How named columns became numbers, if the pool is a table."""
    token: Hashable | None = None
    """Equal tokens promise equal content. None for rows in memory, which can change unseen."""

    def __len__(self) -> int:
        return self.shape[0]

    @abstractmethod
    def map(self, task: Callable[[Block, int], T]) -> Iterator[T]:
        """One pass: `task(block, position of its first row)` for each block, in row order."""

    @abstractmethod
    def take(self, rows: Positions) -> Block:
        """The rows at these positions, in this order."""

    def sum(self, task: Callable[[Block, int], Floats]) -> Floats:
        """One pass that adds up the blocks' results."""
        return add_up(self.map(task))

    def encoded_as(self, encoding: Encoding) -> "Pool":
        """The same table, with its columns matched by name to those of a fitted model."""
        return self

    def head(self, count: int) -> Block:
        return self.take(np.arange(min(count, len(self))))

    def spaced_rows(self, count: int) -> Block:
        """At most `count` rows, evenly spaced from the first to the last."""
        return self.take(np.linspace(0, len(self) - 1, min(count, len(self))).astype(np.intp))

    def column_names(self) -> list[str]:
        return self.encoding.names if self.encoding else [f"x{j}" for j in range(self.shape[1])]

    def locate(self, row: int, column: int) -> str:
        """A cell's place, for error messages."""
        return f"row {row}, column {repr(self.encoding.column_of(column).name) if self.encoding else column}"
