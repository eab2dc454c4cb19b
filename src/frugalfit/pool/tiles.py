"""Working on a block in tiles, which are small enough to stay in the processor's cache, and finding bad cells."""

from collections.abc import Iterator
from typing import NoReturn, Protocol

import numpy as np
from scipy import sparse

from frugalfit.arrays import Block, Floats, dense
from frugalfit.errors import InputError
from frugalfit.pool.base import Pool

# A tile holds about this many cells, which is 1 MB of float64.
_TILE_VALUES = 2**17


class RowMap(Protocol):
    """What `tiles` needs of a feature map, which this layer cannot import."""

    width: int

    def transform(self, block: Block) -> Block: ...


def tiles(block: Block, features: RowMap | None = None, shift: Floats | None = None) -> Iterator[Block]:
    """Yield the block's features minus `shift`, in float64, a few rows at a time. Sparse rows stay sparse."""
    step = max(_TILE_VALUES // (features.width if features else block.shape[1]), 1024)
    offset = shift if shift is not None and shift.any() else None
    for start in range(0, block.shape[0], step):
        tile = block[start : start + step]
        tile = (features.transform(tile) if features else tile).astype(np.float64, copy=False)
        if offset is None:
            yield tile
        elif sparse.issparse(tile):
            yield tile - sparse.csr_array(np.ones((tile.shape[0], 1))) @ sparse.csr_array(offset[None])
        else:
            yield tile - offset


def report_non_finite(pool: Pool) -> NoReturn:
    """Raise an error that says why a pass over the pool gave a result that is not finite.

    Passes check only their result, which costs nothing. The cell at fault is looked for here, after one has failed.
    """
    refuse_non_finite(pool)
    raise InputError(
        "X, or the features made from it, overflowed or are not finite. Rescale the columns to below 1e100."
    )


def refuse_non_finite(pool: Pool) -> None:
    """Make a pass over the pool, and raise an error that names the first cell that is NaN or infinite, if any is."""
    if found := min(filter(None, pool.map(_first_non_finite)), default=None):
        row, column, value = found
        place, owner = pool.locate(row, column), pool.encoding and pool.encoding.column_of(column)
        if owner and owner.kind == "vector":
            raise InputError(
                f"X has a vector at {place} that is missing, holds NaN or infinity, or differs in "
                f"length from the others, which have {owner.size} numbers. Mend it, or remove that row from X."
            )
        remedy = "Fill it in, or remove that row from X."
        if not np.isnan(value):
            raise InputError(f"X has infinity at {place}. {remedy}")
        if not (owner and owner.kind == "category"):
            remedy += " In Python, a model that is fitted with features=SimpleImputer() takes empty numbers."
        raise InputError(f"X has NaN (an empty cell) at {place}. {remedy}")


def _first_non_finite(block: Block, start: int) -> tuple[int, int, float] | None:
    """Return the row in the pool, the column and the value of the block's first cell that is not finite."""
    for tile in map(dense, tiles(block)):
        if (bad := np.argwhere(~np.isfinite(tile))).size:
            row, column = bad[0]
            return start + int(row), int(column), float(tile[row, column])
        start += len(tile)
    return None
