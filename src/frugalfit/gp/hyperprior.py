"""A prior over covariances, and the most probable one given the labels.

The logarithm of each scale and variance is a sum of hyperparameters. Terms can so share one, such as a column's relevance.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from numpy.typing import ArrayLike

from frugalfit.arrays import Floats
from frugalfit.geometry.inputs import Inputs
from frugalfit.gp.covariance import Covariance, Term
from frugalfit.gp.posterior import Posterior

# Each standardised hyperparameter has about a Student prior with so many degrees of freedom, which clear evidence can overrule.
_DEGREES_OF_FREEDOM = 10
# The search keeps within so many prior standard deviations, so that no variance overflows or vanishes.
_BOUNDS = (-9, 6)


@dataclass(frozen=True)
class Affine:
    """The vector offset + loadings @ u[:loadings.shape[1]], where u holds the standardised hyperparameters."""

    offset: Floats
    loadings: Floats

    @classmethod
    def constant(cls, values: ArrayLike) -> "Affine":
        offset = np.array(values, float, ndmin=1)
        return cls(offset, np.zeros((len(offset), 0)))

    def __add__(self, other: "Affine") -> "Affine":
        width = max(self.loadings.shape[1], other.loadings.shape[1])
        return Affine(self.offset + other.offset, self.padded(width) + other.padded(width))

    def outer(self, factors: ArrayLike) -> "Affine":
        """Multiply each entry by every factor in turn, for a view with several features to a column."""
        column = np.array(factors, float, ndmin=1)
        return Affine(np.kron(self.offset, column), np.kron(self.loadings, column[:, None]))

    def padded(self, width: int) -> Floats:
        return np.hstack([self.loadings, np.zeros((len(self.offset), width - self.loadings.shape[1]))])


class Hyperprior:
    """Declare hyperparameters with `normal`, and build terms and the noise from their sums. Then call `mode`."""

    def __init__(self, steps: int, *, has_constant: bool = True) -> None:
        """`steps` is how many evaluations of the likelihood a search for the mode deserves."""
        self.size, self.steps, self.has_constant = 0, steps, has_constant
        self._terms: list[tuple[str, str, Affine, Affine]] = []
        self._noise: tuple[Affine, ...] = ()

    def normal(self, centre: ArrayLike, spread: float, count: int = 1) -> Affine:
        """Declare `count` new hyperparameters, independent and roughly normal. With no `spread` they are constants."""
        if not spread:
            return Affine.constant(np.full(count, centre, float))
        self.size += count
        return Affine(np.full(count, centre, float), spread * np.eye(count, self.size, self.size - count))

    def add_term(self, kernel: str, view: str, log_scales: Affine, log_variance: Affine) -> None:
        self._terms.append((kernel, view, log_scales, log_variance))

    def set_noise(self, *coefficients: Affine) -> None:
        """Set the logarithm of the noise variance, by one coefficient for each column of the view NOISE."""
        self._noise = coefficients

    def covariance(self, u: Floats) -> Covariance:
        """Return the covariance that the standardised hyperparameters u stand for."""
        values = self._map.offset + self._map.loadings @ u
        terms, start = [], 0
        for kernel, view, log_scales, _ in self._terms:
            end = start + len(log_scales.offset)
            terms.append(Term(kernel, view, np.exp(values[start:end]), float(np.exp(values[end]))))
            start = end + 1
        return Covariance(tuple(terms), values[start:], self.has_constant)

    def cost(self, u: Floats, inputs: Inputs, labels: Floats) -> tuple[float, Floats]:
        """Return the negative log posterior density of u, and its gradient."""
        covariance = self.covariance(u)
        kernel, gradient = covariance.differentiate(inputs)
        posterior = Posterior(kernel, covariance.noise(inputs), labels)
        slopes = gradient(posterior.likelihood_gradient()) @ self._map.loadings + u / (1 + u * u / _DEGREES_OF_FREEDOM)
        return posterior.negative_log_likelihood + self.penalty(u), slopes

    def penalty(self, u: Floats) -> float:
        """Return the negative log prior density of u, less its constant."""
        return float(_DEGREES_OF_FREEDOM / 2 * np.log1p(u * u / _DEGREES_OF_FREEDOM).sum())

    def mode(self, inputs: Inputs, labels: Floats, steps: int, start: Floats | None = None) -> Floats:
        """Return the most probable u that about `steps` evaluations of the cost can find."""
        return scipy.optimize.minimize(
            self.cost,
            np.zeros(self.size) if start is None else start,
            (inputs, labels),
            jac=True,
            method="L-BFGS-B",
            bounds=[_BOUNDS] * self.size,
            options={"maxfun": steps, "ftol": 1e-4},
        ).x

    @cached_property
    def _map(self) -> Affine:
        parts = [*(part for term in self._terms for part in term[2:]), *self._noise]
        return Affine(
            np.concatenate([part.offset for part in parts]), np.vstack([part.padded(self.size) for part in parts])
        )
