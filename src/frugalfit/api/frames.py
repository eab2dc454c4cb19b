"""A model's answers as data frames."""

from typing import TYPE_CHECKING, Any

import narwhals.stable.v2 as nw
import numpy as np

from frugalfit.arrays import Floats, Mask
from frugalfit.errors import InputError

if TYPE_CHECKING:
    import polars as pl


def prediction_frame(X: Any, targets: list[str], values: Floats, limits: Floats, outside: Mask) -> Any:
    """Lay out the predictions for X in a frame of X's own library, with its index. An array gets a polars frame."""
    columns: dict[str, Any] = {}
    values, limits = values.reshape(-1, len(targets)), limits.reshape(-1, len(targets), 2)
    for k, name in enumerate(targets):
        columns |= {name: values[:, k], f"{name}_low": limits[:, k, 0], f"{name}_high": limits[:, k, 1]}
    columns["outside"] = outside
    if len(columns) != 3 * len(targets) + 1:
        raise InputError(
            f"The names {targets!r} clash with the added columns NAME_low, NAME_high or 'outside'. Rename the targets."
        )
    given = nw.from_native(X, eager_only=True, pass_through=True)
    backend: Any = nw.get_native_namespace(given) if isinstance(given, nw.DataFrame) else "polars"
    frame = nw.from_dict(columns, backend=backend).to_native()
    if isinstance(given, nw.DataFrame) and (index := nw.maybe_get_index(given)) is not None:
        frame.index = index
    return frame


def coefficient_frame(targets: list[str], features: list[str], coef: Floats, intervals: Floats) -> "pl.DataFrame":
    """Lay out the coefficients and their intervals, with a row for each target and feature."""
    import polars as pl

    low, high = intervals.reshape(-1, 2).T
    names = {"target": np.repeat(targets, len(features)), "feature": features * len(targets)}
    return pl.DataFrame(names | {"coefficient": coef.ravel(), "low": low, "high": high})
