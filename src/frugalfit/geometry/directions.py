"""The leading principal directions of many columns.

scikit-learn has the same method, but importing it would take longer than any command that needs this.
"""

import numpy as np
import scipy.linalg

from frugalfit.arrays import Floats

# Each step costs two products with the matrix. One or two are the usual choice for this method.
_POWER_STEPS = 2


def leading_directions(values: Floats, count: int, spare: int = 0) -> tuple[Floats, Floats]:
    """Approximate the first right singular vectors, with shape (columns, count), and their singular values.

    This is subspace iteration with `spare` more vectors (Halko, Martinsson and Tropp, 2011, algorithm 4.4).
    """

    def separated(vectors: Floats) -> Floats:
        return np.asarray(scipy.linalg.lu(vectors, permute_l=True, check_finite=False)[0])

    start = np.random.default_rng(0).standard_normal((values.shape[1], count + spare)).astype(values.dtype)
    images = values @ start
    for _ in range(_POWER_STEPS):
        images = values @ separated(values.T @ separated(images))
    _, singular, right = np.linalg.svd(np.linalg.qr(images).Q.T @ values, full_matrices=False)
    # Each vector's sign would otherwise be left to the processor.
    return right[:count].T * np.copysign(1, right[:count] @ start[:, 0]), singular[:count]
