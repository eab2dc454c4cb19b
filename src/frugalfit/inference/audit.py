"""The total of an audit, with limits that hold when errors are rare or none is seen.

A row's taint is its error as a share of its book value. The mean taint of the unexamined money has a Bayesian bootstrap
distribution (Rubin, 1981), with one more cell for an item of a kind that was not seen.
"""

from dataclasses import replace

import numpy as np

from frugalfit.arrays import Floats, Positions
from frugalfit.inference.estimate import Estimate
from frugalfit.inference.totals import Estimator
from frugalfit.losses import Link, PowerLoss
from frugalfit.models.applying import map_rows
from frugalfit.models.learners import learn_flexible, learn_trend
from frugalfit.models.training import TrainingSet

# With this many bootstrap draws, the share beyond a 95% limit has a standard error of 0.3%.
_DRAWS = 4000
# With fewer wrong items than this, no model is fitted to the taints. No trial of the number is on record.
_LEAST_ERRORS = 8


def exposures(book: Floats) -> Floats:
    """Return how far each item may be wrong: by its book value, or by the median one if its own is 0."""
    return np.where(book == 0, np.median(np.abs(book[book != 0])), np.abs(book))


def audited_totals(estimator: Estimator, book: Floats) -> list[Estimate]:
    """Estimate each domain's true total, given the recorded value `book` of every row in the pool."""
    training, sizes = estimator.training, exposures(book)
    seen, count = training.positions, len(estimator.sizes)
    taints = (book[seen] - training.labels) / sizes[seen]
    domains: Positions = np.ones(len(book), np.intp) if estimator.domains is None else estimator.domains + 1
    domains[seen] = 0
    expected, errors = _predict_taints(training, taints)
    unexamined, corrected = (np.bincount(domains, values, count + 1)[1:] for values in (sizes, book - sizes * expected))
    largest = np.zeros(count + 1)
    np.maximum.at(largest, domains, sizes)
    # Each label stands for this much money beyond its own item.
    stands_for, rng = (training.weights - 1) * training.non_adaptive * sizes[seen], training.rng()
    # An unseen item may be wrong by its whole book value, either way, or by the worst share seen.
    worst, tail = np.array([max(errors.max(), 1), min(errors.min(), -1)]), (1 - estimator.confidence) / 2
    found = []
    for k in range(count):
        own = (estimator.label_domains == k) & (stands_for > 0)
        cells = np.r_[stands_for[own], max(stands_for.max(), largest[k + 1], 1e-300)]
        draws = rng.standard_exponential((_DRAWS, len(cells)), np.float32)
        means = (draws[:, :-1] @ (cells[:-1] * errors[own]))[:, None] + np.outer(draws[:, -1], cells[-1] * worst)
        means /= (draws @ cells)[:, None] + 1e-300
        mean = np.average(errors[own], weights=cells[:-1]) if own.any() else 0.0
        limits = max(np.quantile(means[:, 0], 1 - tail), mean), min(np.quantile(means[:, 1], tail), mean)
        found.append(corrected[k] - unexamined[k] * np.array([mean, *limits]))
    censoring_bounds = np.c_[
        np.zeros(count), estimator.by_domain(training.unknown * training.weights[:, None]) * [-1, 1]
    ]
    totals = np.array(found) + censoring_bounds + estimator.by_domain(training.labels)[:, None]
    return estimator.as_estimates(totals.clip(*_attainable_range(estimator)))


def _attainable_range(estimator: Estimator) -> list[Floats]:
    """Return the least and the most that each domain's total could be, given the range of a label."""
    training, rest = estimator.training, estimator.unlabelled
    known = np.c_[training.labels, training.labels] if training.beyond is None else training.beyond
    return [
        (estimator.by_domain(ends) + rest * np.where(rest, limit, 0))[:, None]
        for ends, limit in zip(known.T, training.label_range, strict=True)
    ]


def _predict_taints(training: TrainingSet, taints: Floats) -> tuple[Floats | float, Floats]:
    """Return each row's expected taint, and the held-out errors of the taints that were seen.

    The expected taint is 0 unless a model of the columns predicts the taints better than a constant does.
    """
    if np.sum(np.abs(taints) > 1e-9) < _LEAST_ERRORS:
        return 0.0, taints
    # The labels' range and limits are not those of their taints.
    own = replace(
        training, labels=taints, loss=PowerLoss(), link=Link.identity(), stated_range=(-np.inf, np.inf), beyond=None
    )
    fit = learn_flexible(own, learn_trend(own, None)[0])
    errors = taints - fit.held_out.mean
    if not fit.held_out.optimism * errors.std() < taints.std():
        return 0.0, taints
    return map_rows(training.profile.pool, [fit.predictor.mean])[:, 0], errors
