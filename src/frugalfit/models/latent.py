"""A Gaussian process on the index f of a generalised linear model.

The posterior is the variational Gaussian one (Opper and Archambeau, 2009). With mean and V averaged over it, each
step is a regression on the working response f + (y - mean) / V, with noise variance dispersion / V.
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from frugalfit.arrays import Floats
from frugalfit.gp.covariance import LINEAR, NOISE, Inputs, take
from frugalfit.gp.hyperprior import Affine, Hyperprior
from frugalfit.gp.regression import GaussianProcess
from frugalfit.losses import Deviance
from frugalfit.models.levels import add_level_terms, tuning_rows
from frugalfit.models.price_terms import add_price_terms

_TUNING_LABELS, _TUNING_ROUNDS, _TUNING_STEPS = 400, 3, 6
_MOST_STEPS = 8
_NODES, _NODE_WEIGHTS = hermegauss(9)


@dataclass(frozen=True)
class LatentProcess:
    process: GaussianProcess
    centre: float
    loss: Deviance
    dispersion: float
    held_out: Floats
    """Each label's expected value given the others."""

    @classmethod
    def of(cls, inputs: Inputs, labels: Floats, loss: Deviance) -> "LatentProcess":
        centre, prior = float(loss.index_of((labels.sum() + 0.5) / (len(labels) + 1))), _hyperprior(inputs, loss)
        index, variance = np.full(len(labels), centre), np.zeros(len(labels))
        few, mode = tuning_rows(inputs, _TUNING_LABELS), None
        for _ in range(_TUNING_ROUNDS):
            own, response = _working(inputs, labels, index, variance, loss)
            mode = prior.mode(take(own, few), response[few] - centre, _TUNING_STEPS, mode)
            for _ in range(_MOST_STEPS):
                own, response = _working(inputs, labels, index, variance, loss)
                process = GaussianProcess(prior.covariance(mode), own, response - centre, rough=True)
                posterior = process.posterior
                step = response - posterior.noise * posterior.dual - index
                index = index + step / max(1, np.abs(step).max() / 3)
                variance = (variance + posterior.noise * (1 - posterior.noise / posterior.held_out_variances)) / 2
                if np.abs(step).max() < 0.1:
                    break
        held_out = _moments(response - posterior.held_out_errors, posterior.held_out_variances - posterior.noise, loss)[
            0
        ]
        return cls(process, centre, loss, float(np.exp(process.covariance.noise_coef[0])), held_out)

    def mean(self, inputs: Inputs) -> Floats:
        """Each row's expected label."""
        inputs = inputs | {NOISE: np.tile([1.0, 0.0], (len(inputs[NOISE]), 1))}
        index, variance = self.process.predict(inputs)
        return _moments(self.centre + index, variance - self.dispersion, self.loss)[0]


def _moments(index: Floats, variance: Floats, loss: Deviance) -> tuple[Floats, Floats]:
    """The mean and V(mean), averaged over a normal index. Far from the labels, a rate's average would explode."""
    spread = np.sqrt(np.clip(variance, 0, 1 if loss.has_dispersion else 25))
    means, weights = loss.link(index[:, None] + np.outer(spread, _NODES)), _NODE_WEIGHTS / _NODE_WEIGHTS.sum()
    return means @ weights, np.maximum(loss.variance(means) @ weights, 1e-6)


def _working(inputs: Inputs, labels: Floats, index: Floats, variance: Floats, loss: Deviance) -> tuple[Inputs, Floats]:
    means, slopes = _moments(index, variance, loss)
    return inputs | {NOISE: np.c_[np.ones(len(index)), -np.log(slopes)]}, index + (labels - means) / slopes


def _hyperprior(inputs: Inputs, loss: Deviance) -> Hyperprior:
    """Such labels say little each, so the prior leans towards effects of one column at a time."""
    prior, columns = Hyperprior(), inputs["points"].shape[1]
    relevance, size = prior.normal(0, 0.7, columns), prior.normal(0, 1.5)
    knots = np.ones(inputs["bumps"].shape[1] // columns)
    prior.add_term("matern32", "ranks", relevance, size + prior.normal(np.log(0.1), 1))
    prior.add_term(LINEAR, "bumps", relevance.outer(knots), size + prior.normal(np.log(0.1), 1))
    for view in ("points", "ranks"):
        prior.add_term(LINEAR, view, relevance, size + prior.normal(np.log(0.5), 1))
    for view in (view for view in inputs if view.startswith("trend")):
        plain = Affine.constant(np.zeros(inputs[view].shape[1]))
        prior.add_term(LINEAR, view, plain, size + prior.normal(np.log(0.05), 1.5))
    add_price_terms(prior, inputs)
    add_level_terms(prior, inputs)
    prior.set_noise(prior.normal(0.3, 1) if loss.has_dispersion else Affine.constant(0), Affine.constant(1))
    return prior
