"""The distribution of a score, which is the distance of a label from its prediction, counted in spreads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from frugalfit.arrays import Floats
from frugalfit.models.predictor import TAIL_FREEDOM

# The table has a quantile at every half percent, so that the usual confidences need no interpolation. In the tails its
# levels follow the normal distribution's, down to a chance of 1e-12.
_UPPER = np.union1d(np.linspace(0.5, 0.995, 100), ndtr(np.linspace(2, 7, 101)))
LEVELS = np.r_[1 - _UPPER[:0:-1], _UPPER]
DEVIATES, STUDENT = ndtri(LEVELS), stdtrit(TAIL_FREEDOM, LEVELS)
"""The quantiles of the standard normal distribution and of Student's at those levels."""


@dataclass(frozen=True, eq=False)
class ScoreDistribution:
    """A distribution, as a table of its quantiles at fixed levels, with straight lines between them."""

    quantiles: Floats

    @classmethod
    def normal(cls) -> "ScoreDistribution":
        return cls(DEVIATES)

    def cdf(self, scores: Floats, *, strict: bool = False) -> Floats:
        """Return the chance of a score that is at most each of these, or with `strict` less than it."""
        if strict:
            return 1 - self.mirrored.cdf(-scores)
        return np.interp(scores, self.quantiles, LEVELS, left=0, right=1)

    def quantile(self, levels: Floats | float) -> Floats:
        return np.asarray(np.interp(levels, LEVELS, self.quantiles))

    def from_normal(self, deviates: Floats) -> Floats:
        """Turn standard normal draws into draws of the score, keeping their order."""
        return np.interp(deviates, DEVIATES, self.quantiles)

    def log_excess(self, scores: Floats) -> Floats:
        """Return log E max(score - s, 0) for each s. It is finite and falling however large s is."""
        first, last = self.quantiles[0], max(self.quantiles[-1], 1e-300)
        # The excess is the integral of the chance to exceed, from s up. Past the table, Student's falls as a power of s.
        chances, power = LEVELS[::-1], TAIL_FREEDOM - 1
        areas = np.r_[np.diff(self.quantiles) * (chances[1:] + chances[:-1]) / 2, last * chances[-1] / power]
        excesses = np.cumsum(areas[::-1])[::-1]
        within = np.interp(scores, self.quantiles, excesses) + np.maximum(first - scores, 0)
        return np.log(within) - power * (np.log(np.maximum(scores, last)) - np.log(last))

    @cached_property
    def mirrored(self) -> "ScoreDistribution":
        """The distribution of minus the score."""
        return ScoreDistribution(-self.quantiles[::-1])

    @property
    def root_mean_square(self) -> float:
        return float(np.sqrt(np.diff(LEVELS) @ (self.quantiles[1:] ** 2 + self.quantiles[:-1] ** 2) / 2))
