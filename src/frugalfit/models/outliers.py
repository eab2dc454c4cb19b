"""Labels that are probably mistakes, such as a slipped decimal point."""

import numpy as np

from frugalfit.arrays import NO_ROWS, Floats, Positions
from frugalfit.models.predictor import Prediction

_LEAST_LABELS = 10
# A wild label lies this many standard deviations from its prediction, and this many times as far as any ordinary label.
_DEVIATIONS, _GAP = 7.0, 2.0
# Skewed labels have long tails of their own, so it must also stand out by its ratio to the prediction.
_LOG_DEVIATIONS = 4.0
# A near-exact model's errors have heavy tails, so the error must also be this share of the other labels' spread.
_LEAST_ERROR = 0.5


def wild_labels(labels: Floats, held_out: Prediction) -> Positions:
    """The places of the few labels that the others flatly contradict, the wildest first."""
    errors = np.abs(labels - held_out.mean)
    known = np.flatnonzero(~np.isnan(errors))
    wild = known[standing_out(errors[known] / np.maximum(held_out.spread[known], 1e-300), _DEVIATIONS, _GAP)]
    rest = np.setdiff1d(known, wild)
    # Where most labels are one value, as in an audit, the departures are the very thing to learn.
    if not wild.size or np.mean(labels[rest] == np.median(labels[rest])) >= 0.5:
        return NO_ROWS
    is_wild = errors[wild] > _LEAST_ERROR * labels[rest].std()
    if labels[known].min() >= 0:
        floor = np.median(labels[rest]) / 10
        ratios = np.abs(np.log((labels + floor) / (np.maximum(held_out.mean, labels[rest].min()) + floor)))
        is_wild &= ratios[wild] > _LOG_DEVIATIONS * _root_mean_square(ratios[rest])
    return wild[is_wild]


def standing_out(sizes: Floats, deviations: float, gap: float) -> Positions:
    """The few largest, if they exceed `deviations` times the others' root mean square and `gap` times the next."""
    order = np.argsort(-sizes, kind="stable")
    for count in range(min(1 + len(sizes) // 40, 10) if len(sizes) >= _LEAST_LABELS else 0, 0, -1):
        rest = sizes[order[count:]]
        if sizes[order[count - 1]] > max(deviations * _root_mean_square(rest), gap * rest[0]):
            return order[:count]
    return NO_ROWS


def _root_mean_square(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))
