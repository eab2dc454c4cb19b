"""Where the pool ends, so that an extrapolation can be called one."""

from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Block, Floats, Mask, dense, squared_norms
from frugalfit.models.levels import ManyLevels
from frugalfit.pool.tiles import tiles
from frugalfit.records import Record, finite
from frugalfit.scores.whitening import Whitening

# The margin round the pool, as a share of each column's range and of the largest Mahalanobis distance.
# It is wider for a pool that was thinned, because rows that were not seen must lie inside too.
_MARGIN, _THINNED_MARGIN = 0.25, 1.0


@dataclass(frozen=True)
class Extent:
    """A box and an ellipsoid round the pool. The ellipsoid catches a row of ordinary values in a mix never seen."""

    low: Floats
    high: Floats
    whitening: Whitening
    radius: float

    @classmethod
    def of(cls, rows: Block, counts: Floats, levels: ManyLevels) -> "Extent":
        """From rows that stand for `counts` rows of the pool each, and include its extreme ones, as the candidates do."""
        margin = _MARGIN if counts.max() <= 1 else _THINNED_MARGIN
        whitening = Whitening.of(levels.hidden(rows), counts)
        low, high = dense(rows.min(axis=0)).ravel(), dense(rows.max(axis=0)).ravel()
        # The last term lets a constant column pass through float32.
        slack = margin * (high - low) + 1e-6 * np.abs(high)
        farthest = max(squared_norms(whitening.coordinates(tile)).max() for tile in tiles(rows))
        return cls(low - slack, high + slack, whitening, (1 + margin) * float(np.sqrt(max(farthest, 1))))

    def outside(self, rows: Block) -> Mask:
        return np.concatenate([np.empty(0, bool), *map(self._outside, tiles(rows))])

    def _outside(self, tile: Block) -> Mask:
        values = dense(tile)
        with np.errstate(over="ignore", invalid="ignore"):
            far = squared_norms(self.whitening.coordinates(tile)) > self.radius**2
        return far | np.any((values < self.low) | (values > self.high), axis=1)

    def to_record(self) -> Record:
        return {
            "low": self.low.tolist(),
            "high": self.high.tolist(),
            "whitening": self.whitening.to_record(),
            "radius": self.radius,
        }

    @classmethod
    def from_record(cls, record: Record) -> "Extent":
        whitening = Whitening.from_record(record["whitening"])
        return cls(finite(record["low"]), finite(record["high"]), whitening, float(record["radius"]))
