"""How far a fit may be from the all-label one, in a few numbers that a saved model can keep."""

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy.special import fdtri, stdtrit

from frugalfit.arrays import Floats
from frugalfit.records import Record


class Reason(StrEnum):
    """Why a bound is 0 or infinite."""

    ALL_LABELS = "all labels"
    EXACT = "exact"
    TOO_FEW = "too few labels"
    HAND_PICKED = "only hand-picked labels"
    ALL_EQUAL = "labels all equal"
    GAP = "a region of the pool failed or is excluded"


def least_labels(rank: int) -> int:
    """Below this many drawn labels, the residuals say too little for a bound."""
    return rank + rank // 2 + 5


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """The excess is taken as (sqrt(mean * F) + sqrt(bias))^2, where F has the F distribution."""

    reason: Reason | None
    rank: int
    drawn: int
    """The drawn rows that have a label."""
    on_offer: int
    """Those, and the rows that could still be drawn."""
    errors: Floats
    """Each coefficient's standard error."""
    mean: float = 0.0
    directions: float = 1.0
    """The first degrees of freedom: over how many directions the error is spread."""
    support: float = 1.0
    """The second: how many labels the estimate of `mean` really rests on."""
    bias: float = 0.0
    """The excess that a fixed penalty causes, which no label removes."""

    @property
    def is_known(self) -> bool:
        return self.reason in (None, Reason.ALL_LABELS, Reason.EXACT)

    def bound(self, confidence: float, labels: int | None = None) -> float:
        """Now, or as forecast for a total of `labels` drawn labels."""
        if not self.is_known:
            return math.inf
        growth = 1.0 if labels is None or self.reason else labels / self.drawn
        # The error's variance falls as 1/m - 1/n.
        left = 1.0 if growth == 1 else max(self.on_offer - growth * self.drawn, 0) / max(self.on_offer - self.drawn, 1)
        spread = self.mean * left / growth * fdtri(self.directions, self.support * growth, confidence)
        return (math.sqrt(spread) + math.sqrt(self.bias)) ** 2

    def half_widths(self, confidence: float) -> Floats:
        if not self.is_known:
            return np.full(len(self.errors), np.inf)
        return self.errors * stdtrit(self.support, (1 + confidence) / 2)

    def more_labels(self, epsilon: float, confidence: float) -> int | None:
        """How many more would bring the bound down to epsilon, or None if no number would."""
        if self.bound(confidence) <= epsilon:
            return 0
        if self.reason == Reason.GAP or self.bias >= epsilon or self.drawn >= self.on_offer:
            return None
        if not self.is_known:
            # With nothing to go on: the excess of leverage sampling is about rank / labels.
            guess = max(math.ceil(self.rank / epsilon), least_labels(self.rank), self.drawn + self.rank)
            return min(guess, self.on_offer) - self.drawn
        low, high = self.drawn, self.on_offer
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if self.bound(confidence, middle) <= epsilon else (middle, high)
        return high - self.drawn

    def to_record(self) -> Record:
        return vars(self) | {"errors": self.errors.tolist()}

    @classmethod
    def from_record(cls, record: Record) -> "Uncertainty":
        changed: Record = {
            "errors": np.array(record["errors"]),
            "reason": record["reason"] and Reason(record["reason"]),
        }
        return cls(**record | changed)
