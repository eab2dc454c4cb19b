"""How one target of a campaign stands, in plain words and as JSON."""

import math
from dataclasses import dataclass, field

from frugalfit.campaign.advice import Advice, estimated_cost
from frugalfit.campaign.doubts import Doubt
from frugalfit.fitting.summary import Summary
from frugalfit.fronts import command
from frugalfit.inference.uncertainty import Reason
from frugalfit.notices import Notice
from frugalfit.records import Record, nullable
from frugalfit.wording import rough

TARGET_KEYS = (
    "error", "error_scope", "error_if_doubled", "spread", "flexible_error", "repeat_noise", "wild", "coefficients",
    "intercept", "intervals", "standard_errors", "p_values", "dependent", "excess_bound", "bound_reason", "more_labels",
    "more_cost", "explained",
)  # fmt: skip
"""The keys of `TargetStatus.to_record`. A status with no model has them too, as nulls."""


@dataclass(frozen=True)
class TargetStatus:
    """How well one target is known, and what the stopping rules make of it."""

    name: str
    summary: Summary = field(repr=False)
    advice: Advice
    doubts: list[Doubt]
    flexible_error: float | None
    """The flexible model's error, if the campaign is linear and that model would be clearly better."""
    repeat_noise: float | None
    """The standard deviation of one row's readings."""

    @property
    def labels(self) -> int:
        """How many labels the target has."""
        return self.summary.labels

    @property
    def accuracy(self) -> str:
        """Sentences on how far the predictions miss."""
        return self.summary.accuracy

    @property
    def closeness(self) -> str:
        """Sentences on how close the trend is to the one that labelling every row would give."""
        return self.summary.closeness

    def outlook(self, digits: int = 3) -> str | None:
        """Say what twice the labels would do to the error, or return None if there is nothing to forecast."""
        summary, price = self.summary, self.advice.price
        if not summary.has_error or summary.is_exact or summary.reason == Reason.ALL_LABELS:
            return None
        cost = f", costing about {estimated_cost(summary.labels, price)} more," if price else ""
        if not summary.doubled < 0.98 * summary.error.value:
            return f"Twice as many labels{cost} would hardly lower the error."
        return f"Twice as many labels{cost} should bring the error down to about {rough(summary.doubled, digits)}."

    @property
    def noise(self) -> str | None:
        """Sentences on how repeated readings scatter, or None if no row was read twice."""
        if self.repeat_noise is None:
            return None
        if not self.repeat_noise:
            return "Repeated readings of a row agree exactly."
        return (
            f"Repeated readings of a row scatter by about {rough(self.repeat_noise)}. That is the noise of the "
            "measurement itself: no model can predict a single reading more closely."
        )

    @property
    def notices(self) -> list[Notice]:
        """What the user should know before trusting this target's model."""
        found = [doubt.notice for doubt in self.doubts]
        if self.flexible_error is not None:
            text = (
                f"This campaign predicts with a linear model. The flexible one would miss by about "
                f"{rough(self.flexible_error)} with the same labels. "
                f"Switch with {command('configure', model='flexible')}."
            )
            found.append(Notice("flexible_is_better", text, self.name))
        elif self.summary.warning and not self.doubts:  # One slip is enough to make a model look poor.
            found.append(Notice("poor_model", self.summary.warning, self.name))
        return found

    @property
    def warnings(self) -> list[str]:
        """The text of each notice."""
        return [notice.text for notice in self.notices]

    def to_record(self) -> Record:
        """Return the target's keys of the status as JSON."""
        summary, price, more = self.summary, self.advice.price, self.advice.more_labels
        fit, has_error = summary.fit, summary.has_error
        error = dict(zip(("value", "low", "high"), map(_number, summary.error), strict=True))
        return {
            "error": error if has_error else None,
            "error_scope": fit.error.scope if fit.error and has_error else None,
            "error_if_doubled": _number(summary.doubled) if has_error else None,
            "spread": _number(summary.spread),
            "flexible_error": self.flexible_error,
            "repeat_noise": self.repeat_noise,
            "wild": [doubt.id for doubt in self.doubts],
            "coefficients": dict(zip(summary.names, nullable(fit.coef), strict=True)),
            "intercept": _number(fit.intercept),
            "intervals": dict(zip(summary.names, nullable(summary.intervals), strict=True)),
            "standard_errors": dict(zip(summary.names, nullable(summary.table.standard_errors[1:]), strict=True)),
            "p_values": dict(zip(summary.names, nullable(summary.table.p_values[1:]), strict=True)),
            "dependent": summary.dependent,
            "excess_bound": _number(summary.bound),
            "bound_reason": summary.reason,
            "more_labels": more,
            "more_cost": None if more is None or price is None else more * price,
            "explained": _number(summary.explained),
        }


def _number(value: float) -> float | None:
    """Return a number as JSON can hold it, with None for NaN and infinity."""
    return float(value) if math.isfinite(value) else None
