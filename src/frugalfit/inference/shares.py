"""Shares and quantiles. A share is the mean of a yes or no, and a quantile the limit at which that share is reached.

An unlabelled row counts by its chance under the predictive distribution. The held-out labels then correct the sum of
those chances, as they do for any total, so the limits rest on the design and not on the model.
"""

import math
from dataclasses import replace

import numpy as np

from frugalfit.arrays import Block, Floats
from frugalfit.inference.conformal import Calibration
from frugalfit.inference.estimate import Estimate
from frugalfit.inference.spec import Spec
from frugalfit.inference.totals import Estimator, Quantity
from frugalfit.losses.links import open_ended
from frugalfit.models.predictor import Prediction

# The pool's distribution function is estimated at each percentile of the labels, and interpolated between them.
_GRID_POINTS = 101


def share_within(estimator: Estimator, spec: Spec) -> Estimate:
    """Estimate the share of the first domain's rows whose label meets the spec."""
    return estimator.totals(_indicator(estimator, spec))[0].over(int(estimator.sizes[0]))


def quantile(estimator: Estimator, level: float) -> Estimate:
    """Estimate a quantile of the first domain's labels.

    The estimated distribution function is inverted at the level. The limits come from inverting it at the level plus
    and minus that estimate's own half-width (Woodruff, 1952).
    """
    training, size = estimator.training, estimator.sizes[0]
    labels = training.labels
    if not estimator.unlabelled[0]:
        return _known_quantile(estimator, level)
    grid = np.unique(np.quantile(labels, np.linspace(0, 1, _GRID_POINTS), method="inverted_cdf"))
    is_below = 1.0 * (labels[:, None] <= grid)
    calibration = _calibration(estimator)

    def below(prediction: Prediction) -> Floats:
        marginals = calibration.labels(prediction)
        return np.column_stack([marginals.cdf(limit) for limit in grid])

    errors = np.nan_to_num(is_below - below(_held_out(estimator)))
    guessed = estimator.over_unlabelled(lambda rows: below(estimator.fit.predictor.predict(rows)))
    shares = np.sort((estimator.by_domain(is_below + estimator.represented[:, None] * errors) + guessed)[0] / size)
    # Between labels that many rows share, as on a rating scale, no row has a value.
    is_discrete = len(np.unique(labels)) <= len(labels) / 2

    def inverse(share: float) -> float:
        place = min(int(np.searchsorted(shares, share)), len(grid) - 1)
        return float(grid[place] if is_discrete else np.interp(share, shares, grid))

    value = inverse(level)
    # The pool's distribution rises in steps of one row, so no limits are finer than that.
    width = max(estimator.correction_and_widths(_indicator(estimator, Spec(high=value)))[1][0].max(), 1) / size
    floor, ceiling = training.label_range
    # Nothing is known of the distribution beyond the labels.
    low = inverse(level - width) if level - width > (0 if is_discrete else shares[0]) else floor
    high = inverse(level + width) if level + width < min(shares[-1], 1) else ceiling
    open_ranges = (
        [] if training.beyond is None else np.unique(training.beyond[training.censoring != 0], axis=0).tolist()
    )
    for least, most in open_ranges:
        # Such a label may lie at the end of the stated range, but not at its own limit.
        low = least if least < low < most or low == most == training.stated_range[1] else low
        high = most if least < high < most or high == least == training.stated_range[0] else high
    found = estimator.as_estimates(np.array([[value, low, high]]), estimator.is_flat)[0]
    return replace(found, reason=found.reason or ("too few labels so far out" if np.isinf(high - low) else None))


def _known_quantile(estimator: Estimator, level: float) -> Estimate:
    """Return the quantile of a domain that is all labelled. Only a label beyond a limit leaves any doubt."""
    labels, beyond = estimator.training.labels, estimator.training.beyond
    ends = np.c_[labels, labels, labels] if beyond is None else np.c_[labels, beyond]
    ordered = np.sort(ends[estimator.label_domains == 0], axis=0)
    # It is the least label that the level's share of the rows do not exceed, so it is always one that a row has.
    # Rounding keeps 0.07 * 100, which a computer makes 7.000000000000001, from counting as 8 rows.
    count = max(math.ceil(round(level * len(ordered), 6)), 1)
    value, low, high = ordered[count - 1]
    return estimator.as_estimates(np.array([[value, *open_ended((low, high))]]))[0]


def _indicator(estimator: Estimator, spec: Spec) -> Quantity:
    """Return the quantity that is 1 for a label that meets the spec, and else 0."""
    calibration, labels, (low, high) = _calibration(estimator), estimator.training.labels, spec.limits

    def chance(prediction: Prediction) -> Floats:
        return calibration.labels(prediction).chance(low, high, spec.strict)

    def guess(rows: Block) -> Floats:
        return chance(estimator.fit.predictor.predict(rows))

    # A label beyond a limit is taken to lie strictly beyond it.
    beyond, values = estimator.training.beyond, 1.0 * spec.is_met(labels)
    least, most = (labels, labels) if beyond is None else beyond.T
    floor, ceiling = estimator.training.stated_range
    # A spec may set an end of the range apart from its neighbours, as "> 0" and "<= 0" do where the range starts at 0.
    cuts_floor = high == floor or (low == floor and spec.strict[0])
    cuts_ceiling = low == ceiling or (high == ceiling and spec.strict[1])
    at_end = ((least == floor) & cuts_floor) | ((most == ceiling) & cuts_ceiling)
    is_open = (least < most) & (((least < low) & (low < most)) | ((least < high) & (high < most)) | at_end)
    return Quantity(
        values, chance(_held_out(estimator)), guess, (0, 1), 1, np.c_[values, 1 - values] * is_open[:, None]
    )


def _held_out(estimator: Estimator) -> Prediction:
    return Prediction(estimator.fit.held_out.mean, estimator.fit.held_out.spread)


def _calibration(estimator: Estimator) -> Calibration:
    """Calibrate the estimator's predictor, which need not be the one that the model predicts with.

    Labels beyond a limit have their expected values here, and the estimate's own limits allow for where they may lie.
    """
    return replace(Calibration.from_held_out(estimator.training, estimator.fit.held_out), readable=None)
