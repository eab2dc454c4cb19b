"""Fits the trend and the flexible model of a wide pool.

The fits are unweighted: with so few labels for each column, the variance that weights add outweighs any bias.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from frugalfit.arrays import Block, Floats, Positions
from frugalfit.gp.regression import Labelled
from frugalfit.losses import Link, Loss, PowerLoss
from frugalfit.models.applying import map_rows
from frugalfit.models.flexible.members import TUNING_LABELS
from frugalfit.models.labelled import labelled, new_group_view
from frugalfit.models.linear import LinearPredictor
from frugalfit.models.predictor import Predictor, PredictorFit
from frugalfit.models.training import TrainingSet
from frugalfit.models.validation import HeldOut
from frugalfit.models.wide.ensemble import Blend, fit_blend
from frugalfit.models.wide.metrics import MetricSearch
from frugalfit.models.wide.predictors import KernelPredictor, KernelSpread
from frugalfit.solvers import Problem
from frugalfit.solvers.link_learning import learn_link

# The kernels that are tried, as named in `gp.inner_product`. They were chosen on the sets that docs/benchmarks/wide.md
# names. Spectra vary smoothly with what they measure, so their length scales are longer.
_KERNELS = ("linear", "tanimoto", "gaussian 0.25", "gaussian 1", "gaussian 4")
_SPECTRA_KERNELS = ("linear", "gaussian 1", "gaussian 4", "gaussian 32")
# The spread is conditioned on at most this many labels, because each row's variance costs the square of their number.
_SPREAD_LABELS = 1500


def fit_wide_trend(training: TrainingSet) -> PredictorFit:
    """Fit ridge regression under the training set's loss and link, with coefficients in the columns' own units."""
    own, link = _Shuffled.of(training), training.link
    is_learned = link.name == "auto"
    link = Link.identity() if is_learned else link
    found = own.blend(training.loss, link, linear=True, intercept=training.profile.intercept)
    coefs, intercepts = zip(*(found.metrics[t.metric].coefficients(own.rows, t.dual) for t in found.terms), strict=True)
    trend = LinearPredictor(np.sum(coefs, axis=0), found.offset + sum(intercepts), link, None)
    link_dof = 0.0
    if is_learned:
        # The direction stays that of the straight fit. The link is learned on its held-out index, which no label has bent.
        pool_index = map_rows(training.profile.pool, [trend.index])
        centre, scale = float(pool_index.mean()), float(pool_index.std()) or 1.0
        index, ones = (found.held_out - centre) / scale, np.ones(len(own.order))
        learned, (_, sign) = learn_link(Problem(np.c_[ones, index], own.data.labels, ones, training.loss, link))
        trend = trend.standardised(centre, scale)
        if learned.freedom and sign > 0:
            trend = replace(trend, link=Link.spline(*learned.arguments))
        found, link_dof = replace(found, held_out=index), learned.freedom
    means = trend.link(found.held_out)
    fit = own.assessed(found, means, lambda spread: replace(trend, spread=spread), own.rows[:_SPREAD_LABELS], link_dof)
    return _TrendFit(fit.predictor, fit.held_out, fit.reducible, fit.rate, own=own)


def fit_wide_flexible(training: TrainingSet, trend: PredictorFit | None = None) -> PredictorFit:
    """Fit a blend of kernels, which predicts the mean label whatever p is.

    A link is used if it belongs to the loss, or if it predicts better. Pass the `trend` to reuse its search for metrics.
    """
    own = trend.own if isinstance(trend, _TrendFit) and trend.own.training is training else _Shuffled.of(training)
    link = training.link
    loss = training.loss if training.loss.link and not training.has_limits else PowerLoss()
    links = [link] if loss.link or link.is_identity else [Link.identity(), link]
    tried = [own.blend(loss, each, linear=False, intercept=True) for each in links]
    means = [np.clip(each(found.held_out), *link.range) for each, found in zip(links, tried, strict=True)]
    best = int(np.argmin([np.sum((own.data.labels - values) ** 2) for values in means]))
    found = tried[best]
    predictor = partial(KernelPredictor, found.metrics, found.terms, found.offset, links[best], link.range)
    return own.assessed(found, means[best], predictor, own.rows)


@dataclass(frozen=True)
class _Shuffled:
    """The labelled rows in random order, so that the first of them stand for all."""

    training: TrainingSet
    rows: Block
    data: Labelled
    order: Positions
    """The place of each row in the training set."""
    _searches: dict[bytes, MetricSearch] = field(default_factory=dict)

    @classmethod
    def of(cls, training: TrainingSet) -> "_Shuffled":
        order = training.rng().permutation(len(training.labels))
        data = labelled(training, order, new_group_view(training, order))
        return cls(training, training.rows[order], replace(data, weights=np.ones(len(order))), order)

    def blend(self, loss: Loss, link: Link, *, linear: bool, intercept: bool) -> Blend:
        """Fit a blend. With `linear` its index is linear in the columns, and without `intercept` it passes through 0."""
        labels, wide = self.data.labels[: TUNING_LABELS[1]], self.training.profile.wide
        index = labels if link.is_identity else link.rough_inverse(labels)
        if (key := index.tobytes()) not in self._searches:
            self._searches[key] = MetricSearch(wide, self.rows[: len(labels)], index)
        found = self._searches[key].metrics(linear=linear)
        metrics = found if intercept else (replace(metric, centre=np.zeros(wide.width)) for metric in found)
        kernels: tuple[str, ...] = ("linear",)
        if not linear:
            kernels = _SPECTRA_KERNELS if wide.has_spectra else _KERNELS
        return fit_blend(metrics, kernels, self.rows, self.data, loss, link, intercept=intercept)

    def assessed(
        self,
        found: Blend,
        means: Floats,
        predictor: Callable[[KernelSpread], Predictor],
        kept: Block,
        link_dof: float = 0,
    ) -> PredictorFit:
        """Make the predictor, with a spread that keeps the rows `kept` and is scaled to the errors of the held-out `means`."""
        best, count, noise = found.terms[0], min(len(means), _SPREAD_LABELS), found.noise
        variance_function = self.training.loss.variance_function
        spread = KernelSpread(found.metrics[best.metric], best.kernel, kept, count, noise, 1, variance_function)
        shape, back = spread.held_out(self.rows, means, self.data.folds), np.argsort(self.order)
        scores, censoring = (self.data.labels - means) / shape, self.data.censoring
        if censoring is not None and not censoring.all():
            scores = scores[censoring == 0]
        unit = float(np.sqrt(np.mean(scores**2))) or 1e-100
        # The ratio of noise to signal was tuned on all the labels, as were the metrics and any learned link.
        dof = 1 + max(search.effective_dof for search in self._searches.values()) + link_dof
        held_out = HeldOut.after_tuning(means[back], unit * shape[back], dof)
        return PredictorFit(
            predictor(replace(spread, unit=unit)), held_out, *spread.posterior.learning_curve(np.ones(count))
        )


@dataclass(frozen=True, kw_only=True)
class _TrendFit(PredictorFit):
    """A trend that hands the flexible model its search for metrics."""

    own: _Shuffled
