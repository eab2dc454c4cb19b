"""The interface of a stopping rule, and the reasons why labelling ends."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar

from frugalfit.arrays import NO_ROWS, Positions
from frugalfit.fitting import Fit
from frugalfit.fitting.target import TargetFit
from frugalfit.geometry import PoolProfile
from frugalfit.inference.uncertainty import labels_to_see
from frugalfit.sampling import CandidateSet

NON_ADAPTIVE_SHARE = 0.4
"""Bounds and totals rest on the rows that no label chose, so at least this share of a sample for predictions is such."""

# A stop needs enough non-adaptive labels to have met any part of the pool that is one row in twenty, or larger.
_UNSEEN_SHARE = 0.05


class Stop(StrEnum):
    """Why labelling ended."""

    EPSILON = "epsilon reached"
    ERROR = "error reached"
    MARGIN = "margin reached"
    BUDGET = "budget spent"
    CAP = "spending cap reached"
    EXHAUSTED = "no rows left"
    UNREACHABLE = "more labels cannot reach epsilon"
    NOISE = "the labels' noise is above the error"
    DOUBTFUL = "a doubtful label must be settled"
    UNBOUNDED = "more labels cannot bound the error"
    SMALL_POOL = "the pool is too small for the margin"


@dataclass(frozen=True)
class InterimAnalysis:
    """One target of a fit, at a moment when it is to be decided whether to go on."""

    fit: Fit
    profile: PoolProfile
    target: int
    rows_left: int
    confidence: float
    is_automatic: bool
    """Whether labelling ends at the first analysis that meets the rules, with no person to judge."""
    fresh_error: Callable[[int], float]
    """From a number of labels to the error on that many which the model had not seen. It refits, so it is slow."""
    earlier_fit: Callable[[], Fit | None]
    """Gives the fit without the latest round's labels, or None if there was no round before it. It refits too."""
    candidates: CandidateSet | None = None
    """The rows that are left. They are given only if the next round will order the rules' `rows_to_check`."""

    @property
    def target_fit(self) -> TargetFit:
        return self.fit.targets[self.target]


class StoppingRule:
    """A condition for ending the labelling. It chooses no rows, but may say what evidence it needs among them."""

    reached: ClassVar[Stop]
    """The reason to give when the rule is met."""
    allows_adaptive_rows: ClassVar[bool] = True
    """Whether rows that earlier labels chose bring the rule any closer to being met."""
    needs_checks: ClassVar[bool] = False
    """Whether it cannot be met without its `rows_to_check`, so that even a linear model is fitted between rounds."""

    def labels_remaining(self, analysis: InterimAnalysis) -> int | Stop | None:
        """Say how many more labels it should take, or why no number would do. None means that it ignores this target."""
        return None

    def describe(self, target: int) -> str | None:
        """Say what the rule asks of a target, in words that follow "your goal of". None means that it asks nothing."""
        return None

    def least_labels(self, profile: PoolProfile) -> int:
        """Return the fewest labels with which it could be met. No model is fitted before there are that many."""
        return 0

    def default_budget(self, profile: PoolProfile) -> int:
        """Return the most labels to buy if the user gave no budget, or raise an `InputError` that asks for one."""
        return 0

    def least_non_adaptive(self, total: int, candidates: CandidateSet) -> int:
        """Say how many of a `total` of rows must have been chosen without a look at any label."""
        return 0

    def rows_to_check(self, fit: Fit, candidates: CandidateSet, size: int) -> Positions:
        """Return open rows that a round of this size should label, because the rule cannot be met without them."""
        return NO_ROWS


def labels_lacking(analysis: InterimAnalysis) -> int:
    """Return how many more non-adaptive labels a stop must wait for, however narrow the limits already are.

    Labels that have missed an unusual part of the pool give narrow limits that are wrong, and nothing in those labels
    shows it. So a stop at an error and a stop at a margin both wait until such rows have had their chance to appear.
    """
    uncertainty = analysis.target_fit.uncertainty
    lacking = labels_to_stop(uncertainty.on_offer, analysis.confidence) - uncertainty.drawn
    return max(min(lacking, analysis.rows_left), 0)


def labels_to_stop(candidates: int, confidence: float) -> int:
    """Return how many non-adaptive labels, drawn from so many candidates, are unlikely to miss a part of the pool.

    The upper limit of a two-sided interval may fail with half of the risk, and this is held to the same half.
    """
    return labels_to_see(_UNSEEN_SHARE, candidates, (1 + confidence) / 2)
