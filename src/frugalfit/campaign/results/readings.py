"""Recording a sheet's readings for one row and target, given those that the row has already."""

import math
from collections.abc import Callable
from typing import Literal

from frugalfit.campaign.storage.journal import Journal
from frugalfit.campaign.storage.rows import Row
from frugalfit.errors import InputError
from frugalfit.fronts import option
from frugalfit.tables.readings import side_of

Effect = Literal["labelled", "failed", "corrected", "repeated", "known"]


def is_same(a: float, b: float) -> bool:
    """Whether two labels agree in the digits that a spreadsheet keeps and in their side of a limit, or both failed."""
    return (math.isclose(a, b, rel_tol=1e-14) and side_of(a) == side_of(b)) or (math.isnan(a) and math.isnan(b))


def take_readings(
    journal: Journal,
    row: Row,
    target: str,
    told: list[float],
    source: str,
    where: Callable[[], str],
    *,
    correct: bool,
    repeats: bool,
    replaces_mean: bool,
) -> Effect:
    """Record the readings in `told`, which is [NaN] for a failure, and return what that changed.

    `source` names the file, and `where()` begins a message about the row. `correct` allows a label to be replaced, and
    `repeats` allows readings to be added to it. With `replaces_mean`, a lone value takes the place of the readings even
    if it is their mean.
    """
    if {-1, 1} <= set(map(side_of, told)):
        raise InputError(f"{where()}: its readings lie below one limit and above another. Keep those of one kind.")
    present, result = row.readings(target), row.result(target)
    has_label, is_failure = result is not None and not math.isnan(result), math.isnan(told[0])
    new, dropped = _without(told, present), _without(present, told)
    # An exported sheet has the mean in place of the readings.
    is_mean = result is not None and len(told) == 1 and is_same(told[0], result)
    if not (new or dropped) or (is_mean and not replaces_mean):
        return "known"
    # An old sheet, told again, must not undo what came after it.
    told_before = any(not _without(told, version) for version in row.versions(target))
    if told_before and not correct and (has_label or not is_failure):
        return "known"
    if has_label and repeats and not dropped:
        for reading in new:
            journal.record(row, target, reading, source, is_repeat=True)
        return "repeated"
    if has_label and not correct:
        has = f"the label {result!r}" if len(present) == 1 else f"the readings {', '.join(map(repr, present))}"
        more = (
            ""
            if is_failure
            else f" To add readings, list all of them, a line each, and pass {option('repeats', True)}."
        )
        raise InputError(
            f"{where()}: it already has {has}. To change labels on purpose, pass {option('correct', True)}.{more}"
        )
    journal.record_readings(row, target, told, source)
    if has_label:
        return "corrected"
    return "failed" if is_failure else "labelled"


def _without(readings: list[float], others: list[float]) -> list[float]:
    """Remove one matching reading for each of `others`, and return those that are left."""
    left = list(readings)
    for other in others:
        if (match := next((k for k, reading in enumerate(left) if is_same(reading, other)), None)) is not None:
            del left[match]
    return left
