"""Fitting the flexible model: its members and the trend, weighed by their held-out errors."""

from dataclasses import replace

import numpy as np

from frugalfit.losses import PowerLoss
from frugalfit.models.flexible.members import regression_members, single_member
from frugalfit.models.flexible.predictor import FlexiblePredictor, bounded_spread, combined, limited
from frugalfit.models.flexible.weighing import Score, member_weights
from frugalfit.models.labelled import group_view, labelled, shuffled
from frugalfit.models.linear import LinearPredictor
from frugalfit.models.predictor import PredictorFit
from frugalfit.models.training import TrainingSet
from frugalfit.models.validation import HeldOut
from frugalfit.scores.inputs import ALL_VIEWS

_LEAST_LABELS = 5
# A process costs the cube of its labels, and a latent one is solved many times over. Any more only measure its error.
_MOST_LABELS, _MOST_LATENT_LABELS = 5000, 2000
_LEAST_WEIGHT = 0.04
# Choosing the members, their warps and their weights was measured to count as so many settings.
_CHOICES = 4
# A process rings beside a step, and a warp magnifies that. So where a held-out error is as large as the labels' range,
# predictions stay within this share of that range of it. A model that errs less may go as much further.
_OVERSHOOT = 0.25


def fit_flexible(training: TrainingSet, trend: PredictorFit) -> PredictorFit:
    """`trend` is the fitted linear or single-index model. It is returned as it is where nothing can be added to it."""
    labels, loss, profile = training.labels, training.loss, training.profile
    residuals, is_tested = labels - trend.held_out.mean, trend.held_out.is_tested
    used = shuffled(training, _MOST_LATENT_LABELS if loss.link else _MOST_LABELS)
    is_exact = is_tested and np.nanmax(np.abs(residuals)) <= 1e-9 * np.ptp(labels)
    if len(labels) < _LEAST_LABELS or is_exact or not np.ptp(labels[used]):
        return trend
    # Where the trend has no held-out prediction, it is taken to miss by as much as a constant would.
    residuals = np.where(np.isnan(residuals), labels - labels.mean(), residuals)[used]
    input_map = profile.input_map(ALL_VIEWS)
    points = input_map.points(training.rows[used])
    groups = group_view(training, training.positions[used]) if training.predicts_new_groups else {}
    data = labelled(training, used, input_map.views(points) | groups)
    if loss.link:
        members = [single_member("outcomes", input_map, data, loss)]
    else:
        members = regression_members(input_map, data, training.link.range)
    # The trend may see features that the views do not, so a process is also fitted to what it leaves.
    sees_more = profile.features is not None or input_map.whitening.space.components is not None
    if on_residuals := sees_more and is_tested and not loss.link:
        members.append(single_member("rough", input_map, replace(data, labels=residuals), PowerLoss()))

    scores = [*(member.score for member in members), Score(residuals, 0, 0 if is_tested else -np.inf)]
    weights = member_weights(scores, data.weights)
    weights = np.where(weights > _LEAST_WEIGHT, weights, 0) / weights[weights > _LEAST_WEIGHT].sum()
    if not (kept := np.flatnonzero(weights[:-1])).size:
        return trend
    fits, trend_weight = [members[k].fit for k in kept], float(weights[-1] + on_residuals * weights[-2])
    own, variance = combined(weights[kept], [(fit.mean, fit.variance) for fit in fits])
    by_trend = data.labels - residuals
    blend, span = own + trend_weight * by_trend, np.ptp(labels)
    margin = _OVERSHOOT * span / np.clip(np.abs(data.labels - blend).max() / span, 1e-9, 1)
    low, high = np.clip([labels.min() - margin, labels.max() + margin], *training.link.range).tolist()
    processes = tuple(fit.process for fit in fits)
    assert isinstance(trend.predictor, LinearPredictor)
    predictor = FlexiblePredictor(
        input_map, points, processes, weights[kept], trend.predictor, trend_weight, (low, high)
    )

    mean, spread = np.empty((2, len(labels)))
    mean[used], spread[used] = limited(blend, by_trend, (low, high)), bounded_spread(variance, (low, high))
    unused = np.delete(np.arange(len(labels)), used)
    others = predictor.predict(training.rows[unused])
    mean[unused], spread[unused] = others.mean, others.spread
    curves = [fit.posterior.learning_curve(data.weights / fit.posterior.noise ** bool(loss.link)) for fit in fits]
    settings = weights @ [score.tuned for score in scores] + _CHOICES
    held_out = HeldOut.after_tuning(mean, spread, settings)
    return PredictorFit(predictor, held_out, *np.average(curves, axis=0, weights=weights[kept]).tolist())
