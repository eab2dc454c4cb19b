"""Fitting a target with labels beyond a limit, by Gaussian processes with the Tobit likelihood.

The processes predict the target, and also give each such label an expected value, to which the trend is then fitted.
"""

from dataclasses import replace

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from frugalfit.arrays import Floats
from frugalfit.gp.censoring import beyond_limit
from frugalfit.gp.likelihood import Gaussian
from frugalfit.gp.priors import hyperprior
from frugalfit.gp.regression import Regression
from frugalfit.gp.warp import Warp
from frugalfit.losses import Link
from frugalfit.models.flexible.predictor import FlexiblePredictor, combined
from frugalfit.models.labelled import shuffled, with_all_views
from frugalfit.models.predictor import PredictorFit
from frugalfit.models.training import TrainingSet
from frugalfit.models.validation import HeldOut
from frugalfit.models.weighing import LEAST_WEIGHT, Score, member_weights
from frugalfit.models.wide import fit_wide_flexible

# Each label beyond a limit is settled by turns, and each turn costs the cube of the labels.
_TUNING_LABELS, _MOST_LABELS = 300, 2000


def as_positive(training: TrainingSet) -> TrainingSet:
    """Give the labels a floor of 0 if all of them and all their limits are positive, and the user stated no other floor.

    Results such as "<0.5" are nearly always amounts, and environmental statistics models them as positive.
    """
    assert training.beyond is not None
    low, high = training.stated_range
    if low > -np.inf or training.labels.min() <= 0:
        return training
    return replace(training, stated_range=(0.0, high), beyond=np.maximum(training.beyond, 0))


def fit_censored(training: TrainingSet) -> tuple[TrainingSet, PredictorFit]:
    """Return the training set with the expected labels in place of the limits, and the flexible model."""
    if training.profile.has_wide_columns:
        fit = fit_wide_flexible(replace(training, link=Link.identity()))
        expected = beyond_limit(fit.held_out.mean, fit.held_out.spread**2, training.labels, training.censoring)[0]
    else:
        fit, expected = _fit_processes(training)
    assert training.beyond is not None
    return replace(training, labels=expected.clip(*training.beyond.T), is_completed=True), fit


def with_drawn_labels(training: TrainingSet, held_out: HeldOut) -> TrainingSet:
    """Replace each label beyond a limit by a draw from its held-out distribution, cut off at that limit.

    Errors are judged on these, since expected labels scatter less than real ones.
    """
    if training.beyond is None:
        return training
    (low, high), mean, spread = training.beyond.T, held_out.mean, np.maximum(held_out.spread, 1e-300)
    limits = np.where(training.censoring > 0, low, high)
    log_tails = log_ndtr(training.censoring * (mean - limits) / spread) + np.log1p(-training.rng().random(len(mean)))
    return replace(
        training, labels=np.nan_to_num(mean - training.censoring * spread * ndtri_exp(log_tails)).clip(low, high)
    )


def _fit_processes(training: TrainingSet) -> tuple[PredictorFit, Floats]:
    used = shuffled(training, _MOST_LABELS)
    input_map, points, data = with_all_views(training, used)
    regressions = [
        Regression(hyperprior(name, input_map, data.inputs), Gaussian(warp))
        for name in ("rough", "sparse", "smooth", "plane")
        for warp in _warps(training)
    ]
    fits = [fit for _, fit in training.tunings.fit("censored", regressions, data, _TUNING_LABELS)]
    scores = [Score(data.labels - fit.mean, fit.effective_dof, variances=fit.variance) for fit in fits]
    weights = member_weights(scores, np.ones(len(used)), data.censoring)
    fits = [fit for fit, weight in zip(fits, weights, strict=True) if weight > LEAST_WEIGHT]
    weights = weights[weights > LEAST_WEIGHT] / weights[weights > LEAST_WEIGHT].sum()
    processes = tuple(fit.process for fit in fits)
    predictor = FlexiblePredictor(input_map, points, processes, weights, None, 0, (-1e200, 1e200))
    others = predictor.predict(training.rows) if len(used) < len(training.labels) else None
    mean, variance = (others.mean, others.spread**2) if others else np.ones((2, len(used)))
    mean[used], variance[used] = combined(weights, [(fit.mean, fit.variance) for fit in fits])
    expected = beyond_limit(mean, variance, training.labels, training.censoring)[0]
    expected[used] = weights @ [fit.completed for fit in fits]
    held_out = HeldOut.after_tuning(mean, np.sqrt(variance), float(weights @ [fit.effective_dof for fit in fits]))
    return PredictorFit(predictor, held_out), expected


def _warps(training: TrainingSet) -> list[Warp]:
    """Return the scales on which to model the labels. Limits cannot choose among them, so each makes its own members."""
    labels = training.labels
    if training.stated_range[0] < 0 or labels.min() <= 0:
        # Labels that all lie beyond one limit have no spread, so its size is the only unit that there is.
        plain = Warp("identity") if np.ptp(labels) else Warp("identity", labels[0], abs(labels[0]) or 1.0)
        return [plain.standardising(labels)]
    # Both keep every value positive. The first is a straight line down to half of the least label, and a logarithm below.
    straight = Warp("box-cox", 0.0, labels.min() / 2, 0).standardising(labels, (1e-300, 1.0))
    logarithm = Warp("box-cox", 0.0, float(np.median(labels)), 0).standardising(labels)
    logarithm = replace(logarithm, reach=(1e-300, logarithm.reach[1]))
    # Above a limit, no label would check the logarithm's steep inverse.
    return [straight] if training.censoring.max() > 0 else [straight, logarithm]
