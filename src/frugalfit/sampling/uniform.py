"""Random rows."""

from dataclasses import dataclass

import numpy as np

from frugalfit.sampling.candidate_set import CandidateSet
from frugalfit.sampling.sampler import Draw, Sampler


@dataclass(frozen=True)
class Uniform(Sampler):
    """Uniform, without replacement. The baseline: it misses rare and extreme rows, which every other method finds."""

    name = "uniform"
    has_batches = True

    def draw(self, candidates: CandidateSet, budget: int, rng: np.random.Generator) -> Draw:
        ranks = rng.choice(candidates.count, budget, replace=False)
        # The k-th row on offer lies past each barred row that has at most k rows on offer before it.
        skipped = np.searchsorted(candidates.barred - np.arange(len(candidates.barred)), ranks, side="right")
        return Draw.by_inclusion(ranks + skipped, np.full(budget, budget / candidates.count))
