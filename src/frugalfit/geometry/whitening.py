"""How extreme a row is for its pool, from a bounded amount of plain data."""

from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Block, Floats, squared_norms
from frugalfit.geometry.projection import Projection

# A direction in which the pool does not vary is given this share of a column's variance. A new row that moves along it
# is then extreme, but not infinitely so.
_LEAST_VARIANCE = 1e-4


@dataclass(frozen=True)
class Whitening:
    """A projection, and a matrix that makes its points uncorrelated, with a mean squared norm of 1 over the pool."""

    space: Projection
    matrix: Floats

    @classmethod
    def of(cls, rows: Block, counts: Floats) -> "Whitening":
        """Fit it to rows that each stand for `counts` rows of the pool."""
        space = Projection.of(rows, counts)
        points = space.points(rows).astype(float)
        variances, directions = np.linalg.eigh((points.T * counts) @ points / counts.sum())
        floored = np.maximum(variances, _LEAST_VARIANCE)
        return cls(space, directions / np.sqrt(floored * max(np.sum(variances / floored), 1)))

    def coordinates(self, rows: Block) -> Floats:
        return self.space.points(rows) @ self.matrix


def extremity(coordinates: Floats) -> Floats:
    """Turn whitened coordinates into each row's leverage over the mean leverage, in a model with an intercept."""
    width = coordinates.shape[1]
    return (1 + width * squared_norms(coordinates)) / (1 + width)
