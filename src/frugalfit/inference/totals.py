"""Totals over the pool or its parts, by the model-assisted estimator (Särndal, Swensson and Wretman, 1992).

    total = known labels + the predictor's values for the other rows + share * sum (w_i - 1) e_i

The e_i are the held-out errors. At a share of 1 the predictor's bias cancels, however poor it is.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from frugalfit.arrays import Block, Floats, Mask, Positions
from frugalfit.inference.estimate import Estimate
from frugalfit.inference.regions import FailureRegion, in_any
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


@dataclass(frozen=True)
class Quantity:
    """What is added up: the labels themselves, or whether each meets a limit."""

    values: Floats
    held_out: Floats
    """For each label, its value and a guess that was made without it."""
    guess: Callable[[Block], Floats]
    limits: tuple[float, float]
    """Of one row's value."""
    event_size: float
    """The least amount by which two values can differ."""
    unknown: Floats
    """Shape (labels, 2): how far each value may lie below and above, if its label lay beyond a limit."""


@dataclass(frozen=True)
class Estimator:
    training: TrainingSet
    fit: PredictorFit
    uncertainty: Uncertainty
    regions: tuple[FailureRegion, ...]
    domains: Positions | None
    """Each row's part, numbered from 0, with -1 for a row in none. None is the whole pool."""
    confidence: float

    @cached_property
    def sizes(self) -> Positions:
        return (
            np.array([len(self.training.profile.pool)]) if self.domains is None else np.bincount(self.domains + 1)[1:]
        )

    @cached_property
    def own(self) -> Positions:
        """Each label's part."""
        positions = self.training.positions
        return np.zeros(len(positions), np.intp) if self.domains is None else self.domains[positions]

    @cached_property
    def unlabelled(self) -> Floats:
        return self.sizes - self.by_domain(np.ones(len(self.own)))

    @cached_property
    def others(self) -> Floats:
        """How many unlabelled rows each label stands for."""
        training = self.training
        # A late round in a small pool may weigh its rows by less than 1, and by chance every row may weigh no more.
        others = np.maximum(training.weights - 1, 1e-9) * training.non_adaptive
        unlabelled = len(training.profile.pool) - len(training.labels)
        return others * unlabelled * (1 - _share_in(self.regions, training)) / max(others.sum(), 1e-300)

    @property
    def is_flat(self) -> bool:
        """Whether the labels give no scale for a departure."""
        return not np.ptp(self.training.labels) and not self.training.loss.event_size

    def by_domain(self, values: Floats) -> Floats:
        return _sums(self.own, values, len(self.sizes))

    def over_unlabelled(self, function: Callable[[Block], Floats]) -> Floats:
        """Each part's sum of a function of the rows, in one pass."""
        summed = partial(_sums_over_domains, function=function, domains=self.domains, count=len(self.sizes))
        return self.training.profile.pool.sum(summed) - self.by_domain(function(self.training.rows))

    def totals(self, quantity: Quantity | None = None) -> list[Estimate]:
        """Of the labels, unless another quantity is given."""
        training, fit = self.training, self.fit
        quantity = quantity or Quantity(
            training.labels,
            fit.held_out.mean,
            fit.predictor.mean,
            training.label_range,
            training.loss.event_size,
            training.unknown,
        )
        known = self.by_domain(quantity.values)
        # Each label beyond a limit may lie anywhere there, and so may those of the rows that it stands for (Manski, 1989).
        own_doubt, doubt = (
            np.c_[np.zeros(len(known)), self.by_domain(quantity.unknown * weights[:, None]) * [-1, 1]]
            for weights in (np.ones(len(self.own)), np.abs(self.others) + 1e-300)
        )
        if not self.unlabelled.any():
            return self.unless_withheld(known[:, None] + own_doubt)
        correction, widths = self.correction_and_widths(quantity)
        guessed = self.over_unlabelled(quantity.guess) + correction
        limits = guessed[:, None] + np.outer(widths, [0, -1, 1]) + doubt
        limits = np.clip(limits, *np.outer(quantity.limits, np.maximum(self.unlabelled, 1))[..., None])
        is_flat = self.is_flat and not quantity.event_size
        return self.unless_withheld(known[:, None] + own_doubt + np.where(self.unlabelled[:, None], limits, 0), is_flat)

    def correction_and_widths(self, quantity: Quantity) -> tuple[Floats, Floats]:
        """For each part, what the errors add to the guesses, and the half-width of the limits."""
        training, fit, others, size = self.training, self.fit, self.others, len(self.training.profile.pool)
        errors, is_drawn = np.nan_to_num(quantity.values - quantity.held_out), training.sample.design.has_chances
        terms = np.sqrt(training.variances) * errors
        # The predictor knows nothing of prices or groups, and a probability sample is to rest on its design alone.
        share = 1.0 if is_drawn or training.sample.prices else _correction_share(others @ errors, terms)
        terms *= np.sqrt(fit.held_out.optimism)
        if not training.chosen(Choice.DRAWN).any() and not training.sample.prices:
            # The design is balanced, so the part of the errors that is smooth, and not noise, largely cancels in a sum.
            terms *= np.sqrt(1 - _BALANCE * fit.reducible * _explained(training, quantity.values, errors))
        spreads = _relative_spreads(training, fit.predictor, self.domains, self.sizes)
        all_off = self.unlabelled * spreads * np.sqrt(others @ errors**2 / max(others.sum(), 1e-300))
        widths = [
            _half_width(training, terms, errors, self.own == k, off, self.confidence) for k, off in enumerate(all_off)
        ]
        # Rows of a kind that no label has shown: anywhere in the pool, or in a part that is unlike the rest.
        spread, largest = _spread(training, quantity.values), max(np.abs(errors).max(), quantity.event_size)
        unseen = unseen_share(training.non_adaptive.sum(), size, self.confidence)
        anywhere = max(spread, largest) * unseen * np.sqrt(size / self.sizes)
        counts = zip(self.by_domain(training.non_adaptive), self.sizes, strict=True)
        within = largest * np.array([unseen_share(count, rows, self.confidence) for count, rows in counts])
        return share * self.by_domain(others * errors), np.maximum(
            widths, np.maximum(anywhere, within) * self.unlabelled
        )

    def unless_withheld(self, found: Floats, is_flat: bool = False) -> list[Estimate]:
        """From each part's value and limits."""
        training, uncertainty, estimates = self.training, self.uncertainty, []
        for (value, low, high), count, in_gap in zip(found.tolist(), self.unlabelled, self._in_gap(), strict=True):
            reason = Reason.ALL_EQUAL if is_flat else None
            if training.non_adaptive.sum() < _LEAST_LABELS or training.has_too_few_groups:
                reason = Reason.TOO_FEW
            if uncertainty.is_biased and (in_gap or uncertainty.reason != Reason.GAP):
                reason = uncertainty.reason
            if reason and count:
                estimates.append(Estimate(value, -np.inf, np.inf, reason))
            else:
                is_open = training.beyond is not None and np.isinf(high - low)
                estimates.append(Estimate(value, low, high, Reason.CENSORED if is_open else None))
        return estimates

    def _in_gap(self) -> Mask:
        """Whether each part has a row that is known to be missing in a region, or many that are expected to be."""
        training, marked = self.training, partial(in_any, self.regions)
        if self.domains is None or not self.regions:
            return np.ones(len(self.sizes), bool)
        missing = np.setdiff1d(np.r_[training.sample.excluded, training.sample.indices], training.positions)
        missing = missing[:: len(missing) // 5000 + 1]
        inside = _sums(self.domains[missing], marked(training.profile.rows(missing)), len(self.sizes))
        return (inside > 0) | (self.over_unlabelled(marked) > _EDGE_SHARE * self.sizes)


def _sums(domains: Positions, values: Floats, count: int) -> Floats:
    """Each row may have several values."""
    membership = sparse.csr_array(
        (np.ones(len(domains)), (domains + 1, np.arange(len(domains)))), (count + 1, len(domains))
    )
    return membership[1:] @ values


def _sums_over_domains(
    block: Block, start: int, *, function: Callable[[Block], Floats], domains: Positions | None, count: int
) -> Floats:
    own = np.zeros(block.shape[0], np.intp) if domains is None else domains[start : start + block.shape[0]]
    rows = block if (own >= 0).all() else block[np.flatnonzero(own >= 0)]
    return _sums(own[own >= 0], function(rows), count)


def _share_in(regions: tuple[FailureRegion, ...], training: TrainingSet) -> float:
    """Of the unlabelled rows. No label stands for those."""
    if not regions:
        return 0.0
    _, rows, counts = training.profile.reference(1000, training.positions, training.rng())
    return float(np.average(in_any(regions, rows), weights=counts))


def _correction_share(correction: float, terms: Floats) -> float:
    """James and Stein's: it grows with the correction's size over the size that noise alone would give it."""
    return max(1 - float(terms @ terms) / max(correction**2, 1e-300), _LEAST_SHARE)


def _spread(training: TrainingSet, values: Floats) -> float:
    return float(np.sqrt(np.cov(values, aweights=training.weights, ddof=0)))


def _explained(training: TrainingSet, values: Floats, errors: Floats) -> float:
    """Held-out R^2. Where it is low, what looks like detail still to be learned is mostly noise."""
    variance = _spread(training, values) ** 2
    return max(1 - float(np.average(errors**2, weights=training.weights)) / variance, 0) if variance > 0 else 0.0


def _relative_spreads(training: TrainingSet, predictor: Predictor, domains: Positions | None, sizes: Floats) -> Floats:
    """How uncertain each part's rows are beside the pool's, from a few evenly spaced rows of each."""
    if domains is None:
        return np.ones(1)
    order = np.argsort(domains, kind="stable")[len(domains) - sizes.sum() :]
    offsets = (np.arange(_SPREAD_ROWS) + 0.5) / _SPREAD_ROWS
    picks = order[((np.cumsum(sizes) - sizes)[:, None] + sizes[:, None] * offsets).astype(np.intp)]
    anywhere = np.linspace(0, len(domains) - 1, 8 * _SPREAD_ROWS).astype(np.intp)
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
    freedom = 3 / max(np.sum(((1 - borrowed) * squares / variance) ** 2), 1e-12)
    # Only nominal chances need this. A drawn sample that shows a heavy tail has paid for it in degrees of freedom.
    is_nominal = training.non_adaptive.any() and not training.sample.design.has_chances
    widening = np.sqrt(tail_inflation(errors[training.non_adaptive])) if is_nominal else 1.0
    quantile = stdtrit(np.clip(freedom, 3, max(training.non_adaptive.sum() - 1, 3)), (1 + confidence) / 2)
    return float(quantile * np.sqrt(variance) * widening)
