"""Making sure that the chosen rows span the pool's columns, so that every category is seen."""

import numpy as np
import scipy.linalg

from frugalfit.arrays import NO_ROWS, Floats, Mask, Positions, squared_norms
from frugalfit.geometry import Coreset

# A row adds a direction if at least this share of its squared length is new. Anything less is taken for rounding.
NEW_DIRECTION = 1e-10


def completion(z: Floats, coreset: Coreset, is_open: Mask, rng: np.random.Generator) -> Positions:
    """Return the places of open coreset rows that supply the directions which the rows z lack, as far as any can."""
    unit = _unit_rows(z)
    values, vectors = np.linalg.eigh(unit.T @ unit)
    lacking = vectors[:, values < NEW_DIRECTION]
    if not lacking.size:
        return NO_ROWS
    lengths = np.sqrt(np.maximum(coreset.scores(2), 1e-300))
    parts = coreset.basis.then(lacking).coordinates(coreset.rows) * (is_open / lengths)[:, None]
    return _independent(parts, rng)


def trimmed(z: Floats, fixed: int, size: int, rng: np.random.Generator) -> Positions:
    """Return the places of `size` rows of z that span what all of them do. The first `fixed` rows are always kept."""
    unit = _unit_rows(z)
    unspanned = scipy.linalg.null_space(unit[:fixed], rcond=NEW_DIRECTION**0.5) if fixed else np.eye(z.shape[1])
    needed = np.r_[np.arange(fixed), fixed + _independent(unit[fixed:] @ unspanned, rng)]
    return np.r_[needed, rng.permutation(np.delete(np.arange(len(z)), needed))][:size]


def _unit_rows(z: Floats) -> Floats:
    return z / np.sqrt(np.maximum(squared_norms(z), 1e-300))[:, None]


def _independent(rows: Floats, rng: np.random.Generator) -> Positions:
    """Return the places of a largest linearly independent set of the rows, by QR with column pivoting."""
    if not rows.size:
        return NO_ROWS
    # The jitter settles ties, which rounding would otherwise settle differently from run to run.
    r, order = scipy.linalg.qr(rows.T * rng.uniform(0.9, 1, len(rows)), mode="r", pivoting=True)
    return order[: np.sum(np.diag(r) ** 2 > NEW_DIRECTION)].astype(np.intp)
