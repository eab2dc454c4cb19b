"""The covariance of labels: a sum of kernels, each on one view of the rows, and noise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Floats, Mask, Positions, squared_norms
from frugalfit.gp.kernels import STATIONARY, kernel_matrix
from frugalfit.scores.distances import squared_distances
from frugalfit.scores.inputs import NOISE, Inputs

SITE_VARIANCE = "site variance"
"""An optional view, of one factor on each row's noise variance."""
FURTHER_VARIANCE = "further variance"
"""An optional view, of a fixed variance that each label has beside its noise."""
LINEAR = "linear"
# Labels are scaled to variance 1, so this constant in the kernel leaves their mean free.
_MEAN_VARIANCE = 3.0
# A kernel takes several passes over its values, so they are made a cache's worth at a time.
TILE_VALUES = 2**15


def take(inputs: Inputs, rows: Positions | Mask | slice) -> Inputs:
    return {name: view[rows] for name, view in inputs.items()}


@dataclass(frozen=True)
class Term:
    """variance * kernel(view * scales). For a stationary kernel, the scales are one over the length scales."""

    kernel: str
    """LINEAR, or a name in STATIONARY."""
    view: str
    scales: Floats
    variance: float

    def points(self, inputs: Inputs) -> Floats:
        return inputs[self.view] * self.scales


@dataclass(frozen=True)
class Covariance:
    terms: tuple[Term, ...]
    noise_coef: Floats
    """log(noise variance) = inputs[NOISE] @ noise_coef."""

    def noise(self, inputs: Inputs) -> Floats:
        return np.exp(inputs[NOISE] @ self.noise_coef) * inputs.get(SITE_VARIANCE, 1.0)

    def embed(self, inputs: Inputs, dtype: type = np.float64) -> list[Floats]:
        """What `between` and `diagonal` take: the linear terms' features side by side, then each other term's points."""
        constant = np.full((len(inputs[NOISE]), 1), np.sqrt(_MEAN_VARIANCE))
        features = [term.points(inputs) * np.sqrt(term.variance) for term in self.terms if term.kernel == LINEAR]
        points: list[Floats] = [term.points(inputs).astype(dtype, copy=False) for term in self._stationary]
        return [np.concatenate([constant, *features], axis=1, dtype=dtype), *points]

    def between(self, a: list[Floats], b: list[Floats]) -> Floats:
        """The kernel matrix between two sets of embedded rows."""
        matrix = a[0] @ b[0].T
        step = max(TILE_VALUES // max(len(b[0]), 1), 1)
        for term, left, right in zip(self._stationary, a[1:], b[1:], strict=True):
            for start in range(0, len(left), step):
                values = kernel_matrix(STATIONARY[term.kernel], left[start : start + step], right)
                values *= float(term.variance)
                matrix[start : start + step] += values
        return matrix

    def times(self, a: list[Floats], b: list[Floats], vector: Floats) -> Floats:
        """between(a, b) @ vector, without ever holding more of the matrix than the processor's cache does."""
        product, step = a[0] @ (vector @ b[0]), max(TILE_VALUES // len(vector), 1)
        for term, left, right in zip(self._stationary, a[1:], b[1:], strict=True):
            # With these two columns more, one matrix product gives |x|^2 + |x'|^2 - 2 x x'.
            ours = np.c_[left, squared_norms(left), np.ones(len(left), left.dtype)]
            theirs = np.vstack([-2 * right.T, np.ones(len(right), right.dtype), squared_norms(right)])
            for start in range(0, len(ours), step):
                squares = ours[start : start + step] @ theirs
                product[start : start + step] += float(term.variance) * (
                    STATIONARY[term.kernel](np.abs(squares, out=squares))[0] @ vector
                )
        return product

    def diagonal(self, embedded: list[Floats]) -> Floats:
        """k(x, x)."""
        return squared_norms(embedded[0]) + sum(term.variance for term in self._stationary)

    def differentiate(self, inputs: Inputs) -> tuple[Floats, Callable[[Floats], Floats]]:
        """K, and the map from W to the negative log marginal likelihood's gradient.

        The gradient is in each term's log scales and log variance, term by term, and then in `noise_coef`.
        """
        features, *points = self.embed(inputs)
        matrix, evaluated = features @ features.T.copy(), []
        for term, x in zip(self._stationary, points, strict=True):
            values, slopes = STATIONARY[term.kernel](squared_distances(x, x))
            matrix += term.variance * values
            evaluated.append((x, values, slopes))

        matrix[np.diag_indices(len(matrix))] += inputs.get(FURTHER_VARIANCE, 0.0)

        def gradient(W: Floats) -> Floats:
            by_feature = np.einsum("ij,ij->j", W @ features, features)[1:]
            parts, stationary = [], iter(evaluated)
            for term in self.terms:
                if term.kernel == LINEAR:
                    by_scale, by_feature = by_feature[: len(term.scales)], by_feature[len(term.scales) :]
                    parts += [by_scale, [by_scale.sum() / 2]]
                else:
                    # dk / d(log scale_j) = -slope (x_j - x'_j)^2, and the square is expanded to use matrix products.
                    x, values, slopes = next(stationary)
                    M = W * slopes
                    by_scale = np.einsum("ij,ij->j", M @ x, x) - M.sum(axis=1) @ x**2
                    parts += [term.variance * by_scale, [term.variance * np.vdot(W, values) / 2]]
            return np.concatenate([*parts, (np.diag(W) * self.noise(inputs) / 2) @ inputs[NOISE]])

        return matrix, gradient

    @property
    def _stationary(self) -> list[Term]:
        return [term for term in self.terms if term.kernel != LINEAR]
