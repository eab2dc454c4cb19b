"""Names for the kinds of array that pass between the parts of the package."""

from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats: TypeAlias = NDArray[Any]
"""float64, or float32 where only nearness matters."""
WithGaps: TypeAlias = Annotated[Floats, "with gaps"]
"""Floats among which NaN stands for a missing value. A saved file may have none among other `Floats`."""
FloatOrNaN: TypeAlias = Annotated[float, "or NaN"]
Positions: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Block: TypeAlias = Annotated[Any, "rows"]
"""Consecutive rows of a pool: a 2-D NumPy array of any real type, or a SciPy CSR array."""
Seed: TypeAlias = int | np.random.Generator | None

NO_ROWS: Positions = np.empty(0, np.intp)


def dense(block: Block) -> Floats:
    return np.asarray(block.toarray() if sparse.issparse(block) else block, dtype=np.float64)


def stack(blocks: list[Block]) -> Block:
    return sparse.vstack(blocks, format="csr") if sparse.issparse(blocks[0]) else np.concatenate(blocks)


def squared_norms(rows: Floats) -> Floats:
    return np.einsum("ij,ij->i", rows, rows)


def distinct(positions: Positions) -> Positions:
    """Each once, in the order in which they first appear."""
    return positions[np.sort(np.unique(positions, return_index=True)[1])]


def frozen(values: Any, dtype: type) -> Any:
    """A read-only copy."""
    array: NDArray[Any] = np.array(values, dtype=dtype)
    array.flags.writeable = False
    return array


def shared_folds(folds: Positions | None) -> list[Positions]:
    """The places in each fold that has more than one."""
    return [] if folds is None else [np.flatnonzero(folds == fold) for fold in np.flatnonzero(np.bincount(folds) > 1)]
