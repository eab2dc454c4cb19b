"""Coordinates in which to say that two rows are near each other."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from frugalfit.arrays import Block, Floats, Positions, dense
from frugalfit.pool.tiles import tiles

MAX_DIMENSIONS = 64
_FIT_VALUES = 2**21


@dataclass(frozen=True)
class Space:
    """The pool's raw columns, standardised; past MAX_DIMENSIONS, their leading principal components."""

    columns: Positions
    centre: Floats
    scale: Floats
    components: Floats | None

    @classmethod
    def of(cls, rows: Block, counts: Floats) -> "Space":
        """From rows that stand for `counts` rows of the pool each."""
        step = max(1, rows.shape[0] * rows.shape[1] // _FIT_VALUES)
        values, shares = dense(rows[::step]), counts[::step] / counts[::step].sum()
        columns = np.flatnonzero(np.ptp(values, axis=0) > 0)
        if not columns.size:
            return cls(np.zeros(1, np.intp), values[0, :1], np.ones(1), None)
        values = values.take(columns, axis=1).astype(float, copy=False)
        values -= (centre := shares @ values)
        scale = np.sqrt(np.einsum("i,ij,ij->j", shares, values, values))
        if len(columns) <= MAX_DIMENSIONS:
            return cls(columns, centre, scale, None)
        # Balanced categories have equal singular values, whose directions rounding would settle. The jitter parts them.
        jitter = np.random.default_rng(0).uniform(0.99, 1, len(columns))
        values *= jitter / scale
        values *= np.sqrt(shares)[:, None]
        return cls(columns, centre, scale, _leading_directions(values))

    def points(self, rows: Block) -> Floats:
        """Shape (rows, at most MAX_DIMENSIONS), in float32."""
        width = len(self.columns) if self.components is None else self.components.shape[1]
        return np.concatenate([np.empty((0, width)), *map(self._place, tiles(rows))], dtype=np.float32)

    def _place(self, tile: Block) -> Floats:
        if self.components is not None and sparse.issparse(tile):
            return (
                tile[:, self.columns] @ (self.components / self.scale[:, None])
                - (self.centre / self.scale) @ self.components
            )
        standard = (dense(tile[:, self.columns]) - self.centre) / self.scale
        return standard if self.components is None else standard @ self.components


def _leading_directions(values: Floats) -> Floats:
    """Shape (columns, at most MAX_DIMENSIONS): roughly the leading right singular vectors."""
    from sklearn.utils.extmath import randomized_svd, svd_flip  # importing scikit-learn takes most of a second

    def leading(matrix: Floats) -> tuple[Floats, Floats]:
        left, singular, right = randomized_svd(matrix, MAX_DIMENSIONS, n_oversamples=0, n_iter=2, random_state=0)
        return left[:, (kept := singular > 1e-9 * singular[0])], right[kept]

    if len(values) < 4 * values.shape[1]:
        return leading(values)[1].T
    # But for its signs, the answer depends only on the Gram matrix, so a square root of that stands for many rows.
    variances, axes = np.linalg.eigh(values.T @ values)
    lengths = np.sqrt(np.where(variances > 1e-13 * variances[-1], variances, 0))
    left, right = leading((axes * lengths).T)
    to_left = axes / np.where(lengths, lengths, np.inf) @ left
    return svd_flip((to_left.T @ values.T).T, right)[1].T
