"""Applying fitted functions to a pool's rows, in memory that does not grow with the pool beyond the result."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from frugalfit.arrays import Block, Floats
from frugalfit.errors import InputError
from frugalfit.pool import Pool, as_pool
from frugalfit.pool.encoding import Encoding
from frugalfit.pool.tiles import report_non_finite


def pool_like(X: Any, encoding: Encoding | None, width: int) -> Pool:
    """Read X with the encoding of the pool that a model was fitted on, and check that it has as many columns."""
    pool = as_pool(X, encoding)
    if pool.shape[1] != width:
        raise InputError(f"X has {pool.shape[1]} columns, but the model was fitted on {width}. Pass the same columns.")
    return pool


def map_rows(pool: Pool, functions: Sequence[Callable[[Block], Floats]]) -> Floats:
    """Apply each function to all the pool's rows, in one pass.

    A function returns an array whose first axis is the rows. The results are stacked along a new last axis.
    """
    result = None
    for start, values in pool.map(partial(_apply, functions=functions)):
        if values is None:
            report_non_finite(pool)
        if result is None:
            result = np.empty((len(pool), *values.shape[1:]), values.dtype)
        result[start : start + len(values)] = values
    assert result is not None
    return result


def _apply(block: Block, start: int, *, functions: Sequence[Callable[[Block], Floats]]) -> tuple[int, Floats | None]:
    if not np.isfinite(block.data if sparse.issparse(block) else block).all():
        return start, None
    return start, np.stack([function(block) for function in functions], axis=-1)
