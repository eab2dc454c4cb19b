"""What the default method assumes of the labels before it has seen any."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import NO_ROWS, Block, Floats, Positions, squared_norms
from frugalfit.gp.kernels import matern32
from frugalfit.sampling.prices import Prices
from frugalfit.scores import PoolProfile
from frugalfit.threads import ordered_map

_REFERENCE_ROWS = 1500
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
class DesignPrior:
    """A Gaussian process over a shortlist of rows: label = linear trend + smooth function + noise."""

    coupling: Floats
    """Shape (rows, rank): the covariance of each label with the all-label least-squares coefficients."""
    variances: Floats
    linear: Floats
    """Its rows' inner products are the covariances of the trend and of the one-column effects."""
    smooth: tuple[Floats, Floats]
    amplitude: Floats
    groups: Positions | None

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
            input_map.views(input_map.points(block), ("decorrelated", "ranks", "radial")) for block in (rows, pool_rows)
        )
        smooth, pool_smooth = ((_lifted(views["decorrelated"]), _lifted(views["ranks"])) for views in (own, pool))
        extremity = np.maximum(coreset.extremity(rows), 1e-3)
        amplitude, noise = extremity**_SMOOTH_GROWTH, _NOISE_VARIANCE * extremity**_NOISE_GROWTH

        # The coefficients are the pool's mean of z * label, so each covariance is a mean over the reference rows.
        shares = counts / counts.sum() * coreset.extremity(pool_rows) ** _SMOOTH_GROWTH
        pool_z = coreset.basis.coordinates(pool_rows)
        moments = pool_z * shares[:, None]
        radial = own["radial"] * _ONE_COLUMN_VARIANCE**0.5
        coupling = radial @ (pool["radial"].T @ moments) * np.sqrt(_ONE_COLUMN_VARIANCE)

        def smooth_coupling(start: int) -> Floats:
            return _smooth_kernel([view[start : start + 64] for view in smooth], pool_smooth) @ moments

        coupling += np.vstack(list(ordered_map(smooth_coupling, range(0, len(z), 64))))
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
                noise = noise + _GROUP_VARIANCE
        linear = np.c_[trend, amplitude[:, None] * radial]
        return cls(coupling, squared_norms(linear) + amplitude**2 + noise, linear, smooth, amplitude, groups)

    def covariances(self, rows: Positions) -> Floats:
        """Shape (len(rows), shortlist): of these rows' labels with every row's."""
        columns = _smooth_kernel([view[rows] for view in self.smooth], self.smooth)
        columns *= np.outer(self.amplitude[rows], self.amplitude)
        columns += self.linear[rows] @ self.linear.T
        if self.groups is not None:
            columns += _GROUP_VARIANCE * (self.groups == self.groups[rows, None])
        columns[np.arange(len(rows)), rows] = self.variances[rows]
        return columns


def _lifted(view: Floats) -> Floats:
    """Each row as (x, |x|^2, 1), in length scales. Its product with (-2 y, 1, |y|^2) is then |x - y|^2."""
    scaled = view / _LENGTH_SCALE
    return np.c_[scaled, squared_norms(scaled), np.ones(len(view))]


def _smooth_kernel(few: Sequence[Floats], many: Sequence[Floats]) -> Floats:
    """The mean of two Matern kernels on lifted views: the decorrelated columns, and their ranks."""
    squares = (np.c_[-2 * a[:, :-2], a[:, -1], a[:, -2]] @ b.T for a, b in zip(few, many, strict=True))
    first, second = (matern32(np.abs(each, out=each))[0] for each in squares)
    first += second
    first /= 2
    return first
