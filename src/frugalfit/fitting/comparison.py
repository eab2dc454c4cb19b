"""Whether a linear model's labels would serve a flexible one clearly better."""

import numpy as np

from frugalfit.fitting.fit import Fit
from frugalfit.geometry import PoolProfile
from frugalfit.inference.prediction_error import assess_predictions
from frugalfit.models.learners import learn_flexible
from frugalfit.models.training import TrainingSet
from frugalfit.threads import serial_blas

# A clear gain shows within this many labels, and more would make `status` slow.
_LEAST_LABELS, _MOST_LABELS = 20, 400
# A switch is advised if the error falls to this ratio, which is three quarters of the squared error, and if the paired
# t statistic passes this score. Both only decide when to advise, and no trial of them is on record.
_CLEAR_RATIO, _CLEAR_SCORE = 0.87, 1.5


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
