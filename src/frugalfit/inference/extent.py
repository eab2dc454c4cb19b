"""Where the pool ends, so that an extrapolation can be called one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Block, Floats, Mask, dense, squared_norms
from frugalfit.geometry import PoolProfile
from frugalfit.geometry.metric import Components
from frugalfit.geometry.whitening import Whitening
from frugalfit.pool.tiles import tiles
from frugalfit.records import Tagged

# The margin round the pool, as a share of each column's range and of the largest distance.
# A wide pool is judged from a sample, so its margin is wider.
_MARGIN, _WIDE_MARGIN = 0.25, 0.5
_COMPONENTS = 10


class Extent(Tagged, ABC):
    def outside(self, rows: Block) -> Mask:
        with np.errstate(over="ignore", invalid="ignore"):
            return np.concatenate([np.empty(0, bool), *map(self._outside, tiles(rows))])

    @abstractmethod
    def _outside(self, tile: Block) -> Mask: ...


def extent_of(profile: PoolProfile, labels: int) -> Extent:
    if profile.has_wide_columns:
        pairs = zip(profile.wide.components(), profile.wide.blocks, strict=True)
        blocks = [own.leading(_COMPONENTS) for own, block in pairs if block.kind != "category"]
        farthest = np.max([_distances(blocks, tile).max(axis=0) for tile in tiles(profile.wide.rows)], axis=0)
        return ComponentLimits(blocks, (1 + _WIDE_MARGIN) ** 2 * farthest + 1e-6)
    coreset, whitening = profile.kept or profile.coreset(0), profile.whitening_for(labels)
    low, high = coreset.ranges
    # The last term lets a constant column pass through float32.
    slack = _MARGIN * (high - low) + 1e-6 * np.abs(high)
    farthest = max(squared_norms(whitening.coordinates(tile)).max() for tile in tiles(coreset.rows))
    return BoxAndEllipsoid(low - slack, high + slack, whitening, (1 + _MARGIN) * float(np.sqrt(max(farthest, 1))))


@dataclass(frozen=True, eq=False)
class BoxAndEllipsoid(Extent):
    """The ellipsoid catches a row of ordinary values in a mix never seen."""

    kind = "box and ellipsoid"
    low: Floats
    high: Floats
    whitening: Whitening
    radius: float

    def _outside(self, tile: Block) -> Mask:
        values, far = dense(tile), squared_norms(self.whitening.coordinates(tile)) > self.radius**2
        return far | np.any((values < self.low) | (values > self.high), axis=1)


@dataclass(frozen=True, eq=False)
class ComponentLimits(Extent):
    """On each block's Hotelling T^2 among its leading components, and on its Q, the squared distance from them.

    These are the two distances that chemometrics uses (Jackson and Mudholkar, 1979).
    """

    kind = "components"
    blocks: list[Components]
    limits: Floats

    def _outside(self, tile: Block) -> Mask:
        return np.max(_distances(self.blocks, tile) / self.limits, axis=1) > 1


def _distances(blocks: list[Components], rows: Block) -> Floats:
    """Shape (rows, 2 * blocks)."""
    distances = []
    for block in blocks:
        values = block.standardised(rows)
        squares = (values @ block.directions) ** 2
        distances += [squares @ (1 / block.variances), squared_norms(values) - squares.sum(axis=1)]
    return np.transpose(distances)
