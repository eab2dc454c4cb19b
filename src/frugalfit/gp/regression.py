"""Gaussian process regression with a given covariance."""

from collections.abc import Iterator

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.gp.covariance import NOISE, TILE_VALUES, Covariance, Inputs, take
from frugalfit.gp.posterior import Posterior

# With fewer rows at a time, the product with L^-1 would be slow.
_LEAST_TILE_ROWS = 256
# Rounding in float32 is lost in the noise when that has at least this share of the prior variance.
_NOISY = 1e-4


class GaussianProcess:
    """The posterior, given labels scaled to about mean 0 and variance 1."""

    def __init__(self, covariance: Covariance, inputs: Inputs, labels: Floats, *, rough: bool = False) -> None:
        """With `rough`, predictions use float32 where the noise allows. That halves their time."""
        self.covariance = covariance
        own = covariance.embed(inputs)
        kernel = covariance.between(own, own)
        self.posterior = Posterior(kernel, covariance.noise(inputs), labels)
        noisy = np.median(self.posterior.noise / np.diag(kernel)) > _NOISY
        self._own = [part.astype(np.float32) for part in own] if rough and noisy else own

    def mean(self, inputs: Inputs) -> Floats:
        mean = np.empty(len(inputs[NOISE]))
        for rows, _, cross in cross_kernels(self.covariance, self._own, inputs):
            mean[rows] = self.posterior.mean(cross)
        return mean

    def predict(self, inputs: Inputs) -> tuple[Floats, Floats]:
        """The mean and the variance of each row's label, noise included."""
        mean, variance = np.empty(len(inputs[NOISE])), self.covariance.noise(inputs)
        for rows, embedded, cross in cross_kernels(self.covariance, self._own, inputs):
            mean[rows] = self.posterior.mean(cross)
            variance[rows] += self.posterior.variance(cross, self.covariance.diagonal(embedded))
        return mean, variance


def cross_kernels(
    covariance: Covariance, own: list[Floats], inputs: Inputs
) -> Iterator[tuple[slice, list[Floats], Floats]]:
    """For a few new rows at a time: their places, their embedding, and their k* with the embedded rows `own`."""
    step = max(TILE_VALUES // len(own[0]), _LEAST_TILE_ROWS)
    for start in range(0, len(inputs[NOISE]), step):
        rows = slice(start, start + step)
        embedded = covariance.embed(take(inputs, rows), own[0].dtype.type)
        yield rows, embedded, covariance.between(embedded, own)
