"""Reading the labels that users give, and refusing those that no model could take."""

from typing import Any, TypeAlias

import numpy as np

from frugalfit.alignment import check_alignment
from frugalfit.arrays import Floats, Positions
from frugalfit.errors import InputError
from frugalfit.limits import MAX_LABEL
from frugalfit.losses import Loss
from frugalfit.sampling.selection import Selection

CensoredLabels: TypeAlias = Any
"""An array of floats. If any label lay beyond a limit it is of objects, with text such as "<0.5" for those."""
_SIGNS = {"<": -1, "≤": -1, ">": 1, "≥": 1}


def as_labels(name: str, values: Any, count: int) -> CensoredLabels:
    """Return labels of shape (count,) or (count, targets). NaN, or any library's missing value, is one that failed."""
    try:
        if np.ma.isMaskedArray(values):
            values = np.ma.filled(values.astype(float), np.nan)
        elif hasattr(values, "isna"):
            values = np.where(values.isna(), np.nan, values.to_numpy(dtype=object))
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        labels = with_censoring(*split_labels(np.array(values, ndmin=1)))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} must be real numbers ({error}). Use NaN for a label that failed, "
            "and text such as '<0.5' or '>200' for one that lies beyond a limit."
        ) from error
    if labels.ndim > 2 or len(labels) != count or 0 in labels.shape[1:]:
        raise InputError(
            f"{name} has shape {labels.shape}, but there are {count} rows to label. "
            "Give one label for each row, in the rows' order, with NaN for any that failed."
        )
    return labels


def split_labels(told: CensoredLabels) -> tuple[Floats, Floats | None]:
    """Return the numbers, and the censoring: -1 below a limit, 1 above one, and else 0. It is None if all are exact."""
    if told.dtype.kind not in "OU":
        return told.astype(float), None
    cells = told.ravel().tolist()
    censoring = np.array([_SIGNS.get(cell.strip()[:1], 0) if isinstance(cell, str) else 0 for cell in cells], float)
    numbers = np.array(
        [cell.strip()[1:].removeprefix("=") if side else cell for cell, side in zip(cells, censoring, strict=True)],
        float,
    )
    if not np.isfinite(numbers[censoring != 0]).all():
        raise ValueError("a limit is not finite")
    return numbers.reshape(told.shape), censoring.reshape(told.shape) if censoring.any() else None


def with_censoring(values: Floats, censoring: Floats | None) -> CensoredLabels:
    """Undo `split_labels`: write each label that lies beyond a limit as text again."""
    if censoring is None:
        return values
    told = values.astype(object)
    told[censoring != 0] = [
        f"{'<' if side < 0 else '>'}{value!r}"
        for side, value in zip(censoring[censoring != 0], values[censoring != 0].tolist(), strict=True)
    ]
    return told


def numbers_of(told: CensoredLabels) -> Floats:
    return split_labels(told)[0]


def check_label_range(value: Any) -> tuple[float, float]:
    try:
        low, high = (None, None) if value is None else value
        low, high = -np.inf if low is None else float(low), np.inf if high is None else float(high)
    except (TypeError, ValueError) as error:
        raise InputError(f"label_range must be (low, high), with None for an open end, not {value!r}.") from error
    if not low < high:
        raise InputError(f"label_range from {low:g} to {high:g} is empty. Give the lower end first.")
    return low, high


def check_within(name: str, told: CensoredLabels, rows: Any, label_range: tuple[float, float]) -> None:
    (labels, censoring), (low, high) = split_labels(told), label_range
    is_outside = (labels < low) | (labels > high)
    if censoring is not None:
        is_outside = np.where(censoring < 0, labels <= low, np.where(censoring > 0, labels >= high, is_outside))
    if (outside := np.argwhere(is_outside)).size:
        raise InputError(
            f"{name} is {told[tuple(outside[0])]} for row {rows[outside[0, 0]]}, but labels lie from {low:g} to {high:g}. "
            "Correct it, or widen the range."
        )


def failed_rows(sample: Selection, labels: CensoredLabels) -> Positions:
    """Return the positions that were asked for and gave no label for any target."""
    return sample.indices[np.isnan(numbers_of(labels)).all(axis=tuple(range(1, labels.ndim)))]


def check_finite(name: str, told: CensoredLabels, rows: Any) -> None:
    labels = numbers_of(told)
    if (infinite := np.argwhere(np.isinf(labels))).size:
        raise InputError(f"{name} is infinite for row {rows[infinite[0, 0]]}. Use NaN for a label that failed.")
    if (huge := np.argwhere(np.abs(labels) > MAX_LABEL)).size:
        raise InputError(
            f"{name} is {labels[tuple(huge[0])]:g} for row {rows[huge[0, 0]]}, and the limit is {MAX_LABEL:g}. "
            "Use a larger unit or a logarithm, or mark the label as failed."
        )


def check_size(labels: Floats) -> None:
    if 0 < (largest := np.nanmax(np.abs(labels), initial=0)) < 1 / MAX_LABEL:
        raise InputError(f"The labels are at most {largest:g}, which is too small to compute with. Use a smaller unit.")


def check_outcomes(name: str, told: CensoredLabels, rows: Any, loss: Loss) -> None:
    labels = numbers_of(told)
    if (refused := np.argwhere(loss.refuses(labels))).size:
        raise InputError(
            f"{name} is {labels[tuple(refused[0])]:g} for row {rows[refused[0, 0]]}, but loss {loss.name!r} takes "
            f"{loss.takes}. Correct it, or use another loss."
        )


def label_names(values: Any) -> tuple[str, ...]:
    """Return the targets' names, if the labels are a frame or a named series."""
    names: Any = values.columns if hasattr(values, "columns") else [getattr(values, "name", None)]
    return tuple(names) if all(isinstance(name, str) and name for name in names) else ()


def earlier_labels(sample: Selection, labels: Any, index: Any) -> CensoredLabels:
    """Check and return the labels that come with an earlier sample. `index` is the pool's, if it is a pandas frame."""
    if labels is None and len(sample):
        raise InputError("The rows in after= need their labels. Pass them as labels=, in the order of after.indices.")
    if labels is not None and not len(sample) and np.size(labels):
        raise InputError(
            "labels= was given without the rows that they belong to. Pass those as after=Sample.given(positions)."
        )
    values = as_labels("labels", [] if labels is None else labels, len(sample))
    check_finite("labels", values, sample.indices)
    check_outcomes("labels", values, sample.indices, sample.options.loss)
    check_alignment("labels", labels, sample.indices, index)
    return values
