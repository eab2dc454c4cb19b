"""What the default method assumes of the labels before it has seen any."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import NO_ROWS, Block, Floats, Positions, squared_norms
from frugalfit.gp.kernels import kernel_matrix, matern32
from frugalfit.sampling.prices import Prices
from frugalfit.scores import Candidates
from frugalfit.scores.views import typical_distance

_REFERENCE_ROWS = 2500
_LENGTH_SCALE = 0.26
_ONE_COLUMN_VARIANCE = 0.3
_NOISE_VARIANCE = 0.03
# Both the smooth part and the noise are expected to grow, gently, on rows of high leverage.
_SMOOTH_GROWTH, _NOISE_GROWTH = 0.15, 0.5
# Large enough to stand for "nothing is known of the coefficients".
_TREND_VARIANCE = 100.0

# Of a trend that changes with the price, and of an effect that a group shares. The smooth part's is 1.
_PRICE_VARIANCE, _GROUP_VARIANCE = 0.05, 0.05


@dataclass(frozen=True)
class Prior:
    """A Gaussian process over a shortlist of rows: label = linear trend + smooth function + noise."""

    coupling: Floats
    """Shape (rows, rank): the covariance of each label with the all-label least-squares coefficients."""
    variances: Floats
    trend: Floats
    bumps: Floats
    """The inner products of these two give the covariances of the trend and of the one-column effects."""
    smooth: tuple[Floats, Floats]
    amplitude: Floats
    groups: Positions | None

    @classmethod
    def of(
        cls,
        candidates: Candidates,
        rows: Block,
        z: Floats,
        *,
        ridge: bool,
        rng: np.random.Generator,
        prices: Prices | None = None,
        positions: Positions = NO_ROWS,
    ) -> "Prior":
        """With `ridge`, for few labels to each coefficient, the trend is expected along the pool's strong directions.

        With `prices`, it may change with the price, and a group may share an effect. The rows' `positions` tell which.
        """
        places, counts = candidates.reference(_REFERENCE_ROWS, rng)
        pool_rows = candidates.rows[places]
        # Late gains are small differences, which single precision would leave to the processor's rounding.
        own, pool = candidates.views(rows).in_double(), candidates.views(pool_rows).in_double()
        decorrelate = _half_whitening(pool.points, counts)
        smooth = own.points @ decorrelate / _LENGTH_SCALE, own.ranks / _LENGTH_SCALE
        pool_smooth = pool.points @ decorrelate / _LENGTH_SCALE, pool.ranks / _LENGTH_SCALE
        extremity = np.maximum(candidates.extremity(rows), 1e-3)
        amplitude, noise = extremity**_SMOOTH_GROWTH, _NOISE_VARIANCE * extremity**_NOISE_GROWTH

        # The coefficients are the pool's mean of z * label, so each covariance is a mean over the reference rows.
        shares = counts / counts.sum() * candidates.extremity(pool_rows) ** _SMOOTH_GROWTH
        pool_z = candidates.basis.coordinates(pool_rows)
        moments = pool_z * shares[:, None]
        bumps = own.bumps.reshape(len(z), -1) * _ONE_COLUMN_VARIANCE**0.5
        coupling = bumps @ (pool.bumps.reshape(len(places), -1).T @ moments) * np.sqrt(_ONE_COLUMN_VARIANCE)
        for start in range(0, len(z), 64):
            part = slice(start, start + 64)
            coupling[part] += _smooth_kernel([view[part] for view in smooth], pool_smooth) @ moments
        coupling = coupling * amplitude[:, None] + z * (noise / counts.sum())[:, None]

        if ridge:
            to_trend = (
                np.sqrt(_TREND_VARIANCE) * np.c_[candidates.basis.ridge_map(0.5), ~candidates.basis.matrix.any(axis=0)]
            )
            trend = z @ to_trend
            coupling += trend @ to_trend.T
        else:
            trend = z * np.sqrt(_TREND_VARIANCE)
            coupling += z * _TREND_VARIANCE
        groups = None
        if prices:
            pool_positions, pool_means = candidates.positions[places], pool_z * (counts / counts.sum())[:, None]
            by_price = prices.features(positions, z)
            coupling += _PRICE_VARIANCE * by_price @ (prices.features(pool_positions, pool_z).T @ pool_means)
            trend = np.c_[trend, np.sqrt(_PRICE_VARIANCE) * by_price]
            if prices.groups is not None:
                groups, group_means = prices.groups[positions], np.zeros((len(prices.group_sizes), z.shape[1]))
                np.add.at(group_means, prices.groups[pool_positions], pool_means)
                coupling += _GROUP_VARIANCE * group_means[groups]
                noise = noise + _GROUP_VARIANCE
        variances = squared_norms(trend) + amplitude**2 * (1 + squared_norms(bumps)) + noise
        return cls(coupling, variances, trend, bumps, smooth, amplitude, groups)

    def covariances(self, row: int) -> Floats:
        """Of one row's label with every row's."""
        alike = _smooth_kernel(self.smooth, [view[row, None] for view in self.smooth])[:, 0]
        alike = alike + self.bumps @ self.bumps[row]
        column = self.trend @ self.trend[row] + self.amplitude * self.amplitude[row] * alike
        if self.groups is not None:
            column += _GROUP_VARIANCE * (self.groups == self.groups[row])
        column[row] = self.variances[row]
        return column


def _smooth_kernel(a: Sequence[Floats], b: Sequence[Floats]) -> Floats:
    """The mean of two Matern kernels: on the points, and on their ranks."""
    return (kernel_matrix(matern32, a[0], b[0]) + kernel_matrix(matern32, a[1], b[1])) / 2


def _half_whitening(points: Floats, counts: Floats) -> Floats:
    """Half way to uncorrelated columns: a group of near copies then counts for less, but for more than one."""
    values, vectors = np.linalg.eigh((points.T * counts) @ points)
    matrix = (vectors * np.maximum(values, 1e-6 * values[-1] + 1e-30) ** -0.25) @ vectors.T
    return matrix / typical_distance(points @ matrix)
