"""Names for the kinds of array that pass between the parts of the package."""

from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats: TypeAlias = NDArray[Any]
"""An array of float64. It may be float32 where it only serves to say which rows are near each other."""
WithGaps: TypeAlias = Annotated[Floats, "with gaps"]
"""An array of floats in which NaN stands for a missing value. A saved file may have no NaN in plain `Floats`."""
FloatOrNaN: TypeAlias = Annotated[float, "or NaN"]
"""One float that may be NaN, which a saved file holds as null."""
Positions: TypeAlias = NDArray[np.intp]
"""An array of row numbers, counted from 0."""
Mask: TypeAlias = NDArray[np.bool_]
Block: TypeAlias = Annotated[Any, "rows"]
"""Some rows of a pool, as a 2-D NumPy array of any real type or a SciPy CSR array."""
Seed: TypeAlias = int | np.random.Generator | None

NO_ROWS: Positions = np.empty(0, np.intp)


def dense(block: Block) -> Floats:
    """Return the rows as a dense array of float64, without a copy if they already are one."""
    return np.asarray(block.toarray() if sparse.issparse(block) else block, dtype=np.float64)


def stack(blocks: list[Block]) -> Block:
    """Join blocks, which are all dense or all sparse, one below the other."""
    return sparse.vstack(blocks, format="csr") if sparse.issparse(blocks[0]) else np.concatenate(blocks)


def squared_norms(rows: Floats) -> Floats:
    return np.einsum("ij,ij->i", rows, rows)


def distinct(positions: Positions) -> Positions:
    """Return each position once, in the order in which they first appear."""
    return positions[np.sort(np.unique(positions, return_index=True)[1])]


def frozen(values: Any, dtype: type) -> Any:
    """Return a read-only copy of the values."""
    array: NDArray[Any] = np.array(values, dtype=dtype)
    array.flags.writeable = False
    return array


def shared_folds(folds: Positions | None) -> list[Positions]:
    """Given each label's fold, return the places of the labels in every fold that has more than one."""
    return [] if folds is None else [np.flatnonzero(folds == fold) for fold in np.flatnonzero(np.bincount(folds) > 1)]
