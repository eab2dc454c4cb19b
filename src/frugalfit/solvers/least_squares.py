"""Least squares by orthogonal factorisation."""

import numpy as np
import scipy.linalg

from frugalfit.arrays import Floats

# Rows arrive in the pool's orthonormal coordinates. A direction this much weaker than the others is one that the
# sample has missed, such as a rare category, and what is left of it is rounding.
RANK_TOLERANCE = 1e-8
# Below this many entries QR is quick enough.
_LARGE = 100_000
# With a reciprocal condition number above this, the Gram matrix loses at most about six of a float's sixteen digits.
_WELL_CONDITIONED = 1e-3


def orthonormalise(rows: Floats) -> tuple[Floats, Floats]:
    """Return (Q, T) with rows @ T = Q and Q'Q = I. Both have as many columns as the rows' rank.

    Among the x with rows @ x = Q @ c, the one of least norm is T @ c.
    """
    if (r := _quick_factor(rows)) is not None:
        back = scipy.linalg.lapack.dtrtri(r)[0]
        return scipy.linalg.blas.dtrmm(1, back, rows.T, trans_a=True).T, back
    q, r = scipy.linalg.qr(rows, mode="economic", check_finite=False)
    if r.shape[0] == r.shape[1] and scipy.linalg.lapack.dtrcon(r)[0] > 100 * RANK_TOLERANCE:
        return q, scipy.linalg.lapack.dtrtri(r)[0]
    left, singular, right = np.linalg.svd(r, full_matrices=False)
    kept = singular > RANK_TOLERANCE * singular[0]
    return q @ left[:, kept], right[kept].T / singular[kept]


def has_full_rank(rows: Floats) -> bool:
    return _quick_factor(rows) is not None or orthonormalise(rows)[0].shape[1] == rows.shape[1]


def _quick_factor(rows: Floats) -> Floats | None:
    """Return the R of a QR factorisation by Cholesky's method on the Gram matrix, which is much quicker than QR.

    That squares the condition number, so the result is None unless the rows are both large and well conditioned.
    """
    r, failed = scipy.linalg.lapack.dpotrf(rows.T @ rows) if rows.size > _LARGE else (None, True)
    return None if failed or not scipy.linalg.lapack.dtrcon(r)[0] > _WELL_CONDITIONED else r


def weighted_least_squares(rows: Floats, labels: Floats, weights: Floats) -> Floats:
    root = np.sqrt(weights)
    q, back = orthonormalise(rows * root[:, None])
    return back @ (q.T @ (labels * root))


def normal_matrix(q: Floats, curvature: Floats) -> Floats:
    """Return q' diag(curvature) q, with a tiny ridge that keeps it invertible. It is for search directions, which need
    not be exact.
    """
    scaled = q * np.sqrt(curvature)[:, None]
    matrix = scaled.T @ scaled
    matrix[np.diag_indices_from(matrix)] += 1e-14 * np.trace(matrix) / len(matrix)
    return matrix
