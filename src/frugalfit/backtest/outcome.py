"""What one method achieved at one budget, over all of a backtest's trials."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.goals import GOALS
from frugalfit.goals.scoring import Measure
from frugalfit.records import Record
from frugalfit.wording import rough

STRAIGHT_ERROR = Measure("median_straight_error", "without", rough)
"""With `link="auto"` and no goal, the same trials are run without a link too, and this is their error."""


def every_measure() -> dict[str, Measure]:
    """Return the measures of all goals, by their keys."""
    return {measure.key: measure for goal in GOALS.values() for measure in goal.measures}


@dataclass(frozen=True)
class Outcome:
    """One method at one budget, with medians and the 10th and 90th percentiles over the trials.

    The excess is how far the trend's loss over the whole table lies above that of a fit to all labels, as a share of
    the latter. It is None under a goal, and if the table has too few rows for its columns to have such a fit. The error
    is the root mean square error of the predictions on the rows that were left unlabelled, and None if there were none.
    """

    method: str
    budget: int
    median_excess: float | None
    excess_10: float | None
    excess_90: float | None
    mean_labels: float
    trials: int
    median_error: float | None
    error_10: float | None
    error_90: float | None
    scores: dict[str, float] = field(default_factory=dict)
    """The goal's own measures, by their keys. One that most trials could not give is left out."""

    @classmethod
    def of(cls, method: str, budget: int, trials: list[dict[str, float]], measures: Sequence[Measure]) -> "Outcome":
        """Summarise the trials, each of which has "labels", "excess", "error" and the keys of the `measures`."""
        found = {key: np.array([trial[key] for trial in trials], float) for key in trials[0]}
        scores = {each.key: float(each.over_trials(found[each.key])) for each in measures}
        known = {key: score for key, score in scores.items() if np.isfinite(score)}
        excesses, errors = _quantiles(found["excess"]), _quantiles(found["error"])
        return cls(method, budget, *excesses, float(found["labels"].mean()), len(trials), *errors, known)

    def to_record(self) -> Record:
        """Return a flat record with the same keys under every goal. A measure that does not apply is None."""
        record = asdict(self)
        scores = record.pop("scores")
        return record | dict.fromkeys([*every_measure(), STRAIGHT_ERROR.key]) | scores


def _quantiles(values: Floats) -> tuple[float | None, float | None, float | None]:
    if np.isnan(values).all():
        return None, None, None
    median, low, high = np.nanquantile(values.clip(max=1e300), [0.5, 0.1, 0.9]).tolist()
    return median, low, high
