"""Euclidean distances between points."""

import numpy as np

from frugalfit.arrays import Floats, squared_norms


def lifted(points: Floats) -> Floats:
    """Write each point x as (x, |x|^2, 1), whose product with (-2 y, 1, |y|^2) is |x - y|^2."""
    result = np.ones((len(points), points.shape[1] + 2), points.dtype)
    result[:, :-2], result[:, -2] = points, squared_norms(points)
    return result


def squared_distances(a: Floats, b: Floats) -> Floats:
    """Return the squared distance between each row of `a` and each of `b`. Both must have been `lifted`."""
    partners = -2 * a
    partners[:, -2], partners[:, -1] = 1, a[:, -2]
    squares = partners @ b.T
    return np.abs(squares, out=squares)


def typical_distance(points: Floats) -> float:
    """Return the median distance between distinct points. Copies of a row are left out, or they would drag it to 0."""
    few = lifted(points[:: max(1, len(points) // 200)].astype(float))
    apart = np.sqrt(squared_distances(few, few))
    apart = apart[apart > 1e-6 * apart.max()]
    return float(np.median(apart)) if apart.size else 1.0
