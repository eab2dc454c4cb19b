"""One target's results, with the sentences that explain them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from frugalfit.arrays import Floats, Positions
from frugalfit.fitting.coefficient_table import CoefficientTable
from frugalfit.fitting.target import TargetFit
from frugalfit.fronts import command, option, worded
from frugalfit.inference.estimate import Estimate
from frugalfit.inference.prediction_error import Scope
from frugalfit.inference.uncertainty import Reason
from frugalfit.losses import Loss
from frugalfit.models.link_checks import misplaced_plateaus
from frugalfit.wording import listed, percent, rough

# A model that explains less of the labels' variation than this is called poor. Yes-or-no labels and counts are mostly
# chance even to the true model, so their threshold is lower. These round numbers only decide when to warn.
_POOR, _POOR_FOR_OUTCOMES = 0.5, 0.03
_LEAST_LABELS_TO_JUDGE = 20
# An error below this share of the target's spread is rounding, and is shown as 0.
_ROUNDING = 1e-10

CAUSES = {
    Reason.TOO_FEW: "there are too few labels",
    Reason.HAND_PICKED: (
        f"labels that frugalfit did not choose say little about the other rows. Order some with {command('ask')}"
    ),
    Reason.ALL_EQUAL: "all the labels are equal, so they show nothing of how the target varies",
    Reason.NEW_ROWS: "the rows that were added are unlike the rest, and need labels of their own",
    Reason.PLATES: (
        "every order so far was limited to one setting, so the rows at some other settings could not be picked. "
        f"Order at those settings too, or without {option('same')} and {option('at')}"
    ),
    Reason.CENSORED: "some labels are only known to lie beyond a limit",
    Reason.GAP: (
        "the rows that failed, are barred or are pending make up a whole region of the pool, and labels from "
        "elsewhere say little about that region"
    ),
    Reason.FAILURES_SUSPECT: (
        "the rows that failed or are pending tend to be those with unusually high or low predictions. "
        "That may be a coincidence, and more labels will show whether it is"
    ),
    Reason.FAILURES_INFORMATIVE: (
        "the rows that failed are those with unusually high or low predictions, so the labels that came back are not "
        "typical of the pool. Measure the failed rows another way"
    ),
}
"""Why a bound or an interval is missing, worded to follow a colon."""

_SCOPES = {
    Scope.UNLABELLED: "on the pool's unlabelled rows",
    Scope.REST: "on the pool's unlabelled rows, outside the region where rows fail or are barred",
    Scope.NEW: "on new rows like the pool's",
    Scope.LIKE_LABELLED: "on rows like the labelled ones",
}


@dataclass(frozen=True, eq=False)
class Summary:
    """What every front shows of one target's fit, at one confidence level."""

    fit: TargetFit
    measured: Floats
    """The label of each row of the sample, or NaN."""
    names: list[str]
    """The name of each coefficient."""
    loss: Loss
    confidence: float
    dependent: list[list[str]]
    """Groups of features that determine each other in the pool."""

    @property
    def labels(self) -> int:
        """The number of rows that have a label."""
        return int(np.isfinite(self.measured).sum())

    @cached_property
    def error(self) -> Estimate:
        return self.fit.rmse(self.confidence)

    @property
    def has_error(self) -> bool:
        """Whether the labels say anything of how far predictions miss."""
        return math.isfinite(self.error.value) and bool(np.nanmax(self.measured) > np.nanmin(self.measured))

    @property
    def is_exact(self) -> bool:
        """Whether the predictions miss by no more than rounding."""
        return self.error.value < _ROUNDING * self.spread

    @property
    def spread(self) -> float:
        """The target's standard deviation over the pool."""
        return self.fit.error.spread if self.fit.error else math.nan

    @property
    def doubled(self) -> float:
        """The error to expect from twice the labels."""
        return self.fit.error.forecast(2 * self.labels) if self.fit.error else math.nan

    @cached_property
    def intervals(self) -> Floats:
        return self.fit.intervals(self.confidence)

    @cached_property
    def table(self) -> CoefficientTable:
        """The trend's intercept and coefficients, with their standard errors, intervals and p-values."""
        return CoefficientTable.of(self.fit, self.confidence)

    @property
    def bound(self) -> float:
        """The upper limit on the trend's excess loss."""
        return self.fit.uncertainty.bound(self.confidence)

    @property
    def reason(self) -> Reason | None:
        """Why that bound is 0 or infinite, if it is."""
        return self.fit.uncertainty.reason

    @cached_property
    def explained(self) -> float:
        """R squared on held-out labels.

        Below p = 2 it is taken from the p-th power loss, so that outliers count no more than in the fit.
        """
        known, p = np.flatnonzero(np.isfinite(self.fit.held_out.mean)), min(self.loss.p, 2)
        labels, weights = self.measured[known], self.fit.weights[known]
        if not len(known) or np.ptp(labels) == 0:
            return math.nan
        centres = np.average(labels, weights=weights), np.median(labels)
        baseline = min(weights @ np.abs(labels - centre) ** p for centre in centres)
        return float(1 - (weights @ np.abs(labels - self.fit.held_out.mean[known]) ** p / baseline) ** (2 / p))

    def clearest(self, features: Positions) -> Positions:
        """Sort the features by the size of each coefficient over its interval's width, with the largest first."""
        widths = np.diff(self.intervals[features], axis=1)[:, 0]
        clarity = np.abs(self.fit.coef[features]) / np.where(widths > 0, widths, np.inf)
        return features[np.argsort(-clarity, kind="stable")]

    @property
    def accuracy(self) -> str:
        """Sentences on how far the predictions miss."""
        return self.accuracy_to(3)

    def accuracy_to(self, digits: int) -> str:
        """Write those sentences with so many significant digits."""
        if not self.has_error or self.fit.error is None:
            cause = Reason.ALL_EQUAL if self.reason == Reason.ALL_EQUAL else Reason.TOO_FEW
            return f"It is too early to say how far predictions miss: {CAUSES[cause]}."
        value, low, high = (rough(0 if limit < _ROUNDING * self.spread else limit, digits) for limit in self.error)
        what = (
            "predicted chances lie from the outcome, 0 or 1," if self.loss.is_binary else "predictions typically miss"
        )
        sure = f" ({percent(self.confidence)} sure: {low} to {high})" if math.isfinite(self.error.high) else ""
        text = (
            f"The error is about {value}{sure}: that is how far {what} {_SCOPES[self.fit.error.scope]}. "
            f"Guessing the average for every row would miss by {rough(self.spread, digits)}."
        )
        if self.fit.error.scope == Scope.LIKE_LABELLED:
            text += worded(f" On other rows they may miss by more: {CAUSES[self.reason or Reason.HAND_PICKED]}.")
        return text

    @property
    def closeness(self) -> str:
        """Sentences on how close the trend is to the all-label fit. They say nothing of the predictions' accuracy."""
        if self.reason == Reason.ALL_LABELS:
            return "Every row is labelled, so these are the final coefficients."
        if self.reason == Reason.HAND_PICKED and self.table.has_intervals:
            return worded(f"It is not known how much more labels could improve the trend: {CAUSES[self.reason]}.")
        if self.reason == Reason.TOO_FEW and self.fit.regularised:
            return (
                "There are few labels for so many coefficients, so the coefficients are regularised (shrunk towards "
                "0) and have no intervals. More labels will bring intervals."
            )
        if self.reason in CAUSES:
            return worded(f"The coefficients have no intervals, and may still change a lot: {CAUSES[self.reason]}.")
        text = (
            f"With {percent(self.confidence)} confidence, labelling every row would improve the trend's fit by at most "
            f"{percent(self.bound)}. That says how settled the coefficients are, not how good the predictions are."
        )
        if self.reason == Reason.EXACT:
            return f"The labels fit the trend exactly, though rare exceptions may have been missed. {text}"
        return text

    @property
    def assumption(self) -> str | None:
        """Sentences on what the coefficients' intervals are for, or None if there are no intervals."""
        if not self.table.has_intervals:
            return None
        if self.fit.uncertainty.regression is None:
            return (
                "This model was saved by an earlier release, so its intervals are for the fit to every row of the pool."
            )
        text = (
            "As in any regression, each interval is for the true coefficient behind the data, and assumes that the "
            "rows are independent."
        )
        if self.reason == Reason.HAND_PICKED:
            text += (
                " The rows were picked by hand, so the intervals also assume that the trend has the right form, "
                "and that no row was picked for its result."
            )
        return text

    @property
    def dependence(self) -> list[str]:
        """A sentence for each group of features that determine each other."""
        return [
            f"{listed(group)} determine each other in this pool, as parts of a fixed total do. "
            "Their coefficients mean nothing one at a time."
            for group in self.dependent
        ]

    @property
    def warning(self) -> str | None:
        """Sentences that call the link wrong or the model poor, or None if neither is."""
        link = self.fit.trend.link
        if not self.loss.link and (missed := misplaced_plateaus(link, self.fit.index, self.measured)):
            levels, ends = (" and ".join(rough(pair[k]) for pair in missed) for k in (1, 0))
            return (
                f"The labels level off at about {levels}, but the link {link.name!r} levels off at {ends}. "
                "Give the link the labels' own range, or use the link 'auto'."
            )
        least = _POOR_FOR_OUTCOMES if self.loss.link else _POOR
        if self.labels < _LEAST_LABELS_TO_JUDGE or not self.explained < least:
            return None
        share = f"only {percent(self.explained)}" if self.explained > 0.005 else "none"
        return (
            f"This model is poor: it explains {share} of the variation in the labels. "
            "They may be noisy, or depend on something that the columns do not hold."
        )
