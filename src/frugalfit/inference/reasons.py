"""Whether the labels can support a bound at all."""

import numpy as np
from scipy.special import ndtr

from frugalfit.arrays import Floats, Mask
from frugalfit.inference.regions import FailureRegion, loses_a_direction, region_among, region_of
from frugalfit.inference.uncertainty import Reason, least_labels
from frugalfit.models.predictor import PredictorFit
from frugalfit.models.training import TrainingSet
from frugalfit.models.trend import Trend
from frugalfit.solvers.least_squares import has_full_rank

# Failures that seem to follow the label withhold the bound. Below the first p-value that lasts until more labels settle
# the matter, and below the second it lasts for good. A false alarm of the second kind cannot be undone, so it is rare.
_SUSPECT, _INFORMATIVE = 0.03, 3e-4
# With fewer labels than this, the predictions that the test of failures compares mean too little.
_LEAST_LABELS = 10


def gaps_in(training: TrainingSet, pending: Mask) -> tuple[tuple[FailureRegion, ...], bool]:
    """Return the regions where rows fail or are excluded, and whether any part of the pool is missing.

    A part can be missing without such a region: its labels may be `pending`, or a rare category may have no row
    left.
    """
    sample, profile = training.sample, training.profile
    if training.is_complete or not training.non_adaptive.any():
        return (), False
    excluded, failed = np.setdiff1d(sample.excluded, training.positions), ~training.known & ~pending
    found = region_among(profile, sample.indices[~pending], failed[~pending]), region_of(profile, excluded)
    if regions := tuple(filter(None, found)):
        return regions, True
    drawn = sample.design.non_adaptive
    if pending[drawn].any() and region_among(profile, sample.indices[drawn], ~training.known[drawn]):
        return (), True
    return (), loses_a_direction(profile, np.union1d(excluded, sample.indices[~training.known]))


def sampling_bias(
    training: TrainingSet, fit: PredictorFit, trend: Trend | None, pending: Mask, regions: tuple[FailureRegion, ...]
) -> Reason | None:
    """Return why the labels do not stand even for the rows outside `regions`, or None if they do.

    `pending` marks the sample's rows whose label may still come.
    """
    sample, known = training.sample, training.known
    if not training.non_adaptive.any():
        return Reason.HAND_PICKED
    if (known | ~sample.design.non_adaptive).all() or training.non_adaptive.sum() < _LEAST_LABELS:
        return None
    rows, assisted = training.profile.rows(sample.indices), trend and trend.assisted
    expected = training.by_sample_row(assisted.surrogate.held_out.mean if assisted else fit.held_out.mean)
    expected[~known] = assisted.surrogate.failed if assisted else fit.predictor.mean(rows[~known])
    # A region's edge is known only roughly, so its failures are all put down to it.
    tested = sample.design.non_adaptive.copy()
    for region in regions:
        tested &= ~(region.chance.mean(rows) > 1 - known.mean())
    if (p_value := _missing_at_random(expected[tested], ~known[tested], pending[tested])) >= _SUSPECT:
        return None
    return Reason.FAILURES_INFORMATIVE if p_value < _INFORMATIVE and not pending.any() else Reason.FAILURES_SUSPECT


def lack_of_evidence(training: TrainingSet, trend: Trend | None) -> Reason | None:
    """Return why the residuals of an unbiased sample still give no bound, or None if they give one."""
    labels = training.labels
    unusual = len(labels) - np.unique(labels, return_counts=True)[1].max()
    if unusual == 0 and len(labels) > 1:
        return Reason.ALL_EQUAL
    if trend is None or training.has_too_few_groups:
        return Reason.TOO_FEW
    rank = len(trend.solution.x)
    if training.non_adaptive.sum() < least_labels(rank) or not has_full_rank(training.problem.rows):
        return Reason.TOO_FEW
    # For a rare outcome, the events are the sample that counts. A link with a flat part can pass through a few
    # labels that differ from the rest, and prove nothing.
    if not training.link.is_identity and unusual < (least_labels(rank) if training.loss.link else rank + 3):
        return Reason.TOO_FEW
    if training.fits_exactly(trend.solution.x):
        return Reason.EXACT if unusual >= 3 else Reason.TOO_FEW
    return None


def _missing_at_random(expected: Floats, missing: Mask, pending: Mask) -> float:
    """Return the p-value of "rows with no label are expected to be no higher, lower or more extreme than others".

    It joins three rank tests by Bonferroni's rule.
    """
    _, groups, counts = np.unique(expected, return_inverse=True, return_counts=True)
    ranks = ((np.cumsum(counts) - counts / 2) / max(len(expected), 1))[groups]
    # Savage's scores weigh one tail, where a limit of detection or of range acts. Rows are ordered with the most
    # extreme first, so those still pending are left out of the test of both tails at once.
    high, low = -np.log(1 - ranks), -np.log(ranks)
    p_values = [_permutation_p(high, missing), _permutation_p(low, missing)]
    return 3 * min(*p_values, _permutation_p((high + low)[~pending], missing[~pending]))


def _permutation_p(scores: Floats, chosen: Mask) -> float:
    """Return the chance that as many scores, drawn at random, have a larger sum than the chosen ones.

    It uses Wilson and Hilferty's approximation, which allows for the skewness of that sum.
    """
    n, k = len(scores), int(chosen.sum())
    if not 0 < k < n or n < 3 or not scores.std() > 1e-9:
        return 1.0
    standard = (scores - scores.mean()) / scores.std()
    variance = k * (n - k) / (n - 1)
    skew = np.mean(standard**3) * (n - 2 * k) / (n - 2) / np.sqrt(variance)
    z = standard[chosen].sum() / np.sqrt(variance)
    if abs(skew) > 1e-3:
        z = 6 / skew * (np.cbrt(1 + skew * z / 2) - 1) + skew / 6
    return float(ndtr(-z))
