"""Totals over the pool or its parts, by the model-assisted estimator (Särndal, Swensson and Wretman, 1992).

    total = known labels + the predictor's values for the other rows + share * sum (w_i - 1) e_i

The e_i are the held-out errors. At a share of 1 the predictor's bias cancels, however poor it is.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import stdtrit

from frugalfit.arrays import Block, Floats, Mask, Positions
from frugalfit.inference.estimate import Estimate
from frugalfit.inference.regions import Region, in_any
from frugalfit.inference.sandwich import tail_inflation
from frugalfit.inference.uncertainty import Reason, Uncertainty, unseen_share
from frugalfit.models.predictor import Predictor, PredictorFit
from frugalfit.models.training import TrainingSet
from frugalfit.sampling.design import Choice

_LEAST_LABELS = 5
# A part's own errors count for as much as the whole sample's once it has this many labels.
_BORROWED_LABELS = 2
_SPREAD_ROWS = 32
_LEAST_SHARE = 0.3
_BALANCE = 0.9
# A region's edge is known only roughly, so a part that keeps clear of it may still have this share inside.
_EDGE_SHARE = 0.1


def estimate_totals(
    training: TrainingSet,
    fit: PredictorFit,
    uncertainty: Uncertainty,
    regions: tuple[Region, ...],
    parts: Positions | None,
    confidence: float,
) -> list[Estimate]:
    """`parts` numbers each row's part from 0, with -1 for a row in none. None is the whole pool."""
    pool, labels, predictor = training.profile.pool, training.labels, fit.predictor
    sizes = np.array([len(pool)]) if parts is None else np.bincount(parts + 1)[1:]
    own = np.zeros(len(labels), np.intp) if parts is None else parts[training.positions]
    unlabelled = sizes - _sums(own, np.ones(len(own)), len(sizes))
    known = _sums(own, labels, len(sizes))
    if not unlabelled.any():
        return [Estimate(value, value, value) for value in known.tolist()]
    functions: list[Callable[[Block], Floats]] = [predictor.mean, partial(in_any, regions)]
    predicted, marked = pool.sum(partial(_sums_over_parts, functions=functions, parts=parts, count=len(sizes)))
    predicted -= _sums(own, predictor.mean(training.rows), len(sizes))
    in_gap = _in_gap(training, regions, parts, marked / sizes)

    errors = np.nan_to_num(labels - fit.held_out.mean)
    others = (training.weights - 1) * training.fair
    others *= (len(pool) - len(labels)) * (1 - _share_in(regions, training)) / max(others.sum(), 1e-300)
    terms = np.sqrt(training.variances) * errors
    share = _correction_share(training, others @ errors, terms)
    terms *= np.sqrt(fit.held_out.optimism)
    if not training.chosen(Choice.DRAWN).any() and not training.sample.prices:
        # The design is balanced, so the part of the errors that is smooth, and not noise, largely cancels in a sum.
        terms *= np.sqrt(1 - _BALANCE * fit.reducible * _explained(training, errors))
    guessed = predicted + share * _sums(own, others * errors, len(sizes))
    floor, ceiling = training.loss.label_range
    spreads = _relative_spreads(training, predictor, parts, sizes)
    typical_error = np.sqrt(others @ errors**2 / max(others.sum(), 1e-300))
    unseen = _departure_size(training, errors) * unseen_share(training.fair.sum(), len(pool), confidence)

    found = []
    for k, count in enumerate(unlabelled.tolist()):
        inside = own == k
        width = _half_width(training, terms, errors, inside, count * spreads[k] * typical_error, confidence)
        width = max(width, unseen * count * np.sqrt(len(pool) / sizes[k]))
        limits, reason = (max(count, 1) * floor, max(count, 1) * ceiling), _reason(training, uncertainty, in_gap[k])
        value, low, high = (known[k] + np.clip(guessed[k] + np.array([0, -width, width]), *limits)).tolist()
        if not count:
            value = low = high = float(known[k])
        found.append(Estimate(value, -np.inf, np.inf, reason) if reason and count else Estimate(value, low, high))
    return found


def _sums(parts: Positions, values: Floats, count: int) -> Floats:
    return np.bincount(parts + 1, values, count + 1)[1:].astype(float)


def _sums_over_parts(
    block: Block, start: int, *, functions: list[Callable[[Block], Floats]], parts: Positions | None, count: int
) -> Floats:
    own = np.zeros(block.shape[0], np.intp) if parts is None else parts[start : start + block.shape[0]]
    rows = block if (own >= 0).all() else block[np.flatnonzero(own >= 0)]
    return np.array([_sums(own[own >= 0], function(rows), count) for function in functions])


def _share_in(regions: tuple[Region, ...], training: TrainingSet) -> float:
    """Of the unlabelled rows. No label stands for those."""
    if not regions:
        return 0.0
    _, rows, counts = training.profile.reference(1000, training.positions, training.rng())
    return float(np.average(in_any(regions, rows), weights=counts))


def _in_gap(training: TrainingSet, regions: tuple[Region, ...], parts: Positions | None, marked: Floats) -> Mask:
    """Whether each part has a row that is known to be missing in a region, or many that are expected to be."""
    if parts is None or not regions:
        return np.ones(len(marked), bool)
    missing = np.setdiff1d(np.r_[training.sample.excluded, training.sample.indices], training.positions)
    missing = missing[:: len(missing) // 5000 + 1]
    inside = _sums(parts[missing], in_any(regions, training.profile.rows(missing)), len(marked))
    return (inside > 0) | (marked > _EDGE_SHARE)


def _reason(training: TrainingSet, uncertainty: Uncertainty, in_gap: bool) -> Reason | None:
    """Why there can be no interval."""
    if uncertainty.is_biased and (in_gap or uncertainty.reason != Reason.GAP):
        return uncertainty.reason
    if training.fair.sum() < _LEAST_LABELS or training.has_too_few_groups:
        return Reason.TOO_FEW
    # Equal labels give no scale for a departure, unless the loss does.
    return Reason.ALL_EQUAL if not np.ptp(training.labels) and not training.loss.event_size else None


def _correction_share(training: TrainingSet, correction: float, terms: Floats) -> float:
    """James and Stein's: it grows with the correction's size over the size that noise alone would give it."""
    if training.sample.prices:
        return 1.0  # the predictor knows nothing of prices or groups
    return max(1 - float(terms @ terms) / max(correction**2, 1e-300), _LEAST_SHARE)


def _explained(training: TrainingSet, errors: Floats) -> float:
    """Held-out R^2. Where it is low, what looks like detail still to be learned is mostly noise."""
    variance = float(np.cov(training.labels, aweights=training.weights, ddof=0))
    return max(1 - float(np.average(errors**2, weights=training.weights)) / variance, 0) if variance > 0 else 0.0


def _departure_size(training: TrainingSet, errors: Floats) -> float:
    """How far off a row of a kind that no label has shown is assumed to be."""
    return max(
        float(np.sqrt(np.cov(training.labels, aweights=training.weights, ddof=0))),
        np.abs(errors).max(),
        training.loss.event_size,
    )


def _relative_spreads(training: TrainingSet, predictor: Predictor, parts: Positions | None, sizes: Floats) -> Floats:
    """How uncertain each part's rows are beside the pool's, from a few evenly spaced rows of each."""
    if parts is None:
        return np.ones(1)
    order = np.argsort(parts, kind="stable")[len(parts) - sizes.sum() :]
    offsets = (np.arange(_SPREAD_ROWS) + 0.5) / _SPREAD_ROWS
    picks = order[((np.cumsum(sizes) - sizes)[:, None] + sizes[:, None] * offsets).astype(np.intp)]
    anywhere = np.linspace(0, len(parts) - 1, 8 * _SPREAD_ROWS).astype(np.intp)
    rows, places = np.unique(np.r_[anywhere, picks.ravel()], return_inverse=True)
    spreads = predictor.predict(training.profile.rows(rows)).spread[places]
    typical = np.sqrt(np.mean(spreads[: len(anywhere)] ** 2))
    return spreads[len(anywhere) :].reshape(picks.shape).mean(axis=1) / typical if typical > 0 else np.ones(len(sizes))


def _half_width(
    training: TrainingSet, terms: Floats, errors: Floats, inside: np.ndarray, all_off: float, confidence: float
) -> float:
    """Student's interval with Satterthwaite's degrees of freedom.

    A part with few labels borrows from `all_off`, what its total would miss by if every row were off by a typical
    error in the same direction: all_off^2 / (k + 1) is the variance that k labels of its own would leave.
    """
    count, own = int(np.sum(inside & (terms != 0))), terms * inside
    squares = training.clustered(own) ** 2
    borrowed = _BORROWED_LABELS / (count + _BORROWED_LABELS)
    variance = (1 - borrowed) * squares.sum() + borrowed * all_off**2 / (count + 1)
    if not variance > 0:
        return 0.0
    freedom = np.clip(
        3 / max(np.sum(((1 - borrowed) * squares / variance) ** 2), 1e-12), 3, max(training.fair.sum() - 1, 3)
    )
    widening = np.sqrt(tail_inflation(errors[training.fair])) if training.fair.any() else 1
    return float(stdtrit(freedom, (1 + confidence) / 2) * np.sqrt(variance) * widening)
