"""Random rows."""

from dataclasses import dataclass

import numpy as np

from frugalfit.sampling.offer import Offer
from frugalfit.sampling.sampler import Draw, Sampler


@dataclass(frozen=True)
class Uniform(Sampler):
    """Uniform, without replacement. The baseline: it misses rare and extreme rows, which every other method finds."""

    name = "uniform"
    has_batches = True

    def draw(self, offer: Offer, budget: int, rng: np.random.Generator) -> Draw:
        ranks = rng.choice(offer.count, budget, replace=False)
        # The k-th row on offer lies past each barred row that has at most k rows on offer before it.
        skipped = np.searchsorted(offer.barred - np.arange(len(offer.barred)), ranks, side="right")
        return Draw.by_inclusion(ranks + skipped, np.full(budget, budget / offer.count))
