"""The few operations that every kind of pool offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from typing import TypeVar

import numpy as np

from frugalfit.arrays import Block, Floats, Positions
from frugalfit.pool.encoding import Encoding

T = TypeVar("T")

# A block holds about this many cells, which is 16 MB of float64.
_BLOCK_VALUES = 2**21


def rows_per_block(columns: int) -> int:
    """Return the number of rows in a block of a pool with this many columns.

    A block has enough rows that its d x d Gram matrix costs far more to compute than to add to those of the others.
    """
    return max(_BLOCK_VALUES // columns, 2048)


def add_up(parts: Iterator[Floats]) -> Floats:
    """Add arrays as they arrive. The first is added to in place, so the caller must own it."""
    total = next(parts)
    for part in parts:
        total += part
    return total


class Pool(ABC):
    """The unlabelled rows, wherever they live. A new kind of storage implements `map` and `take`."""

    shape: tuple[int, int]
    rounding: Floats
    """The relative precision of each column as it is stored. Columns that agree to within it count as dependent."""
    encoding: Encoding | None = None
    """How the table's named columns became numbers. It is None for an array."""
    token: Hashable | None = None
    """Two pools with equal tokens have equal content. Rows in memory have None, since they can change unseen."""

    def __len__(self) -> int:
        return self.shape[0]

    @abstractmethod
    def map(self, task: Callable[[Block, int], T]) -> Iterator[T]:
        """Make one pass, and yield `task(block, position of its first row)` for each block in row order."""

    @abstractmethod
    def take(self, rows: Positions) -> Block:
        """Return the rows at these positions, in this order."""

    def sum(self, task: Callable[[Block, int], Floats]) -> Floats:
        """Make one pass, and return the sum of the task's results over the blocks."""
        return add_up(self.map(task))

    def encoded_as(self, encoding: Encoding) -> "Pool":
        """Return the same table with its columns matched by name to a fitted model's. An array is left as it is."""
        return self

    def head(self, count: int) -> Block:
        return self.take(np.arange(min(count, len(self))))

    def spaced_rows(self, count: int) -> Block:
        """Return at most `count` rows, evenly spaced from the first to the last."""
        return self.take(np.linspace(0, len(self) - 1, min(count, len(self))).astype(np.intp))

    def column_names(self) -> list[str]:
        return self.encoding.names if self.encoding else [f"x{j}" for j in range(self.shape[1])]

    def locate(self, row: int, column: int) -> str:
        """Describe where a cell is, for an error message."""
        return f"row {row}, column {repr(self.encoding.column_of(column).name) if self.encoding else column}"
