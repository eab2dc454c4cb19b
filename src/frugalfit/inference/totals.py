"""Totals over the pool or its domains, by the model-assisted estimator (Särndal, Swensson and Wretman, 1992).

    total = known labels + the predictor's values for the other rows + share * sum (w_i - 1) e_i

A domain is a subset of the rows, such as one group. The w_i are the design's weights and the e_i the held-out
errors. At a share of 1 the predictor's bias cancels, however poor the predictor is.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from frugalfit.arrays import Block, Floats, Mask, Positions
from frugalfit.inference.estimate import Estimate
from frugalfit.inference.prediction_error import PredictionError
from frugalfit.inference.regions import FailureRegion, in_any
from frugalfit.inference.tails import Tail, errors_vanish, pool_spread, trusted_range
from frugalfit.inference.uncertainty import Reason, Uncertainty, unseen_share
from frugalfit.models.predictor import Predictor, PredictorFit
from frugalfit.models.training import TrainingSet
from frugalfit.sampling.design import Choice

# Fewer non-adaptive labels than this say too little of their own variance for any limits.
_LEAST_LABELS = 5
# A domain's own errors count for as much as the whole sample's once it has this many labels. It is a weak prior.
_BORROWED_LABELS = 2
# A domain's typical spread is measured on this many of its rows, which bounds the cost of many domains.
_SPREAD_ROWS = 32
# The covariance among the unlabelled rows is averaged over this many of them, at a cost of its square.
_COVARIANCE_ROWS = 300
# A region's edge is known only roughly, so a domain that keeps clear of it may still have this share inside.
_EDGE_SHARE = 0.1


@dataclass(frozen=True)
class Quantity:
    """The value of a row that is added up: its label, or whether that meets a limit."""

    values: Floats
    """The value of each labelled row."""
    held_out: Floats
    """A prediction of each of those values that was made without it."""
    impute: Callable[[Block], Floats]
    """It predicts the values of any rows."""
    limits: tuple[float, float]
    """The least and the most that one row's value can be."""
    event_size: float
    """The least amount by which two values can differ, which is 0 for a continuous label."""
    unknown: Floats
    """How far each value may lie below and above, if its label is censored. The shape is (labels, 2)."""
    is_label: bool = False
    """Whether it is the label itself, which the predictor's covariance and its error describe."""


@dataclass(frozen=True)
class Estimator:
    """Estimates totals of one target, for each domain of the pool."""

    training: TrainingSet
    fit: PredictorFit
    uncertainty: Uncertainty
    regions: tuple[FailureRegion, ...]
    domains: Positions | None
    """Each row's domain, numbered from 0, with -1 for a row in none. None makes the whole pool one domain."""
    confidence: float
    error: PredictionError | None = None
    """The error that the model reports for single rows, if it is known."""

    @cached_property
    def sizes(self) -> Positions:
        """The number of rows in each domain."""
        return (
            np.array([len(self.training.profile.pool)]) if self.domains is None else np.bincount(self.domains + 1)[1:]
        )

    @cached_property
    def label_domains(self) -> Positions:
        """The domain of each labelled row."""
        positions = self.training.positions
        return np.zeros(len(positions), np.intp) if self.domains is None else self.domains[positions]

    @cached_property
    def unlabelled(self) -> Floats:
        """The number of unlabelled rows in each domain."""
        return self.sizes - self.by_domain(np.ones(len(self.label_domains)))

    @cached_property
    def represented(self) -> Floats:
        """The number of unlabelled rows that each label stands for."""
        training = self.training
        # A late round in a small pool may weigh its rows by less than 1, and by chance every row may weigh no more.
        represented = np.maximum(training.weights - 1, 1e-9) * training.non_adaptive
        unlabelled = len(training.profile.pool) - len(training.labels)
        return represented * unlabelled * (1 - _share_in(self.regions, training)) / max(represented.sum(), 1e-300)

    @property
    def is_flat(self) -> bool:
        """Whether all labels are equal, so that nothing says how far another row might differ."""
        return not np.ptp(self.training.labels) and not self.training.loss.event_size

    def by_domain(self, values: Floats) -> Floats:
        """Add up, within each domain, values that are given for each label."""
        return _sums(self.label_domains, values, len(self.sizes))

    def over_unlabelled(self, function: Callable[[Block], Floats]) -> Floats:
        """Add up a function of the rows over each domain's unlabelled rows, in one pass over the pool."""
        summed = partial(_sums_over_domains, function=function, domains=self.domains, count=len(self.sizes))
        return self.training.profile.pool.sum(summed) - self.by_domain(function(self.training.rows))

    def totals(self, quantity: Quantity | None = None) -> list[Estimate]:
        """Estimate each domain's total of the labels, or of another quantity if one is given."""
        training, fit = self.training, self.fit
        quantity = quantity or Quantity(
            training.labels,
            fit.held_out.mean,
            fit.predictor.mean,
            training.label_range,
            training.loss.event_size,
            training.unknown,
            is_label=True,
        )
        known = self.by_domain(quantity.values)
        # Each label beyond a limit may lie anywhere there, and so may those of the rows that it stands for (Manski, 1989).
        labelled_censoring, unlabelled_censoring = (
            np.c_[np.zeros(len(known)), self.by_domain(quantity.unknown * weights[:, None]) * [-1, 1]]
            for weights in (np.ones(len(self.label_domains)), np.abs(self.represented) + 1e-300)
        )
        if not self.unlabelled.any():
            return self.as_estimates(known[:, None] + labelled_censoring)
        imputed, extrapolated = self._imputed_and_extrapolated(quantity)
        correction, widths = self.correction_and_widths(quantity, extrapolated)
        imputed = imputed + correction
        limits = imputed[:, None] + np.c_[np.zeros(len(known)), widths * [-1, 1]] + unlabelled_censoring
        limits = np.clip(limits, *np.outer(quantity.limits, np.maximum(self.unlabelled, 1))[..., None])
        is_flat = self.is_flat and not quantity.event_size
        return self.as_estimates(
            known[:, None] + labelled_censoring + np.where(self.unlabelled[:, None], limits, 0), is_flat
        )

    def _imputed_and_extrapolated(self, quantity: Quantity) -> tuple[Floats, Floats]:
        """Return each domain's sum of predictions for its unlabelled rows, and the part of it that no label tests."""
        errors = quantity.values - quantity.held_out
        trusted = trusted_range(self.training, errors) if quantity.is_label else (-np.inf, np.inf)

        def both(rows: Block) -> Floats:
            means = quantity.impute(rows)
            return np.c_[means, means - means.clip(*trusted)]

        imputed, extrapolated = self.over_unlabelled(both).T
        return imputed, extrapolated

    def correction_and_widths(self, quantity: Quantity, extrapolated: Floats | float = 0.0) -> tuple[Floats, Floats]:
        """Return what the errors add to each domain's imputed total, and how far its limits lie below and above.

        The second has the shape (domains, 2). The limits also hold if the `extrapolated` part of each total is wrong.
        """
        training, errors = self.training, np.nan_to_num(quantity.values - quantity.held_out)
        full, terms = self.by_domain(self.represented * errors), np.sqrt(training.variances) * errors
        # The predictor knows nothing of prices or groups, and a probability sample is to rest on its design alone.
        is_design_based = training.sample.design.is_probability_sample or training.sample.prices
        share = 1.0 if is_design_based else _correction_share(self.represented @ errors, terms)
        # A probability sample gets no credit for its even spread, and in trials that made up for half of the optimism.
        terms *= self.fit.held_out.optimism ** (0.5 if training.sample.design.is_probability_sample else 1)
        if quantity.is_label and not training.chosen(Choice.DRAWN).any() and not training.sample.prices:
            terms *= np.sqrt(self._design_effect())
        # The part of the correction that is not made may be a real bias, so the limit on its side allows for it.
        bias = np.maximum(np.outer((1 - share) * full, [-1, 1]), 0)
        sampling = np.hypot(self._sampling_widths(errors, terms)[:, None], bias)
        widths = np.maximum(sampling, self._unseen_shifts(quantity, errors) * self.unlabelled[:, None])
        widths += np.maximum(np.outer(extrapolated, [1, -1]), 0)
        if quantity.is_label and self.error and np.isfinite(high := self.error.rmse(self.confidence).high):
            # Errors with the root mean square r over n rows sum to at most r sqrt(n k) over any k of those rows (Cauchy
            # and Schwarz). That says more than the design does if very few labels stand for the pool.
            rest = len(training.profile.pool) - len(training.labels)
            widths = np.minimum(widths, high * np.sqrt(rest * self.unlabelled)[:, None])
        return share * full, widths

    def _design_effect(self) -> float:
        """Return the variance of the total under a balanced design, as a share of what independent errors would give.

        Evenly spread labels leave errors whose smooth part largely cancels in a sum. The predictor's posterior covariance
        says by how much, as in block kriging. Only this ratio is taken from the model. The errors' size is measured.
        """
        training, rng, size = self.training, self.training.rng(), len(self.training.profile.pool)
        picks = rng.choice(size, min(size, _COVARIANCE_ROWS + len(training.labels)), replace=False)
        picks = np.sort(picks[~np.isin(picks, training.positions)][:_COVARIANCE_ROWS])
        if len(picks) < 2:
            return 1.0
        posterior = self.fit.predictor.posterior_covariance(training.profile.rows(picks))
        covariance, rest = posterior.columns(np.arange(len(picks))), size - len(training.labels)
        between = max(covariance.sum() - np.trace(covariance), 0) / (len(picks) * (len(picks) - 1))
        own = np.mean(posterior.variances + posterior.noise)
        kriging, independent = rest * (own + (rest - 1) * between), own * training.variances.sum()
        return float(kriging / independent) if 0 < kriging < independent else 1.0

    def _sampling_widths(self, errors: Floats, terms: Floats) -> Floats:
        """Return the half-width of each domain's interval from the sampling variance, which the `terms` add up to."""
        training, represented = self.training, self.represented
        spreads = _relative_spreads(training, self.fit.predictor, self.domains, self.sizes)
        common_errors = self.unlabelled * spreads * np.sqrt(represented @ errors**2 / max(represented.sum(), 1e-300))
        return np.array(
            [
                _half_width(training, terms * (self.label_domains == k), common_error, self.confidence)
                for k, common_error in enumerate(common_errors)
            ]
        )

    def _unseen_shifts(self, quantity: Quantity, errors: Floats) -> Floats:
        """Return how far rows of a kind that no label has shown could lower and raise each domain's mean.

        They may lie anywhere in the pool, or in a domain that is unlike the rest. Either way they are taken to be off by
        the largest error seen. If the errors vanish, they are off by the labels' spread, as for the prediction error.
        """
        training, size, counted = self.training, len(self.training.profile.pool), self.training.non_adaptive
        # A row that was sure to be drawn stands for no other, so its error says nothing of the rows that were missed.
        is_certain = training.sample.design.is_probability_sample & counted & (training.variances == 0)
        largest = np.abs(errors[~is_certain]).max(initial=quantity.event_size)
        departure = max(largest, pool_spread(training, quantity.values) * errors_vanish(training, errors))
        anywhere = np.full(2, departure * unseen_share(counted.sum(), size, self.confidence))
        if quantity.is_label and counted.any() and not training.sample.design.is_probability_sample:
            # A heavy tail goes on beyond the largest error on each side. In trials, only a design whose chances
            # are nominal needed this: the limits of a probability sample held without it.
            tails = (Tail.of(training, sign * errors[counted], training.weights[counted]) for sign in (-1, 1))
            anywhere = np.maximum(anywhere, [tail.size(1, self.confidence) for tail in tails])
        counts = zip(self.by_domain(counted), self.sizes, strict=True)
        within = largest * np.array([unseen_share(count, rows, self.confidence) for count, rows in counts])
        return np.maximum(np.outer(np.sqrt(size / self.sizes), anywhere), within[:, None])

    def as_estimates(self, found: Floats, is_flat: bool = False) -> list[Estimate]:
        """Turn rows of (value, low, high) into estimates, with infinite limits wherever the labels support none."""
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
        """Return whether each domain reaches into a failure region.

        It does if one of its rows is known to be missing there, or if many are predicted to lie there.
        """
        training, marked = self.training, partial(in_any, self.regions)
        if self.domains is None or not self.regions:
            return np.ones(len(self.sizes), bool)
        missing = np.setdiff1d(np.r_[training.sample.excluded, training.sample.indices], training.positions)
        missing = missing[:: len(missing) // 5000 + 1]
        inside = _sums(self.domains[missing], marked(training.profile.rows(missing)), len(self.sizes))
        return (inside > 0) | (self.over_unlabelled(marked) > _EDGE_SHARE * self.sizes)


def _sums(domains: Positions, values: Floats, count: int) -> Floats:
    """Add up `values` within each of `count` domains. A row may have several values, which are summed separately."""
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
    """Return the share of the unlabelled rows that lies in the regions. No label stands for those rows."""
    if not regions:
        return 0.0
    _, rows, counts = training.profile.reference(1000, training.positions, training.rng())
    return float(np.average(in_any(regions, rows), weights=counts))


def _correction_share(correction: float, terms: Floats) -> float:
    """Return the positive-part James-Stein share, which grows as the correction passes the size that noise would give it."""
    return max(1 - float(terms @ terms) / max(correction**2, 1e-300), 0)


def _relative_spreads(training: TrainingSet, predictor: Predictor, domains: Positions | None, sizes: Floats) -> Floats:
    """Return each domain's predicted spread as a multiple of the pool's, from a few evenly spaced rows of each."""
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


def _half_width(training: TrainingSet, terms: Floats, common_error: float, confidence: float) -> float:
    """Return the half-width of Student's interval for one domain, with Satterthwaite's degrees of freedom.

    The `terms` are 0 for labels outside the domain. One with few labels borrows from `common_error`, which is what its
    total would miss by if every row were off by a typical error in the same direction. After k labels of its own, the
    variance that is left of that is common_error^2 / (k + 1).
    """
    count, squares = np.count_nonzero(terms), training.clustered(terms) ** 2
    borrowed = _BORROWED_LABELS / (count + _BORROWED_LABELS)
    variance = (1 - borrowed) * squares.sum() + borrowed * common_error**2 / (count + 1)
    if not variance > 0:
        return 0.0
    # The 3 is the normal distribution's kurtosis, so m normal terms have about m degrees of freedom.
    freedom = 3 / max(np.sum(((1 - borrowed) * squares / variance) ** 2), 1e-12)
    return float(
        stdtrit(np.clip(freedom, 3, max(training.non_adaptive.sum() - 1, 3)), (1 + confidence) / 2) * np.sqrt(variance)
    )
