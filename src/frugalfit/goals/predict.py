"""The default goal: rows for the trend and for predictions."""

import math
from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Positions, distinct
from frugalfit.fitting import Fit
from frugalfit.fitting.config import ModelConfig
from frugalfit.geometry import PoolProfile
from frugalfit.goals.goal import Goal
from frugalfit.goals.rounds import awaited_rows
from frugalfit.goals.steering import guiding_joint, least_variance_rows, rows_around, untested_extremes
from frugalfit.inference.uncertainty import labels_to_see
from frugalfit.sampling import Auto, CandidateSet
from frugalfit.sampling.batches import add_batch, add_chosen
from frugalfit.sampling.design import Choice
from frugalfit.sampling.quadrature import GREEDY_LABELS
from frugalfit.sampling.selection import AnySelection

# Bounds and totals rest on the fair rows alone, so at least this share of the rows stays fair.
FAIR_SHARE = 0.4
LEAST_TO_STEER = 20
# A stop needs fair labels enough to have met any part of the pool that is this large.
_UNSEEN_SHARE = 0.05


@dataclass(frozen=True)
class Predict(Goal):
    """Balanced rows first. Once a flexible model or a link has earned it, some go where they say the most."""

    kind = "predict"

    def steers(self, config: ModelConfig, candidates: CandidateSet) -> bool:
        can_guide = not config.link.is_identity or config.model == "flexible"
        return can_guide and is_plain(config, candidates) and len(candidates.barred) < GREEDY_LABELS

    def round_size(self, profile: PoolProfile, spent: float, budget: float) -> float:
        if not 2 * LEAST_TO_STEER <= budget <= GREEDY_LABELS:
            return budget - spent
        ends = (max(round(share * budget), LEAST_TO_STEER) for share in (FAIR_SHARE, (1 + FAIR_SHARE) / 2, 1))
        return next(end for end in ends if end > spent) - spent

    def next_rows(
        self, sample: AnySelection, candidates: CandidateSet, budget: float, model: Fit | None, rng: np.random.Generator
    ) -> AnySelection:
        if model is None or candidates.prices or budget >= candidates.count:
            return add_batch(sample, candidates, budget, rng, self.kind)
        size = int(budget)
        checked = self.rows_to_check(model, candidates, size)[: -(-size // 2)]
        sample, candidates = (
            add_chosen(sample, candidates.profile, checked, Choice.TARGETED, self.kind),
            candidates.after(checked),
        )
        may_steer = LEAST_TO_STEER <= len(model.values) <= GREEDY_LABELS - size
        size, posterior_covariance = (
            size - len(checked),
            guiding_joint(model, candidates.profile) if may_steer else None,
        )
        lacking = self.least_fair(int(sample.drawn.sum()) + size, candidates) - int(sample.design.non_adaptive.sum())
        if (non_adaptive := min(max(lacking, 0), size) if posterior_covariance else size) > 0:
            sample = add_batch(sample, candidates, non_adaptive, rng, self.kind)
            candidates = candidates.after(sample.indices[-non_adaptive:])
        if posterior_covariance is None or size == non_adaptive:
            return sample
        rows = least_variance_rows(
            posterior_covariance, candidates, awaited_rows(sample, model, candidates), size - non_adaptive, rng
        )
        return add_chosen(sample, candidates.profile, rows, Choice.ADAPTIVE, self.kind)

    def rows_to_check(self, model: Fit, candidates: CandidateSet, size: int) -> Positions:
        """Open rows whose labels would settle a doubt. They get up to half of a round of this size."""
        doubted = np.concatenate([model.sample.indices[target.doubtful] for target in model.targets])
        return rows_around(np.unique(doubted), candidates)

    def least_fair(self, total: int, candidates: CandidateSet) -> int:
        return math.floor(FAIR_SHARE * total)


@dataclass(frozen=True)
class PredictByHand(Predict):
    """After any order the user may ask whether to stop.

    So once the labels could be enough, the fair ones catch up, and a few rows of each order test the extremes.
    """

    confidence: float

    def rows_to_check(self, model: Fit, candidates: CandidateSet, size: int) -> Positions:
        near = super().rows_to_check(model, candidates, size)
        if len(model.values) + size < fair_to_stop(len(candidates.profile.pool), self.confidence):
            return near
        ends = np.concatenate([untested_extremes(model, k, candidates) for k in range(len(model.targets))])
        return distinct(np.r_[ends[: max(size // 10, 2)], near])

    def least_fair(self, total: int, candidates: CandidateSet) -> int:
        enough = fair_to_stop(len(candidates.profile.pool), self.confidence)
        # Every row beyond that number is fair until they have. Rows that gave no label have shown nothing.
        caught_up = min(super().least_fair(enough, candidates) + total - enough, enough + len(candidates.failed))
        return max(super().least_fair(total, candidates), caught_up)


def fair_to_stop(on_offer: int, confidence: float) -> int:
    """The upper limit of a two-sided interval is held to half the risk, and so is this."""
    return labels_to_see(_UNSEEN_SHARE, on_offer, (1 + confidence) / 2)


def is_plain(config: ModelConfig, candidates: CandidateSet) -> bool:
    """Whether rows come from the default method's design for narrow pools without prices, which alone can be steered."""
    return isinstance(config.options.method, Auto) and not candidates.prices and not candidates.profile.has_wide_columns
