"""Whether a row lies well beyond a wide pool, by the two distances that chemometrics uses (Jackson and Mudholkar, 1979)."""

from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Block, Floats, Mask, squared_norms
from frugalfit.pool.tiles import tiles
from frugalfit.records import Record, finite
from frugalfit.scores.metric import Components
from frugalfit.scores.wide import WideSurvey

# A row is outside at this many times the distance of the sample's farthest row.
_MARGIN = 1.5
_COMPONENTS = 10


@dataclass(frozen=True, eq=False)
class WideExtent:
    """Each block's limits on Hotelling's T^2 among its leading components, and on Q, the squared distance from them."""

    blocks: list[Components]
    limits: Floats

    @classmethod
    def of(cls, wide: WideSurvey) -> "WideExtent":
        pairs = zip(wide.components(), wide.blocks, strict=True)
        blocks = [own.leading(_COMPONENTS) for own, block in pairs if block.kind != "category"]
        return cls(blocks, _MARGIN**2 * _distances(blocks, wide.rows).max(axis=0) + 1e-6)

    def outside(self, rows: Block) -> Mask:
        return np.max(_distances(self.blocks, rows) / self.limits, axis=1) > 1

    def to_record(self) -> Record:
        return {"blocks": [block.to_record() for block in self.blocks], "limits": self.limits.tolist()}

    @classmethod
    def from_record(cls, record: Record) -> "WideExtent":
        return cls([Components.from_record(block) for block in record["blocks"]], finite(record["limits"]))


def _distances(blocks: list[Components], rows: Block) -> Floats:
    """Shape (rows, 2 * blocks)."""
    return np.concatenate([np.hstack([_two_distances(block, tile) for block in blocks]) for tile in tiles(rows)])


def _two_distances(block: Components, rows: Block) -> Floats:
    values = block.standardised(rows)
    squares = (values @ block.directions) ** 2
    return np.c_[squares @ (1 / block.variances), squared_norms(values) - squares.sum(axis=1)]
