"""Where the pool ends, so that an extrapolation can be called one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np

from frugalfit.arrays import Block, Floats, Mask, dense, squared_norms
from frugalfit.geometry import PoolProfile
from frugalfit.geometry.metric import Components
from frugalfit.geometry.mixtures import Mixture, find_mixtures
from frugalfit.geometry.projection import Whitening
from frugalfit.pool.tiles import tiles
from frugalfit.records import Tagged, kinds_of

# A row may pass the pool by this share of a column's range, or of the largest distance, before it counts as outside.
# A wide pool is judged from a sample of its rows, so its margin is wider. No trial of either is on record.
_MARGIN, _WIDE_MARGIN = 0.25, 0.5
# A block of wide columns is described by this many principal components, which keeps a saved model small.
_COMPONENTS = 10


@dataclass(frozen=True, eq=False)
class Extent(Tagged, ABC):
    """The region that the pool's rows occupy, in a form that a saved model can keep."""

    mixtures: list[Mixture] = field(default_factory=list, kw_only=True)
    """The sets of columns that have a fixed total in the pool."""

    def outside(self, rows: Block) -> Mask:
        """Return whether each row lies well beyond the pool, or misses a total that all of its rows have."""
        with np.errstate(over="ignore", invalid="ignore"):
            is_far = np.concatenate([np.empty(0, bool), *map(self._outside, tiles(rows))])
            return np.any([is_far, *(~each.adds_up(rows) for each in self.mixtures)], axis=0)

    @abstractmethod
    def _outside(self, tile: Block) -> Mask: ...


def extent_of(profile: PoolProfile, labels: int) -> Extent:
    """Measure the pool's extent. The number of `labels` decides how many directions the model can tell apart."""
    if profile.has_wide_columns:
        pairs = zip(profile.wide.components(), profile.wide.blocks, strict=True)
        blocks = [own.leading(_COMPONENTS) for own, block in pairs if block.kind != "category"]
        farthest = np.max([_distances(blocks, tile).max(axis=0) for tile in tiles(profile.wide.rows)], axis=0)
        return ComponentLimits(blocks, (1 + _WIDE_MARGIN) ** 2 * farthest + 1e-6)
    coreset, whitening = profile.any_coreset, profile.whitening_for(labels)
    low, high = coreset.ranges
    # The last term lets a constant column pass through float32.
    slack = _MARGIN * (high - low) + 1e-6 * np.abs(high)
    farthest = max(squared_norms(whitening.coordinates(tile)).max() for tile in tiles(coreset.rows))
    radius = (1 + _MARGIN) * float(np.sqrt(max(farthest, 1)))
    # A space's pool may hold earlier results that do not add up, so its mixtures are read from the rows that cover it.
    typical = (profile.scaled_by or profile).any_coreset
    mixtures = find_mixtures(typical.rows, typical.ranges)
    return BoxAndEllipsoid(low - slack, high + slack, whitening, radius, mixtures=mixtures)


@dataclass(frozen=True, eq=False)
class BoxAndEllipsoid(Extent):
    """A range for each column, and a limit on the Mahalanobis distance from the pool's centre.

    The second catches a row whose values are each ordinary, but in a combination that the pool does not have.
    """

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
    """Limits on two distances for each block of a wide pool's columns, as in chemometrics.

    Hotelling's T^2 is the distance within the block's leading principal components, and Q is the squared distance
    from them (Jackson and Mudholkar, 1979).
    """

    kind = "components"
    blocks: list[Components]
    limits: Floats

    def _outside(self, tile: Block) -> Mask:
        return np.max(_distances(self.blocks, tile) / self.limits, axis=1) > 1


Extent.kinds = kinds_of(BoxAndEllipsoid, ComponentLimits)


def _distances(blocks: list[Components], rows: Block) -> Floats:
    """Return T^2 and Q of each row for each block, with shape (rows, 2 * blocks)."""
    distances = []
    for block in blocks:
        values = block.standardised(rows)
        squares = (values @ block.directions) ** 2
        distances += [squares @ (1 / block.variances), squared_norms(values) - squares.sum(axis=1)]
    return np.transpose(distances)
