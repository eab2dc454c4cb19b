"""Stopping once the limits of a mean, a total or a share are narrow enough."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from frugalfit.errors import InputError
from frugalfit.fronts import option
from frugalfit.geometry import PoolProfile
from frugalfit.goals.passing import PassingShare
from frugalfit.goals.stopping.rule import InterimAnalysis, Stop, StoppingRule, labels_lacking
from frugalfit.inference.estimate import Estimate
from frugalfit.inference.spec import Spec
from frugalfit.wording import percent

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
        excess = (width / self.margin) ** 2
        if analysis.is_automatic:
            excess *= 1 + math.sqrt(2 / labels)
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
            "A margin needs a budget too, since a narrow margin may take most of the pool. "
            f"Give the most that you will spend as {option('budget')}."
        )


@dataclass(frozen=True)
class RelativeMarginRule(StoppingRule):
    """Stop once labels have fallen on both sides of the specs, and two looks in a row agree and are within the margin.

    The earlier look is a fit without the latest labels. Those were aimed at its doubts, so they put it to the test.
    """

    reached = Stop.MARGIN
    margin: float
    specs: Sequence[Spec]
    first_size: int
    """The number of labels in the first round."""

    def labels_remaining(self, analysis: InterimAnalysis) -> int | Stop | None:
        if not self.describe(analysis.target):
            return None
        share, confidence = PassingShare(analysis.fit, analysis.profile, self.specs), analysis.confidence
        labels = int(analysis.fit.has_label.sum())
        # No forecast goes beyond twice the labels, since the limits may narrow at once when the model finds its form.
        if not (share.has_model and all(share.sides_seen)):
            return labels
        now, floor = share.estimate(confidence), share.pool_margin(confidence)
        if _margin_of(now) <= self.margin:
            return 0 if not analysis.rows_left or self._is_confirmed(analysis, now) else math.ceil(labels / 10)
        # The model's doubt and the pool's own error are independent, so their squares add.
        room = math.sqrt(self.margin**2 - floor**2) if floor < self.margin else self.margin
        excess = _margin_of(share.within_pool(confidence)) / room
        if floor >= self.margin and excess <= 1:
            return Stop.SMALL_POOL
        return max(math.ceil(labels * min(excess - 1, 1)), 1)

    def describe(self, target: int) -> str | None:
        return f"a relative margin of {percent(self.margin)} on the share" if target == self.specs[0].target else None

    def least_labels(self, profile: PoolProfile) -> int:
        return self.first_size

    def default_budget(self, profile: PoolProfile) -> int:
        raise InputError(
            "A margin needs a budget too, since noise may put it out of reach. "
            f"Give the most that you will spend as {option('budget')}."
        )

    def _is_confirmed(self, analysis: InterimAnalysis, now: Estimate) -> bool:
        if (fit := analysis.earlier_fit()) is None:
            return False
        share = PassingShare(fit, analysis.profile, self.specs)
        if not (share.has_model and all(share.sides_seen)):
            return False
        before = share.estimate(analysis.confidence)
        return bool(_margin_of(before) <= self.margin and abs(now.value - before.value) <= self.margin * before.value)


def _margin_of(share: Estimate) -> float:
    """Return the distance to the further limit, as a part of the share."""
    return max(share.high - share.value, share.value - share.low) / share.value if share.value else math.inf
