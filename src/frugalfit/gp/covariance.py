"""The covariance of labels: a sum of kernels, each on one view of the rows, and noise."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import dtrmm

from frugalfit.arrays import Floats, Mask, Positions, squared_norms
from frugalfit.geometry.distances import lifted, squared_distances
from frugalfit.geometry.inputs import NOISE, Inputs
from frugalfit.gp.kernels import STATIONARY

SITE_VARIANCE = "site variance"
"""This optional view holds a factor by which each row's noise variance is multiplied."""
FURTHER_VARIANCE = "further variance"
"""This optional view holds a fixed variance that each label has beside its noise."""
MEAN_VARIANCE = "mean variance"
"""This optional view has one column, which replaces the constant in the kernel. With zeros there is no intercept."""
LINEAR = "linear"
# Labels are scaled to variance 1, so this constant in the kernel leaves their mean free.
_MEAN_VARIANCE = 3.0
# A kernel takes several passes over its values, so they are made a cache's worth at a time.
TILE_VALUES, _LEAST_TILE_ROWS = 2**15, 16


def take(inputs: Inputs, rows: Positions | Mask | slice) -> Inputs:
    return {name: view[rows] for name, view in inputs.items()}


def constant_variance(inputs: Inputs) -> Floats:
    """Return, for each row, the constant that the kernel adds to its terms."""
    return inputs[MEAN_VARIANCE][:, 0] if MEAN_VARIANCE in inputs else np.full(len(inputs[NOISE]), _MEAN_VARIANCE)


@dataclass(frozen=True)
class Term:
    """One term of the kernel: variance * kernel(view * scales). A stationary kernel's scales are 1 / length scale."""

    kernel: str
    """It is LINEAR, or a name in STATIONARY."""
    view: str
    scales: Floats
    variance: float

    def points(self, inputs: Inputs) -> Floats:
        return inputs[self.view] * self.scales


@dataclass(frozen=True)
class Covariance:
    """A kernel and a noise variance, with all hyperparameters fixed."""

    terms: tuple[Term, ...]
    noise_coef: Floats
    """The logarithm of a row's noise variance is inputs[NOISE] @ noise_coef."""
    has_constant: bool = True
    """Without a constant in the kernel, the labels' mean is not learned, and the process returns to 0 far from them."""

    def noise(self, inputs: Inputs) -> Floats:
        return np.exp(inputs[NOISE] @ self.noise_coef) * inputs.get(SITE_VARIANCE, 1.0)

    def embed(self, inputs: Inputs, dtype: type = np.float64) -> list[Floats]:
        """Prepare rows for the methods below, so that the scaling is done only once.

        The first array holds the linear terms' features side by side. Each stationary term then has its lifted points.
        """
        constant = np.sqrt(self.has_constant * constant_variance(inputs))[:, None]
        features = [term.points(inputs) * np.sqrt(term.variance) for term in self.terms if term.kernel == LINEAR]
        points: list[Floats] = [lifted(term.points(inputs).astype(dtype, copy=False)) for term in self._stationary]
        return [np.concatenate([constant, *features], axis=1, dtype=dtype), *points]

    def between(self, a: list[Floats], b: list[Floats]) -> Floats:
        """Return the kernel matrix between two sets of embedded rows."""
        matrix = a[0] @ b[0].T
        for rows in _tiles(*matrix.shape):
            for term, values, _ in self._evaluated(a, rows, b, slice(None)):
                values *= float(term.variance)
                matrix[rows] += values
        return matrix

    def among(self, embedded: list[Floats]) -> Floats:
        """Return the upper triangle of between(embedded, embedded), which is all that a `Posterior` reads."""
        count = len(embedded[0])
        matrix = np.zeros((count, count))
        for rows, columns in _triangle(count):
            matrix[rows, columns] = self.between(*([part[own] for part in embedded] for own in (rows, columns)))
        return matrix

    def times(self, a: list[Floats], b: list[Floats], vector: Floats) -> Floats:
        """Return between(a, b) @ vector, without holding more of the matrix than fits in the processor's cache."""
        product = a[0] @ (vector @ b[0])
        for rows in _tiles(len(product), len(vector)):
            for term, values, _ in self._evaluated(a, rows, b, slice(None)):
                product[rows] += float(term.variance) * (values @ vector)
        return product

    def diagonal(self, embedded: list[Floats]) -> Floats:
        """Return each row's prior variance k(x, x)."""
        return squared_norms(embedded[0]) + sum(term.variance for term in self._stationary)

    def differentiate(self, inputs: Inputs) -> tuple[Floats, Callable[[Floats], Floats]]:
        """Return K's upper triangle, and a function from U to the negative log marginal likelihood's gradient.

        The gradient is in each term's log scales and log variance, term by term, and then in `noise_coef`.
        """
        features, *points = embedded = self.embed(inputs)
        matrix, evaluated = np.zeros((len(features),) * 2), []
        for rows, columns in _triangle(len(features)):
            tile = features[rows] @ features[columns].T.copy()
            for k, (term, values, slopes) in enumerate(self._evaluated(embedded, rows, embedded, columns)):
                tile += term.variance * values
                evaluated.append((k, rows, columns, values, slopes))
            matrix[rows, columns] = tile
        if FURTHER_VARIANCE in inputs:
            matrix[np.diag_indices(len(matrix))] += inputs[FURTHER_VARIANCE]

        def gradient(U: Floats) -> Floats:
            by_feature = 2 * np.einsum("ji,ij->j", dtrmm(1, U.T, features.T, side=1, lower=True), features)[1:]
            sums = [np.zeros(x.shape[1] - 1) for x in points]
            for k, rows, columns, values, slopes in evaluated:
                # dk / d(log scale_j) = -slope (x_j - x'_j)^2, and the square is expanded to use matrix products.
                x, others, M = points[k][rows, :-2], points[k][columns], U[rows, columns] * slopes
                products = M @ others
                sums[k][:-1] += np.einsum("ij,ij->j", 2 * products[:, :-2] - products[:, -1:] * x, x)
                sums[k][:-1] -= M.sum(axis=0) @ others[:, :-2] ** 2
                sums[k][-1] += np.einsum("ij,ij->", U[rows, columns], values)
            parts, stationary = [], iter(sums)
            for term in self.terms:
                if term.kernel == LINEAR:
                    by_scale, by_feature = by_feature[: len(term.scales)], by_feature[len(term.scales) :]
                    parts += [by_scale, [by_scale.sum() / 2]]
                else:
                    parts.append(term.variance * next(stationary))
            return np.concatenate([*parts, (U.diagonal() * self.noise(inputs)) @ inputs[NOISE]])

        return matrix, gradient

    def _evaluated(
        self, a: list[Floats], rows: slice, b: list[Floats], columns: slice
    ) -> Iterator[tuple[Term, Floats, Floats]]:
        """Yield each stationary term, with its kernel's values and slopes on one tile."""
        for term, left, right in zip(self._stationary, a[1:], b[1:], strict=True):
            yield term, *STATIONARY[term.kernel](squared_distances(left[rows], right[columns]))

    @property
    def _stationary(self) -> list[Term]:
        return [term for term in self.terms if term.kernel != LINEAR]


def _tiles(rows: int, columns: int) -> list[slice]:
    step = max(TILE_VALUES // max(columns, 1), _LEAST_TILE_ROWS)
    return [slice(start, start + step) for start in range(0, rows, step)]


def _triangle(count: int) -> list[tuple[slice, slice]]:
    """Return the rows and the columns of tiles that cover the diagonal and all above it."""
    return [(rows, slice(rows.start, None)) for rows in _tiles(count, 2 * count)]
