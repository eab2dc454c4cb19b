"""What the default method assumes of the labels before it has seen any."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import NO_ROWS, Block, Floats, Positions
from frugalfit.geometry import PoolProfile
from frugalfit.geometry.distances import lifted, squared_distances
from frugalfit.gp.kernels import matern32
from frugalfit.gp.posterior_covariance import PosteriorCovariance
from frugalfit.sampling.prices import Prices
from frugalfit.threads import ordered_map

# A mean over the pool is taken over this many weighted rows.
_REFERENCE_ROWS = 1500
# Kernels are computed this many rows at a time, so that they stay in the processor's cache.
_TILE_ROWS = 64

# The smooth function has variance 1, and the other variances are relative to it. The length scale, the noise and its
# growth come from trials on public tables, in which a short scale and little noise gave the best designs.
_SMOOTH_VIEWS, _LENGTH_SCALE = ("decorrelated", "ranks"), 0.26
_NOISE_VARIANCE = 0.03
# The smooth function's amplitude and the noise's variance grow as these powers of a row's relative leverage.
_SMOOTH_GROWTH, _NOISE_GROWTH = 0.15, 0.5
# This is the variance of curves that depend on one column at a time. It is a rule of thumb.
_ONE_COLUMN_VARIANCE = 0.3
# The coefficients' variance is large enough to mean that nothing is known of them.
_TREND_VARIANCE = 100.0
# These are the variances of a trend that changes with the price, and of an effect that a group shares. They are rules of
# thumb that keep a design from buying only the cheapest rows, or only one group.
_PRICE_VARIANCE, _GROUP_VARIANCE = 0.05, 0.05


@dataclass(frozen=True)
class DesignPrior:
    """A Gaussian process over a shortlist of rows: label = linear trend + smooth function + noise."""

    coupling: Floats
    """The covariance of each label with the all-label least-squares coefficients, with shape (rows, rank)."""
    posterior_covariance: PosteriorCovariance

    @classmethod
    def of(
        cls,
        profile: PoolProfile,
        rows: Block,
        z: Floats,
        *,
        ridge: bool,
        rng: np.random.Generator,
        prices: Prices | None = None,
        positions: Positions = NO_ROWS,
    ) -> "DesignPrior":
        """Build the prior for a shortlist of `rows`, whose coordinates in the pool's basis are z.

        Args:
            ridge: Whether to expect the trend along the pool's strong directions, as ridge regression does. That helps
                when there are few labels for each coefficient.
            prices: If given, the trend may change with the price, and the rows of a group may share an effect.
            positions: The rows' positions in the pool, by which their prices and groups are looked up.
        """
        coreset, input_map = profile.kept, profile.input_map()
        assert coreset is not None
        places, counts = coreset.reference(_REFERENCE_ROWS, rng)
        pool_rows = coreset.rows[places]
        own, pool = (
            input_map.views(input_map.points(block), (*_SMOOTH_VIEWS, "radial")) for block in (rows, pool_rows)
        )
        smooth, pool_smooth = ([lifted(views[name] / _LENGTH_SCALE) for name in _SMOOTH_VIEWS] for views in (own, pool))
        extremity = np.maximum(coreset.extremity(rows), 1e-3)
        amplitude, noise = extremity**_SMOOTH_GROWTH, _NOISE_VARIANCE * extremity**_NOISE_GROWTH

        # The coefficients are the pool's mean of z * label, so each covariance is a mean over the reference rows.
        shares = counts / counts.sum() * coreset.extremity(pool_rows) ** _SMOOTH_GROWTH
        pool_z = coreset.basis.coordinates(pool_rows)
        moments = pool_z * shares[:, None]
        radial = own["radial"] * _ONE_COLUMN_VARIANCE**0.5
        coupling = radial @ (pool["radial"].T @ moments) * np.sqrt(_ONE_COLUMN_VARIANCE)

        def smooth_coupling(start: int) -> Floats:
            return _smooth_kernel([view[start : start + _TILE_ROWS] for view in smooth], pool_smooth) @ moments

        coupling += np.vstack(list(ordered_map(smooth_coupling, range(0, len(z), _TILE_ROWS))))
        coupling = coupling * amplitude[:, None] + z * (noise / counts.sum())[:, None]

        if ridge:
            to_trend = np.sqrt(_TREND_VARIANCE) * np.c_[coreset.basis.ridge_map(0.5), ~coreset.basis.matrix.any(axis=0)]
            trend = z @ to_trend
            coupling += trend @ to_trend.T
        else:
            trend = z * np.sqrt(_TREND_VARIANCE)
            coupling += z * _TREND_VARIANCE
        groups = None
        if prices:
            pool_positions, pool_means = coreset.positions[places], pool_z * (counts / counts.sum())[:, None]
            by_price = prices.features(positions, z)
            coupling += _PRICE_VARIANCE * by_price @ (prices.features(pool_positions, pool_z).T @ pool_means)
            trend = np.c_[trend, np.sqrt(_PRICE_VARIANCE) * by_price]
            if prices.groups is not None:
                groups, group_means = prices.groups[positions], np.zeros((len(prices.group_sizes), z.shape[1]))
                np.add.at(group_means, prices.groups[pool_positions], pool_means)
                coupling += _GROUP_VARIANCE * group_means[groups]
        matrix = _covariance_matrix(np.c_[trend, amplitude[:, None] * radial], smooth, amplitude, groups)
        return cls(coupling, PosteriorCovariance(lambda few: matrix[few].T, matrix.diagonal(), noise))


def _covariance_matrix(linear: Floats, smooth: list[Floats], amplitude: Floats, groups: Positions | None) -> Floats:
    """Return the prior covariance between all rows of the shortlist. `linear` holds the features of the linear terms.

    A design reads about half of the columns, which by symmetry is as much work as computing them all.
    """
    matrix = np.empty((len(linear), len(linear)))

    def fill(start: int) -> None:
        rows, columns = slice(start, start + _TILE_ROWS), slice(start, None)
        tile = _smooth_kernel(*([view[own] for view in smooth] for own in (rows, columns)))
        tile *= amplitude[columns]
        tile *= amplitude[rows, None]
        tile += linear[rows] @ linear[columns].T
        if groups is not None:
            tile += _GROUP_VARIANCE * (groups[columns] == groups[rows, None])
        matrix[rows, columns], matrix[columns, rows] = tile, tile.T

    list(ordered_map(fill, range(0, len(linear), _TILE_ROWS)))
    return matrix


def _smooth_kernel(few: Sequence[Floats], many: Sequence[Floats]) -> Floats:
    """Return the mean of two Matern kernels, one on the decorrelated columns and one on their ranks. The views must be
    `lifted`.
    """
    first, second = (matern32(squared_distances(a, b))[0] for a, b in zip(few, many, strict=True))
    first += second
    first /= 2
    return first
