"""The interface that the solvers, the assisted fit and the error bounds use for any loss."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from frugalfit.arrays import Floats, Mask
from frugalfit.losses.links import Link


class Loss(ABC):
    """A loss for each row, as a function of its residual r = label - mean and of its predicted mean.

    Derivatives are taken with respect to -mean / unit, so the gradient has the sign of the residual. Every method works
    entry by entry on arrays.
    """

    name: ClassVar[str]
    p: float = 2.0
    """Rows are chosen by their l_p Lewis weights, and the penalty is an l_p norm, for this p."""
    unit: float = 1.0
    """Residuals are divided by this before the loss is applied."""
    link: Link | None = None
    """The link that comes with the loss, if the user has no choice."""
    takes: ClassVar[str] = "real numbers"
    """The labels that the loss accepts, in words for an error message."""
    variance_function: ClassVar[tuple[float, ...]] = (1.0,)
    """A label's variance is proportional to a polynomial V in its mean. These are V's coefficients, constant first."""
    has_dispersion: ClassVar[bool] = True
    """Whether labels can scatter more than V(mean) says."""
    is_binary: ClassVar[bool] = False
    label_range: ClassVar[tuple[float, float]] = (-np.inf, np.inf)
    event_size: ClassVar[float] = 0.0
    """The least amount by which two labels can differ."""

    @abstractmethod
    def value(self, residuals: Floats, means: Any) -> Floats:
        """Return each row's loss, which is never negative and is 0 for an exact prediction."""

    @abstractmethod
    def gradient(self, residuals: Floats, means: Any) -> Floats: ...

    @abstractmethod
    def curvature(self, residuals: Floats, means: Any) -> Floats: ...

    def expected_curvature(self, residuals: Floats, means: Floats, weights: Floats, rank: int) -> Floats:
        """Estimate the curvature for a fresh label on each row, from the residuals of a fit with `rank` coefficients."""
        return self.curvature(residuals, means)

    def newton_terms(self, residuals: Floats, means: Floats, slopes: Floats) -> tuple[Floats, Floats]:
        """Return the gradient and a curvature with respect to an index, where `slopes` is d mean / d index.

        The curvature is at least the secant slope gradient / residual, as in iteratively reweighted least squares, so
        that a Newton step does not overshoot.
        """
        gradients, slopes = self.gradient(residuals, means), slopes / self.unit
        secants = gradients * self.unit / np.where(residuals == 0, 1, residuals)
        return gradients * slopes, np.maximum(self.curvature(residuals, means), secants) * slopes**2

    def in_index(self, labels: Floats, index: Floats, link: Link) -> tuple[Floats, Floats, Floats]:
        """Return the loss, minus its gradient, and its Gauss-Newton curvature, all as functions of the index.

        The loss may leave out a term that depends on the label alone.
        """
        means, slopes = link(index), link.derivative(index)
        residuals = labels - means
        return (
            self.value(residuals, means),
            slopes * self.gradient(residuals, means),
            slopes**2 * self.curvature(residuals, means),
        )

    def shifted(self, means: Floats, change: Floats) -> Floats:
        """Return means + change to first order, in a way that cannot leave the range of means that the loss allows."""
        return means + change

    def scaled_to(self, residuals: Floats, weights: Floats) -> Self:
        """Return the same loss up to a constant factor, with a `unit` in which these residuals cannot overflow it."""
        return self

    @property
    def elicits_mean(self) -> bool:
        """Whether the gradient is linear in the label, so that the best fit depends on each label's mean alone."""
        return True

    def variance(self, means: Any) -> Floats:
        """Evaluate the variance function V at these means."""
        return np.polynomial.polynomial.polyval(means, self.variance_function)

    def refuses(self, labels: Floats) -> Mask:
        """Mark the labels that this loss cannot take. NaN stands for a failed label, and is never marked."""
        return np.zeros(labels.shape, bool)
