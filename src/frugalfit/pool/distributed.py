"""Pools on Dask. Each pass runs on the workers, and only its small results come back."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import dask
import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from frugalfit.arrays import Block, Floats, Positions, stack
from frugalfit.errors import InputError
from frugalfit.limits import check_width
from frugalfit.pool.base import Pool, add_up, rounding_of, rows_per_block
from frugalfit.pool.encoding import Encoding, level_counts
from frugalfit.pool.pieces import apply_to_blocks, split_rows
from frugalfit.threads import serial_blas

T = TypeVar("T")

_SUMS_AT_ONCE = 8


class DaskPool(Pool):
    """A Dask array or frame, on whatever scheduler is current. Every pass computes it again unless it is persisted."""

    def __init__(self, X: Any, encoding: Encoding | None = None) -> None:
        if X.ndim != 2:
            raise InputError(f"X must be a table of rows and columns, but it has {X.ndim} dimensions.")
        check_width(X.shape[1] if hasattr(X, "chunks") else len(X.columns), "X", "Keep fewer columns.")
        self.token = dask.base.tokenize(X)
        if hasattr(X, "chunks"):
            if X.dtype.kind not in "biuf":
                raise InputError(f"X holds {X.dtype} values. Pass real numbers, or a data frame for text and dates.")
            X = X.rechunk({1: -1}) if X.numblocks[1] > 1 else X
            chunks, sizes = list(X.to_delayed(optimize_graph=False).ravel()), X.chunks[0]
            self.rounding = np.full(X.shape[1], rounding_of(X.dtype))
        else:
            chunks, sizes = X.to_delayed(), (np.nan,)
            self.encoding = encoding or Encoding.of(nw.from_native(X.head(0)), partial(_count_levels, chunks))
            self.rounding = self.encoding.rounding
        if np.isnan(sizes).any():
            sizes = dask.compute(*map(dask.delayed(_length), chunks))
        self._chunks = [chunk for chunk, size in zip(chunks, sizes, strict=True) if size]
        self._starts = np.cumsum([0, *filter(None, sizes)])
        self.shape = (int(self._starts[-1]), len(self.rounding))

    def map(self, task: Callable[[Block, int], T]) -> Iterator[T]:
        for results in dask.compute(*self._tasks(task, list)):
            yield from results

    def sum(self, task: Callable[[Block, int], Floats]) -> Floats:
        sums = self._tasks(task, add_up)
        while len(sums) > 1:
            sums = [dask.delayed(sum)(sums[k : k + _SUMS_AT_ONCE]) for k in range(0, len(sums), _SUMS_AT_ONCE)]
        return np.array(sums[0].compute())

    def take(self, rows: Positions) -> Block:
        if not len(rows):
            return self.head(1)[:0]
        places, order = split_rows(self._starts, rows)
        read = dask.delayed(partial(_read, encoding=self.encoding))
        return stack(list(dask.compute(*(read(self._chunks[k], rows) for k, rows in places.items()))))[order]

    def _tasks(self, task: Callable[[Block, int], Any], gather: Callable[[Iterator[Any]], Any]) -> list[Any]:
        # One node of the graph holds the task, so that its d x d matrices travel to each worker once.
        work = dask.delayed(
            partial(_over_chunk, task, gather, self.encoding, rows_per_block(self.shape[1])), traverse=False
        )
        call = dask.delayed(_call)
        return [call([work], chunk, int(start)) for chunk, start in zip(self._chunks, self._starts, strict=False)]


def _call(work: list[Callable[..., T]], chunk: Any, start: int) -> T:
    return work[0](chunk, start)


def _over_chunk(
    task: Callable[[Block, int], Any],
    gather: Callable[..., T],
    encoding: Encoding | None,
    step: int,
    chunk: Any,
    start: int,
) -> T:
    blocks = (_read(chunk, slice(k, k + step), encoding=encoding) for k in range(0, chunk.shape[0], step))
    with serial_blas:
        return gather(apply_to_blocks(task, blocks, start))


def _read(chunk: Any, rows: Any, *, encoding: Encoding | None) -> Block:
    if encoding is not None:
        return encoding.encode(nw.from_native(chunk.iloc[rows]))
    return (sparse.csr_array(chunk) if sparse.issparse(chunk) else chunk)[rows]


def _length(chunk: Any) -> int:
    return chunk.shape[0]


def _count_levels(chunks: list[Any], names: list[str]) -> Any:
    return dask.compute(*(dask.delayed(_levels_of)(chunk, names) for chunk in chunks))


def _levels_of(chunk: Any, names: list[str]) -> Any:
    return level_counts(nw.from_native(chunk), names)
