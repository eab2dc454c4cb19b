"""Further fits of the same labels, by which a fit is judged: without the latest ones, in folds, or with another model."""

from collections.abc import Callable

import numpy as np

from frugalfit.arrays import Block, Floats
from frugalfit.fitting.config import ModelConfig
from frugalfit.fitting.estimation import fit_sample
from frugalfit.fitting.fit import Fit
from frugalfit.geometry import PoolProfile
from frugalfit.inference.prediction_error import assess_predictions
from frugalfit.models.labels import with_censoring
from frugalfit.models.learners import as_learner, learn_flexible, learn_trend
from frugalfit.models.training import TrainingSet
from frugalfit.models.validation import cross_validate
from frugalfit.threads import serial_blas

# One or two labels would hardly test a fit, so rounds that small are left out together, up to the usual least round.
_LEAST_LATEST = 4
_FRESH_FOLDS = 5
# A clear gain shows within this many labels, and more would make `status` slow.
_LEAST_LABELS, _MOST_LABELS = 20, 400
# A switch is advised if the error falls to this ratio, which is three quarters of the squared error, and if the paired
# t statistic passes this score. Both only decide when to advise, and no trial of them is on record.
_CLEAR_RATIO, _CLEAR_SCORE = 0.87, 1.5


def earlier_fit(fit: Fit, profile: PoolProfile, config: ModelConfig) -> Fit | None:
    """Fit again as if the last batch that has labels were still pending. Return None if too few labels would be left."""
    labelled = np.flatnonzero(fit.has_label)
    starts = np.cumsum([0, *(batch.size for batch in fit.sample.design.batches)])
    first = min(starts[starts <= labelled[-1]].max(), labelled[-_LEAST_LATEST:][0])
    if np.sum(labelled < first) < 2:
        return None
    values, awaited = fit.values.copy(), np.zeros(fit.values.shape, bool)
    values[first:], awaited[first:], awaited[fit.awaited] = np.nan, True, True
    sides = None if fit.sides is None else np.where(np.isnan(values), 0, fit.sides)
    return fit_sample(fit.sample, profile, with_censoring(values, sides), config, awaited=awaited & np.isnan(values))


@serial_blas
def fresh_error(fit: Fit, profile: PoolProfile, config: ModelConfig, target: int, enough: int) -> float:
    """Return the root mean square error on `enough` labels, each predicted by a model that was made wholly without it."""
    training = fit.training_set(profile, target)

    def refitted(part: TrainingSet) -> Callable[[Block], Floats]:
        return as_learner(config.model)(part, learn_trend(part, config.penalty)[0]).predictor.mean

    errors = training.labels - cross_validate(
        training, refitted, _FRESH_FOLDS, enough * len(training.labels) / training.non_adaptive.sum()
    )
    tested = np.isfinite(errors)
    return float(np.sqrt(np.average(errors[tested] ** 2, weights=training.weights[tested]))) if tested.any() else np.inf


@serial_blas
def flexible_error(model: Fit, profile: PoolProfile, target: int) -> float | None:
    """Return the flexible model's error if it is clearly below the linear model's on the same labels, or else None."""
    fit, labels = model.targets[target], model.target_labels(target).copy()
    known = np.flatnonzero(np.isfinite(labels))
    if model.kind != "linear" or fit.error is None or len(known) < _LEAST_LABELS or not np.ptp(labels[known]):
        return None
    # Where labels lie beyond a limit, the flexible model has filled them in, and would be judged on its own imputations.
    if not fit.error.value > 1e-6 * fit.error.spread or fit.completed is not None:
        return None
    labels[np.random.default_rng(0).permutation(known)[_MOST_LABELS:]] = np.nan
    training = TrainingSet.of(model.sample, profile, labels, model.options.loss, fit.trend.link, target=target)
    linear = fit.predictor_fit(training)
    flexible = fit.flexible_fit(training) if len(known) <= _MOST_LABELS else learn_flexible(training, linear)
    error = assess_predictions(training, flexible).value
    # Absolute errors are compared, because their tails are light enough for a t statistic.
    gains = np.abs(training.labels - linear.held_out.mean) - np.abs(training.labels - flexible.held_out.mean)
    is_borne_out = gains.mean() * np.sqrt(len(gains)) > _CLEAR_SCORE * gains.std()
    return error if is_borne_out and error < _CLEAR_RATIO * fit.error.value else None
