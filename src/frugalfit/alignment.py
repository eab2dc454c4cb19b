"""Values are matched to rows by position. These checks refuse pandas values whose own index says otherwise."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from frugalfit.arrays import Positions
from frugalfit.errors import InputError


def row_index(table: Any) -> Any:
    """Return the index of a pandas frame or series, or None for anything else."""
    if isinstance(table, np.ndarray | list):
        return None  # An oracle usually returns these, and may be called thousands of times.
    wrapped = nw.from_native(table, eager_only=True, allow_series=True, pass_through=True)
    return nw.maybe_get_index(wrapped) if isinstance(wrapped, nw.DataFrame | nw.Series) else None


def check_row_order(X: Any, **arguments: Any) -> None:
    """Refuse a pandas argument with a value for each row of X, if its index shows another order than X's.

    Such arguments are not aligned by index instead, since an index that was reset on one side alone would then scramble
    them.
    """
    rows = row_index(X)
    for name, values in arguments.items():
        if (index := row_index(values)) is None or (rows is not None and index.equals(rows)):
            continue
        if rows is None or _is_default(rows) or _is_default(index):
            # A default index, or none, conflicts only with the same numbers in another order.
            other = index if rows is None or _is_default(rows) else rows
            if not _is_shuffled_numbering(other):
                continue
        raise InputError(
            f"{name} has an index in another order than the rows of X, or of other rows. {_remedy(rows)}, "
            "or pass .to_numpy() if its values do line up with the rows."
        )


def _remedy(rows: Any) -> str:
    """Say how to put a series in the order of X, whose index is `rows`."""
    if rows is None:
        return "X has no index to compare it with. Pass X as the pandas frame that it came from"
    if not rows.is_unique:
        return "X's index repeats its labels, so they cannot match the two. Make the values from X itself"
    return "Put its values in X's order with .loc[X.index]"


def _is_default(index: Any) -> bool:
    """Whether an index is pandas' own numbering from 0, which says nothing of where the rows came from."""
    return type(index).__name__ == "RangeIndex" and (index.start, index.step) == (0, 1)


def _is_shuffled_numbering(index: Any) -> bool:
    """Whether an index holds the numbers from 0 to n - 1 in another order, as after `frame.sample(frac=1)`."""
    is_numbering = index.dtype.kind in "iu" and np.array_equal(np.sort(index), np.arange(len(index)))
    return is_numbering and not index.is_monotonic_increasing


def check_alignment(name: str, values: Any, rows: Positions, pool_index: Any) -> None:
    """Refuse pandas labels whose own index shows that they belong to other rows than `rows`, or in another order."""
    index = row_index(values)
    if index is None or len(index) != len(rows):
        return
    expected, found = list(rows if pool_index is None else pool_index[rows]), list(index)
    if found == expected or _is_default(index):
        return
    by_index_label = found == list(rows)
    if by_index_label or set(found) == set(expected):
        first = next(k for k in range(len(rows)) if found[k] != expected[k])
        cause = "It was picked by index label" if by_index_label else "It is in another order than the rows"
        raise InputError(
            f"{name} has the index label {found[first]} where the row at position {rows[first]} of X has {expected[first]}. "
            f"{cause}: pick by position, as in y.iloc[rows]. If the labels do line up with the rows, pass .to_numpy()."
        )
