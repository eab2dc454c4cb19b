"""A Gaussian process that has seen its labels, as plain data."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from weakref import WeakValueDictionary

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.geometry.inputs import NOISE, Inputs
from frugalfit.gp.covariance import TILE_VALUES, Covariance, take
from frugalfit.gp.posterior import Posterior, remaining_variance
from frugalfit.gp.posterior_covariance import PosteriorCovariance
from frugalfit.gp.warp import Warp
from frugalfit.records import Derived

# With fewer rows at a time, the product with L^-1 would be slow.
_LEAST_TILE_ROWS = 256
# Rounding in float32 is lost in the noise when that has at least this share of the prior variance.
_NOISY = 1e-4
# Processes with the same kernel matrix, as for the points of a curve, share one factor, which has the labels' square in size.
_POSTERIORS: WeakValueDictionary[Hashable, Posterior] = WeakValueDictionary()


@dataclass(frozen=True, eq=False)
class GaussianProcess:
    covariance: Covariance
    warp: Warp
    dual: Floats
    noise: Floats
    """The noise variances of the first labels. To save time, a row's variance is conditioned on these labels alone."""
    typical_variance: float
    """It stands in for a row's own variance when its mean is unwarped, so that means cost no more than k*."""
    variance_function: tuple[float, ...]
    """Any noise that comes after the warp, as for counts: a polynomial in the mean, from the constant up."""
    inputs: Derived
    """The views of the labelled rows."""

    def mean(self, inputs: Inputs, *, rough: bool = False) -> Floats:
        """Return each row's expected label. With `rough`, float32 is used where the noise allows, in half the time."""
        is_single = rough and np.median(self.noise / self.covariance.diagonal(self._first)) > _NOISY
        dtype = np.float32 if is_single else np.float64
        own, dual = [part.astype(dtype, copy=False) for part in self._own], self.dual.astype(dtype)
        latent = self.covariance.times(self.covariance.embed(inputs, dtype), own, dual)
        return self.warp.moments(latent.astype(float), self.typical_variance)[0]

    def predict(self, inputs: Inputs) -> tuple[Floats, Floats]:
        """Return the mean and the variance of each row's label."""
        return self.unwarp(*self.latent(inputs))

    def latent(self, inputs: Inputs) -> tuple[Floats, Floats]:
        """Return the mean and the variance of each row's warped label."""
        mean, variance = np.empty(len(inputs[NOISE])), self.covariance.noise(inputs)
        for rows, embedded, cross in self._cross_kernels(inputs):
            mean[rows] = cross @ self.dual
            variance[rows] += self.posterior.variance(cross[:, : len(self.noise)], self.covariance.diagonal(embedded))
        return mean, variance

    def unwarp(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Turn the moments of warped labels into those of the labels themselves."""
        expected = self.warp.moments(mean, self.typical_variance)[0]
        noise = np.polynomial.polynomial.polyval(expected, self.variance_function)
        return expected, self.warp.moments(mean, variance)[1] + np.maximum(noise, 0)

    def posterior_covariance(self, inputs: Inputs) -> PosteriorCovariance:
        """Return the covariance among these rows in the labels' units, through the warp's slope at each row."""
        return self.latent_with_covariance(inputs)[1]

    def latent_with_covariance(self, inputs: Inputs) -> tuple[tuple[Floats, Floats], PosteriorCovariance]:
        """Return both `latent` and `posterior_covariance`, for the cost of one."""
        covariance, embedded = self.covariance, self.covariance.embed(inputs)
        cross, prior = covariance.between(embedded, self._own), covariance.diagonal(embedded)
        mean, whitened = cross @ self.dual, self.posterior.whiten(cross[:, : len(self.noise)])
        noise, (means, variances) = covariance.noise(inputs), self.warp.moments(mean, 1e-4)
        slopes = np.sqrt(variances / 1e-4) + 1e-6 * abs(self.warp.scale * self.warp.unit)
        after_warp = np.maximum(np.polynomial.polynomial.polyval(means, self.variance_function), 0)
        return (mean, noise + remaining_variance(prior, whitened)), PosteriorCovariance.of(
            lambda places: covariance.between(embedded, [part[places] for part in embedded]),
            prior,
            whitened,
            noise + after_warp / slopes**2,
            slopes,
        )

    @cached_property
    def posterior(self) -> Posterior:
        """A posterior on labels of 0. It serves only for variances, which do not depend on the labels."""
        terms, arrays = self.covariance.terms, (*self._first, self.noise)
        digests = (sha256(array.tobytes()).digest() for array in arrays)
        key = *digests, *((term.kernel, term.variance) for term in terms)
        if (found := _POSTERIORS.get(key)) is None:
            found = Posterior(self.covariance.among(self._first), self.noise, np.zeros(len(self.noise)))
            _POSTERIORS[key] = found
        return found

    @cached_property
    def _own(self) -> list[Floats]:
        return self.covariance.embed(self.inputs)

    @property
    def _first(self) -> list[Floats]:
        return [part[: len(self.noise)] for part in self._own]

    def _cross_kernels(self, inputs: Inputs) -> Iterator[tuple[slice, list[Floats], Floats]]:
        """Yield for a few new rows at a time their places, their embedding, and their k*."""
        step = max(TILE_VALUES // len(self.dual), _LEAST_TILE_ROWS)
        for start in range(0, len(inputs[NOISE]), step):
            rows = slice(start, start + step)
            embedded = self.covariance.embed(take(inputs, rows))
            yield rows, embedded, self.covariance.between(embedded, self._own)
