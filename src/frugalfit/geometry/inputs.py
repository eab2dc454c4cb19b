"""The views of a row that kernels compare, in the design and in every model.

A view is one transformation of the row's columns, such as their ranks. Saved models depend on these formulas and on
KNOTS and DEGREE, so a change to them needs a migration.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TypeAlias

import numpy as np

from frugalfit.arrays import Block, Floats, Mask, Positions, dense
from frugalfit.geometry.distances import typical_distance
from frugalfit.geometry.levels import ManyLevels
from frugalfit.geometry.projection import Whitening, extremity

Inputs: TypeAlias = dict[str, Floats]
"""Holds the same rows in several named views, each of shape (rows, columns). The noise depends on the view NOISE."""
NOISE = "noise"
# Each column has so many radial basis functions, and Legendre polynomials up to this degree.
KNOTS, DEGREE = 5, 12
BASIC_VIEWS = ("points", "ranks", "decorrelated", "whitened", "radial")
ALL_VIEWS = (*BASIC_VIEWS, "logs", "polynomials", "log polynomials")
# A column's ranks are interpolated between at most this many of its values, which keeps a saved model small.
_RANK_KNOTS = 41
# This small offset settles exact ties. On a grid, rounding would otherwise settle them differently on each processor.
_TIE = 1e-6
# These shifts, in standard deviations, are tried before a column's logarithm is taken. The last leaves it as it is.
_SHIFTS = np.array([0.01, 0.03, 0.1, 0.3, 1, 3, 10, 1e4])


@dataclass(frozen=True)
class InputMap:
    """Maps rows to points by a `Projection`, and points to these views, each centred and scaled over the pool.

    points: the standardised columns.
    unskewed: each column's shifted logarithm, with the shift that leaves it least skewed.
    logs: the logarithm of each positive column, in which a power law is straight.
    ranks: each column's rank, which spreads out its crowded parts.
    decorrelated: the unskewed columns, half way to uncorrelated. Near copies then count for less.
    whitened: wholly uncorrelated columns.
    radial: radial basis functions of each column, for a rough additive effect.
    polynomials: Legendre polynomials of each column, for a very smooth one. Likewise "log polynomials".
    """

    whitening: Whitening
    low: Floats
    high: Floats
    shifts: Floats
    """The shift that leaves each column's logarithm least skewed. It is negative if the long tail is on the left."""
    rank_tables: tuple[tuple[Floats, Floats], ...]
    decorrelation: Floats
    centres: dict[str, Floats]
    scales: dict[str, Floats]
    levels: ManyLevels
    """The categories that the projection leaves out. Their codes are the last columns of `points`."""

    @classmethod
    def of(cls, rows: Block, counts: Floats, levels: ManyLevels, names: Collection[str]) -> "InputMap":
        """Make a map that can give the views with these `names`. Each of the `rows` stands for `counts` rows of the
        pool.
        """
        whitening = Whitening.of(levels.hidden(rows), counts)
        points, shares = whitening.space.points(rows).astype(float), counts / counts.sum()
        low, high = points.min(axis=0), points.max(axis=0)
        tables = tuple(_rank_table(column, counts) for column in points.T)
        plain = cls(
            whitening, low, np.maximum(high, low + 1e-6), _shifts(points, shares), tables, np.empty(0), {}, {}, levels
        )

        unskewed = plain._logs(points, plain.shifts)
        centred = unskewed - shares @ unskewed
        deviations = np.maximum(np.sqrt(shares @ centred**2), 1e-6)
        variances, directions = np.linalg.eigh((centred.T * shares) @ centred / np.outer(deviations, deviations))
        root = (directions * np.maximum(variances, 1e-4 * variances[-1] + 1e-12) ** -0.25) @ directions.T
        plain = replace(plain, decorrelation=root / deviations[:, None])

        centres, scales, ranks = {}, {}, cache(partial(plain._ranks, points))
        for name in names:
            view = plain._raw(name, points, ranks)
            centres[name] = shares @ view
            view = view - centres[name]
            by_column = name in ("unskewed", "logs")
            scale = 1 / np.maximum(np.sqrt(shares @ view**2), 1e-6) if by_column else np.ones(view.shape[1])
            view = view * scale
            if name.endswith("polynomials"):
                size = np.sqrt(points.shape[1])
            elif name in ("whitened", "radial"):
                size = max(np.sqrt(shares @ np.sum(view**2, axis=1)), 1e-3)
            else:
                size = typical_distance(view[_typical_rows(shares)])
            scales[name] = scale / size
        return replace(plain, centres=centres, scales=scales)

    @classmethod
    def of_columns(cls, rows: Block, columns: Positions, names: Collection[str]) -> "InputMap":
        """Make a map that takes whole rows, but reads only these `columns`. All the rows count alike."""
        found = cls.of(dense(rows[:, columns]), np.ones(rows.shape[0]), ManyLevels(), names)
        space = replace(found.whitening.space, columns=columns[found.whitening.space.columns])
        return replace(found, whitening=replace(found.whitening, space=space))

    @property
    def is_binary(self) -> Mask:
        return np.array([len(values) == 2 for values, _ in self.rank_tables])

    @property
    def log_shifts(self) -> Floats:
        """How far each column's least value lies above 0, which makes its shifted logarithm the true one.

        Where a logarithm is undefined or useless, it is a huge number, and the column stays straight.
        """
        space, ranges = self.whitening.space, self.high - self.low
        heights = self.low + space.centre / space.scale if space.components is None else 0 * self.low
        return np.where((heights > 1e-3 * ranges) & ~self.is_binary, heights, 1e6 * ranges)

    def points(self, rows: Block) -> Floats:
        return np.hstack([self.whitening.space.points(rows), self.levels.codes(rows)])

    def views(self, points: Floats, names: Collection[str] | None = None) -> Inputs:
        """Make the named views of these points, or all that the map can give. The view NOISE is always among them."""
        points, codes = np.split(points, [len(self.low)], axis=1)
        inputs = self.levels.views(codes)
        ranks = cache(partial(self._ranks, points))
        for name in (name for name in names or self.scales if name not in inputs):
            inputs[name] = self._raw(name, points, ranks) - self.centres[name]
            inputs[name] *= self.scales[name]
        growth = np.log(extremity(points @ self.whitening.matrix))
        return inputs | {NOISE: np.c_[np.ones(len(points)), growth]}

    def _raw(self, name: str, points: Floats, ranks: Callable[[], Floats]) -> Floats:
        match name:
            case "points":
                return points
            case "unskewed":
                return self._logs(points, self.shifts)
            case "logs":
                return self._logs(points, self.log_shifts)
            case "ranks":
                return ranks()
            case "decorrelated":
                return self._logs(points, self.shifts) @ self.decorrelation
            case "whitened":
                return points @ self.whitening.matrix
            case "radial":
                return _radial((points + ranks()) / 2)
            case "polynomials":
                return _polynomials((points - self.low) / (self.high - self.low))
            case "log polynomials":
                return _polynomials(self._logs(points, self.log_shifts) / self._logs(self.high, self.log_shifts))
        raise ValueError(f"unknown view {name!r}")

    def _logs(self, points: Floats, shifts: Floats) -> Floats:
        depths = np.where(shifts > 0, points - self.low, self.high - points) / np.abs(shifts)
        # Half way from the pool's short end to the pole, the logarithm gives way to its tangent.
        return shifts * (np.log1p(np.maximum(depths, -0.5)) + 2 * np.minimum(depths + 0.5, 0))

    def _ranks(self, points: Floats) -> Floats:
        return np.stack([np.interp(x, *table) for x, table in zip(points.T, self.rank_tables, strict=True)], axis=1)


def _radial(values: Floats) -> Floats:
    """Return exp(-0.75 (value - knot)^2) for each value and knot.

    It is kept clear of subnormal numbers, which are slow, and worked out in place, since this view is so wide.
    """
    result = values.repeat(KNOTS, axis=1)
    result -= np.tile(np.linspace(-2, 2, KNOTS), values.shape[1])
    np.minimum(np.square(result, out=result), 50, out=result)
    result *= -0.75
    return np.exp(result, out=result)


def _polynomials(shares: Floats) -> Floats:
    """Return Legendre polynomials that are orthonormal on 0 to 1. A little beyond that they are held flat."""
    values = np.polynomial.legendre.legvander(2 * shares.clip(-0.05, 1.05) - 1, DEGREE)[..., 1:]
    return np.multiply(values, np.sqrt(2 * np.arange(1, DEGREE + 1) + 1), order="C").reshape(len(shares), -1)


def _typical_rows(shares: Floats) -> Floats:
    """Draw 200 rows systematically, in proportion to their shares."""
    return np.searchsorted(np.cumsum(shares), (np.arange(200) + 0.5) / 200 - _TIE)


def _rank_table(column: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Return some of the column's distinct values, and their standardised mid-ranks."""
    values, groups = np.unique(column, return_inverse=True)
    shares = np.bincount(groups, counts) / counts.sum()
    ranks = np.cumsum(shares) - shares / 2 - 0.5
    ranks /= max(np.sqrt(shares @ ranks**2), 1e-3)
    kept = np.unique(
        np.searchsorted(ranks, np.linspace(ranks[0], ranks[-1], _RANK_KNOTS) - _TIE).clip(max=len(ranks) - 1)
    )
    return values[kept], ranks[kept]


def _shifts(points: Floats, shares: Floats) -> Floats:
    """Choose for each column the one of _SHIFTS that leaves its logarithm least skewed."""

    def skew(values: Floats) -> Floats:
        centred = values - shares @ values
        squares = centred * centred
        return shares @ (squares * centred) / np.maximum(shares @ squares, 1e-30) ** 1.5

    signs = np.where(skew(points) > -_TIE, 1, -1)
    depths = signs * points - np.min(signs * points, axis=0)
    costs = [np.abs(skew(np.log1p(depths / shift))) - _TIE * np.log(shift) for shift in _SHIFTS]
    return signs * _SHIFTS[np.argmin(costs, axis=0)]
