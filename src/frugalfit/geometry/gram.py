"""Finds the pool's basis and rank from its Gram matrix X'X, in one pass, or in two if columns are nearly dependent."""

from functools import partial

import numpy as np
import scipy.linalg
from scipy import sparse

from frugalfit.arrays import Block, Floats, dense
from frugalfit.errors import InputError
from frugalfit.features import FeatureMap
from frugalfit.geometry.basis import Basis
from frugalfit.pool import Pool
from frugalfit.pool.tiles import report_non_finite, tiles

# The Gram matrix holds an eigenvalue to about 1e-16, so smaller ones than this have lost half their digits.
_TRUSTED_EIGENVALUE = 1e-7
# Even the second pass cannot measure a singular value below this, for columns of norm 1.
_RESOLUTION = 1e-12


def find_basis(
    pool: Pool, *, intercept: bool, features: FeatureMap | None = None, weights: Floats | None = None
) -> Basis:
    """Find coordinates in which the pool's columns are orthonormal. With `weights`, row i counts that many times."""
    n = len(pool) if weights is None else weights.sum()
    shift = _large_offsets(pool, features, intercept)
    with np.errstate(all="ignore"):
        moments = pool.sum(partial(_moments, features=features, shift=shift, with_sums=intercept, weights=weights)) / n
    if not np.isfinite(moments).all():
        report_non_finite(pool)
    gram, mean = moments[:-1], moments[-1]
    size = np.sqrt(np.diag(gram))
    gram = gram - np.outer(mean, mean)
    spread = np.sqrt(np.maximum(np.diag(gram), 0))
    # Storing the values added some rounding to each column. A direction that is no larger than that is dropped.
    rounding = pool.rounding if features is None else pool.rounding.max()
    noise = 2 * rounding * (size + np.abs(shift)) + _RESOLUTION * size
    live = spread > noise
    if intercept and pool.encoding and features is None:
        live[pool.encoding.baselines] = False

    to_unit_size = np.diag(1 / np.where(live, size, 1))[:, live]
    scaled_gram = gram[np.ix_(live, live)] / np.outer(size[live], size[live])
    matrix: Floats = np.zeros_like(to_unit_size)
    inverse_root = _inverse_cholesky(scaled_gram)
    if inverse_root is not None:
        matrix[live] = inverse_root / size[live, None]
    if inverse_root is None or not _above_noise(matrix, noise).all():
        centred = Basis(features, shift, to_unit_size, -mean @ to_unit_size, 1.0, mean, spread)
        matrix = _second_pass(pool, centred, scaled_gram, weights)
        matrix = matrix[:, _above_noise(matrix, noise)]

    condition = max(1.0, float(np.linalg.norm(matrix * size[:, None])))
    offset = -mean @ matrix
    if intercept:
        matrix, offset = np.c_[np.zeros(len(matrix)), matrix], np.r_[1.0, offset]
    if not offset.size:
        raise InputError("X is all zeros, so there is nothing to fit. Check the columns, or use intercept=True.")
    return Basis(features, shift, matrix, offset, condition, mean, spread)


def _large_offsets(pool: Pool, features: FeatureMap | None, intercept: bool) -> Floats:
    """Return a typical value of each column that lies far from 0, such as a timestamp, and 0 for the others.

    Subtracting it first keeps the column's variation from being rounded away, and makes a constant exactly 0.
    """
    rows = pool.head(255)
    if not np.isfinite(dense(rows)).all():
        report_non_finite(pool)
    head = np.sort(dense(next(tiles(rows, features))), axis=0)
    peak = np.maximum(-head[0], head[-1])
    if (tiny := np.flatnonzero((peak > 0) & (peak < 1e-140))).size and features is None:
        raise InputError(
            f"X's values near {pool.locate(0, tiny[0])} are too small to compute with. Rescale that column."
        )
    median = head[len(head) // 2]
    return np.where(intercept & (np.abs(median) > 4 * (head[-1] - head[0])), median, 0.0)


def _moments(
    block: Block, start: int, *, features: FeatureMap | None, shift: Floats, with_sums: bool, weights: Floats | None
) -> Floats:
    """Return the block's Gram matrix, with the column sums as one more row."""
    total = np.zeros((len(shift) + 1, len(shift)))
    # A sparse product has no use for the cache, and each one makes a whole d x d matrix.
    whole = sparse.issparse(block) and not features and not shift.any()
    with np.errstate(all="ignore"):
        for tile in [block.astype(np.float64, copy=False)] if whole else tiles(block, features, shift):
            weighted = _weighted(tile, weights, start)
            total[:-1] += dense(weighted.T @ tile)
            if with_sums:
                total[-1] += np.ones(tile.shape[0]) @ weighted
            start += tile.shape[0]
    return total


def _weighted(tile: Block, weights: Floats | None, start: int) -> Block:
    return tile if weights is None else tile * weights[start : start + tile.shape[0], None]


def _inverse_cholesky(gram: Floats) -> Floats | None:
    """Return the upper triangular F with F' gram F = I, or None if the Gram matrix is too near singular for that."""
    if not gram.size:
        return gram
    root, failed = scipy.linalg.lapack.dpotrf(gram)
    if failed:
        return None
    inverse, _ = scipy.linalg.lapack.dtrtri(root)
    return inverse if np.sum(inverse**2) < 1 / _TRUSTED_EIGENVALUE else None


def _above_noise(matrix: Floats, noise: Floats) -> np.ndarray:
    """Tell which of the matrix's directions vary by more than the rounding of the stored values could explain."""
    return np.linalg.norm(matrix * noise[:, None], axis=0) < 1


def _second_pass(pool: Pool, centred: Basis, gram: Floats, weights: Floats | None) -> Floats:
    """Measure the Gram matrix's weak directions again after magnifying them, as Cholesky QR2 does for all of them.

    With P = V / sqrt(eigenvalues), the true P' G P is well conditioned, and only its weak columns are in doubt.
    """
    values, vectors = np.linalg.eigh(gram)
    lengths = np.sqrt(np.maximum(values, 1e-13))
    weak = values < _TRUSTED_EIGENVALUE
    whitened = np.eye(len(gram))
    if weak.any():
        magnified = centred.then(vectors / lengths)
        sums = pool.sum(partial(_weak_moments, weak=centred.then(vectors[:, weak] / lengths[weak]), weights=weights))
        sums /= len(pool) if weights is None else weights.sum()
        width = len(centred.matrix)
        whitened[:, weak] = magnified.matrix.T @ sums[:width] + np.outer(magnified.offset, sums[width])
        whitened[weak] = whitened[:, weak].T
        whitened[np.ix_(weak, weak)] = sums[width + 1 :]
    values, turn = np.linalg.eigh(whitened)
    root = (turn * np.sqrt(np.maximum(values, 0))).T @ (vectors * lengths).T
    _, singular, directions = np.linalg.svd(root)
    return centred.matrix @ directions.T / np.maximum(singular, _RESOLUTION / 100)


def _weak_moments(block: Block, start: int, *, weak: Basis, weights: Floats | None) -> Floats:
    """Return the block's sum of (x, 1, z) z', where x is a row and z are its coordinates in the `weak` directions."""
    total = np.zeros((len(weak.matrix) + 1 + weak.rank, weak.rank))
    for tile in tiles(block, weak.features, weak.shift):
        z = tile @ weak.matrix + weak.offset
        weighted = _weighted(z, weights, start)
        total += np.vstack([tile.T @ weighted, weighted.sum(axis=0), z.T @ weighted])
        start += len(z)
    return total
