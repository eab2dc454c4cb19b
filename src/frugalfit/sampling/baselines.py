"""The methods that the others are measured against: uniform rows, independent draws by Lewis weight, and pivotal
sampling, which is spatially balanced (Shimizu, Cheng, Musco and Weare).
"""

from dataclasses import dataclass

import numpy as np

from frugalfit.geometry.inclusion import Urn, inclusion_probabilities
from frugalfit.sampling.candidate_set import CandidateSet, rows_outside
from frugalfit.sampling.sampler import Draw, Sampler


@dataclass(frozen=True)
class Uniform(Sampler):
    """Uniform rows without replacement. They miss the rare and extreme rows that every other method finds."""

    name = "uniform"
    has_batches = True

    def draw(self, candidates: CandidateSet, budget: int, rng: np.random.Generator) -> Draw:
        ranks = rng.choice(candidates.count, budget, replace=False)
        return Draw.by_inclusion(rows_outside(candidates.barred, ranks), np.full(budget, budget / candidates.count))


@dataclass(frozen=True)
class Lewis(Sampler):
    """`budget` independent draws by l_p Lewis weight, which is leverage at p = 2.

    The classical method. Near budget = d its rows may not span the columns; `LeveragedVolume` mends that.
    """

    name = "lewis"
    has_batches = True

    def draw(self, candidates: CandidateSet, budget: int, rng: np.random.Generator) -> Draw:
        urn = Urn(candidates.lewis)
        return Draw.with_replacement(urn.draw(budget, rng), urn.probabilities)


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
