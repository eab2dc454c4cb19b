"""Intervals for a row's label, from the quantiles of held-out errors (jackknife conformal prediction)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from frugalfit.arrays import Floats, WithGaps
from frugalfit.losses.links import open_ended
from frugalfit.models.predictor import Prediction

_STORED_SCORES = 400
# With this many labels, half of the skew that they show is believed.
_SKEW_LABELS = 60
# Beyond the largest score seen, the tail is taken to be Student's, with these degrees of freedom.
_TAIL = 4


@dataclass(frozen=True)
class Calibration:
    """The distribution of the score (label - mean) / spread."""

    scores: Floats
    shares: Floats
    """Rising scores, and the share of the pool that each stands for. Empty if nothing is known."""
    limits: tuple[float, float]
    """The range of the link."""
    binary: bool
    """Whether a label is 0 or 1, and a prediction its chance."""
    readable: WithGaps | None = None
    """If labels lay beyond a limit: the lowest and the highest that could be read, with NaN for an end with no limit."""

    @classmethod
    def of(cls, scores: Floats, weights: Floats, limits: tuple[float, float], *, binary: bool) -> "Calibration":
        if len(scores) > _STORED_SCORES:
            levels = np.arange(1, _STORED_SCORES + 1) / (_STORED_SCORES + 1)
            scores, weights = _quantile(scores, weights, levels), np.ones(_STORED_SCORES)
        order = np.argsort(scores)
        return cls(scores[order], weights[order] / weights.sum(), limits, binary)

    def interval(self, prediction: Prediction, confidence: float) -> Floats:
        """Shape (rows, 2)."""
        mean = prediction.mean
        if not len(self.scores):
            return np.tile(self.ends, (len(mean), 1))
        if self.binary:
            return np.c_[mean >= confidence, mean > 1 - confidence].astype(float)
        found = mean[:, None] + np.outer(prediction.spread, self._score_limits(confidence))
        if self.readable is not None:
            # No label has shown how far the others lie beyond a limit, so an interval that passes one is open there.
            (low, high), (least, most) = found.T, self.readable
            found = np.c_[
                np.where(low < least, -np.inf, np.fmin(low, most)), np.where(high > most, np.inf, np.fmax(high, least))
            ]
        return found.clip(*self.ends)

    @property
    def ends(self) -> tuple[float, float]:
        return open_ended(self.limits)

    def chance(self, prediction: Prediction, low: float, high: float) -> Floats:
        """That each row's label lies from `low` to `high`. The scores are taken to be Student's, at their own scale."""
        mean = prediction.mean
        if self.binary:
            return mean * (low <= 1 <= high) + (1 - mean) * (low <= 0 <= high)
        # One normal score stands beside those seen, so that a few lucky ones cannot make every row certain.
        typical = (np.abs(self.scores).sum() + np.sqrt(2 / np.pi)) / (len(self.scores) + 1)
        scale = np.maximum(prediction.spread * typical, 1e-300)  # with 4 degrees of freedom, E|t| is 1
        below = 0.0 if low <= self.limits[0] else 1.0 if low > self.limits[1] else stdtr(_TAIL, (low - mean) / scale)
        within = (
            1.0 if high >= self.limits[1] else 0.0 if high < self.limits[0] else stdtr(_TAIL, (high - mean) / scale)
        )
        return np.zeros(len(mean)) + within - below

    def _score_limits(self, confidence: float) -> Floats:
        """Centred where the scores' own interval is, as far as their number bears that out, and wide enough to cover."""
        count = 1 / np.sum(self.shares**2)
        tails = _quantile(self.scores, self.shares, np.array([1 - confidence, 1 + confidence]) / 2)
        centre = tails.mean() * count / (count + _SKEW_LABELS)
        seen = min(confidence, count / (count + 1))
        width = _quantile(np.abs(self.scores - centre), self.shares, np.array(seen))
        width = width * stdtrit(_TAIL, (1 + confidence) / 2) / stdtrit(_TAIL, (1 + seen) / 2)
        return np.array([min(centre - width, 0), max(centre + width, 0)])


def _quantile(values: Floats, weights: Floats, levels: Floats) -> Floats:
    """With equal weights, the k-th of m values stands at k / (m + 1), the chance that a new one falls below it."""
    order = np.argsort(values)
    shares = weights[order] / weights.sum()
    count = 1 / np.sum(shares**2)
    return np.interp(levels, ((np.cumsum(shares) - shares / 2) * count + 0.5) / (count + 1), values[order])
