"""Making a pool from whatever the user passes as X."""

import os
from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from frugalfit.errors import InputError
from frugalfit.limits import check_width
from frugalfit.pool.base import Pool
from frugalfit.pool.encoding import Encoding
from frugalfit.pool.memory import ArrayPool, FramePool
from frugalfit.pool.parquet_folder import Paths, parquet_parts
from frugalfit.pool.pieces import NpyPool


def open_pool(path: Paths, *, columns: Sequence[str] | None = None, drop: Sequence[str] = ()) -> Pool:
    """Open a Parquet file, a folder or list of them, or a .npy file, to be read in blocks. Pass the result as X.

    Row positions run on from one file to the next. A folder's files are taken in order of name, and it is refused if
    their numbers give another order, as `part.10` and `part.2` do. Subfolders named as `year=2026` give a column.

    Args:
        path: The file, the folder, or the Parquet files in their order.
        columns: The Parquet columns to use. By default, all but a stored pandas index.
        drop: Parquet columns to leave out, such as an ID.
    """
    parts = parquet_parts(path, "as open_pool([...])")
    if parts.path.suffix.lower() == ".npy":
        if columns is not None or drop:
            raise InputError("A .npy file has no column names. Leave out columns and drop.")
        return as_pool(NpyPool(parts.path))
    from frugalfit.pool.parquet import ParquetPool
    from frugalfit.pool.parquet_files import ParquetFiles

    files = ParquetFiles(parts)
    kept, dropped = files.require(files.columns if columns is None else columns), files.require(drop)
    return ParquetPool(files, [name for name in kept if name not in dropped])


def as_pool(X: Any, encoding: Encoding | None = None) -> Pool:
    """Return X as a pool. With `encoding`, a table's columns are found by name and get that encoding's levels."""
    pool = _wrap(X, encoding)
    if 0 in pool.shape:
        raise InputError(f"X is empty: its shape is {pool.shape}. Pass at least one row and one column.")
    check_width(pool.shape[1], "X")
    return pool


def is_mixed_frame(X: Any) -> bool:
    """Whether X is a data frame with a column that is not plain numbers, such as text, dates or vectors."""
    frame = _as_frame(X)
    if not isinstance(frame, nw.DataFrame):
        return False
    return not all(dtype.is_numeric() or dtype == nw.Boolean for dtype in frame.schema.dtypes())


def _as_frame(X: Any) -> Any:
    """Return X as a narwhals frame, or unchanged if it is no data frame."""
    try:
        return nw.from_native(X, eager_only=True, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"X has two columns of one name. Rename or drop one. {error}") from error


def _wrap(X: Any, encoding: Encoding | None) -> Pool:
    if isinstance(X, Pool):
        return X.encoded_as(encoding) if encoding else X
    if isinstance(X, str | os.PathLike):
        raise InputError(f"X is a path. To read it in blocks, pass open_pool({str(X)!r}).")
    if hasattr(X, "__dask_graph__"):
        from frugalfit.pool.distributed import DaskPool

        return DaskPool(X, encoding)
    if not isinstance(X, np.ndarray) and not sparse.issparse(X):
        frame = _as_frame(X)
        if isinstance(frame, nw.DataFrame):
            return FramePool(frame, encoding)
        if isinstance(nw.from_native(X, pass_through=True), nw.LazyFrame):
            raise InputError("X is a lazy frame. Collect it, or write it to Parquet and pass open_pool(path).")
    array = sparse.csr_array(X) if sparse.issparse(X) else _real_array(X)
    if array.ndim != 2:
        raise InputError(
            f"X must be a table of rows and columns, but its shape is {array.shape}. "
            "For a single feature, pass X.reshape(-1, 1)."
        )
    if array.dtype.kind not in "biuf":
        raise InputError(f"X holds {array.dtype} values. Pass real numbers, or a data frame for text and dates.")
    return ArrayPool(array)


def _real_array(X: Any) -> Any:
    """Return X as a NumPy array, with NaN in the masked cells of a masked array."""
    try:
        array = np.asarray(np.ma.filled(X.astype(float), np.nan) if np.ma.isMaskedArray(X) else X)
        return array.astype(float) if array.dtype == object else array
    except (TypeError, ValueError) as error:
        raise InputError(f"X is not a table of numbers ({error}). Pass an array, or a data frame for text.") from error
