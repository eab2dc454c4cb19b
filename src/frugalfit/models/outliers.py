"""Finds outliers: labels that the others flatly contradict. Each may be a slip, or just what the user paid to find.

Every error, interval and total counts them in full. But the flexible model is fitted without one that no other label
supports. The thresholds are round figures, at which the tests find slips and spare the tails of skewed labels.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from frugalfit.arrays import NO_ROWS, Floats, Positions
from frugalfit.models.predictor import PredictorFit
from frugalfit.models.training import TrainingSet
from frugalfit.models.validation import HeldOut

# With fewer labels than this, none is called an outlier.
_LEAST_LABELS = 10
# An outlier lies this many standard deviations from its prediction, and this many times as far as any other label.
_DEVIATIONS, _GAP = 7.0, 2.0
# An outlier distorts the very fit that should expose it. So a fit without a label is tried as soon as the label reaches
# this share of the thresholds.
_SUSPICION = 0.7
# Skewed labels have long tails of their own. So if no label is negative, the logarithm of an outlier's ratio to its
# prediction must also be this many standard deviations.
_LOG_DEVIATIONS = 4.0
# A near-exact model's errors have heavy tails, so the error must also be this share of the other labels' spread.
_LEAST_ERROR = 0.5
# A suspect is supported, and stays in the fit, if the other suspects move its held-out prediction this share of the way
# towards it.
_SUPPORT = 0.15


def find_outliers(labels: Floats, held_out: HeldOut) -> Positions:
    """Return the places of the labels that lie implausibly far from their held-out predictions, the worst first."""
    errors = np.abs(labels - held_out.mean)
    known = np.flatnonzero(~np.isnan(errors))
    places = known[_standing_out(errors[known] / np.maximum(held_out.spread[known], 1e-300))]
    rest = np.setdiff1d(known, places)
    # Where most labels are one value, as in an audit, the departures are the very thing to learn.
    if not places.size or np.mean(labels[rest] == np.median(labels[rest])) >= 0.5:
        return NO_ROWS
    is_outlier = errors[places] > _LEAST_ERROR * labels[rest].std()
    if labels[known].min() >= 0:
        floor = np.median(labels[rest]) / 10
        ratios = np.abs(np.log((labels + floor) / (np.maximum(held_out.mean, labels[rest].min()) + floor)))
        is_outlier &= ratios[places] > _LOG_DEVIATIONS * _root_mean_square(ratios[rest])
    return places[is_outlier]


def fit_without_isolated_outliers(training: TrainingSet, learn: Callable[[TrainingSet], PredictorFit]) -> PredictorFit:
    """Fit by `learn`, and fit again without any outliers that no other label supports.

    The result has a held-out prediction for every label, the outliers included.
    """
    labels, fit = training.labels, learn(training)
    errors = np.nan_to_num(labels - fit.held_out.mean)
    sizes = np.abs(errors), np.nan_to_num(np.abs(errors) / np.maximum(fit.held_out.spread, 1e-300))
    suspects = np.union1d(*(_standing_out(size, _SUSPICION) for size in sizes))
    suspects = suspects[np.abs(errors[suspects]) > _SUSPICION * _LEAST_ERROR * np.delete(labels, suspects).std()]
    while suspects.size:
        refit, theirs = learn(training.without(suspects)), training.rows[suspects]
        predicted = refit.predictor.predict(theirs)
        order = np.argsort(np.r_[np.delete(np.arange(len(labels)), suspects), suspects])
        own = refit.held_out
        held_out = replace(own, mean=np.r_[own.mean, predicted.mean], spread=np.r_[own.spread, predicted.spread])[order]
        is_alone = np.abs(errors[suspects]) > (1 - _SUPPORT) * np.abs(labels[suspects] - predicted.mean)
        if len(lone := np.intersect1d(suspects[is_alone], find_outliers(labels, held_out))) == len(suspects):
            return replace(refit, held_out=held_out)
        suspects = lone
    return fit


def _standing_out(sizes: Floats, strictness: float = 1) -> Positions:
    """Return the places of the few largest sizes, if they are far above all the rest.

    They must exceed _DEVIATIONS times the others' root mean square, and _GAP times the next largest.
    """
    if len(sizes) < _LEAST_LABELS:
        return NO_ROWS
    order = np.argsort(-sizes, kind="stable")
    for count in range(min(1 + len(sizes) // 40, 10), 0, -1):
        rest = sizes[order[count:]]
        if sizes[order[count - 1]] > strictness * max(_DEVIATIONS * _root_mean_square(rest), _GAP * rest[0]):
            return order[:count]
    return NO_ROWS


def _root_mean_square(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))
