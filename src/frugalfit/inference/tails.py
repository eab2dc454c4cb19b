"""What a sample has probably missed: rows whose errors are larger than any that it shows.

The limits of the prediction error and those of a total both allow for these same rows. If a share q of the rows is off
by e, the mean moves by q e and the root mean square error is at least sqrt(q) e, so the two cannot contradict each other.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import exprel

from frugalfit.arrays import Floats
from frugalfit.inference.uncertainty import unseen_share
from frugalfit.models.training import TrainingSet
from frugalfit.models.validation import supported_range

# Hill's estimator uses this share of the labels as their tail. With tens of labels, a smaller share would be too few.
_TAIL_SHARE = 0.2


@dataclass(frozen=True)
class Tail:
    """A Pareto tail of errors that starts where the observed ones end (Weissman, 1978)."""

    start: float
    """The largest error that the labels show on typical rows."""
    index: float
    """Hill's estimate, from 0 for a tail that ends at `start` to 1 for one so heavy that it has no mean."""
    labels: int
    rows: int
    """The number of rows in the pool, which limits how far out its largest error can lie."""

    @classmethod
    def of(cls, training: TrainingSet, errors: Floats, weights: Floats) -> "Tail":
        """Fit the tail beyond the largest of these held-out errors, each of which has a weight.

        The start is a weighted quantile, so an extreme row that was picked on purpose, and stands for few others, does
        not set it. The index is that of the labels, which in trials foretold large errors better than the errors' own.
        """
        start = max(_quantile(errors, weights, 1 - 0.5 / len(errors)), 0)
        return cls(start, _hill_index(training), len(errors), len(training.profile.pool))

    def size(self, power: int, confidence: float) -> float:
        """Return the power-th root of what the tail may add to the pool's mean of error^power, for a two-sided
        interval.

        The tail holds the share q of the rows that so many labels may have missed. The row at the share u q from the
        top is off by start u^-index, and none lies beyond the pool's last. Only the excess over `start` counts,
        because the sampling variance already allows for more errors of the sizes that were seen.
        """
        share = unseen_share(self.labels, self.rows, (1 + confidence) / 2)
        log_rows, exponent = np.log(max(share * self.rows, 1)), power * self.index - 1
        # The first term is the integral of u^(-power index) from 1 / rows to 1, and the second is the last row's.
        growth = log_rows * exprel(exponent * log_rows) + np.exp(exponent * log_rows)
        return float(self.start * (share * max(growth - 1, 0)) ** (1 / power))


def trusted_range(training: TrainingSet, errors: Floats) -> tuple[float, float]:
    """Return the range of predictions that the held-out errors speak for. Anything beyond it may be wholly wrong.

    A probability sample may well miss the few rows that lie far out. Other designs seek them out, so they set no range.
    """
    if training.sample.design.is_probability_sample:
        return supported_range(training.labels, errors)
    return -np.inf, np.inf


def errors_vanish(training: TrainingSet, errors: Floats) -> bool:
    """Return whether most held-out errors are mere rounding, so that they give no scale for a row that breaks the rule."""
    rounding = max(training.profile.pool.rounding.max(), 1e-9) * pool_spread(training, training.labels)
    tolerance = rounding + 1e-13 * np.abs(training.labels).max()
    return not training.loss.is_binary and bool(np.median(np.abs(errors)) <= tolerance)


def pool_spread(training: TrainingSet, values: Floats) -> float:
    """Estimate the standard deviation over the pool of values that are given for each label."""
    return float(np.sqrt(np.cov(values, aweights=training.weights, ddof=0))) if np.ptp(values) else 0.0


def _hill_index(training: TrainingSet) -> float:
    """Return the mean logarithm of the factor by which the labels farthest from their mean pass the tail's threshold."""
    weights = training.weights
    sizes = np.abs(training.labels - np.average(training.labels, weights=weights))
    threshold = _quantile(sizes, weights, 1 - _TAIL_SHARE)
    if not threshold or training.loss.is_binary:
        return 0.0
    return min(float(np.average(np.log(np.maximum(sizes / threshold, 1)), weights=weights)) / _TAIL_SHARE, 1)


def _quantile(values: Floats, weights: Floats, level: float) -> float:
    return float(np.quantile(values, level, weights=weights, method="inverted_cdf"))
