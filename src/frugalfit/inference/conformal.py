"""How far labels fall from their predictions, in spreads, as the held-out errors show it.

A label's score is (label - mean) / spread. The distribution of a new row's score is taken from the scores of the labels
that were held out, as in jackknife conformal prediction. `Calibration` stores those, and turns predictions into
distributions.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from frugalfit.arrays import Floats, WithGaps
from frugalfit.inference.marginals import Marginals, YesOrNo
from frugalfit.inference.scores import DEVIATES, LEVELS, STUDENT, ScoreDistribution
from frugalfit.losses.links import open_ended
from frugalfit.models.predictor import TAIL_FREEDOM, Prediction
from frugalfit.models.training import TrainingSet
from frugalfit.models.validation import HeldOut
from frugalfit.sampling.design import Choice

# More scores than this are stored as so many quantiles, which keeps a saved model small.
_STORED_SCORES = 400
# The skew that m scores show is believed in the share m / (m + this), since a few scores look skewed by chance.
_SKEW_LABELS = 60
# JSON has no infinity, so this stands for an end of the range that is open.
_OPEN_END = 1e200


@dataclass(frozen=True)
class Calibration:
    """The held-out scores of one target, and what else is known of the values that its labels can take."""

    scores: Floats
    """In rising order. There are none if the labels say nothing of how far other rows may miss."""
    shares: Floats
    """The share of the pool that each score stands for."""
    limits: tuple[float, float]
    """No label can pass these. An open end has a huge number."""
    binary: bool
    """Whether a label is 0 or 1, and a prediction its chance."""
    readable: WithGaps | None = None
    """If labels lay beyond a limit: the lowest and the highest that could be read, with NaN for an end with no limit."""
    departure: float = 0.0
    """For a model that fits its labels exactly: by how many spreads a rare label that breaks the rule would miss."""
    stands_for_pool: bool = True
    """If not, the scores come from the rows that a search aimed at, and only rows that were measured get limits."""

    @classmethod
    def of(cls, scores: Floats, weights: Floats, limits: tuple[float, float], *, binary: bool) -> "Calibration":
        if len(scores) > _STORED_SCORES:
            levels = np.arange(1, _STORED_SCORES + 1) / (_STORED_SCORES + 1)
            scores, weights = np.interp(levels, *_ranked(scores, weights)), np.ones(_STORED_SCORES)
        order, limits = np.argsort(scores), (max(limits[0], -_OPEN_END), min(limits[1], _OPEN_END))
        return cls(scores[order], weights[order] / weights.sum(), limits, binary)

    @classmethod
    def from_held_out(cls, training: TrainingSet, held_out: HeldOut) -> "Calibration":
        """Score each label that has a held-out prediction, and weigh it by the rows that it stands for."""
        scores = held_out.scores(training.labels)
        # A quantile is less sensitive to the weights than a mean square, so they are evened out by a square root.
        weights, is_evened = training.weights_with(Choice.ADAPTIVE), ~training.chosen(Choice.GIVEN, Choice.TARGETED)
        typical = np.median(weights[is_evened]) if is_evened.any() else 1
        weights, tested = np.where(is_evened, np.sqrt(weights * typical), weights), np.isfinite(scores)
        found = cls.of(scores[tested], weights[tested], training.label_range, binary=training.loss.is_binary)
        return replace(found, readable=_readable(training))

    def without_scores(self) -> "Calibration":
        """Keep only what is known of the labels' range, for labels whose errors do not stand for other rows'."""
        return replace(self, scores=np.empty(0), shares=np.empty(0))

    def labels(self, prediction: Prediction) -> Marginals:
        """Return the distribution of each row's label."""
        return self._marginals(YesOrNo if self.binary else Marginals, prediction, self._with_departures)

    def values(self, prediction: Prediction, doubt_share: Floats) -> Marginals:
        """Return the distribution of each row's true value, if that share of its label's variance is not noise."""
        # The scores of a yes or no show the shape of its noise, and nothing of the doubt's.
        scores = ScoreDistribution.normal() if self.binary else self.distribution
        return self._marginals(Marginals, replace(prediction, spread=prediction.spread * np.sqrt(doubt_share)), scores)

    def _marginals(self, kind: type[Marginals], prediction: Prediction, scores: ScoreDistribution) -> Marginals:
        least, most = (np.nan, np.nan) if self.readable is None else self.readable.tolist()
        spread, ends = np.maximum(prediction.spread, 1e-300), open_ended(self.limits)
        return kind(
            prediction.mean, spread, scores, ends, (least, most), self.stands_for_pool and bool(len(self.scores))
        )

    @cached_property
    def distribution(self) -> ScoreDistribution:
        """The distribution whose central intervals are the conformal ones. With no scores it is Student's.

        The interval of each confidence is centred where the scores' own is, as far as their number bears that out. Its
        half-width is the conformal quantile of the scores' distances from that centre.
        """
        if not len(self.scores):
            return ScoreDistribution(STUDENT)
        count, upper = self._count, LEVELS[DEVIATES >= 0]
        seen, repeats = np.unique(np.minimum(2 * upper - 1, count / (count + 1)), return_counts=True)
        tails = np.interp([(1 - seen) / 2, (1 + seen) / 2], *_ranked(self.scores, self.shares))
        centres, widths = tails.mean(axis=0) * count / (count + _SKEW_LABELS), np.empty(len(seen))
        for k, centre in enumerate(centres):
            levels, distances = _ranked(np.abs(self.scores - centre), self.shares)
            widths[k] = np.interp(seen[k], np.r_[0, levels], np.r_[0, distances])
        centres, widths = centres.repeat(repeats), widths.repeat(repeats)
        widths *= np.maximum(STUDENT[DEVIATES >= 0] / self._last_seen, 1)
        # Sorting mends any quantiles that cross (Chernozhukov, Fernández-Val and Galichon, 2010).
        return ScoreDistribution(np.sort(np.r_[centres[1:] - widths[1:], centres + widths]))

    @cached_property
    def _with_departures(self) -> ScoreDistribution:
        """Like `distribution`, but the 1 in m + 1 scores that exceed all m seen go further, by about `departure`."""
        if not self.departure or not len(self.scores):
            return self.distribution
        beyond = STUDENT - STUDENT.clip(-self._last_seen, self._last_seen)
        return ScoreDistribution(self.distribution.quantiles + self.departure * beyond)

    @property
    def _count(self) -> float:
        """Kish's effective number of scores."""
        return float(1 / np.sum(self.shares**2))

    @property
    def _last_seen(self) -> float:
        """Student's quantile at the level of the largest distance among the scores."""
        return float(stdtrit(TAIL_FREEDOM, 1 - 0.5 / (self._count + 1)))


def _ranked(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the chance that a new value falls below each of these, and the values, both in rising order.

    With equal weights, the k-th of m values has the chance k / (m + 1).
    """
    order = np.argsort(values)
    shares = weights[order] / weights.sum()
    count = 1 / np.sum(shares**2)
    return ((np.cumsum(shares) - shares / 2) * count + 0.5) / (count + 1), values[order]


def _readable(training: TrainingSet) -> Floats | None:
    """Return the lowest and the highest label that could be read, as `Calibration.readable` has them."""
    if training.beyond is None:
        return None
    (lows, highs), censoring = training.beyond.T, training.censoring
    least = highs[censoring <= 0].min() if censoring.min() < 0 else np.nan
    most = lows[censoring >= 0].max() if censoring.max() > 0 else np.nan
    return np.array([least, most])
