"""A pool in a .npy file."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from frugalfit.arrays import Block, Positions
from frugalfit.errors import InputError
from frugalfit.pool.base import rows_per_block
from frugalfit.pool.column import rounding_of
from frugalfit.pool.pieces import FilePool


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
