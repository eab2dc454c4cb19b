"""Even draws from a polytope A z <= b, by coordinate hit-and-run (Smith, 1984) in many chains."""

import math

import numpy as np
from scipy import linalg

from frugalfit.arrays import Floats

_TOLERANCE = 1e-9
# In sweeps, each of which moves a chain once along every axis.
_BURN_IN, _GAP = 30, 3


def chords(room: Floats, rates: Floats) -> tuple[Floats, Floats]:
    """For each column of `room`, the least and the greatest t for which t * rates <= room."""

    def reach(rates: Floats) -> Floats:
        ahead = rates > _TOLERANCE * np.abs(rates).max(initial=0)
        return np.maximum((room[ahead] / rates[ahead, None]).min(axis=0), 0) if ahead.any() else np.zeros(room.shape[1])

    return -reach(-rates), reach(rates)


def walk(
    A: Floats, b: Floats, vertices: Floats, logs: tuple[Floats, Floats], count: int, rng: np.random.Generator
) -> Floats:
    """`count` points, even in the logarithm of each of the values `logs[0] @ z + logs[1]`.

    Each sweep takes its axes from the limits themselves. A move then changes few of them, so it is cheap: in a
    mixture, two parts trade. And it runs along a thin region, not across it.
    """
    chains = min(max(count, 256), 4096)
    _, widths, directions = np.linalg.svd(vertices - vertices.mean(axis=0), full_matrices=False)
    # In these coordinates the region is round, and has no direction in which it is flat.
    frame = (directions.T * widths)[:, widths > _TOLERANCE]
    if not (size := frame.shape[1]):
        return vertices[np.zeros(count, np.intp)]
    lengths = np.linalg.norm(A @ frame, axis=1)
    live = lengths > _TOLERANCE
    A, b = A[live] / lengths[live, None], b[live] / lengths[live]
    normals = A @ frame
    z = vertices.T @ rng.dirichlet(np.full(len(vertices), min((size + 1) / len(vertices), 1)), chains).T
    found = []
    for sweep in range(1, _BURN_IN + _GAP * math.ceil(count / chains) + 1):
        pivots = linalg.qr(normals.T * rng.uniform(0.5, 1, len(normals)), mode="r", pivoting=True)[1][:size]
        axes = frame @ np.linalg.inv(normals[pivots])
        z += axes @ _sweep(b[:, None] - A @ z, A @ axes, logs[0] @ z + logs[1][:, None], logs[0] @ axes, rng)
        if sweep > _BURN_IN and sweep % _GAP == 0:
            found.append(z.T.copy())
    return np.concatenate(found)[:count]


def _sweep(room: Floats, rates: Floats, values: Floats, slopes: Floats, rng: np.random.Generator) -> Floats:
    """Shape (axes, chains): how far each chain moves along each axis in turn.

    A unit move along axis j takes `rates[:, j]` from the limits' `room`, and adds `slopes[:, j]` to the log `values`.
    """
    moves = rng.random((rates.shape[1], room.shape[1]))
    for move, rate, slope in zip(moves, rates.T, slopes.T, strict=True):
        touched = np.flatnonzero(np.abs(rate) > _TOLERANCE)
        least, most = chords(room[touched], rate[touched])
        move[:] = least + move * (most - least)
        if (changed := np.flatnonzero(np.abs(slope) > _TOLERANCE * np.abs(slopes).max(axis=1))).size:
            # A log scale asks for a density of 1 / x, which Metropolis' rule gives.
            growth = (1 + slope[changed, None] * move / values[changed]).prod(axis=0)
            move *= rng.random(len(move)) * growth < 1
            values[changed] += slope[changed, None] * move
        room[touched] -= rate[touched, None] * move
    return moves
