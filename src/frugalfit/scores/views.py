"""How alike two rows are. The default method's design and its surrogate share these."""

from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Floats, squared_norms

_KNOTS = np.linspace(-2, 2, 5, dtype=np.float32)


def squared_distances(a: Floats, b: Floats) -> Floats:
    squares = a @ (-2 * b.T)
    squares += squared_norms(a)[:, None]
    squares += squared_norms(b)
    return np.maximum(squares, 0, out=squares)


def distances(a: Floats, b: Floats) -> Floats:
    squares = squared_distances(a, b)
    return np.sqrt(squares, out=squares)


@dataclass(frozen=True)
class Views:
    """The same rows seen three ways, each scaled so that a typical pair is about 1 apart."""

    points: Floats
    """The standardised columns."""
    ranks: Floats
    """Each column's rank, which spreads out a skewed column's crowded end."""
    bumps: Floats
    """Shape (rows, columns, knots): Gaussian radial basis functions of each column, for its additive effect."""

    def in_double(self) -> "Views":
        return Views(self.points.astype(float), self.ranks.astype(float), self.bumps.astype(float))


class ViewMap:
    """Makes `Views`, with the scales that a weighted set of points gives."""

    def __init__(self, points: Floats, counts: Floats) -> None:
        self._tables = [rank_table(column, counts) for column in points.T]
        ranks = self._ranks(points)
        self._point_scale, self._rank_scale = typical_distance(points), typical_distance(ranks)
        bumps = _bumps(points, ranks)
        self._bump_mean = np.average(bumps, axis=0, weights=counts).astype(np.float32)
        spread = np.average(np.sum((bumps - self._bump_mean) ** 2, axis=(1, 2)), weights=counts)
        self._bump_scale = max(float(np.sqrt(spread)), 1e-3)

    def __call__(self, points: Floats) -> Views:
        ranks = self._ranks(points)
        bumps = (_bumps(points, ranks) - self._bump_mean) / self._bump_scale
        return Views(points / self._point_scale, ranks / self._rank_scale, bumps)

    def _ranks(self, points: Floats) -> Floats:
        columns = [np.interp(column, *table) for column, table in zip(points.T, self._tables, strict=True)]
        return np.stack(columns, axis=1, dtype=np.float32)


def typical_distance(points: Floats) -> float:
    """The median between distinct points. Copies of a row would drag it to 0."""
    few = points[:: max(1, len(points) // 200)].astype(float)
    apart = distances(few, few)
    apart = apart[apart > 1e-6 * apart.max()]
    return float(np.median(apart)) if apart.size else 1.0


def rank_table(column: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """The distinct values, and their standardised mid-ranks."""
    values, groups = np.unique(column, return_inverse=True)
    shares = np.bincount(groups, counts) / counts.sum()
    ranks = np.cumsum(shares) - shares / 2 - 0.5
    return values, ranks / max(np.sqrt(shares @ ranks**2), 1e-3)


def _bumps(points: Floats, ranks: Floats) -> Floats:
    return np.exp(-0.75 * ((points + ranks)[..., None] / 2 - _KNOTS) ** 2)
