"""How far any predictor's predictions miss, in the target's units, and what more labels would buy."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import numpy as np
from scipy.special import stdtrit

from frugalfit.arrays import FloatOrNaN, Floats
from frugalfit.inference.conformal import Calibration
from frugalfit.inference.estimate import Estimate
from frugalfit.inference.regions import FailureRegion, in_any, resembles_pool
from frugalfit.inference.tails import Tail, errors_vanish, pool_spread, trusted_range
from frugalfit.inference.uncertainty import Reason, unseen_share
from frugalfit.models.predictor import PredictorFit
from frugalfit.models.training import TrainingSet
from frugalfit.sampling.design import Choice

# Fewer held-out errors than this give no estimate.
_LEAST_LABELS = 3
# The error of fewer unlabelled rows than this would be mostly chance, so it is then given for new rows like the pool's.
_LEAST_UNLABELLED = 30
# The predictor's variance is averaged over about this many rows, which bounds the cost in a large pool.
_REFERENCE_ROWS = 1000
# This is the variance of a squared standard normal. Few labels often show less by chance, so it serves as a floor.
_LEAST_SQUARE_VARIANCE = 2.0
# A predictor's allowance for its own tuning is taken to have this relative standard error.
_OPTIMISM_RELATIVE_ERROR = 0.5
# Where the squared error falls faster than this power of the labels, each label fills a gap of its own, so holding it
# out overstates the error. It was set on simulators, where the truth lay below the low limit in a quarter of runs.
_FAST_RATE = 1.2
# No forecast reaches beyond this many times the labels in hand.
_FARTHEST_FORECAST = 1000


class Scope(StrEnum):
    """The rows for which an error holds."""

    UNLABELLED = "unlabelled rows"
    REST = "unlabelled rows outside the gap"
    """Rows fail or are excluded in some region, of which nothing is known."""
    NEW = "new rows"
    """More rows like the pool's, when few of its own are left."""
    LIKE_LABELLED = "rows like the labelled"
    """Every label was hand-picked, or they come from very few groups, so nothing bounds the error on other rows."""


@dataclass(frozen=True)
class PredictionError:
    """A predictor's estimated error, with what is needed for its confidence limits and for a forecast."""

    scope: Scope
    labels: int
    value: FloatOrNaN
    """The root mean square error, noise included. NaN if there are too few labels to tell."""
    log_error: float
    """The standard error of the logarithm of `value`."""
    spread: float
    """The target's standard deviation over the pool."""
    reducible: float
    """The share of the squared error that unlimited labels would remove."""
    rate: float
    """That share falls as labels^-rate."""
    calibration: Calibration
    exact_share: float = 0.0
    """The unlabelled share of the pool if most held-out errors vanish, and else 0. Those rows may break the rule."""
    tail_error: float = 0.0
    """A further standard error of the logarithm, for adaptive rows whose errors disagree with the others'."""
    folds: int | None = None
    """The number of independent errors, or None if there is one for each label."""
    unknown: FloatOrNaN = 0.0
    """How much censored labels could add to the error. It is NaN if no range bounds them."""
    tail: Tail | None = None
    """The errors beyond the largest one seen, which raise the high limit."""
    largest_share: float = 0.0
    """The largest score's share of the mean square. The other rows may have none like it, which lowers the low limit."""
    extrapolated: float = 0.0
    """The root mean square of the part of the predictions that no label tests. It raises the high limit."""

    def rmse(self, confidence: float) -> Estimate:
        """Return the root mean square error with its two-sided confidence limits."""
        if np.isnan(self.value):
            return Estimate(np.nan, 0.0, np.inf, "too few labels")
        without_largest = math.log(max(1 - self.largest_share, 1e-12)) / 2
        log_ratio = math.hypot(math.log(self._factor(confidence, self.labels)), without_largest)
        low = self.value * math.exp(-log_ratio) / max(self.rate / _FAST_RATE, 1)
        if self.scope == Scope.LIKE_LABELLED:
            return Estimate(self.value, low, np.inf, "the labels do not stand for the other rows")
        if np.isnan(self.unknown):
            return Estimate(self.value, low, np.inf, Reason.CENSORED)
        if not self.spread:
            return Estimate(self.value, low, np.inf, "every label is the same")
        return Estimate(self.value, low, float(self._high(confidence, np.array(self.labels))))

    def forecast(self, labels: int) -> float:
        """Return the error to expect with this many labels in all."""
        return float(self._forecast(np.array(labels)))

    def labels_needed(self, error: float, confidence: float) -> int | None:
        """Forecast how many labels in all would bring the upper limit down to `error`, or None if none is in sight."""
        if self.rmse(confidence).high <= error:
            return self.labels
        counts = np.ceil(self.labels * np.geomspace(1.001, _FARTHEST_FORECAST, 500))
        enough = counts[self._high(confidence, counts) <= error]
        return int(enough[0]) if enough.size else None

    def _forecast(self, labels: Floats) -> Floats:
        return self.value * np.sqrt(1 - self.reducible + self.reducible * (labels / self.labels) ** -self.rate)

    def _unseen(self, confidence: float, labels: Floats | int) -> Any:
        """Return the error from departures too rare to have been seen, if each is as large as the target's spread."""
        return self.spread * np.sqrt(
            unseen_share(self.labels, np.inf, confidence) * self.exact_share * self.labels / labels
        )

    def _high(self, confidence: float, labels: Floats) -> Floats:
        """Return the high limit with so many labels. What they have not shown adds to the mean square, and falls as 1 / m."""
        tail = self.tail.size(2, confidence) * np.sqrt(self.labels / labels) if self.tail else 0.0
        unseen = np.hypot(np.hypot(self._unseen(confidence, labels), tail), self.extrapolated)
        return np.hypot(self._forecast(labels) * self._factor(confidence, labels), unseen) + self.unknown

    def _factor(self, confidence: float, labels: Floats | int) -> Floats:
        """Return the ratio of a confidence limit to the estimate, by Student's t on the logarithm."""
        log_error = np.hypot(self.log_error, self.tail_error)
        quantile = stdtrit(max((self.folds or self.labels) - 1, 1), (1 + confidence) / 2)
        return np.exp(np.minimum(quantile * log_error * np.sqrt(self.labels / labels), 50))


def assess_predictions(
    training: TrainingSet, fit: PredictorFit, regions: tuple[FailureRegion, ...] = (), *, is_biased: bool = False
) -> PredictionError:
    """Estimate the root mean square error of a predictor on the pool's unlabelled rows outside `regions`.

    Labelled rows are more extreme than the rest, so this is a ratio estimator. Each held-out error is divided by its
    predicted spread, and the mean square of those scores multiplies the unlabelled rows' predicted variance.
    """
    labels, weights, held_out = training.labels, training.weights_with(Choice.ADAPTIVE), fit.held_out
    count, scope, errors = len(labels), _scope(training, regions, is_biased), labels - held_out.mean
    spread = pool_spread(training, labels)
    calibration = Calibration.from_held_out(training, held_out)
    if (tested := np.isfinite(errors)).sum() < _LEAST_LABELS:
        return PredictionError(scope, count, np.nan, 0.0, spread, fit.reducible, fit.rate, calibration.without_scores())

    spreads = np.where(tested, held_out.spread, 0)
    scores = np.where(tested, held_out.scores(labels), 0)
    # Equal shares are the most precise if the spreads have the right shape, and weight x spread^2 is unbiased even if
    # they do not. Weight x spread is a compromise.
    square, log_variance, adaptive_error = _with_adaptive_rows(training, scores, np.maximum(spreads, 1e-300) * tested)
    predicted, extrapolated = labels, 0.0
    if scope is Scope.NEW:
        typical = np.average(spreads**2, weights=weights * tested)
    else:
        _, rows, counts = training.profile.reference(_REFERENCE_ROWS + count, training.positions, training.rng())
        # That leaves room for the labelled rows, which are left out. In a large pool few of them were in it.
        step = max(len(counts) // _REFERENCE_ROWS, 1)
        rows, counts = rows[::step], step * counts[::step]
        counts = counts * np.where(in_any(regions, rows), 1e-9, 1)
        prediction = fit.predictor.predict(rows)
        predicted, variances = prediction.mean, np.maximum(prediction.spread**2, 1e-300)
        typical = np.average(variances, weights=counts)
        untested = predicted - predicted.clip(*trusted_range(training, errors))
        extrapolated = float(np.sqrt(np.average(untested**2, weights=counts)))
        # The unlabelled rows' own errors are random too, and a few rows may carry most of them.
        log_variance += _LEAST_SQUARE_VARIANCE * np.average((variances / typical) ** 2, weights=counts) / counts.sum()
    # No root mean square exceeds the largest miss that the labels and the predictions leave room for.
    largest = float(np.ptp(np.r_[labels, held_out.mean[tested], predicted]))
    contributions = training.weights * spreads * scores**2
    unknown_size = float(np.sqrt(np.average(training.unknown.max(axis=1) ** 2, weights=weights)))
    return PredictionError(
        scope=scope,
        labels=count,
        value=min(float(np.sqrt(square * typical)), largest),
        log_error=float(np.sqrt(log_variance / 4 + (_OPTIMISM_RELATIVE_ERROR * np.log(held_out.optimism)) ** 2)),
        spread=spread,
        reducible=fit.reducible,
        rate=fit.rate,
        calibration=_as_far_as_it_holds(calibration, training, scope, spread),
        exact_share=(1 - count / len(training.profile.pool)) * errors_vanish(training, errors[tested]),
        tail_error=adaptive_error,
        unknown=unknown_size if np.isfinite(unknown_size) else np.nan,
        folds=None if training.folds is None else int(training.folds.max()) + 1,
        tail=Tail.of(training, np.abs(errors[tested]), weights[tested]),
        largest_share=float(contributions.max() / (contributions.sum() or 1)),
        extrapolated=extrapolated,
    )


def _as_far_as_it_holds(calibration: Calibration, training: TrainingSet, scope: Scope, spread: float) -> Calibration:
    """Keep a calibration for the whole pool, for the measured rows alone, or for no row, as the labels allow.

    Equal labels show no scale, and hand-picked ones nothing of rows unlike them. A search's own rows were chosen before
    their labels were known, so their errors do test the spreads, though only on rows like them.
    """
    if spread > 0 or training.loss.is_binary:
        if training.non_adaptive.any() or scope is Scope.NEW or resembles_pool(training):
            return calibration
        if training.chosen(Choice.TARGETED).any():
            return replace(calibration, stands_for_pool=False)
    return calibration.without_scores()


def _with_adaptive_rows(training: TrainingSet, scores: Floats, sizes: Floats) -> tuple[float, float, float]:
    """Return the results of `_mean_square`, and how far adaptive rows could raise the logarithm of the error beyond it.

    Those rows are often harder than most. So they count as typical rows only as far as chance explains what they
    change. The share is James and Stein's, with Hausman's variance for the difference between two estimates.
    """
    non_adaptive, even = training.weights * sizes, training.weights_with(Choice.ADAPTIVE) * sizes
    (own, own_variance), (pooled, variance) = (
        _mean_square(training, scores, shares) for shares in (non_adaptive, even)
    )
    if math.isclose(own, pooled):
        return pooled, variance, 0.0
    share = min(max(own_variance - variance, 0) / math.log(pooled / own) ** 2, 1)
    square, variance = _mean_square(training, scores, non_adaptive + share * (even - non_adaptive))
    return square, variance, max(math.log(pooled / square) / 2, 0)


def _mean_square(training: TrainingSet, scores: Floats, shares: Floats) -> tuple[float, float]:
    """Return the weighted mean of the squared scores, and the variance of its logarithm by the delta method."""
    shares = shares / shares.sum()
    square = float(shares @ scores**2)
    terms = shares * (scores**2 / square - 1 if square else 0)
    least = _LEAST_SQUARE_VARIANCE * np.sum(training.clustered(shares) ** 2)
    return square, max(np.sum(training.clustered(terms) ** 2), least)


def _scope(training: TrainingSet, regions: tuple[FailureRegion, ...], is_biased: bool) -> Scope:
    if is_biased:
        return Scope.LIKE_LABELLED
    if len(training.profile.pool) - len(training.labels) < _LEAST_UNLABELLED:
        return Scope.NEW
    if training.has_too_few_groups:
        return Scope.LIKE_LABELLED
    return Scope.REST if regions else Scope.UNLABELLED
