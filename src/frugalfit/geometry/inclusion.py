"""Turns scores into inclusion probabilities, and draws rows in proportion to scores."""

import numpy as np

from frugalfit.arrays import Floats, Positions


def inclusion_rate(scores: Floats, total: float, counts: Floats | None = None) -> float:
    """Return the c for which the probabilities min(1, c * score) sum to `total`. Row i counts `counts[i]` times."""
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
    sorted_scores = scores[order]
    copies = np.ones(len(order)) if counts is None else counts[order]
    # rates[j] is the answer if exactly the j highest scores are capped. The first that caps no more is right.
    rates = (total - (np.cumsum(copies) - copies)) / np.cumsum((copies * sorted_scores)[::-1])[::-1]
    fits = rates * sorted_scores <= 1
    return float(rates[fits.argmax()] if fits.any() else 1.0000001 / sorted_scores[-1])


def inclusion_probabilities(scores: Floats, total: float) -> Floats:
    """Return probabilities that sum to `total`, and are proportional to the scores except where they would pass 1."""
    return np.minimum(1, inclusion_rate(scores, total) * scores)


def systematic_sample(probabilities: Floats, rng: np.random.Generator) -> Positions:
    """Draw places at even steps from a random start, so that each has its probability and neighbours seldom meet."""
    return np.flatnonzero(np.diff(np.floor(np.r_[0, np.cumsum(probabilities)] + rng.random())))


class Urn:
    """Draws rows with replacement, in proportion to their scores. It takes O(n) to build, and O(log n) for each draw."""

    def __init__(self, scores: Floats) -> None:
        self._cumulative = np.cumsum(scores)
        self.probabilities = scores / self._cumulative[-1]

    def draw(self, count: int, rng: np.random.Generator) -> Positions:
        return np.searchsorted(self._cumulative, rng.random(count) * self._cumulative[-1], side="right")
