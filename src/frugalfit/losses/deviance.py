"""Generalised linear models: half the deviance, under the canonical link (McCullagh and Nelder, 1989, chapter 2)."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import kl_div, rel_entr

from frugalfit.arrays import Floats, Mask
from frugalfit.losses.links import Link
from frugalfit.losses.loss import Loss

# Means and variances are kept this far from 0, so that their logarithms and reciprocals are finite.
_TINY = 1e-15


class Deviance(Loss):
    """Half the deviance of an exponential family, whose canonical link comes with it.

    With the variance function V, the gradient is r / V(mean) and the expected curvature is 1 / V(mean).
    """

    link: Link
    event_size = 1.0

    @abstractmethod
    def cumulant(self, index: Floats) -> Floats:
        """Evaluate the cumulant function b, whose derivative is the link.

        The loss is b(index) - label * index, plus a term in the label alone.
        """

    @abstractmethod
    def index_of(self, means: Any) -> Floats:
        """Return the index at which the link gives each of these means."""

    def in_index(self, labels: Floats, index: Floats, link: Link) -> tuple[Floats, Floats, Floats]:
        # A probability that has rounded to 0 or 1 no longer says how wrong it is, but its index does.
        means = link(index)
        return self.cumulant(index) - labels * index, labels - means, np.maximum(self.variance(means), 0)

    def shifted(self, means: Floats, change: Floats) -> Floats:
        # The step is taken in the index. A step of 30 changes the odds or the rate by 1e13, which is as good as infinite.
        return self.link(self.index_of(means) + np.clip(self.gradient(change, means), -30, 30))

    def newton_terms(self, residuals: Floats, means: Floats, slopes: Floats) -> tuple[Floats, Floats]:
        return residuals, slopes  # The canonical link's slope is V, so V cancels.

    def gradient(self, residuals: Floats, means: Any) -> Floats:
        return residuals / np.maximum(self.variance(means), _TINY)

    def curvature(self, residuals: Floats, means: Any) -> Floats:
        return 1 / np.maximum(self.variance(means), _TINY)


@dataclass(frozen=True)
class LogisticLoss(Deviance):
    """The log loss for labels of 0 or 1. The mean is the probability of a 1."""

    name = "logistic"
    link = Link.sigmoid()
    takes = "0 or 1"
    variance_function = (0.0, 1.0, -1.0)
    has_dispersion = False
    is_binary = True
    label_range = (0.0, 1.0)

    def cumulant(self, index: Floats) -> Floats:
        return np.logaddexp(0, index)

    def index_of(self, means: Any) -> Floats:
        probabilities = np.clip(means, _TINY, 1 - _TINY)
        return np.log(probabilities / (1 - probabilities))

    def value(self, residuals: Floats, means: Any) -> Floats:
        labels, probabilities = np.clip(means + residuals, 0, 1), np.clip(means, _TINY, 1 - _TINY)
        return rel_entr(labels, probabilities) + rel_entr(1 - labels, 1 - probabilities)

    def refuses(self, labels: Floats) -> Mask:
        return (labels != 0) & (labels != 1) & ~np.isnan(labels)


@dataclass(frozen=True)
class PoissonLoss(Deviance):
    """Half the Poisson deviance, for counts. The mean is the expected count."""

    name = "poisson"
    link = Link.exponential()
    takes = "counts from 0 up"
    variance_function = (0.0, 1.0)
    label_range = (0.0, np.inf)

    def cumulant(self, index: Floats) -> Floats:
        return self.link(index)

    def index_of(self, means: Any) -> Floats:
        return np.log(np.maximum(means, _TINY))

    def value(self, residuals: Floats, means: Any) -> Floats:
        return kl_div(np.maximum(means + residuals, 0), np.maximum(means, _TINY))

    def refuses(self, labels: Floats) -> Mask:
        return labels < 0
