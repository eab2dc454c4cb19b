"""How labels arise from the process f, and the one loop that conditions on them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.gp.covariance import Covariance
from frugalfit.gp.posterior import Posterior
from frugalfit.gp.warp import NODE_WEIGHTS, NODES, Warp
from frugalfit.losses import Deviance, Link, Loss

# Newton's steps are measured on the scale of f. Each is cut to the longest, since a full step overshoots where the link
# saturates, and they stop below the tolerance.
_MOST_STEPS, _LONGEST_STEP, _TOLERANCE = 12, 3.0, 0.05


class Likelihood(ABC):
    """Near a normal belief about f, each label acts as a normal reading of f: its site."""

    is_gaussian: ClassVar[bool] = False
    """Whether the sites are exact, whatever the belief."""
    warp: Warp
    """It maps f to the label's mean."""

    @abstractmethod
    def sites(self, labels: Floats, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Return each label's working response, and the factor on its noise variance."""

    def split_noise(self, covariance: Covariance) -> tuple[Covariance, tuple[float, ...]]:
        """Return the covariance with the noise that comes before the warp, and the rest as a polynomial in the mean."""
        return covariance, (0.0,)


@dataclass(frozen=True)
class Gaussian(Likelihood):
    """Normal noise on warped labels."""

    is_gaussian = True
    warp: Warp

    def sites(self, labels: Floats, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        return self.warp.latent(labels), np.ones(len(labels))


@dataclass(frozen=True)
class Linked(Likelihood):
    """The likelihood exp(-loss(label - link(centre + scale f))) serves yes or no, counts, and a link under any p.

    The link and its slope are averaged over the belief, as in the variational method of Opper and Archambeau (2009).
    """

    loss: Loss
    link: Link
    warp: Warp
    """Its centre and scale give the link's argument."""

    @classmethod
    def of_outcomes(cls, loss: Deviance, labels: Floats) -> "Linked":
        centre = float(loss.index_of((labels.sum() + 0.5) / (len(labels) + 1)))
        logarithm = Warp("box-cox", power=0, reach=(1e-300, 2 * max(float(labels.max()), 1)), centre=centre)
        return cls(loss, loss.link, Warp("logit", centre=centre) if loss.is_binary else logarithm)

    def sites(self, labels: Floats, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        # Far from the labels, the average of an unbounded link would explode.
        deviations = np.sqrt(np.clip(variance, 0, 25 if self.loss.is_binary else 1))
        index = self.warp.centre + self.warp.scale * (mean[:, None] + np.outer(deviations, NODES))
        means, slopes = self.link(index) @ NODE_WEIGHTS, self.warp.scale * self.link.derivative(index) @ NODE_WEIGHTS
        gradients, curvatures = self.loss.newton_terms(labels - means, means, slopes)
        curvatures = np.maximum(curvatures, max(1e-4 * curvatures.mean(), 1e-6))
        return mean + gradients / curvatures, 1 / curvatures

    def split_noise(self, covariance: Covariance) -> tuple[Covariance, tuple[float, ...]]:
        dispersion = float(np.exp(covariance.noise_coef[0]))
        noiseless = replace(covariance, noise_coef=np.array([-30.0, 0.0]))
        return noiseless, tuple(dispersion * c for c in self.loss.variance_function)


def gaussian_or_outcomes(loss: Loss, labels: Floats) -> Likelihood:
    """Return the likelihood that a loss's labels call for. Under any p it is normal, so that the mean is predicted."""
    if isinstance(loss, Deviance):
        return Linked.of_outcomes(loss, labels)
    return Gaussian(Warp("identity").standardising(labels))


def condition(
    kernel: Floats, noise: Floats | float, labels: Floats, likelihood: Likelihood, start: Floats | None = None
) -> tuple[Posterior, Floats]:
    """Find the posterior by damped Newton steps, each of which is a regression on the sites.

    The mean and the variance of f on the labelled rows come back too, with shape (2, labels). A later call can `start`
    from them.
    """
    mean, variance = np.zeros((2, len(labels))) if start is None else start
    for _ in range(_MOST_STEPS):
        response, factors = likelihood.sites(labels, mean, variance)
        posterior = Posterior(kernel, noise * factors, response)
        if likelihood.is_gaussian:
            break
        target, target_variance = posterior.fitted
        length = np.abs(target - mean).max()
        mean, variance = mean + (target - mean) / max(1, length / _LONGEST_STEP), (variance + target_variance) / 2
        if length < _TOLERANCE:
            break
    return posterior, np.array([mean, variance])
