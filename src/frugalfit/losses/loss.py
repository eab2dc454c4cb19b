"""What the solvers, the assisted fit and the bounds need to know of a loss."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from frugalfit.arrays import Floats, Mask
from frugalfit.losses.links import Link


class Loss(ABC):
    """A loss for each row, as a function of its residual r = label - mean and of its predicted mean.

    Derivatives are with respect to minus the mean, measured in `unit`, so the gradient has the residual's sign.
    """

    name: ClassVar[str]
    p: float = 2.0
    """The l_p geometry in which rows are chosen and the penalty is measured."""
    unit: float = 1.0
    link: Link | None = None
    """The link that comes with the loss, if the user has no choice."""
    takes: ClassVar[str] = "real numbers"
    """Its labels, in words."""
    variance_function: ClassVar[tuple[float, ...]] = (1.0,)
    """V, to which a label's variance is proportional: a polynomial in its mean, from the constant up."""
    has_dispersion: ClassVar[bool] = True
    """Whether labels can scatter more than V(mean) says."""
    is_binary: ClassVar[bool] = False
    label_range: ClassVar[tuple[float, float]] = (-np.inf, np.inf)
    event_size: ClassVar[float] = 0.0
    """The least amount by which two labels can differ."""

    @abstractmethod
    def value(self, residuals: Floats, means: Any) -> Floats:
        """At least 0, and 0 for an exact prediction."""

    @abstractmethod
    def gradient(self, residuals: Floats, means: Any) -> Floats: ...

    @abstractmethod
    def curvature(self, residuals: Floats, means: Any) -> Floats: ...

    def expected_curvature(self, residuals: Floats, means: Floats, weights: Floats, rank: int) -> Floats:
        """The curvature for a fresh label on each row, given the residuals of a fit with `rank` coefficients."""
        return self.curvature(residuals, means)

    def newton_terms(self, residuals: Floats, means: Floats, slopes: Floats) -> tuple[Floats, Floats]:
        """The gradient and a curvature in an index that moves the mean by `slopes`, with which no step overshoots."""
        gradients, slopes = self.gradient(residuals, means), slopes / self.unit
        secants = gradients * self.unit / np.where(residuals == 0, 1, residuals)
        return gradients * slopes, np.maximum(self.curvature(residuals, means), secants) * slopes**2

    def in_index(self, labels: Floats, index: Floats, link: Link) -> tuple[Floats, Floats, Floats]:
        """The value, less any term in the label alone, and minus its gradient and its curvature in the index."""
        means, slopes = link(index), link.derivative(index)
        residuals = labels - means
        return (
            self.value(residuals, means),
            slopes * self.gradient(residuals, means),
            slopes**2 * self.curvature(residuals, means),
        )

    def shifted(self, means: Floats, change: Floats) -> Floats:
        """means + change to first order, and still a mean that the loss can take."""
        return means + change

    def scaled_to(self, residuals: Floats, weights: Floats) -> Self:
        """The same loss up to a factor, with a `unit` in which these residuals cannot overflow it."""
        return self

    @property
    def elicits_mean(self) -> bool:
        """Whether the gradient is linear in the label, so that the best fit depends on each label's mean alone."""
        return True

    def variance(self, means: Any) -> Floats:
        return np.polynomial.polynomial.polyval(means, self.variance_function)

    def refuses(self, labels: Floats) -> Mask:
        """The labels that it cannot take. NaN, a label that failed, is not among them."""
        return np.zeros(labels.shape, bool)
