"""Spatially balanced sampling, after Shimizu, Cheng, Musco and Weare."""

from dataclasses import dataclass

import numpy as np

from frugalfit.geometry.inclusion import inclusion_probabilities
from frugalfit.sampling.candidate_set import CandidateSet
from frugalfit.sampling.sampler import Draw, Sampler


@dataclass(frozen=True)
class Pivotal(Sampler):
    """Exactly the budget, by Lewis weight, with rows that are close in the raw columns seldom chosen together.

    The weights are unbiased. It saves labels where the residual is smooth, as for a simulator. It can miss a rare
    category, which `DistinctVolume` never does. A large pool is thinned first, and the weights allow for that.
    """

    name = "pivotal"
    has_batches = True

    def draw(self, candidates: CandidateSet, budget: int, rng: np.random.Generator) -> Draw:
        coreset = candidates.profile.coreset(budget + len(candidates.barred))
        scores = coreset.counts * coreset.scores(candidates.p)
        scores = np.where(np.isin(coreset.positions, candidates.barred), 0, np.maximum(scores, 1e-12 * scores.max()))
        probabilities = inclusion_probabilities(scores, budget)
        chosen = coreset.tree.sample(probabilities, rng)
        return Draw.by_inclusion(coreset.positions[chosen], probabilities[chosen] / coreset.counts[chosen])
