"""Totals over the pool or its parts, by the model-assisted estimator (Särndal, Swensson and Wretman, 1992).

    total = known labels + the predictor's values for the other rows + share * sum (w_i - 1) e_i

The e_i are the held-out errors. At a share of 1 the predictor's bias cancels, however poor it is.
"""

from functools import partial

import numpy as np
from scipy.special import stdtrit

from frugalfit.arrays import Block, Floats, Positions
from frugalfit.inference.estimate import Estimate
from frugalfit.inference.sandwich import tail_inflation
from frugalfit.inference.uncertainty import Reason, Uncertainty, unseen_share
from frugalfit.losses import Deviance
from frugalfit.models.predictor import Predictor, PredictorFit
from frugalfit.models.training import TrainingSet
from frugalfit.sampling import Auto

_LEAST_LABELS = 5
# A part's own errors count for as much as the whole sample's once it has this many labels.
_BORROWED_LABELS = 2
_SPREAD_ROWS = 32
_LEAST_SHARE = 0.3
_BALANCE = 0.9


def estimate_totals(
    training: TrainingSet,
    fit: PredictorFit,
    uncertainty: Uncertainty,
    parts: Positions | None,
    confidence: float,
) -> list[Estimate]:
    """`parts` numbers each row's part from 0, with -1 for a row in none. None is the whole pool."""
    pool, labels, predictor = training.survey.pool, training.labels, fit.predictor
    sizes = np.array([len(pool)]) if parts is None else np.bincount(parts + 1)[1:]
    own = np.zeros(len(labels), np.intp) if parts is None else parts[training.positions]
    unlabelled = sizes - _sums(own, np.ones(len(own)), len(sizes))
    known = _sums(own, labels, len(sizes))
    if not unlabelled.any():
        return [Estimate(value, value, value) for value in known.tolist()]
    predicted = pool.sum(partial(_predicted_sums, predictor=predictor, parts=parts, count=len(sizes)))
    predicted -= _sums(own, predictor.mean(training.rows), len(sizes))

    errors = np.nan_to_num(labels - fit.held_out.mean)
    others = (training.weights - 1) * training.drawn
    others *= (len(pool) - len(labels)) / max(others.sum(), 1e-300)
    terms = np.sqrt(training.variances) * errors
    share = _correction_share(training, others @ errors, terms)
    terms *= np.sqrt(fit.optimism)
    if {batch.method for batch in training.sample.batches} == {Auto.name} and not training.sample.prices:
        # The design is balanced, so the part of the errors that is smooth, and not noise, largely cancels in a sum.
        terms *= np.sqrt(1 - _BALANCE * fit.reducible * _explained(training, errors))
    guessed = predicted + share * _sums(own, others * errors, len(sizes))
    reason, (floor, ceiling) = _reason(training, uncertainty), training.link.range
    spreads = _relative_spreads(training, predictor, parts, sizes)
    typical_error = np.sqrt(others @ errors**2 / max(others.sum(), 1e-300))
    unseen = _departure_size(training, errors) * unseen_share(training.drawn.sum(), len(pool), confidence)

    found = []
    for k, count in enumerate(unlabelled.tolist()):
        inside = own == k
        width = _half_width(training, terms, errors, inside, count * spreads[k] * typical_error, confidence)
        width = max(width, unseen * count * np.sqrt(len(pool) / sizes[k]))
        # Predictions lie in the link's range. Under a deviance the labels do too.
        limits = (count * floor, count * ceiling) if isinstance(training.loss, Deviance) else (-np.inf, np.inf)
        value, low, high = (known[k] + np.clip(guessed[k] + np.array([0, -width, width]), *limits)).tolist()
        if not count:
            value = low = high = float(known[k])
        found.append(Estimate(value, -np.inf, np.inf, reason) if reason and count else Estimate(value, low, high))
    return found


def _sums(parts: Positions, values: Floats, count: int) -> Floats:
    return np.bincount(parts + 1, values, count + 1)[1:].astype(float)


def _predicted_sums(block: Block, start: int, *, predictor: Predictor, parts: Positions | None, count: int) -> Floats:
    if parts is None:
        return predictor.mean(block).sum(keepdims=True)
    own = parts[start : start + block.shape[0]]
    used = np.flatnonzero(own >= 0)
    return _sums(own[used], predictor.mean(block[used]), count) if len(used) else np.zeros(count)


def _reason(training: TrainingSet, uncertainty: Uncertainty) -> Reason | None:
    """Why there can be no interval."""
    if uncertainty.is_lopsided:
        return uncertainty.reason
    if training.drawn.sum() < _LEAST_LABELS or training.has_too_few_groups:
        return Reason.TOO_FEW
    # Equal labels give no scale for a departure, unless the loss does.
    return Reason.ALL_EQUAL if not np.ptp(training.labels) and not isinstance(training.loss, Deviance) else None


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
    one_event = float(isinstance(training.loss, Deviance))
    return max(
        float(np.sqrt(np.cov(training.labels, aweights=training.weights, ddof=0))), np.abs(errors).max(), one_event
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
    spreads = predictor.predict(training.survey.rows(rows)).spread[places]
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
    squares = training.clustered(own, own) ** 2
    borrowed = _BORROWED_LABELS / (count + _BORROWED_LABELS)
    variance = (1 - borrowed) * squares.sum() + borrowed * all_off**2 / (count + 1)
    if not variance > 0:
        return 0.0
    freedom = np.clip(
        3 / max(np.sum(((1 - borrowed) * squares / variance) ** 2), 1e-12), 3, max(training.drawn.sum() - 1, 3)
    )
    widening = np.sqrt(tail_inflation(errors[training.drawn])) if training.drawn.any() else 1
    return float(stdtrit(freedom, (1 + confidence) / 2) * np.sqrt(variance) * widening)
