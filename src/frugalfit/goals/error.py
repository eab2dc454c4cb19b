"""Predictions that miss by no more than a given error."""

import math
from dataclasses import dataclass

import numpy as np

from frugalfit.arguments import check_error
from frugalfit.arrays import Positions, distinct
from frugalfit.errors import InputError
from frugalfit.fitting import Fit
from frugalfit.fitting.config import ModelConfig
from frugalfit.geometry import PoolProfile
from frugalfit.goals.goal import Look
from frugalfit.goals.predict import Predict, fair_to_stop, is_plain
from frugalfit.goals.steering import untested_extremes
from frugalfit.goals.stop import Stop
from frugalfit.inference.uncertainty import Reason
from frugalfit.sampling import CandidateSet


@dataclass(frozen=True)
class Error(Predict):
    kind = "error"
    reached = Stop.ERROR
    limits: tuple[float | None, ...]
    """One for all targets, or one for each."""
    confidence: float
    is_for_each: bool = False

    @classmethod
    def of(cls, error: object, confidence: float) -> "Error":
        if isinstance(error, list | tuple):
            return cls(tuple(None if each is None else check_error(each) for each in error), confidence, True)
        return cls((check_error(error),), confidence)

    def limit(self, target: int) -> float | None:
        return self.limits[target if self.is_for_each else 0]

    def first_look(self, profile: PoolProfile, confidence: float) -> int:
        return fair_to_stop(len(profile.pool), self.confidence)

    def steers(self, config: ModelConfig, candidates: CandidateSet) -> bool:
        """Under any model, it looks around a doubtful label and tests the extremes."""
        return is_plain(config, candidates)

    def least_fair(self, total: int, candidates: CandidateSet) -> int:
        return max(super().least_fair(total, candidates), fair_to_stop(len(candidates.profile.pool), self.confidence))

    def rows_to_check(self, model: Fit, candidates: CandidateSet, size: int) -> Positions:
        """The untested extremes too, since no stop is earned without them."""
        ends = [untested_extremes(model, k, candidates) for k in range(len(model.targets)) if self.limit(k)]
        return distinct(np.concatenate([*ends, super().rows_to_check(model, candidates, size)]))

    def need(self, look: Look) -> int | Stop | None:
        if self.is_for_each and len(self.limits) != len(look.model.targets):
            raise InputError(
                f"error needs one value for each target: {len(look.model.targets)}, not {len(self.limits)}."
            )
        found, uncertainty, rows_left = look.fit.error, look.fit.uncertainty, look.rows_left
        if (error := self.limit(look.target)) is None or found is None:
            return None if error is None else Stop.UNBOUNDED
        enough, now = fair_to_stop(uncertainty.on_offer, self.confidence), found.rmse(look.confidence)
        lacking = min(enough - uncertainty.drawn, rows_left)
        if now.high <= error:
            if lacking > 0:
                return lacking
            if look.candidates and (untested := len(untested_extremes(look.model, look.target, look.candidates))):
                return untested
            # Held-out errors come from a model that was tuned on every label, so a stop is confirmed on unseen ones.
            is_confirmed = not uncertainty.drawn or not rows_left or look.fresh_error(enough) <= error
            return 0 if is_confirmed else math.ceil(found.labels / 5)
        if uncertainty.reason == Reason.ALL_EQUAL or math.isnan(now.value):
            return max(found.labels, lacking)
        # A doubtful label may be the edge of a region, and no noise.
        if lacking <= 0 and not look.fit.doubtful.size and error < look.fit.least_error(look.confidence, rows_left):
            return Stop.NOISE
        if lacking <= 0 and math.isinf(now.high) and uncertainty.stays_biased and now.value <= error:
            return Stop.UNBOUNDED
        # An error that is neither in sight nor clearly out of reach may take every row that is left.
        total = found.labels_needed(error, look.confidence)
        return max(rows_left if total is None else min(total - found.labels, rows_left), lacking, 1)

    def wish(self, target: int) -> str | None:
        return None if (error := self.limit(target)) is None else f"an error below {error:g}"
