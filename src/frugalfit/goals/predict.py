"""The default goal: rows for the trend and for predictions."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from frugalfit.arrays import Positions, distinct
from frugalfit.goals.goal import Goal
from frugalfit.goals.rounds import awaited_rows
from frugalfit.goals.steering import guiding_joint, least_variance_rows, rows_around, untested_extremes
from frugalfit.inference.uncertainty import labels_to_see
from frugalfit.sampling import Auto, Offer, Sample
from frugalfit.sampling.batches import add_batch, add_chosen
from frugalfit.sampling.design import Choice
from frugalfit.sampling.quadrature import GREEDY_LABELS
from frugalfit.scores import PoolProfile

if TYPE_CHECKING:
    from frugalfit.fitting import Model
    from frugalfit.fitting.specification import Specification

# Bounds and totals rest on the fair rows alone, so at least this share of the rows stays fair.
FAIR_SHARE = 0.4
LEAST_TO_STEER = 20
# A stop needs fair labels enough to have met any part of the pool that is this large.
_UNSEEN_SHARE = 0.05


@dataclass(frozen=True)
class Predict(Goal):
    """Balanced rows first. Once a flexible model or a link has earned it, some go where they say the most."""

    kind = "predict"

    def steers(self, specification: "Specification", offer: Offer) -> bool:
        can_guide = not specification.link.is_identity or specification.model == "flexible"
        return can_guide and is_plain(specification, offer) and len(offer.barred) < GREEDY_LABELS

    def round_size(self, profile: PoolProfile, spent: float, budget: float) -> float:
        if not 2 * LEAST_TO_STEER <= budget <= GREEDY_LABELS:
            return budget - spent
        ends = (max(round(share * budget), LEAST_TO_STEER) for share in (FAIR_SHARE, (1 + FAIR_SHARE) / 2, 1))
        return next(end for end in ends if end > spent) - spent

    def next_rows(
        self, sample: Sample, offer: Offer, budget: float, model: "Model | None", rng: np.random.Generator
    ) -> Sample:
        if model is None or offer.prices or budget >= offer.count:
            return add_batch(sample, offer, budget, rng, self.kind)
        size = int(budget)
        checked = self.rows_to_check(model, offer, size)[: -(-size // 2)]
        sample, offer = add_chosen(sample, offer.profile, checked, Choice.TARGETED, self.kind), offer.after(checked)
        may_steer = LEAST_TO_STEER <= len(model.values) <= GREEDY_LABELS - size
        size, joint = size - len(checked), guiding_joint(model, offer.profile) if may_steer else None
        lacking = self.least_fair(int(sample.drawn.sum()) + size, offer) - int(sample.design.fair.sum())
        if (fair := min(max(lacking, 0), size) if joint else size) > 0:
            sample = add_batch(sample, offer, fair, rng, self.kind)
            offer = offer.after(sample.indices[-fair:])
        if joint is None or size == fair:
            return sample
        rows = least_variance_rows(joint, offer, awaited_rows(sample, model, offer), size - fair, rng)
        return add_chosen(sample, offer.profile, rows, Choice.STEERED, self.kind)

    def rows_to_check(self, model: "Model", offer: Offer, size: int) -> Positions:
        """Open rows whose labels would settle a doubt. They get up to half of a round of this size."""
        doubted = np.concatenate([model.sample.indices[target.doubtful] for target in model.targets])
        return rows_around(np.unique(doubted), offer)

    def least_fair(self, total: int, offer: Offer) -> int:
        return math.floor(FAIR_SHARE * total)


@dataclass(frozen=True)
class PredictByHand(Predict):
    """After any order the user may ask whether to stop.

    So once the labels could be enough, the fair ones catch up, and a few rows of each order test the extremes.
    """

    confidence: float

    def rows_to_check(self, model: "Model", offer: Offer, size: int) -> Positions:
        near = super().rows_to_check(model, offer, size)
        if len(model.values) + size < fair_to_stop(len(offer.profile.pool), self.confidence):
            return near
        ends = np.concatenate([untested_extremes(model, k, offer) for k in range(len(model.targets))])
        return distinct(np.r_[ends[: max(size // 10, 2)], near])

    def least_fair(self, total: int, offer: Offer) -> int:
        enough = fair_to_stop(len(offer.profile.pool), self.confidence)
        # Every row beyond that number is fair until they have. Rows that gave no label have shown nothing.
        caught_up = min(super().least_fair(enough, offer) + total - enough, enough + len(offer.failed))
        return max(super().least_fair(total, offer), caught_up)


def fair_to_stop(on_offer: int, confidence: float) -> int:
    """The upper limit of a two-sided interval is held to half the risk, and so is this."""
    return labels_to_see(_UNSEEN_SHARE, on_offer, (1 + confidence) / 2)


def is_plain(specification: "Specification", offer: Offer) -> bool:
    """Whether rows come from the default method's design for narrow pools without prices, which alone can be steered."""
    return isinstance(specification.options.method, Auto) and not offer.prices and not offer.profile.has_wide_columns
