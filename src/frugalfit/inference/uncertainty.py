"""How far the trend may be from the all-label fit, in a few numbers that a saved model can keep."""

import itertools
import math
from bisect import bisect_left
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy.special import fdtri, stdtrit

from frugalfit.arrays import Floats
from frugalfit.inference.coefficients import CoefficientErrors


class Reason(StrEnum):
    """Why a bound is 0 or infinite, or rests on rare departures alone."""

    ALL_LABELS = "all labels"
    EXACT = "exact"
    TOO_FEW = "too few labels"
    HAND_PICKED = "only hand-picked labels"
    ALL_EQUAL = "labels all equal"
    NEW_ROWS = "added rows have too few labels"
    PLATES = "some settings were in no order"
    GAP = "a region of the pool failed or is excluded"
    CENSORED = "some labels lie beyond a limit"
    FAILURES_SUSPECT = "failures may follow the label"
    FAILURES_INFORMATIVE = "failures follow the label"


def least_labels(rank: int) -> int:
    """Return the fewest non-adaptive labels whose residuals support a bound on a fit with `rank` coefficients."""
    return rank + rank // 2 + 5


def unseen_share(labels: float, on_offer: float, confidence: float) -> float:
    """Return the largest share of the rows that may depart from a rule which every label obeys.

    It is the exact form of the rule of three, reduced by the share of the `on_offer` rows that is already labelled.
    """
    return -math.expm1(math.log1p(-confidence) / max(labels, 1)) * max(1 - labels / max(on_offer, 1), 0)


def labels_to_see(share: float, on_offer: int, confidence: float) -> int:
    """Return the fewest labels for which `unseen_share` is within `share`."""
    return next(labels for labels in itertools.count(1) if unseen_share(labels, on_offer, confidence) <= share)


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """The sampling distribution of the trend's excess and of its coefficients.

    The excess is taken as (sqrt(mean_excess * F) + sqrt(bias))^2, where F has the F distribution. It is never less
    than what departures too rare to have been drawn would cost: q / (1 - q) for a share q of the rows, whatever
    their size.
    """

    reason: Reason | None
    rank: int
    drawn: int
    """The number of non-adaptive labels."""
    on_offer: int
    """That number, plus the rows that could still give a label."""
    standard_errors: Floats
    """The standard error of each coefficient, as an estimate of the all-label fit's."""
    departure_effects: Floats
    """How far each coefficient would move if every row departed by the trend's own spread."""
    mean_excess: float = 0.0
    numerator_dof: float = 1.0
    """The effective number of directions over which the fit's error is spread."""
    denominator_dof: float = 1.0
    """The effective number of labels on which the estimate of `mean_excess` rests."""
    bias: float = 0.0
    """The excess that a fixed penalty causes, which no label removes."""
    regression: CoefficientErrors | None = None
    """The coefficients' errors about the process behind the pool. It is None in a model saved by release 0.3 or before."""

    @property
    def is_known(self) -> bool:
        """Whether the excess has a finite bound."""
        return self.reason in (None, Reason.ALL_LABELS, Reason.EXACT)

    @property
    def is_biased(self) -> bool:
        """Whether the labels fail to stand for the pool, so that they bound no error and no total either."""
        return not self.is_known and self.reason not in (Reason.TOO_FEW, Reason.ALL_EQUAL, Reason.CENSORED)

    @property
    def stays_biased(self) -> bool:
        """Whether there would be no bound even with more labels."""
        return self.reason in (Reason.GAP, Reason.CENSORED, Reason.FAILURES_INFORMATIVE)

    def bound(self, confidence: float, labels: int | None = None) -> float:
        """Return an upper limit on the excess: the present one, or a forecast for `labels` non-adaptive labels in all."""
        if not self.is_known:
            return math.inf
        growth = labels / self.drawn if labels and self.drawn else 1.0
        # The error's variance falls as 1/m - 1/n.
        left = 1.0 if growth == 1 else max(self.on_offer - growth * self.drawn, 0) / max(self.on_offer - self.drawn, 1)
        sampling = (
            self.mean_excess * left / growth * fdtri(self.numerator_dof, self.denominator_dof * growth, confidence)
        )
        share = self.departing_share(growth * self.drawn, confidence)
        return (math.sqrt(max(sampling, share / (1 - share))) + math.sqrt(self.bias)) ** 2

    def half_widths(self, confidence: float, *, finite_pool: bool = False) -> Floats:
        """Return the half-width of each coefficient's confidence interval.

        It is for the process behind the pool, or with `finite_pool` for the all-label fit. An old model has only those.
        """
        if self.regression and not finite_pool:
            return self.regression.half_widths(confidence)[1:]
        if not self.is_known:
            return np.full(len(self.standard_errors), np.inf)
        dof = self.regression.dof if self.regression and self.regression.dof else self.denominator_dof
        sampling = self.standard_errors * stdtrit(dof, (1 + confidence) / 2)
        return np.maximum(sampling, self.departure_effects * self.departing_share(self.drawn, confidence))

    def departing_share(self, labels: float, confidence: float) -> float:
        """Return the share of the rows that may follow another rule than the trend, unseen by so many labels."""
        if self.reason == Reason.ALL_LABELS or not self.drawn:
            return 0.0
        # Where the rows that are left cannot be labelled, they may still depart.
        on_offer = self.on_offer if self.drawn < self.on_offer else math.inf
        return unseen_share(labels, on_offer, confidence)

    def more_labels(self, epsilon: float, confidence: float) -> int | None:
        """Return how many more labels would bring the bound down to epsilon, or None if no number would."""
        if self.bound(confidence) <= epsilon:
            return 0
        if self.stays_biased or self.bias >= epsilon or self.drawn >= self.on_offer:
            return None
        if not self.is_known:
            # There is no bound to extrapolate, so use the rule that leverage sampling has an excess of rank / labels.
            guess = max(math.ceil(self.rank / epsilon), least_labels(self.rank), self.drawn + self.rank)
            return min(guess, self.on_offer) - self.drawn
        totals = range(self.drawn + 1, self.on_offer)
        return 1 + bisect_left(totals, True, key=lambda labels: self.bound(confidence, labels) <= epsilon)
