"""Spatially balanced sampling, after Shimizu, Cheng, Musco and Weare."""

from dataclasses import dataclass

import numpy as np

from frugalfit.sampling.offer import Offer
from frugalfit.sampling.sampler import Draw, Sampler
from frugalfit.scores.inclusion import inclusion_probabilities


@dataclass(frozen=True)
class Pivotal(Sampler):
    """Exactly the budget, by Lewis weight, with rows that are close in the raw columns seldom chosen together.

    The weights are unbiased. It saves labels where the residual is smooth, as for a simulator. It can miss a rare
    category, which `DistinctVolume` never does. A large pool is thinned first, and the weights allow for that.
    """

    name = "pivotal"
    has_batches = True

    def draw(self, offer: Offer, budget: int, rng: np.random.Generator) -> Draw:
        coreset = offer.profile.coreset(budget + len(offer.barred))
        scores = coreset.counts * coreset.scores(offer.p)
        scores = np.where(np.isin(coreset.positions, offer.barred), 0, np.maximum(scores, 1e-12 * scores.max()))
        probabilities = inclusion_probabilities(scores, budget)
        chosen = coreset.tree.sample(probabilities, rng)
        return Draw.by_inclusion(coreset.positions[chosen], probabilities[chosen] / coreset.counts[chosen])
