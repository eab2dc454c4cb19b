"""From whatever the user passes as X to a pool."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from frugalfit.errors import InputError
from frugalfit.limits import check_width
from frugalfit.pool.base import Pool
from frugalfit.pool.encoding import Encoding
from frugalfit.pool.frames import FramePool
from frugalfit.pool.memory import ArrayPool


def as_pool(X: Any, encoding: Encoding | None = None) -> Pool:
    """Wrap X. A table is read by `encoding` if one is given: by column name, with its categories."""
    pool = _wrap(X, encoding)
    if 0 in pool.shape:
        raise InputError(f"X is empty: its shape is {pool.shape}. Pass at least one row and one column.")
    check_width(pool.shape[1], "X", "Keep fewer columns, or reduce them first with PCA.")
    return pool


def _wrap(X: Any, encoding: Encoding | None) -> Pool:
    if isinstance(X, Pool):
        return X
    if not isinstance(X, np.ndarray):
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            return FramePool(frame, encoding)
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
    try:
        array = np.asarray(np.ma.filled(X.astype(float), np.nan) if np.ma.isMaskedArray(X) else X)
        return array.astype(float) if array.dtype == object else array
    except (TypeError, ValueError) as error:
        raise InputError(f"X is not a table of numbers ({error}). Pass an array, or a data frame for text.") from error
