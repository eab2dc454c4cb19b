"""Stopping once predictions miss by no more than a given error."""

import math
from dataclasses import dataclass

import numpy as np

from frugalfit.arguments import check_error
from frugalfit.arrays import NO_ROWS, Positions
from frugalfit.errors import InputError
from frugalfit.fitting import Fit
from frugalfit.fronts import option
from frugalfit.geometry import PoolProfile
from frugalfit.goals.steering import untested_extremes
from frugalfit.goals.stopping.rule import (
    NON_ADAPTIVE_SHARE,
    InterimAnalysis,
    Stop,
    StoppingRule,
    labels_lacking,
    labels_to_stop,
)
from frugalfit.inference.uncertainty import Reason
from frugalfit.sampling import CandidateSet


@dataclass(frozen=True)
class ErrorRule(StoppingRule):
    """Stop once the upper limit of the root mean square error is below the user's, and unseen labels confirm it."""

    reached = Stop.ERROR
    needs_checks = True
    limits: tuple[float | None, ...]
    """One limit for all targets, or one for each. None means that a target has no limit."""
    confidence: float
    is_for_each: bool = False

    @classmethod
    def of(cls, error: object, confidence: float) -> "ErrorRule":
        """Make the rule from the user's `error`, which is a number or a list with an entry for each target."""
        if isinstance(error, list | tuple):
            return cls(tuple(None if each is None else check_error(each) for each in error), confidence, True)
        return cls((check_error(error),), confidence)

    def limit(self, target: int) -> float | None:
        """Return one target's limit. A list that is too short is refused once the targets are known."""
        if self.is_for_each:
            return self.limits[target] if target < len(self.limits) else None
        return self.limits[0]

    def labels_remaining(self, analysis: InterimAnalysis) -> int | Stop | None:
        fit, target_fit, rows_left = analysis.fit, analysis.target_fit, analysis.rows_left
        if self.is_for_each and len(self.limits) != len(fit.targets):
            raise InputError(f"error needs one value for each target: {len(fit.targets)}, not {len(self.limits)}.")
        found, uncertainty = target_fit.error, target_fit.uncertainty
        if (error := self.limit(analysis.target)) is None or found is None:
            return None if error is None else Stop.UNBOUNDED
        enough, rmse = labels_to_stop(uncertainty.on_offer, self.confidence), found.rmse(analysis.confidence)
        lacking = labels_lacking(analysis)
        if rmse.high <= error:
            if lacking > 0:
                return lacking
            if analysis.candidates and (untested := len(untested_extremes(fit, analysis.target, analysis.candidates))):
                return untested
            # Held-out errors come from a model that was tuned on every label, so a stop is confirmed on unseen ones.
            is_confirmed = not uncertainty.drawn or not rows_left or analysis.fresh_error(enough) <= error
            return 0 if is_confirmed else math.ceil(found.labels / 5)
        if uncertainty.reason == Reason.ALL_EQUAL or math.isnan(rmse.value):
            return max(found.labels, lacking)
        # An outlier may be the edge of a region that the model has yet to learn, so it is not counted as noise.
        is_noisy = not target_fit.doubtful.size and error < target_fit.least_error(analysis.confidence, rows_left)
        if lacking <= 0 and is_noisy:
            return Stop.NOISE
        if lacking <= 0 and math.isinf(rmse.high) and uncertainty.stays_biased and rmse.value <= error:
            return Stop.UNBOUNDED
        # An error that is neither in sight nor clearly out of reach may take every row that is left.
        total = found.labels_needed(error, analysis.confidence)
        return max(rows_left if total is None else min(total - found.labels, rows_left), lacking, 1)

    def describe(self, target: int) -> str | None:
        return None if (error := self.limit(target)) is None else f"an error below {error:g}"

    def least_labels(self, profile: PoolProfile) -> int:
        return labels_to_stop(len(profile.pool), self.confidence)

    def default_budget(self, profile: PoolProfile) -> int:
        raise InputError(
            f"{option('error')} needs a budget too, since noise may put that error out of reach. "
            f"Give the most that you will spend as {option('budget')}."
        )

    def least_non_adaptive(self, total: int, candidates: CandidateSet) -> int:
        return self.least_labels(candidates.profile)

    def rows_to_check(self, fit: Fit, candidates: CandidateSet, size: int) -> Positions:
        ends = [untested_extremes(fit, k, candidates) for k in range(len(fit.targets)) if self.limit(k)]
        return np.concatenate([NO_ROWS, *ends])


@dataclass(frozen=True)
class UserJudgement(StoppingRule):
    """A person decides when to stop, and may ask after any order whether some error is reached.

    This rule never ends the labelling. Once the labels could be enough, it gathers the evidence that an `ErrorRule`
    would ask for: the non-adaptive rows catch up, and a few rows of each order test the extremes.
    """

    confidence: float

    def least_non_adaptive(self, total: int, candidates: CandidateSet) -> int:
        enough = labels_to_stop(len(candidates.profile.pool), self.confidence)
        # Every row beyond that number is non-adaptive until there are enough. A row that failed has shown nothing.
        return min(math.floor(NON_ADAPTIVE_SHARE * enough) + total - enough, enough + len(candidates.failed))

    def rows_to_check(self, fit: Fit, candidates: CandidateSet, size: int) -> Positions:
        if len(fit.values) + size < labels_to_stop(len(candidates.profile.pool), self.confidence):
            return NO_ROWS
        ends = np.concatenate([untested_extremes(fit, k, candidates) for k in range(len(fit.targets))])
        return ends[: max(size // 10, 2)]
