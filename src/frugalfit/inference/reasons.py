"""Whether the labels can support a bound at all."""

import numpy as np
from scipy.special import ndtr

from frugalfit.arrays import Floats, Mask
from frugalfit.inference.gaps import has_gap, has_wide_gap
from frugalfit.inference.uncertainty import Reason, least_labels
from frugalfit.losses import Deviance
from frugalfit.models.predictor import PredictorFit
from frugalfit.models.training import TrainingSet
from frugalfit.models.trend import Trend
from frugalfit.solvers.least_squares import orthonormalise

# The p-values below which failures withhold the bound until more labels settle it, and for good.
_SUSPECT, _INFORMATIVE = 0.03, 3e-4
_LEAST_LABELS = 10


def bound_reason(training: TrainingSet, trend: Trend, awaited: Mask) -> Reason | None:
    """`awaited` marks the sample's rows whose label may still come."""
    problem, rank = training.problem, len(trend.solution.x)
    if training.is_complete:
        return Reason.ALL_LABELS
    if not training.drawn.any():
        return Reason.HAND_PICKED
    if has_gap(training):
        return Reason.GAP
    unusual = len(problem.labels) - np.unique(problem.labels, return_counts=True)[1].max()
    if unusual == 0 and len(problem.labels) > 1:
        return Reason.ALL_EQUAL
    expected = training.by_sample_row(trend.assisted.surrogate_held_out if trend.assisted else trend.held_out)
    if trend.assisted:
        expected[~training.known] = trend.assisted.surrogate_unlabelled
    elif len(missing := training.sample.indices[~training.known]):
        expected[~training.known] = training.link(training.survey.coordinates(missing) @ trend.solution.x)
    if reason := _failure_reason(training, expected, awaited):
        return reason
    if training.drawn.sum() < least_labels(rank) or orthonormalise(problem.rows)[0].shape[1] < rank:
        return Reason.TOO_FEW
    # A link with a flat part can pass through a few labels that differ from the rest, and prove nothing.
    if training.has_too_few_groups or (not problem.link.is_identity and unusual < rank + 3):
        return Reason.TOO_FEW
    # For a rare outcome, the events are the sample that counts.
    if isinstance(training.loss, Deviance) and unusual < least_labels(rank):
        return Reason.TOO_FEW
    if training.fits_exactly(trend.solution.x):
        return Reason.EXACT if unusual >= 3 else Reason.TOO_FEW
    return None


def wide_reason(training: TrainingSet, fit: PredictorFit, awaited: Mask) -> Reason:
    """A wide pool's trend has no bound, but its errors and totals must know if the labels are no fair sample."""
    sample, survey = training.sample, training.survey
    if training.is_complete:
        return Reason.ALL_LABELS
    if not training.drawn.any():
        return Reason.HAND_PICKED
    if has_wide_gap(training):
        return Reason.GAP
    expected = training.by_sample_row(fit.held_out.mean)
    if len(missing := sample.indices[~training.known]):
        expected[~training.known] = fit.predictor.mean(survey.rows(missing))
    return _failure_reason(training, expected, awaited) or Reason.TOO_FEW


def _failure_reason(training: TrainingSet, expected: Floats, awaited: Mask) -> Reason | None:
    if (training.known | ~training.sample.drawn).all() or training.drawn.sum() < _LEAST_LABELS:
        return None
    if (p_value := _missing_at_random(training, expected, awaited)) >= _SUSPECT:
        return None
    return Reason.FAILURES_INFORMATIVE if p_value < _INFORMATIVE and not awaited.any() else Reason.FAILURES_SUSPECT


def _missing_at_random(training: TrainingSet, expected: Floats, awaited: Mask) -> float:
    """The p-value of "drawn rows with no label are expected to be no higher, lower or more extreme than the others"."""
    sample, known = training.sample, training.known
    drawn = sample.drawn
    _, groups, counts = np.unique(expected[drawn], return_inverse=True, return_counts=True)
    ranks = ((np.cumsum(counts) - counts / 2) / drawn.sum())[groups]
    # Savage's scores weigh one tail, where a limit of detection or of range acts. Rows are ordered with the most
    # extreme first, so those still awaited are left out of the test of both tails at once.
    high, low, settled = -np.log(1 - ranks), -np.log(ranks), ~awaited[drawn]
    missing = ~known[drawn]
    p_values = [_permutation_p(high, missing), _permutation_p(low, missing)]
    return 3 * min(*p_values, _permutation_p((high + low)[settled], missing[settled]))


def _permutation_p(scores: Floats, chosen: Mask) -> float:
    """One-sided, for the sum of the chosen scores, by Wilson and Hilferty's approximation with its skewness."""
    n, k = len(scores), int(chosen.sum())
    if not 0 < k < n or n < 3 or not scores.std() > 1e-9:
        return 1.0
    standard = (scores - scores.mean()) / scores.std()
    variance = k * (n - k) / (n - 1)
    skew = np.mean(standard**3) * (n - 2 * k) / (n - 2) / np.sqrt(variance)
    z = standard[chosen].sum() / np.sqrt(variance)
    return float(ndtr(-(6 / skew * (np.cbrt(1 + skew * z / 2) - 1) + skew / 6 if abs(skew) > 1e-3 else z)))
