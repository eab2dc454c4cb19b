"""Euclidean distances between points."""

import numpy as np

from frugalfit.arrays import Floats, squared_norms


def squared_distances(a: Floats, b: Floats) -> Floats:
    squares = a @ (-2 * b.T)
    squares += squared_norms(a)[:, None]
    squares += squared_norms(b)
    return np.maximum(squares, 0, out=squares)


def distances(a: Floats, b: Floats) -> Floats:
    squares = squared_distances(a, b)
    return np.sqrt(squares, out=squares)


def typical_distance(points: Floats) -> float:
    """The median between distinct points. Copies of a row would drag it to 0."""
    few = points[:: max(1, len(points) // 200)].astype(float)
    apart = distances(few, few)
    apart = apart[apart > 1e-6 * apart.max()]
    return float(np.median(apart)) if apart.size else 1.0
