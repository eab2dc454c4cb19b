"""Fitting the flexible model: weigh its members and the trend, and set wild labels aside."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from frugalfit.arrays import NO_ROWS, Floats, Positions
from frugalfit.gp.covariance import Inputs
from frugalfit.losses import Deviance
from frugalfit.models.flexible.inputs import InputMap
from frugalfit.models.flexible.members import latent_member, regression_members, residual_member
from frugalfit.models.flexible.predictor import FlexiblePredictor, combined
from frugalfit.models.flexible.tuning import GROUP, Labelled
from frugalfit.models.flexible.weighing import Entry, stacked_weights
from frugalfit.models.grouping import as_if_unvisited
from frugalfit.models.levels import ManyLevels, by_level
from frugalfit.models.outliers import standing_out, wild_labels
from frugalfit.models.predictor import Prediction, PredictorFit
from frugalfit.models.reference import pool_reference
from frugalfit.models.training import TrainingSet

Refit: TypeAlias = Callable[[Positions], PredictorFit]
"""Fits the model without some labels, whose held-out predictions are then ordinary ones."""

_LEAST_LABELS = 5
# A process costs the cube of its labels, and a latent one is solved many times over. Any more only measure its error.
_MOST_LABELS, _MOST_LATENT_LABELS = 5000, 2000
# With more of the pool than this in groups that have no label, the task is to predict new groups.
_MOSTLY = 0.5
_LEAST_WEIGHT = 0.04
_TREND_LOG_ODDS = -1.3
# Choosing the weights adds this, over the labels, to the log of the members' optimism, which levels off. Both are measured.
_CHOICE_OPTIMISM, _MOST_LOG_OPTIMISM = 5.5, 0.55
# With fewer labels or groups than this to a column, tuning can fit nearly anything, and no rule gives the optimism.
_LABELS_PER_COLUMN, _FOLDS, _MEASURED_SHARE = 4, 5, 0.7
# A label is suspect if its error is this many times the others' root mean square, this many times the next,
# and this share of the other labels' spread.
_SUSPECT_DEVIATIONS, _SUSPECT_GAP, _SUSPECT_ERROR = 4.5, 1.5, 0.25


def fit_flexible(training: TrainingSet, trend: PredictorFit) -> PredictorFit:
    """`trend` is the fitted linear or single-index model. It is returned as it is where nothing can be added to it."""
    labels = training.labels
    if len(labels) < _LEAST_LABELS or (
        _is_tested(trend) and np.abs(labels - trend.held_out.mean).max() <= 1e-9 * np.ptp(labels)
    ):
        return trend
    input_map = InputMap.of(*pool_reference(training), ManyLevels.of(training.survey))
    fit_without = partial(_fit_without, training=training, trend=trend, input_map=input_map)
    fit, wild = _fit_without_wild_labels(labels, fit_without)
    groups = training.groups if training.unvisited_share > _MOSTLY else None
    units = np.unique(training.positions if groups is None else groups, return_inverse=True)[1]
    if 1 < units.max() < _LABELS_PER_COLUMN * len(input_map.low) and fit is not trend:
        folds = training.rng().permutation(units.max() + 1)[units] % _FOLDS
        folds[wild] = -1
        return replace(fit, optimism=_cross_validated_optimism(training, fit, folds, fit_without))
    return fit


def _is_tested(trend: PredictorFit) -> bool:
    return bool(np.isfinite(trend.held_out.spread).mean() > 0.5)


def _fit_without_wild_labels(labels: Floats, fit_without: Refit) -> tuple[PredictorFit, Positions]:
    """A wild label distorts the very fit that should expose it, so suspects are judged by a fit that never saw them."""
    fit = fit_without(NO_ROWS)
    errors = np.abs(labels - fit.held_out.mean)
    sizes = errors, errors / np.maximum(fit.held_out.spread, 1e-300)
    suspects = np.union1d(*(standing_out(size, _SUSPECT_DEVIATIONS, _SUSPECT_GAP) for size in sizes))
    suspects = suspects[errors[suspects] > _SUSPECT_ERROR * np.delete(labels, suspects).std()]
    while suspects.size:
        refit = fit_without(suspects)
        wild = np.intersect1d(suspects, wild_labels(labels, refit.held_out))
        if len(wild) == len(suspects):
            return refit, wild
        suspects = wild
    return fit, NO_ROWS


def _cross_validated_optimism(training: TrainingSet, fit: PredictorFit, folds: Positions, fit_without: Refit) -> float:
    """Measured by tuning afresh without each fold. Labels of fold -1 are never used.

    The result is noisy, so it only moves the usual allowance part of the way up.
    """
    fresh, weights = fit.held_out.mean.copy(), training.weights * (folds >= 0)
    for fold in np.unique(folds[folds >= 0]):
        fresh[folds == fold] = fit_without(np.flatnonzero(np.isin(folds, (fold, -1)))).held_out.mean[folds == fold]
    refitted, own = (weights @ (training.labels - means) ** 2 for means in (fresh, fit.held_out.mean))
    measured = np.sqrt(min(refitted / max(own, 1e-300), 100))
    return float(fit.optimism * max(measured / fit.optimism, 1) ** _MEASURED_SHARE)


def _fit_without(left_out: Positions, training: TrainingSet, trend: PredictorFit, input_map: InputMap) -> PredictorFit:
    labels, loss, limits = training.labels, training.loss, training.link.range
    order = training.rng().permutation(len(labels))
    if input_map.levels.spans:
        order = by_level(input_map.levels.codes(training.rows)[:, 0], training.rng())
    used = order[~np.isin(order, left_out)][: _MOST_LATENT_LABELS if isinstance(loss, Deviance) else _MOST_LABELS]
    if np.ptp(labels[used]) == 0:
        return trend
    points, residuals = input_map.points(training.rows[used]), (labels - trend.held_out.mean)[used]
    data = _labelled(training, used, input_map.views(points))
    fits = [latent_member(data, loss)] if isinstance(loss, Deviance) else regression_members(input_map, data, limits)
    sees_more = training.survey.features is not None or input_map.whitening.space.components is not None
    if on_residuals := sees_more and _is_tested(trend) and not isinstance(loss, Deviance):
        fits.append(residual_member(input_map, replace(data, labels=residuals)))

    # Where the trend has no held-out prediction, it is taken to miss by as much as a constant would.
    errors = np.where(np.isinf(trend.held_out.spread[used]), data.labels - data.labels.mean(), residuals)
    log_odds = _TREND_LOG_ODDS if _is_tested(trend) else -np.inf
    entries = [*(fit.entry for fit in fits), Entry(errors, trend.optimism, log_odds)]
    weights = stacked_weights(entries, data.weights)
    weights = np.where(weights > _LEAST_WEIGHT, weights, 0) / weights[weights > _LEAST_WEIGHT].sum()
    if not (kept := np.flatnonzero(weights[:-1])).size:
        return trend
    trend_weight = float(weights[-1] + on_residuals * weights[-2])
    members = tuple(fits[k].member for k in kept)
    predictor = FlexiblePredictor(input_map, points, members, weights[kept], trend.predictor, trend_weight, limits)

    mean, spread = np.empty((2, len(labels)))
    own, variance = combined(weights[kept], [(fits[k].mean, fits[k].variance) for k in kept])
    mean[used], spread[used] = (own + trend_weight * (data.labels - errors)).clip(*limits), np.sqrt(variance)
    unused = np.delete(np.arange(len(labels)), used)
    others = predictor.predict(training.rows[unused])
    mean[unused], spread[unused] = others.mean, others.spread
    reducible, rate = np.average([(fits[k].reducible, fits[k].rate) for k in kept], axis=0, weights=weights[kept])
    return PredictorFit(predictor, Prediction(mean, spread), _optimism(entries, weights), float(reducible), float(rate))


def _labelled(training: TrainingSet, used: Positions, inputs: Inputs) -> Labelled:
    groups, unvisited = None if training.groups is None else training.groups[used], as_if_unvisited(training)[used]
    if groups is not None and training.unvisited_share > _MOSTLY:
        inputs, unvisited = (
            inputs | {GROUP: 10.0 * np.unique(groups, return_inverse=True)[1][:, None]},
            unvisited | True,
        )
    return Labelled(inputs, training.labels[used], training.weights[used], groups, unvisited)


def _optimism(entries: list[Entry], weights: Floats) -> float:
    tuning = weights @ np.log([entry.optimism for entry in entries]) + _CHOICE_OPTIMISM / len(entries[0].errors)
    return float(np.exp(_MOST_LOG_OPTIMISM * np.tanh(tuning / _MOST_LOG_OPTIMISM)))
