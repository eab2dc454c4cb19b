"""Coordinates in which to say that two rows are near each other, or that a row is extreme for its pool."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from frugalfit.arrays import Block, Floats, Positions, dense, squared_norms
from frugalfit.geometry.directions import leading_directions
from frugalfit.pool.tiles import tiles

# Points have at most this many coordinates. It is a limit on cost, since a process tunes a length scale for each.
MAX_DIMENSIONS = 64
# A projection is fitted to evenly spaced rows with about this many cells in all, which bounds the memory.
_FIT_VALUES = 2**21
# A direction in which the pool does not vary is given this share of a column's variance. A new row that moves along it
# is then extreme, but not infinitely so.
_LEAST_VARIANCE = 1e-4


@dataclass(frozen=True)
class Projection:
    """Maps a row to its standardised columns, or to their leading principal components if there are too many."""

    columns: Positions
    centre: Floats
    scale: Floats
    components: Floats | None

    @classmethod
    def of(cls, rows: Block, counts: Floats) -> "Projection":
        """Fit a projection to rows that each stand for `counts` rows of the pool. Constant columns are left out."""
        step = max(1, rows.shape[0] * rows.shape[1] // _FIT_VALUES)
        values, shares = dense(rows[::step]), counts[::step] / counts[::step].sum()
        columns = np.flatnonzero(np.ptp(values, axis=0) > 0)
        if not columns.size:
            return cls(np.zeros(1, np.intp), values[0, :1], np.ones(1), None)
        values = _only(values, columns)
        values = values - (centre := shares @ values)
        values *= np.sqrt(shares)[:, None]
        scale = np.sqrt(squared_norms(values.T))
        if len(columns) <= MAX_DIMENSIONS:
            return cls(columns, centre, scale, None)
        # Balanced categories have equal singular values, whose directions rounding would settle. The jitter parts them.
        jitter = np.random.default_rng(0).uniform(0.99, 1, len(columns))
        values *= jitter / scale
        return cls(columns, centre, scale, _leading_directions(values))

    def points(self, rows: Block) -> Floats:
        """Return the rows' coordinates in float32, with shape (rows, at most MAX_DIMENSIONS)."""
        width = len(self.columns) if self.components is None else self.components.shape[1]
        return np.concatenate([np.empty((0, width)), *map(self._place, tiles(rows))], dtype=np.float32)

    def _place(self, tile: Block) -> Floats:
        if self.components is not None and sparse.issparse(tile):
            # The centre is taken off last, so that the rows stay sparse.
            offset = (self.centre / self.scale) @ self.components
            return tile[:, self.columns] @ (self.components / self.scale[:, None]) - offset
        standard = dense(_only(tile, self.columns)) - self.centre
        standard /= self.scale
        return standard if self.components is None else standard @ self.components


def _only(rows: Block, columns: Positions) -> Block:
    return rows if len(columns) == rows.shape[1] else rows[:, columns]


def _leading_directions(values: Floats) -> Floats:
    """Approximate the leading right singular vectors, with shape (columns, at most MAX_DIMENSIONS)."""
    if len(values) >= 4 * values.shape[1]:
        # The answer depends only on the Gram matrix, so a square root of that stands for many rows.
        variances, axes = np.linalg.eigh(values.T @ values)
        values = (axes * np.sqrt(np.where(variances > 1e-13 * variances[-1], variances, 0))).T
    directions, singular = leading_directions(values, MAX_DIMENSIONS)
    return directions[:, singular > 1e-9 * singular[0]]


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
