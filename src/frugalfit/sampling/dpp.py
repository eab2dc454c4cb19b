"""The projection determinantal point process (DPP).

For a matrix U with d orthonormal columns, it picks a set S of d rows with probability det(U_S)^2. Such rows always span
the columns.
"""

from collections.abc import Callable

import numpy as np

from frugalfit.arrays import Floats, Positions, squared_norms
from frugalfit.geometry.inclusion import Urn


def projection_dpp(
    urn: Urn, orthonormal: Callable[[Positions], Floats], rank: int, rng: np.random.Generator
) -> Positions:
    """Draw by rejection: propose rows by leverage, and accept each with the share of its squared length that is new.

    That takes about d log d proposals in all, so the cost does not depend on n. `urn` draws by leverage, and
    `orthonormal(rows)` gives those rows of U.
    """
    chosen: list[int] = []
    # These columns span what the chosen rows do not. Working in them keeps the many late proposals cheap.
    unspanned = np.eye(rank)
    while len(chosen) < rank:
        proposals = urn.draw(2 * rank + 16, rng)
        u = orthonormal(proposals)
        thresholds = (1 - rng.random(len(u))) * squared_norms(u)
        u = u @ unspanned
        found = np.empty((u.shape[1], u.shape[1]))
        count = 0
        for k in np.flatnonzero(squared_norms(u) >= thresholds):
            new = u[k] - (found[:count] @ u[k]) @ found[:count]
            if new @ new >= thresholds[k] and proposals[k] not in chosen:
                new -= (found[:count] @ new) @ found[:count]  # A second pass removes the rounding error.
                found[count] = new / np.linalg.norm(new)
                count += 1
                chosen.append(int(proposals[k]))
                if len(chosen) == rank:
                    return np.array(chosen)
        if count:
            unspanned = unspanned @ np.linalg.qr(found[:count].T, mode="complete")[0][:, count:]
    return np.array(chosen, dtype=np.intp)


def dpp_of_rows(u: Floats, rng: np.random.Generator) -> Positions:
    """Draw from the projection DPP of a matrix with orthonormal columns that is already in memory."""
    return projection_dpp(Urn(squared_norms(u)), u.__getitem__, u.shape[1], rng)
