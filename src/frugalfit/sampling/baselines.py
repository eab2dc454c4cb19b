"""The two classical methods that the others are measured against: uniform rows, and independent draws by Lewis weight."""

from dataclasses import dataclass

import numpy as np

from frugalfit.geometry.inclusion import Urn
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
