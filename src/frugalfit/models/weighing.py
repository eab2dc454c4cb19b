"""The one rule by which every ensemble weighs its members: the log score of their held-out predictions."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax, stdtr

from frugalfit.arrays import Floats
from frugalfit.models.predictor import TAIL_FREEDOM

LEAST_WEIGHT = 0.04
"""A member with less weight is dropped, since it would cost as much as any other and hardly move a prediction."""
# However few the labels are, their mean score counts this many times. The priors' log odds were tuned at this value.
_LEAST_EVIDENCE = 6.0


@dataclass(frozen=True)
class Score:
    """How well one member predicted the labels that were held out from it."""

    errors: Floats
    """Each label minus its held-out prediction."""
    effective_dof: float = 0.0
    """The effective number of hyperparameters that were tuned on all the labels. Each costs 1 in the total score."""
    log_odds: float = 0.0
    """How much the member is favoured over others that score the same."""
    variances: Floats | None = None
    """The predicted variance of each error. Without it, one scale is fitted to the errors, which limits do not allow."""
    p: float = 2.0
    """The power of the errors by which the member is judged, if one scale is fitted."""

    def by_label(self, row_weights: Floats, censoring: Floats | None) -> Floats:
        """Return each label's log density, less a constant. For a limit it is the log chance of lying beyond it.

        With one fitted scale the density falls as exp(-|error|^p), so the mean score depends on the mean of |error|^p alone.
        At p = 2 it is normal, and a member gains nothing by ignoring a few large labels.
        Beside limits it is Student's, so that one label far on the wrong side of a limit does not decide.
        """
        if self.variances is None:
            unit = np.abs(self.errors).max() or 1.0
            powers = np.abs(self.errors / unit) ** self.p
            mean = np.average(powers, weights=row_weights) + 1e-200
            scores = -np.log(unit) - (np.log(mean) + powers / mean - 1) / self.p
        else:
            dof = TAIL_FREEDOM
            scales = np.sqrt(np.maximum(self.variances, 1e-300) * (dof - 2) / dof)
            z = self.errors / scales
            scores = -np.log(scales) - (dof + 1) * np.log(np.hypot(1, z / np.sqrt(dof)))
            if censoring is not None:
                scores = np.where(censoring, np.log(stdtr(dof, -censoring * z) + 1e-300), scores)
        return scores - self.effective_dof / len(scores)


def member_weights(scores: list[Score], row_weights: Floats, censoring: Floats | None = None) -> Floats:
    """Return a weight for each member. The weights sum to 1.

    Bayes' rule would multiply each mean score by the number of labels. But no member is the true model, and that would
    give nearly all the weight to one, where a blend predicts better. So the factor is the square root of that number.
    """
    return softmax(_log_weights(scores, row_weights, censoring)[0])


def held_out_member_weights(scores: list[Score], row_weights: Floats, censoring: Floats | None = None) -> Floats:
    """Return, with shape (members, labels), the weights that the members get if each label in turn has no say."""
    total, own_parts = _log_weights(scores, row_weights, censoring)
    return softmax(total[:, None] - own_parts, axis=0)


def _log_weights(scores: list[Score], row_weights: Floats, censoring: Floats | None) -> tuple[Floats, Floats]:
    """Return each member's log weight, and the part of it that each label gives."""
    count = len(row_weights)
    # A blend's guess at what lies beyond a limit is taken for a label, so there a wrong member would bias the trend.
    # The scores then count nearly in full: by half, since held-out errors are not independent.
    evidence = np.sqrt(count) if censoring is None else count / 2
    shares = max(evidence, _LEAST_EVIDENCE) * row_weights / row_weights.sum()
    parts = shares * np.array([score.by_label(row_weights, censoring) for score in scores])
    return parts.sum(axis=1) + np.array([score.log_odds for score in scores]), parts
