"""Generalised linear models: half the deviance, under the canonical link (McCullagh and Nelder, 1989, chapter 2)."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import kl_div, rel_entr

from frugalfit.arrays import Floats, Mask
from frugalfit.losses.links import Link
from frugalfit.losses.loss import Loss

_TINY = 1e-15


class Deviance(Loss):
    """With the variance function V, the gradient is r / V(mean) and the expected curvature 1 / V(mean)."""

    link: Link
    has_dispersion: ClassVar[bool]
    """Whether labels can scatter more than V(mean) says."""

    @abstractmethod
    def variance(self, means: Any) -> Floats:
        """V(mean), which is also the link's slope there."""

    @abstractmethod
    def index_of(self, means: Any) -> Floats:
        """The inverse of the link."""

    def shifted(self, means: Floats, change: Floats) -> Floats:
        return self.link(self.index_of(means) + np.clip(self.gradient(change, means), -30, 30))

    def gradient(self, residuals: Floats, means: Any) -> Floats:
        return residuals / np.maximum(self.variance(means), _TINY)

    def curvature(self, residuals: Floats, means: Any) -> Floats:
        return 1 / np.maximum(self.variance(means), _TINY)


@dataclass(frozen=True)
class LogisticLoss(Deviance):
    name = "logistic"
    link = Link.sigmoid()
    takes = "0 or 1"
    has_dispersion = False

    def variance(self, means: Any) -> Floats:
        return means * (1 - means)

    def index_of(self, means: Any) -> Floats:
        chances = np.clip(means, _TINY, 1 - _TINY)
        return np.log(chances / (1 - chances))

    def value(self, residuals: Floats, means: Any) -> Floats:
        labels, chances = np.clip(means + residuals, 0, 1), np.clip(means, _TINY, 1 - _TINY)
        return rel_entr(labels, chances) + rel_entr(1 - labels, 1 - chances)

    def refuses(self, labels: Floats) -> Mask:
        return (labels != 0) & (labels != 1) & ~np.isnan(labels)


@dataclass(frozen=True)
class PoissonLoss(Deviance):
    name = "poisson"
    link = Link.exponential()
    takes = "counts from 0 up"
    has_dispersion = True

    def variance(self, means: Any) -> Floats:
        return means

    def index_of(self, means: Any) -> Floats:
        return np.log(np.maximum(means, _TINY))

    def value(self, residuals: Floats, means: Any) -> Floats:
        return kl_div(np.maximum(means + residuals, 0), np.maximum(means, _TINY))

    def refuses(self, labels: Floats) -> Mask:
        return labels < 0
