"""How far any predictor's predictions miss, in the target's units, and what more labels would buy."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from scipy.special import stdtrit

from frugalfit.arrays import Floats
from frugalfit.inference.conformal import Calibration
from frugalfit.inference.estimate import Estimate
from frugalfit.inference.uncertainty import unseen_share
from frugalfit.losses.deviance import LogisticLoss
from frugalfit.models.outliers import wild_labels
from frugalfit.models.predictor import Prediction, PredictorFit
from frugalfit.models.reference import unlabelled_reference
from frugalfit.models.training import TrainingSet
from frugalfit.records import Record, nullable

_LEAST_LABELS, _LEAST_UNLABELLED = 3, 30
# Few labels seldom show the tails, so the variance of squared scores is taken to be at least this. Normal ones have 2.
_LEAST_SQUARE_VARIANCE = 3.0
# The relative standard error of a predictor's allowance for its own tuning.
_OPTIMISM_DOUBT = 0.7
# Detail too fine for the labels in hand looks like noise. With this many, all of the apparent noise may be such.
_RESOLVING_LABELS = 45
# An error that falls faster than this power of the labels is a simulator's, which may have no floor at all.
_FASTEST_NOISY_RATE = 1.5
# Where the error falls faster than this, each label fills a gap of its own, so holding it out overstates the error.
_FAST_RATE = 1.2
# A wild label is most likely a mistake, so the upper limit counts it as no more than this many standard deviations.
_WILDEST = 10
# No forecast reaches beyond this many times the labels in hand.
_FARTHEST_FORECAST = 1000


class Scope(StrEnum):
    """The rows for which an error holds."""

    UNLABELLED = "unlabelled rows"
    NEW = "new rows"
    """More rows like the pool's, when few of its own are left."""
    LIKE_LABELLED = "rows like the labelled"
    """Every label was hand-picked, or they come from very few groups, so nothing bounds the error on other rows."""


@dataclass(frozen=True)
class PredictionError:
    scope: Scope
    labels: int
    value: float
    """The root mean square error, noise included. NaN if there are too few labels to tell."""
    log_error: float
    """The standard error of its logarithm."""
    with_wild: float
    """What `value` would be with the wild labels. The upper limit starts from this."""
    spread: float
    """The target's standard deviation over the pool."""
    reducible: float
    rate: float
    """As in `PredictorFit`."""
    calibration: Calibration
    exact_share: float = 0.0
    """The share of the pool that is unlabelled, if most held-out errors vanish. Rows unseen may still break the rule."""

    def rmse(self, confidence: float) -> Estimate:
        if np.isnan(self.value):
            return Estimate(np.nan, 0.0, np.inf, "too few labels")
        factor = float(self._factor(confidence, self.labels))
        low = self.value / factor / max(self.rate / _FAST_RATE, 1)
        if self.scope is Scope.LIKE_LABELLED:
            return Estimate(self.value, low, np.inf, "the labels do not stand for the other rows")
        if self.exact_share and not self.spread:
            return Estimate(self.value, low, np.inf, "every label is the same")
        return Estimate(
            self.value, low, float(np.hypot(self.with_wild * factor, self._unseen(confidence, self.labels)))
        )

    def interval(self, prediction: Prediction, confidence: float) -> Floats:
        """Shape (rows, 2): where each row's label would fall."""
        unseen = self._unseen(confidence, self.labels)
        limits = self.calibration.interval(prediction, confidence)
        return (limits + np.array([-unseen, unseen])).clip(*self.calibration.limits) if unseen else limits

    def forecast(self, labels: int) -> float:
        """The error to expect with this many labels in all."""
        return float(self._forecast(np.array(labels)))

    def labels_needed(self, error: float, confidence: float) -> int | None:
        """About how many labels in all would bring the upper limit down to `error`. None if no number is in sight."""
        if self.rmse(confidence).high <= error:
            return self.labels
        counts = np.ceil(self.labels * np.geomspace(1.001, _FARTHEST_FORECAST, 500))
        highs = np.hypot(self._forecast(counts) * self._factor(confidence, counts), self._unseen(confidence, counts))
        enough = counts[highs <= error]
        return int(enough[0]) if enough.size else None

    def noise_floor(self, confidence: float) -> Estimate:
        """The error that this kind of model would still make with unlimited labels."""
        now, share = self.rmse(confidence), float(np.sqrt(1 - self.reducible))
        resolved = max(1 - _RESOLVING_LABELS / self.labels, 0) * (self.rate <= _FASTEST_NOISY_RATE)
        return Estimate(now.value * share, now.low * share**2 * resolved, now.high, now.reason)

    def _forecast(self, labels: Floats) -> Floats:
        return self.value * np.sqrt(1 - self.reducible + self.reducible * (labels / self.labels) ** -self.rate)

    def _unseen(self, confidence: float, labels: Floats | int) -> Any:
        """The error from departures too rare to have been seen, if each is as large as the target's spread."""
        return self.spread * np.sqrt(
            unseen_share(self.labels, np.inf, confidence) * self.exact_share * self.labels / labels
        )

    def _factor(self, confidence: float, labels: Floats | int) -> Floats:
        quantile = stdtrit(max(self.labels - 1, 1), (1 + confidence) / 2)
        return np.exp(np.minimum(quantile * self.log_error * np.sqrt(self.labels / labels), 50))

    def to_record(self) -> Record:
        return {
            "scope": self.scope.value,
            "labels": self.labels,
            "value": nullable(self.value),
            "log_error": self.log_error,
            "with_wild": nullable(self.with_wild),
            "spread": self.spread,
            "reducible": self.reducible,
            "rate": self.rate,
            "calibration": self.calibration.to_record(),
            "exact_share": self.exact_share,
        }

    @classmethod
    def from_record(cls, record: Record) -> "PredictionError":
        return cls(
            scope=Scope(record["scope"]),
            labels=int(record["labels"]),
            value=np.nan if record["value"] is None else float(record["value"]),
            log_error=float(record["log_error"]),
            with_wild=np.nan if record["with_wild"] is None else float(record["with_wild"]),
            spread=float(record["spread"]),
            reducible=float(record["reducible"]),
            rate=float(record["rate"]),
            calibration=Calibration.from_record(record["calibration"]),
            exact_share=float(record["exact_share"]),
        )


def assess_predictions(training: TrainingSet, fit: PredictorFit) -> PredictionError:
    """A ratio estimator: the held-out errors over their spreads, times the spreads of the unlabelled rows."""
    labels, weights, held_out = training.labels, training.weights, fit.held_out
    count, scope, binary = len(labels), _scope(training), isinstance(training.loss, LogisticLoss)
    errors = labels - held_out.mean
    tested = np.isfinite(errors) & np.isfinite(held_out.spread)
    ordinary = ~np.isin(np.arange(count), wild_labels(labels, held_out))
    spread = float(np.sqrt(np.cov(labels[ordinary], aweights=weights[ordinary], ddof=0)))
    if tested.sum() < _LEAST_LABELS:
        unknown = Calibration(np.empty(0), np.empty(0), training.link.range, binary)
        return PredictionError(scope, count, np.nan, 0.0, np.nan, spread, fit.reducible, fit.rate, unknown)

    ordinary &= tested
    spreads = np.where(tested, held_out.spread, 0)
    scores = np.where(tested, fit.optimism * errors / np.maximum(spreads, 1e-300), 0)
    # Equal shares are best if the spreads have the right shape, and weight x spread^2 is right regardless. This is between.
    shares = weights * np.maximum(spreads, 1e-300) * tested
    square, log_variance = _mean_square(training, scores * ordinary, shares * ordinary)
    if scope is Scope.NEW:
        typical = np.average(spreads**2, weights=weights * tested)
    else:
        rows, counts = unlabelled_reference(training)
        variances = np.maximum(fit.predictor.predict(rows).spread ** 2, 1e-300)
        typical = np.average(variances, weights=counts)
        # The unlabelled rows' own errors are random too, and a few rows may carry most of them.
        log_variance += _LEAST_SQUARE_VARIANCE * np.average((variances / typical) ** 2, weights=counts) / counts.sum()
    with_wild = np.average(np.where(ordinary, scores**2, np.minimum(scores**2, _WILDEST**2 * square)), weights=shares)
    rounding = max(training.survey.pool.rounding.max(), 1e-9) * spread + 1e-13 * np.abs(labels).max()
    is_exact = not binary and bool(np.median(np.abs(errors[tested])) <= rounding)
    return PredictionError(
        scope=scope,
        labels=count,
        value=float(np.sqrt(square * typical)),
        log_error=float(np.sqrt(log_variance / 4 + (_OPTIMISM_DOUBT * np.log(fit.optimism)) ** 2)),
        with_wild=float(np.sqrt(max(with_wild, square) * typical)),
        spread=spread,
        reducible=fit.reducible,
        rate=fit.rate,
        calibration=Calibration.of(scores[ordinary], np.sqrt(weights[ordinary]), training.link.range, binary=binary),
        exact_share=(1 - count / len(training.survey.pool)) * is_exact,
    )


def _mean_square(training: TrainingSet, scores: Floats, shares: Floats) -> tuple[float, float]:
    """The weighted mean of the squared scores, and the variance of its logarithm by the delta method."""
    shares = shares / shares.sum()
    square = float(shares @ scores**2)
    terms = shares * (scores**2 / square - 1 if square else 0)
    return square, max(np.sum(training.clustered(terms, terms) ** 2), _LEAST_SQUARE_VARIANCE * np.sum(shares**2))


def _scope(training: TrainingSet) -> Scope:
    if len(training.survey.pool) - len(training.labels) < _LEAST_UNLABELLED:
        return Scope.NEW
    return Scope.UNLABELLED if training.drawn.any() and not training.has_too_few_groups else Scope.LIKE_LABELLED
