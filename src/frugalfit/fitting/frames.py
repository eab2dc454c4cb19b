"""A model's answers as data frames."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import narwhals.stable.v2 as nw
import numpy as np

from frugalfit.errors import InputError
from frugalfit.wording import counted

if TYPE_CHECKING:
    import polars as pl

    from frugalfit.fitting.model import Model


def target_names(model: "Model", names: str | Sequence[str] | None) -> list[str]:
    count = len(model.targets)
    if names is None:
        return list(model.target_names) or (["y"] if count == 1 else [f"y{k}" for k in range(count)])
    given = [names] if isinstance(names, str) else list(map(str, names))
    if len(given) != count or len(set(given)) != count:
        raise InputError(f"The model has {counted(count, 'target')}. Give each a name of its own, not {given!r}.")
    return given


def prediction_frame(model: "Model", X: Any, confidence: float, names: str | Sequence[str] | None) -> Any:
    targets = target_names(model, names)
    columns: dict[str, Any] = {}
    values = model.predict(X).reshape(-1, len(targets))
    limits = model.predict_interval(X, confidence).reshape(-1, len(targets), 2)
    for k, name in enumerate(targets):
        columns |= {name: values[:, k], f"{name}_low": limits[:, k, 0], f"{name}_high": limits[:, k, 1]}
    columns["outside"] = model.outside(X)
    if len(columns) != 3 * len(targets) + 1:
        raise InputError(f"The names {targets!r} clash with the columns for the limits, or 'outside'. Choose others.")
    given = nw.from_native(X, eager_only=True, pass_through=True)
    backend: Any = nw.get_native_namespace(given) if isinstance(given, nw.DataFrame) else "polars"
    frame = nw.from_dict(columns, backend=backend).to_native()
    if isinstance(given, nw.DataFrame) and (index := nw.maybe_get_index(given)) is not None:
        frame.index = index
    return frame


def coefficient_frame(model: "Model", confidence: float, names: str | Sequence[str] | None) -> "pl.DataFrame":
    import polars as pl

    targets, features = target_names(model, names), model.feature_names
    low, high = model.intervals(confidence).reshape(-1, 2).T
    return pl.DataFrame(
        {
            "target": np.repeat(targets, len(features)),
            "feature": features * len(targets),
            "coefficient": model.coef.ravel(),
            "low": low,
            "high": high,
        }
    )
