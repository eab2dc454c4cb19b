"""Pools stored as consecutive pieces, each of which is read in blocks. A .npy file is the simplest."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from frugalfit.arrays import Block, Floats, Positions, stack
from frugalfit.errors import InputError
from frugalfit.pool.base import Pool, add_up, rows_per_block
from frugalfit.pool.column import rounding_of
from frugalfit.progress import progress_bar
from frugalfit.threads import ordered_map

T = TypeVar("T")

# Each reader holds a piece's buffers, so their number bounds the memory.
_READERS = 8
_ROWS_WORTH_A_BAR = 1_000_000


def split_rows(starts: Positions, rows: Positions) -> tuple[dict[int, Positions], Positions]:
    """Sort positions into the pieces that begin at `starts`.

    The first result has, for each piece that holds any, their sorted places within it. Once those rows are read and
    stacked, indexing them by the second result puts them in the order of `rows`.
    """
    wanted, order = np.unique(rows, return_inverse=True)
    cuts = np.searchsorted(wanted, starts)
    return {k: wanted[cuts[k] : cuts[k + 1]] - starts[k] for k in np.flatnonzero(np.diff(cuts)).tolist()}, order


def apply_to_blocks(task: Callable[[Block, int], T], blocks: Iterable[Block], start: int) -> Iterator[T]:
    """Yield the task's result for consecutive blocks, the first of which begins at position `start`."""
    for block in blocks:
        yield task(block, start)
        start += block.shape[0]


class FilePool(Pool):
    """A pool on disk, whose pieces are read by several threads at once."""

    starts: Positions
    """The position of each piece's first row, followed by the number of rows in the pool."""

    @abstractmethod
    def _blocks(self, piece: int) -> Iterator[Block]:
        """Yield one piece's rows, a block at a time."""

    @abstractmethod
    def _take_from(self, piece: int, rows: Positions) -> Block:
        """Return some rows of one piece. `rows` are sorted, and count from the piece's start."""

    def map(self, task: Callable[[Block, int], T]) -> Iterator[T]:
        for results in self._pass(partial(self._over_piece, task, list)):
            yield from results

    def sum(self, task: Callable[[Block, int], Floats]) -> Floats:
        return add_up(self._pass(partial(self._over_piece, task, add_up)))

    def take(self, rows: Positions) -> Block:
        if not len(rows):
            return self.head(1)[:0]
        places, order = split_rows(self.starts, rows)
        return stack(list(self._pass(lambda piece: self._take_from(piece, places[piece]), list(places))))[order]

    def _over_piece(self, task: Callable[[Block, int], Any], gather: Callable[[Iterator[Any]], T], piece: int) -> T:
        return gather(apply_to_blocks(task, self._blocks(piece), int(self.starts[piece])))

    def _pass(self, work: Callable[[int], T], pieces: Sequence[int] | None = None) -> Iterator[T]:
        """Yield the result of `work` for these pieces, by default all, with a progress bar if that may take long."""
        pieces = range(len(self.starts) - 1) if pieces is None else pieces
        is_long = len(pieces) > 1 and self.starts[-1] >= _ROWS_WORTH_A_BAR
        with progress_bar("Reading the pool", len(pieces), shown=bool(is_long)) as update:
            for done, result in enumerate(ordered_map(work, pieces, _READERS), 1):
                update(done)
                yield result


class NpyPool(FilePool):
    """A .npy file. It is mapped afresh for each piece, so that pages already read leave the process's memory."""

    def __init__(self, path: Path) -> None:
        self.path = path
        array = self._mapped()
        if array.ndim != 2 or array.dtype.kind not in "biuf":
            raise InputError(f"{path} holds {array.dtype} values of shape {array.shape}. Save a 2-D array of numbers.")
        self.shape, self.rounding = array.shape, np.full(array.shape[1], rounding_of(array.dtype))
        self.starts = np.r_[np.arange(0, len(array), rows_per_block(max(array.shape[1], 1))), len(array)]
        self.token = (path.resolve(), path.stat().st_size, path.stat().st_mtime_ns)

    def _mapped(self) -> Block:
        try:
            return np.asarray(np.lib.format.open_memmap(self.path, mode="r"))
        except ValueError as error:
            raise InputError(
                f"{self.path} is not a whole .npy file ({error}). Save it again with numpy.save."
            ) from error

    def _blocks(self, piece: int) -> Iterator[Block]:
        yield self._mapped()[self.starts[piece] : self.starts[piece + 1]]

    def _take_from(self, piece: int, rows: Positions) -> Block:
        return self._mapped()[self.starts[piece] + rows]

    def locate(self, row: int, column: int) -> str:
        return f"{super().locate(row, column)} of {self.path}"
