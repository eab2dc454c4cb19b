"""How one target's error has fallen as labels came in, and how it should go on falling."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.fitting.fit import Fit

_FORECAST_POINTS = 30


@dataclass(frozen=True)
class ErrorHistory:
    """The data of a learning curve. A stage is a fit to the labels that there were at some time."""

    counts: Floats
    """The number of labels at each stage."""
    errors: Floats
    """Each stage's error with its low and high limits, in shape (stages, 3)."""
    ahead: Floats
    """Larger numbers of labels. There are none if the last stage has no error to forecast from."""
    forecast: Floats
    """The error to expect at each of those."""
    spread: float | None
    """The error of guessing the average for every row."""

    @classmethod
    def of(cls, stages: Sequence[Fit], target: int, confidence: float, goal: float | None = None) -> "ErrorHistory":
        """The `stages` are fits to growing parts of one sample. The forecast runs on until it reaches the `goal`, but
        to no less than twice the labels and no more than five times.
        """
        errors = np.array([tuple(fit.targets[target].rmse(confidence)) for fit in stages])
        if not (last := stages[-1].targets[target].error) or not np.isfinite(last.value):
            return cls(label_counts(stages, target), errors, np.empty(0), np.empty(0), None)
        needed = (goal and last.labels_needed(goal, confidence)) or 0
        ahead = np.linspace(last.labels, np.clip(needed, 2 * last.labels, 5 * last.labels), _FORECAST_POINTS).round()
        forecast = np.array([last.forecast(int(count)) for count in ahead])
        return cls(label_counts(stages, target), errors, ahead, forecast, last.spread)


def label_counts(stages: Sequence[Fit], target: int) -> Floats:
    return np.array([np.isfinite(fit.target_values(target)).sum() for fit in stages], float)
