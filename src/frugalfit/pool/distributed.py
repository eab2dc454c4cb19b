"""Pools on Dask. Each pass runs on the workers, and only its small results come back."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import dask
import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from frugalfit.arrays import Block, Floats, Positions, stack
from frugalfit.errors import InputError
from frugalfit.limits import check_width
from frugalfit.pool.base import Pool, add_up, rows_per_block
from frugalfit.pool.column import rounding_of
from frugalfit.pool.encoding import HEAD_ROWS, Encoding, level_counts
from frugalfit.pool.pieces import apply_to_blocks, split_rows
from frugalfit.threads import serial_blas

T = TypeVar("T")

# The chunks' sums are added in a tree, this many at each node, so that no worker holds them all.
_SUMS_AT_ONCE = 8
# A shuffle moves long runs of rows, so this many evenly spaced ones show it, at a small share of a pass's cost.
_CHECKED_ROWS = 512
# These steps of Dask's collect rows in the order in which they happen to arrive.
_UNORDERED_STEPS = ("diskshuffle", "p2pshuffle", "hashjoinp2p")
# These put them in order again.
_SORTING_STEPS = ("sortvaluesblockwise", "sortindexblockwise")
_PRINTED_VECTOR = r"\[\s*-?\d[-+\d\s.,e]*\s[-+\d\s.,e]+\]"
_UNSTABLE = (
    "X does not give its rows in the same order each time that Dask computes it, as happens after a merge or a "
    "shuffle, so a position would not name one row. Call X = X.persist() first, and take the labels from that X."
)


class _Checksum(NamedTuple):
    """A chunk's number of rows and a CRC of some of them, which show whether it is the same when computed again."""

    rows: int
    crc: int


class DaskPool(Pool):
    """A Dask array or frame, on whatever scheduler is current. Every pass computes it again unless it is persisted.

    Each pass checks that the chunks hold the rows that they held in the first, in the same order.
    """

    def __init__(self, X: Any, encoding: Encoding | None = None) -> None:
        if X.ndim != 2:
            raise InputError(f"X must be a table of rows and columns, but it has {X.ndim} dimensions.")
        is_array = hasattr(X, "chunks")
        check_width(X.shape[1] if is_array else len(X.columns), "X")
        self.token = dask.base.tokenize(X)
        if is_array:
            if X.dtype.kind not in "biuf":
                raise InputError(f"X holds {X.dtype} values. Pass real numbers, or a data frame for text and dates.")
            X = X.rechunk({1: -1}) if X.numblocks[1] > 1 else X
            chunks, sizes = list(X.to_delayed(optimize_graph=False).ravel()), X.chunks[0]
        else:
            _refuse_unordered_steps(X)
            chunks, sizes = X.to_delayed(), (np.nan,)
        checksums: Sequence[_Checksum | None] = [None] * len(chunks)
        if np.isnan(sizes).any():
            checksums = dask.compute(*map(dask.delayed(_checksum_of), chunks))
            sizes = [checksum.rows for checksum in checksums if checksum]
        self._chunks = [chunk for chunk, size in zip(chunks, sizes, strict=True) if size]
        self._checksums = [checksum for checksum, size in zip(checksums, sizes, strict=True) if size]
        self._starts = np.cumsum([0, *filter(None, sizes)])
        if not is_array:
            self.encoding = encoding or _find_encoding(self._chunks or chunks)
        self.rounding = self.encoding.rounding if self.encoding else np.full(X.shape[1], rounding_of(X.dtype))
        self.shape = (int(self._starts[-1]), len(self.rounding))

    def map(self, task: Callable[[Block, int], T]) -> Iterator[T]:
        for results in self._compute(self._tasks(task, list)):
            yield from results

    def sum(self, task: Callable[[Block, int], Floats]) -> Floats:
        sums = self._tasks(task, add_up)
        while len(sums) > 1:
            sums = [dask.delayed(sum)(sums[k : k + _SUMS_AT_ONCE]) for k in range(0, len(sums), _SUMS_AT_ONCE)]
        return np.array(self._compute(sums)[0])

    def take(self, rows: Positions) -> Block:
        if not len(rows):
            return self.head(1)[:0]
        places, order = split_rows(self._starts, rows)
        read = dask.delayed(partial(_take, self.encoding))
        parts = [read(self._chunks[k], self._checksums[k], wanted) for k, wanted in places.items()]
        return stack(self._compute(parts, list(places)))[order]

    def _compute(self, results: list[Any], chunks: Sequence[int] | None = None) -> list[Any]:
        """Compute the results, and the checksum of each chunk that they are the first to read.

        `chunks` has the numbers of the chunks that they read, by default all.
        """
        unseen = [k for k in chunks or range(len(self._chunks)) if self._checksums[k] is None]
        results, checksums = dask.compute(results, [dask.delayed(_checksum_of)(self._chunks[k]) for k in unseen])
        for k, checksum in zip(unseen, checksums, strict=True):
            self._checksums[k] = checksum
        return results

    def _tasks(self, task: Callable[[Block, int], Any], gather: Callable[[Iterator[Any]], Any]) -> list[Any]:
        """Return a delayed result for each chunk: `gather` applied to the task's results on the chunk's blocks."""
        # One node of the graph holds the task, so that its d x d matrices travel to each worker once.
        work = dask.delayed(
            partial(_over_chunk, task, gather, self.encoding, rows_per_block(self.shape[1])), traverse=False
        )
        places = zip(self._chunks, self._checksums, self._starts.tolist(), strict=False)
        return [dask.delayed(_call)([work], *place) for place in places]


def _refuse_unordered_steps(frame: Any) -> None:
    """Refuse a frame whose computation shuffles its rows and does not sort them again.

    Its order may happen to be the same in all our passes, and still differ in the user's own.
    """
    steps = [type(step).__name__.lower() for step in frame.optimize(fuse=False).expr.walk()]
    if any(step in _UNORDERED_STEPS for step in steps) and not any(step in _SORTING_STEPS for step in steps):
        raise InputError(_UNSTABLE)


def _checksum_of(chunk: Any) -> _Checksum:
    step = chunk.shape[0] // _CHECKED_ROWS + 1
    if hasattr(chunk, "iloc"):
        parts = [_cell_bytes(column) for _, column in chunk.iloc[::step].items()]
    else:
        rows = _read(chunk, slice(None, None, step), None)
        parts = [part.tobytes() for part in ((rows.data, rows.indices) if sparse.issparse(rows) else (rows,))]
    return _Checksum(chunk.shape[0], zlib.crc32(b"".join(parts)))


def _cell_bytes(column: Any) -> bytes:
    cells = column.to_numpy()
    if cells.dtype != object:
        return cells.tobytes()
    return b"\0".join(cell.tobytes() if _is_numeric_array(cell) else repr(cell).encode() for cell in cells)


def _is_numeric_array(cell: Any) -> bool:
    return isinstance(cell, np.ndarray) and cell.dtype != object


def _check(chunk: Any, checksum: _Checksum | None) -> None:
    if checksum is not None and _checksum_of(chunk) != checksum:
        raise InputError(_UNSTABLE)


def _call(work: list[Callable[..., T]], chunk: Any, checksum: _Checksum | None, start: int) -> T:
    """Check that a chunk is unchanged, and do the work on it."""
    _check(chunk, checksum)
    return work[0](chunk, start)


def _take(encoding: Encoding | None, chunk: Any, checksum: _Checksum | None, rows: Positions) -> Block:
    _check(chunk, checksum)
    return _read(chunk, rows, encoding)


def _over_chunk(
    task: Callable[[Block, int], Any],
    gather: Callable[..., T],
    encoding: Encoding | None,
    step: int,
    chunk: Any,
    start: int,
) -> T:
    """Apply the task to a chunk's blocks of `step` rows, and gather the results. The chunk begins at position `start`."""
    blocks = (_read(chunk, slice(k, k + step), encoding) for k in range(0, chunk.shape[0], step))
    with serial_blas:
        return gather(apply_to_blocks(task, blocks, start))


def _read(chunk: Any, rows: Any, encoding: Encoding | None) -> Block:
    """Return some rows of a chunk as a block of numbers."""
    if encoding is not None:
        return encoding.encode(nw.from_native(chunk.iloc[rows]))
    if np.ma.isMaskedArray(chunk):
        return chunk[rows].astype(float).filled(np.nan)
    return (sparse.csr_array(chunk) if sparse.issparse(chunk) else chunk)[rows]


def _find_encoding(chunks: list[Any]) -> Encoding:
    head = chunks[0].head(HEAD_ROWS).compute()
    for name, cells in head.items():
        if cells.dtype == "string" and len(cells) and cells.str.fullmatch(_PRINTED_VECTOR).all():
            raise InputError(
                f"Dask has turned the vectors of column {name!r} into text. Give the column an Arrow list type, or "
                "call dask.config.set({'dataframe.convert-string': False}) before you make the frame."
            )

    def count_parts(names: list[str]) -> Any:
        return dask.compute(*(dask.delayed(_levels_of)(chunk, names) for chunk in chunks))

    return Encoding.of(nw.from_native(head), count_parts)


def _levels_of(chunk: Any, names: list[str]) -> Any:
    return level_counts(nw.from_native(chunk), names)
