"""Fits a Gaussian process for each metric and kernel, and blends them by their held-out log scores."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from frugalfit.arrays import Block, Floats
from frugalfit.geometry.metric import Metric
from frugalfit.gp.covariance import constant_variance
from frugalfit.gp.inner_product import kernel_between
from frugalfit.gp.likelihood import Gaussian, Likelihood, Linked
from frugalfit.gp.priors import WIDE
from frugalfit.gp.regression import Labelled, Regression
from frugalfit.gp.warp import Warp
from frugalfit.losses import Link, Loss, PowerLoss
from frugalfit.models.flexible.members import MOST_MEMBERS, TRIAL_LABELS, TUNING_LABELS
from frugalfit.models.weighing import LEAST_WEIGHT, Score, held_out_member_weights, member_weights
from frugalfit.models.wide.predictors import KernelTerm
from frugalfit.models.wide.regression import kernel_regression, root_of

# A blend has at most this many terms, since each adds to the time that a prediction takes.
_MOST_TERMS = 8
# More labels are split into parts, whose fits are averaged (Zhang, Duchi and Wainwright, 2015). That bounds the memory.
_PART_LABELS = 3000
# Each round for the scale of a robust loss costs a whole fit, and in trials more than two changed nothing.
_SCALE_ROUNDS = 2


@dataclass(frozen=True, eq=False)
class Member:
    """One fitted process. A row's index, which is the link's argument, is offset + kernel(row, labelled rows) @ dual."""

    metric: Metric
    kernel: str
    dual: Floats
    offset: float
    noise: float
    """A typical label's noise variance, with that of its group, in the units of the kernel."""
    held_out: Floats
    """Each labelled row's index, as predicted without the labels of its fold."""
    score: Score
    mode: Floats
    """The standardised hyperparameters."""


@dataclass(frozen=True, eq=False)
class Blend:
    """A weighted mean of members. Its index is the offset plus the sum of the terms, of which the first weighs most."""

    metrics: list[Metric]
    terms: list[KernelTerm]
    offset: float
    noise: float
    """The noise variance of the first term's member, in the units of its kernel."""
    held_out: Floats
    """Each labelled row's index, as predicted without the labels of its fold."""


def fit_blend(
    metrics: Iterable[Metric],
    kernels: tuple[str, ...],
    rows: Block,
    data: Labelled,
    loss: Loss,
    link: Link,
    *,
    intercept: bool,
) -> Blend:
    """Blend a process for each metric and kernel. `rows` and `data` must be in a random order.

    All are tried by least squares on the first few labels, which are taken back through the link. The best go on to all
    the labels, and then to the loss and the link themselves.
    """
    labels, is_plain = data.labels, loss == PowerLoss() and link.is_identity
    index = labels if link.is_identity else link.rough_inverse(labels)
    centre = float(index.mean()) if intercept else 0.0
    warp = Warp("identity", centre=centre, scale=float(np.sqrt(np.mean((index - centre) ** 2))) or 1.0)
    # With few labels for each column, the noise is hard to tell from the signal, so tuning needs a good share of them.
    tuning = int(np.clip(len(labels) // 2, *TUNING_LABELS))
    p = min(loss.p, 2) if isinstance(loss, PowerLoss) else 2
    plain = _Fitter(
        rows, replace(data, labels=index), Gaussian(warp), Link.identity(), WIDE.noise, intercept, tuning, p
    )
    first = slice(TUNING_LABELS[0])
    trial = replace(plain, rows=rows[first], data=plain.data[first], tuning_labels=TRIAL_LABELS[0])
    members = [member for metric in metrics for member in trial.members(metric, kernels)]
    leading = [members[k] for k in np.argsort(-trial.weights(members), kind="stable")[:MOST_MEMBERS]]
    if len(labels) > TRIAL_LABELS[0]:
        members = [fit for old in leading for fit in plain.members(old.metric, [old.kernel], old.mode)]
    least_squares = plain.blend(members)
    if is_plain:
        return least_squares

    # Outliers inflate the errors of least squares, from which the noise is first judged. So under a robust loss it is
    # judged again from that fit's own errors, as the scale of an M-estimator is.
    found = least_squares
    for _ in range(_SCALE_ROUNDS if p < 2 else 1):
        likelihood, noise = _likelihood(labels, found.held_out, loss, link, warp)
        linked = _Fitter(rows, data, likelihood, link, noise, intercept, tuning, p)
        found = linked.blend([fit for old in leading for fit in linked.members(old.metric, [old.kernel])])
    if not link.is_identity:
        return found
    # Least squares wastes the least of a few labels, so it often wins under another loss too.
    scaled = loss.scaled_to(labels, np.ones(len(labels)))
    return min(least_squares, found, key=lambda blend: scaled.value(labels - blend.held_out, blend.held_out).sum())


@dataclass(frozen=True)
class _Fitter:
    """Fits and blends members, all on the same labels and under one likelihood."""

    rows: Block
    data: Labelled
    likelihood: Likelihood
    link: Link
    noise: tuple[float, float]
    intercept: bool
    tuning_labels: int
    """The hyperparameters are tuned on this many of the first labels."""
    p: float
    """Members are weighed by this power of their errors. It is below 2 if the user's loss is to ignore outliers."""

    def members(self, metric: Metric, kernels: Iterable[str], mode: Floats | None = None) -> Iterator[Member]:
        """Yield a member for each kernel. The tuning of its hyperparameters goes on from `mode`."""
        data, warp, points = self.data, self.likelihood.warp, metric.points(self.rows)
        count = -(-len(data.labels) // _PART_LABELS)
        parts, first = [slice(k, None, count) for k in range(count)], slice(self.tuning_labels)
        # The kernels share the inner products, which take most of the time if there are many columns.
        products = [points[own].inner(points[own].densified()) for own in parts]
        few = points[first].densified()
        for kernel in kernels:
            root = root_of(kernel_between(kernel, few, few, products[0][first, first] if count == 1 else None))
            regression, part = self._posed(root, first)
            tuned = replace(regression, mode=mode).tuned(part).mode
            assert tuned is not None
            dual, held_out, variances, offset = *np.zeros((3, len(data.labels))), warp.centre
            for own, inner in zip(parts, products, strict=True):
                if len(data.labels) > self.tuning_labels or count > 1:
                    # A part has a share of the labels, so its prior is that much weaker.
                    root = root_of(count * kernel_between(kernel, points[own], points[own], inner))
                regression, part = self._posed(root, own)
                fit = replace(regression, mode=tuned).fit(part)
                variance, alpha = fit.process.covariance.terms[0].variance, warp.scale * fit.process.dual
                constant = float(np.sum(constant_variance(part.inputs) * alpha))
                dual[own], variances[own], offset = variance * alpha, fit.variance, offset + constant / count
                held_out[own] += fit.mean / count
                for other in (other for other in parts if other is not own):
                    cross = kernel_between(kernel, points[other], points[own].densified())
                    held_out[other] += cross @ dual[own] + (warp.centre + constant) / count
            noise = float(1 / np.mean(1 / fit.process.noise) / variance)
            with np.errstate(over="ignore"):
                errors = np.clip(data.labels - self.link(held_out), -1e150, 1e150)
            score = Score(errors, variances=None if data.censoring is None else variances, p=self.p)
            yield Member(metric, kernel, dual, offset, noise, held_out, score, tuned)

    def weights(self, members: list[Member]) -> Floats:
        return member_weights([member.score for member in members], self.data.weights, self.data.censoring)

    def blend(self, members: list[Member]) -> Blend:
        weights = self.weights(members)
        best = np.argsort(-weights, kind="stable")[:_MOST_TERMS]
        best = best[weights[best] >= LEAST_WEIGHT * weights.max()]
        kept = list(zip(weights[best] / weights[best].sum(), (members[k] for k in best), strict=True))
        metrics = list(dict.fromkeys(member.metric for _, member in kept))
        terms = [KernelTerm(metrics.index(member.metric), member.kernel, share * member.dual) for share, member in kept]
        # Each label's predictions are blended with the weights that the other labels give, so the choice flatters none.
        shares = held_out_member_weights([member.score for member in members], self.data.weights, self.data.censoring)
        held_out = np.sum(shares * [member.held_out for member in members], axis=0)
        return Blend(metrics, terms, float(sum(share * m.offset for share, m in kept)), kept[0][1].noise, held_out)

    def _posed(self, root: Floats, part: slice) -> tuple[Regression, Labelled]:
        return kernel_regression(
            [root], np.ones(1), self.data[part], self.likelihood, noise=self.noise, intercept=self.intercept
        )


def _likelihood(
    labels: Floats, index: Floats, loss: Loss, link: Link, warp: Warp
) -> tuple[Linked, tuple[float, float]]:
    """Return the likelihood of a loss and a link, and the prior on its noise. `index` is a rough held-out fit."""
    if loss.link:
        centre = float(link.rough_inverse(np.r_[labels, labels.mean()])[-1]) if warp.centre else 0.0
        return Linked(loss, link, Warp("identity", centre=centre)), (1.0, float(loss.has_dispersion))
    # Unsmoothed, the l_1 loss has no curvature from which to tell what leaving a label out does.
    assert isinstance(loss, PowerLoss)
    errors = labels - link(index)
    unit = np.median(np.abs(errors)) if loss.has_kink else loss.scaled_to(errors, np.ones(len(errors))).unit
    likelihood = Linked(replace(loss, unit=float(unit) or 1.0).smoothed(1.0), link, warp)
    if loss.p < 2:
        # A noise that was tuned would grow with the outliers that such a loss is there to ignore. So it is
        # fixed, and half of a typical held-out error is taken to be noise.
        return likelihood, (0.5, 0.0)
    # The noise multiplies one over each label's curvature, so its prior is scaled by a typical curvature.
    factors = likelihood.sites(labels, (index - warp.centre) / warp.scale, np.zeros(len(labels)))[1]
    return likelihood, (WIDE.noise[0] * float(np.mean(1 / factors)), WIDE.noise[1])
