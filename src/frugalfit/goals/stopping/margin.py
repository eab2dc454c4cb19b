"""Stopping once the limits of a mean or a total are narrow enough."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from frugalfit.errors import InputError
from frugalfit.geometry import PoolProfile
from frugalfit.goals.stopping.rule import InterimAnalysis, Stop, StoppingRule, labels_lacking
from frugalfit.inference.estimate import Estimate

# The first analysis comes after this many labels, the textbooks' rule of thumb for when a variance can be trusted.
_LEAST_LABELS = 30


@dataclass(frozen=True)
class MarginRule(StoppingRule):
    """Stop once both limits of an estimate lie within `margin` of it."""

    reached = Stop.MARGIN
    margin: float
    estimate: Callable[[InterimAnalysis], Estimate]
    description: str
    target: int | None = None
    """The one target that the margin is for, or None if it is for each."""

    def labels_remaining(self, analysis: InterimAnalysis) -> int | Stop | None:
        if not self.describe(analysis.target):
            return None
        (value, low, high), uncertainty = self.estimate(analysis), analysis.target_fit.uncertainty
        labels, lacking = uncertainty.drawn, labels_lacking(analysis)
        if low == high:
            return 0
        if not math.isfinite(width := max(high - value, value - low)):
            return Stop.UNBOUNDED if uncertainty.stays_biased else max(labels, lacking)
        # Stopping at the first analysis that passes favours those whose variance came out low. So the variance is
        # raised by its own standard error, which is sqrt(2 / m) of it for normal labels.
        excess = (width / self.margin) ** 2 * (1 + analysis.is_automatic * math.sqrt(2 / labels))
        if excess <= 1:
            return lacking
        # The variance of the mean of m labels from N rows is in proportion to 1 / m - 1 / N.
        size = labels + analysis.rows_left
        return max(math.ceil(1 / ((1 / labels - 1 / size) / excess + 1 / size)) - labels, lacking, 1)

    def describe(self, target: int) -> str | None:
        return self.description if self.target in (None, target) else None

    def least_labels(self, profile: PoolProfile) -> int:
        return _LEAST_LABELS

    def default_budget(self, profile: PoolProfile) -> int:
        raise InputError(
            "margin needs a budget too, since a narrow margin may take most of the pool. "
            "Pass the most that you will spend."
        )
