"""Euclidean distances between points."""

import numpy as np

from frugalfit.arrays import Floats, squared_norms


def lifted(points: Floats) -> Floats:
    """Each point as (x, |x|^2, 1). Its product with (-2 y, 1, |y|^2) is |x - y|^2."""
    result = np.ones((len(points), points.shape[1] + 2), points.dtype)
    result[:, :-2], result[:, -2] = points, squared_norms(points)
    return result


def squared_distances(a: Floats, b: Floats) -> Floats:
    """Between lifted points, in one matrix product."""
    partners = -2 * a
    partners[:, -2], partners[:, -1] = 1, a[:, -2]
    squares = partners @ b.T
    return np.abs(squares, out=squares)


def typical_distance(points: Floats) -> float:
    """The median between distinct points. Copies of a row would drag it to 0."""
    few = lifted(points[:: max(1, len(points) // 200)].astype(float))
    apart = np.sqrt(squared_distances(few, few))
    apart = apart[apart > 1e-6 * apart.max()]
    return float(np.median(apart)) if apart.size else 1.0
