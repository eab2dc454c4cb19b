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

_REFERENCE_ROWS, _TILE_ROWS = 1500, 64
_SMOOTH_VIEWS, _LENGTH_SCALE = ("decorrelated", "ranks"), 0.26
_ONE_COLUMN_VARIANCE = 0.3
_NOISE_VARIANCE = 0.03
# Both the smooth part and the noise are expected to grow, gently, on rows of high leverage.
_SMOOTH_GROWTH, _NOISE_GROWTH = 0.15, 0.5
# Large enough to stand for "nothing is known of the coefficients".
_TREND_VARIANCE = 100.0

# Of a trend that changes with the price, and of an effect that a group shares. The smooth part's is 1.
_PRICE_VARIANCE, _GROUP_VARIANCE = 0.05, 0.05


@dataclass(frozen=True)
class DesignPrior:
    """A Gaussian process over a shortlist of rows: label = linear trend + smooth function + noise."""

    coupling: Floats
    """Shape (rows, rank): the covariance of each label with the all-label least-squares coefficients."""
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
        """With `ridge`, for few labels to each coefficient, the trend is expected along the pool's strong directions.

        With `prices`, it may change with the price, and a group may share an effect. The rows' `positions` tell which.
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
    """A design reads about half of it, which by symmetry is the work of all. `linear` holds the linear terms' features."""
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
    """The mean of two Matern kernels on lifted views: the decorrelated columns, and their ranks."""
    first, second = (matern32(squared_distances(a, b))[0] for a, b in zip(few, many, strict=True))
    first += second
    first /= 2
    return first
