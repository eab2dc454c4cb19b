"""From a wide pool's training set to its trend and its flexible model.

The fits are unweighted: with so few labels for each column, the variance that weights add outweighs any bias.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from frugalfit.arrays import Block, Floats, Positions
from frugalfit.losses import Link, Loss, PowerLoss
from frugalfit.models.outliers import wild_labels
from frugalfit.models.predictor import Prediction, Predictor, PredictorFit
from frugalfit.models.training import TrainingSet
from frugalfit.models.wide.predictors import KernelPredictor, RidgePredictor, Spread
from frugalfit.models.wide.refit import refit
from frugalfit.models.wide.search import Expansion, average_kernels

# Each kernel that is tried costs the cube of the labels, so the search sees only so many. So does the spread.
_SEARCH_LABELS, _SPREAD_LABELS = 800, 1500
_IDENTITY = Link.identity()


@dataclass(frozen=True)
class RidgeTrend:
    coef: Floats
    intercept: float
    index: Floats
    """rows @ coef + intercept on the labelled rows."""
    fit: PredictorFit


def fit_wide_trend(training: TrainingSet) -> RidgeTrend:
    """Ridge regression under the training set's loss and link, with coefficients in the columns' own units."""
    labelled, link = _Labelled.of(training), training.link
    found = labelled.expansion(training.loss, link, linear=True, constant=training.survey.intercept)
    coefs, intercepts = zip(*(m.metric.coefficients(labelled.rows, m.dual) for m in found.members), strict=True)
    coef, intercept = np.sum(coefs, axis=0), found.offset + sum(intercepts)
    fit = labelled.assessed(found, link(found.held_out), partial(RidgePredictor, coef, intercept, link))
    return RidgeTrend(coef, intercept, training.rows @ coef + intercept, fit)


def fit_wide_flexible(training: TrainingSet) -> PredictorFit:
    """It predicts the mean label whatever p is, and a wild label gives way to what the others predict for it."""
    fit = _fit_kernels(training)
    if training.loss.link or not (wild := wild_labels(training.labels, fit.held_out)).size:
        return fit
    labels = training.labels.copy()
    labels[wild] = fit.held_out.mean[wild]
    return _fit_kernels(replace(training, labels=labels))


def _fit_kernels(training: TrainingSet) -> PredictorFit:
    """A link is used if it belongs to the loss, or if it predicts better. Its range always holds."""
    labelled, link = _Labelled.of(training), training.link
    loss = training.loss if training.loss.link else PowerLoss()
    links = [link] if loss.link or link.is_identity else [_IDENTITY, link]
    limits = (-np.inf, np.inf) if link.is_identity else link.range
    tried = [labelled.expansion(loss, each, linear=False, constant=True) for each in links]
    means = [np.clip(each(found.held_out), *limits) for each, found in zip(links, tried, strict=True)]
    best = int(np.argmin([np.sum((labelled.labels - values) ** 2) for values in means]))
    found, used = tried[best], None if links[best].is_identity else link
    predictor = partial(KernelPredictor, labelled.rows, found.members, found.offset, used, limits)
    return labelled.assessed(found, means[best], predictor)


@dataclass(frozen=True)
class _Labelled:
    """The labelled rows in random order, so that the first of them stand for all."""

    training: TrainingSet
    rows: Block
    labels: Floats
    order: Positions

    @classmethod
    def of(cls, training: TrainingSet) -> "_Labelled":
        order = training.rng().permutation(len(training.labels))
        return cls(training, training.rows[order], training.labels[order], order)

    def expansion(self, loss: Loss, link: Link, *, linear: bool, constant: bool) -> Expansion:
        rows, labels = self.rows[:_SEARCH_LABELS], self.labels[:_SEARCH_LABELS]
        index = labels if link.is_identity else link.rough_inverse(labels)
        found = average_kernels(self.training.survey.wide, rows, index, linear=linear, constant=constant)
        if loss == PowerLoss() and link.is_identity and len(labels) == len(self.labels):
            return found
        return refit(found, self.rows, self.labels, loss, link, constant)

    def assessed(self, found: Expansion, means: Floats, predictor: Callable[[Spread], Predictor]) -> PredictorFit:
        """The predictor, with a spread that is scaled to the errors of the held-out `means`."""
        best = found.members[0]
        spread = Spread(best.metric, best.kernel, self.rows[:_SPREAD_LABELS], found.noise, 1, self.training.loss.name)
        shape = spread.held_out(self.rows, means)
        unit = float(np.sqrt(np.mean(((self.labels - means) / shape) ** 2))) or 1e-100
        back, optimism = np.argsort(self.order), 1 + min(0.3, found.settings / (2 * len(means)))
        held_out = Prediction(means[back], unit * shape[back])
        return PredictorFit(predictor(replace(spread, unit=unit)), held_out, optimism, *spread.learning_curve())
