"""From a wide pool's training set to its trend and its flexible model.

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
from frugalfit.models.labelled import labelled, new_group_view
from frugalfit.models.linear import LinearPredictor
from frugalfit.models.predictor import Predictor, PredictorFit
from frugalfit.models.training import TrainingSet
from frugalfit.models.validation import HeldOut
from frugalfit.models.wide.predictors import KernelPredictor, KernelSpread
from frugalfit.models.wide.refit import refit, same_group
from frugalfit.models.wide.search import Expansion, MetricSearch, average_kernels
from frugalfit.solvers import Problem
from frugalfit.solvers.link_learning import learn_link

# Each kernel that is tried costs the cube of the labels, so the search sees only so many. So does the spread.
_SEARCH_LABELS, _SPREAD_LABELS = 800, 1500


def fit_wide_trend(training: TrainingSet) -> PredictorFit:
    """Ridge regression under the training set's loss and link, with coefficients in the columns' own units."""
    own, link = _Shuffled.of(training), training.link
    is_learned = link.name == "auto"
    link = Link.identity() if is_learned else link
    found = own.expansion(training.loss, link, linear=True, constant=training.profile.intercept)
    coefs, intercepts = zip(*(found.metrics[t.metric].coefficients(own.rows, t.dual) for t in found.terms), strict=True)
    trend = LinearPredictor(np.sum(coefs, axis=0), found.offset + sum(intercepts), link, None)
    if is_learned:
        # The direction stays that of the straight fit. The link is learned on its held-out index, which no label has bent.
        pool_index = map_rows(training.profile.pool, [trend.index])
        centre, scale = float(pool_index.mean()), float(pool_index.std()) or 1.0
        index, ones = (found.held_out - centre) / scale, np.ones(len(own.order))
        learned, (_, sign) = learn_link(Problem(np.c_[ones, index], own.data.labels, ones, training.loss, link))
        trend = trend.standardised(centre, scale)
        if learned.freedom and sign > 0:
            trend = replace(trend, link=Link.spline(*learned.arguments))
        found = replace(found, held_out=index, settings=found.settings + 2 * learned.freedom)
    means = trend.link(found.held_out)
    fit = own.assessed(found, means, lambda spread: replace(trend, spread=spread), own.rows[:_SPREAD_LABELS])
    return _TrendFit(fit.predictor, fit.held_out, fit.reducible, fit.rate, own=own)


def fit_wide_flexible(training: TrainingSet, trend: PredictorFit | None = None) -> PredictorFit:
    """It predicts the mean label whatever p is. A link is used if it belongs to the loss, or if it predicts better."""
    own = trend.own if isinstance(trend, _TrendFit) and trend.own.training is training else _Shuffled.of(training)
    link = training.link
    loss = training.loss if training.loss.link else PowerLoss()
    links = [link] if loss.link or link.is_identity else [Link.identity(), link]
    tried = [own.expansion(loss, each, linear=False, constant=True) for each in links]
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
    _searches: dict[bytes, MetricSearch] = field(default_factory=dict)

    @classmethod
    def of(cls, training: TrainingSet) -> "_Shuffled":
        order = training.rng().permutation(len(training.labels))
        return cls(training, training.rows[order], labelled(training, order, new_group_view(training, order)), order)

    def expansion(self, loss: Loss, link: Link, *, linear: bool, constant: bool) -> Expansion:
        first = slice(_SEARCH_LABELS)
        labels, wide = self.data.labels[first], self.training.profile.wide
        index = labels if link.is_identity else link.rough_inverse(labels)
        if (key := index.tobytes()) not in self._searches:
            self._searches[key] = MetricSearch(wide, self.rows[first], index)
        found = average_kernels(self._searches[key], same_group(self.data, first), linear=linear, constant=constant)
        is_plain = loss == PowerLoss() and link.is_identity and self.data.folds is None and self.data.censoring is None
        if is_plain and len(labels) == len(self.order):
            return found
        return refit(found, self.rows, self.data, loss, link, constant)

    def assessed(
        self, found: Expansion, means: Floats, predictor: Callable[[KernelSpread], Predictor], kept: Block
    ) -> PredictorFit:
        """The predictor, with a spread that keeps those rows and is scaled to the errors of the held-out `means`."""
        best, count, noise = found.terms[0], min(len(means), _SPREAD_LABELS), found.noise + found.group_variance
        variance_function = self.training.loss.variance_function
        spread = KernelSpread(found.metrics[best.metric], best.kernel, kept, count, noise, 1, variance_function)
        shape, back = spread.held_out(self.rows, means, self.data.folds), np.argsort(self.order)
        is_exact = (
            self.data.censoring == 0
            if self.data.censoring is not None and not self.data.censoring.all()
            else slice(None)
        )
        unit = float(np.sqrt(np.mean(((self.data.labels - means) / shape)[is_exact] ** 2))) or 1e-100
        held_out = HeldOut.after_tuning(means[back], unit * shape[back], found.settings / 2)
        return PredictorFit(
            predictor(replace(spread, unit=unit)), held_out, *spread.posterior.learning_curve(np.ones(count))
        )


@dataclass(frozen=True, kw_only=True)
class _TrendFit(PredictorFit):
    own: _Shuffled
    """It holds the search for metrics, which takes most of the time."""
