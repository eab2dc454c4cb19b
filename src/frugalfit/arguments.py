"""The types and the checks of single arguments.

Names such as those that `model=` takes are listed as types, so that editors complete them. Each check returns the value
in a plain type, or raises an error that names the remedy.
"""

import math
import os
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np

from frugalfit.arrays import NO_ROWS, Floats, Positions
from frugalfit.errors import InputError

ModelName: TypeAlias = Literal["linear", "flexible"]
LossName: TypeAlias = Literal["logistic", "poisson"]
MethodName: TypeAlias = Literal[
    "auto", "uniform", "lewis", "volume", "leveraged-volume", "distinct-volume", "one-stage", "two-stage", "pivotal",
    "reverse-volume", "rejection-volume", "bss",
]  # fmt: skip
LinkName: TypeAlias = Literal["identity", "relu", "leaky_relu", "softplus", "sigmoid", "tanh", "clip", "auto"]
LinkText: TypeAlias = LinkName | str
"""A link's name may carry numbers, as "sigmoid:0:100" does, so any text has to pass."""
Penalty: TypeAlias = float | Literal["auto"]


class Regressor(Protocol):
    """What frugalfit uses of a scikit-learn regressor."""

    def fit(self, X: Any, y: Any, /) -> Any: ...

    def predict(self, X: Any, /) -> Any: ...

    def get_params(self) -> Any: ...


def check_count(name: str, value: Any) -> int:
    """Return a whole number of at least 1. A float such as 1e3 is taken too."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not whole or value < 1:
        raise InputError(f"{name} must be a positive whole number, not {value!r}. Pass a count such as 100.")
    return int(value)


def check_p(p: Any) -> float:
    if not isinstance(p, Real) or not 1 <= float(p) < math.inf:
        raise InputError(
            f"p must be a finite number of at least 1, not {p!r}. "
            "Use p=2 for least squares, or p=1 for a fit that resists outliers."
        )
    return float(p)


def check_probability(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must lie between 0 and 1, not {value!r}. Write 90% as 0.9.")
    return float(value)


def check_epsilon(epsilon: Any) -> float:
    if not isinstance(epsilon, Real) or not 0 < float(epsilon) < math.inf:
        raise InputError(
            f"epsilon must be a positive number, not {epsilon!r}. "
            "Use 0.1 for a fit within 10% of the one that labelling every row would give."
        )
    return float(epsilon)


def check_positions(name: str, rows: Any, n: int | None = None) -> Positions:
    """Return row positions, from a list of them or from a Boolean mask over a pool of `n` rows."""
    values = np.asarray(sorted(rows) if isinstance(rows, set | frozenset) else rows)
    if values.size == 0:
        return NO_ROWS
    if values.dtype == bool and values.ndim == 1 and n in (None, len(values)):
        return np.flatnonzero(values)
    if values.ndim != 1 or values.dtype.kind not in "iu":
        raise InputError(f"{name} must be a list of row positions (whole numbers), or one Boolean for each row of X.")
    outside = values[(values < 0) | (values >= (math.inf if n is None else n))]
    if outside.size:
        last = "" if n is None else f" to {n - 1}"
        raise InputError(f"{name} holds {outside[0]}, which is not a row of X. Positions count from 0{last}.")
    return values.astype(np.intp)


def distinct_groups(groups: Any, size: int) -> tuple[np.ndarray, Positions]:
    """Return the distinct groups in sorted order, and for each of the `size` rows the number of its group."""
    values = np.asarray(groups)
    if values.shape != (size,):
        raise InputError(f"groups has shape {values.shape}, but X has {size} rows. Give a group for each row.")
    # NumPy would turn a NaN in a list of texts into the text "nan".
    cells = np.array(groups, dtype=object) if isinstance(groups, list | tuple) else values
    missing = groups.isna() if hasattr(groups, "isna") else (cells != cells) | np.equal(cells, np.array(None))
    if np.any(missing):
        raise InputError(f"groups is missing for row {np.flatnonzero(missing)[0]}. Give every row a group.")
    return np.unique(values.astype(str) if values.dtype == object else values, return_inverse=True)


def as_part(where: Any, size: int) -> Positions | None:
    """Turn a Boolean mask into a domain number for each row: 0 inside the mask, and -1 for rows in no domain."""
    if where is None:
        return None
    mask = np.asarray(where)
    if mask.dtype != bool or mask.shape != (size,):
        raise InputError(
            f"where must be True or False for each of the {size} rows of X, but it has {mask.dtype} values of shape "
            f"{mask.shape}. Pass a mask such as X[:, 0] > 5."
        )
    if not mask.any():
        raise InputError("where is False for every row, so there is nothing to add up. Check its condition.")
    return mask - np.intp(1)


def check_error(error: Any, name: str = "error") -> float:
    if isinstance(error, bool) or not isinstance(error, Real) or not 0 < float(error) < math.inf:
        raise InputError(f"{name} must be a positive number in the target's own units, not {error!r}.")
    return float(error)


def existing_path(source: str | os.PathLike[str]) -> Path:
    if not (path := Path(source)).exists():
        raise InputError(f"There is no file {path}. Check its name and folder.")
    return path


def check_folder_of(path: Path) -> None:
    """Refuse a path to write to if its folder does not exist."""
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} to hold {path.name}. Make it first.")


def check_row_values(name: str, values: Any) -> Floats:
    """Return the values as a 1-D array, and refuse them unless each is a finite number."""
    try:
        found = np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers ({error}). Give one for each row of X.") from error
    if found.ndim != 1:
        raise InputError(f"{name} have shape {found.shape}. Give one number for each row of X.")
    if (missing := np.flatnonzero(~np.isfinite(found))).size:
        raise InputError(f"{name} have no number for row {missing[0]}. Fill it in, or leave the row out of X.")
    return found
