"""Labels that are probably mistakes, such as a slipped decimal point."""

import numpy as np

from frugalfit.arrays import NO_ROWS, Floats, Positions
from frugalfit.models.predictor import Prediction

_LEAST_LABELS = 10
# A wild label lies this many standard deviations from its prediction, and this many times as far as any ordinary label.
_DEVIATIONS, _GAP = 7.0, 2.0
# A near-exact model's errors have heavy tails, so the error must also be this share of the other labels' spread.
_LEAST_ERROR = 0.5


def wild_labels(labels: Floats, held_out: Prediction) -> Positions:
    """The places of the few labels that the others flatly contradict, the wildest first."""
    errors = np.abs(labels - held_out.mean)
    scores = np.nan_to_num(errors / held_out.spread)
    known = np.flatnonzero(~np.isnan(errors))
    if len(known) < _LEAST_LABELS:
        return NO_ROWS
    order = known[np.argsort(-scores[known], kind="stable")]
    for count in range(min(1 + len(known) // 40, 10), 0, -1):
        wild, rest = order[:count], order[count:]
        limit = max(_DEVIATIONS * np.sqrt(np.mean(scores[rest] ** 2)), _GAP * scores[rest[0]])
        # Where most labels are one value, as in an audit, the departures are the very thing to learn.
        varied = np.mean(labels[rest] == np.median(labels[rest])) < 0.5
        if varied and scores[wild[-1]] > limit and errors[wild].min() > _LEAST_ERROR * labels[rest].std():
            return wild
    return NO_ROWS
