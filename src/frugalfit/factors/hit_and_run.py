"""Uniform draws from a polytope A z <= b, by coordinate hit-and-run (Smith, 1984) in many chains."""

import math

import numpy as np
from scipy import linalg

from frugalfit.arrays import Floats

_TOLERANCE = 1e-9
# A sweep moves a chain once along every axis. The first sweeps are discarded, and after them one in three is kept.
_BURN_IN, _THINNING = 30, 3


def chords(slack: Floats, rates: Floats) -> tuple[Floats, Floats]:
    """For each column of `slack`, return the least and the greatest t for which t * rates <= slack."""

    def reach(rates: Floats) -> Floats:
        ahead = rates > _TOLERANCE * np.abs(rates).max(initial=0)
        if not ahead.any():
            return np.zeros(slack.shape[1])
        return np.maximum((slack[ahead] / rates[ahead, None]).min(axis=0), 0)

    return -reach(-rates), reach(rates)


def hit_and_run(
    A: Floats, b: Floats, vertices: Floats, log_factors: tuple[Floats, Floats], count: int, rng: np.random.Generator
) -> Floats:
    """Draw `count` points from the polytope, which has these `vertices`.

    `log_factors` is a matrix and an offset, which turn z into the values of the factors that have a log scale. The draw
    is uniform in the logarithms of those.

    Each sweep takes its axes from the limits themselves. A move then changes few of them, so it is cheap: in a mixture,
    two parts trade. It also runs along a thin region, and not across it.
    """
    slopes, offsets = log_factors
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
    for sweep in range(1, _BURN_IN + _THINNING * math.ceil(count / chains) + 1):
        pivots = linalg.qr(normals.T * rng.uniform(0.5, 1, len(normals)), mode="r", pivoting=True)[1][:size]
        axes = frame @ np.linalg.inv(normals[pivots])
        z += axes @ _sweep(b[:, None] - A @ z, A @ axes, slopes @ z + offsets[:, None], slopes @ axes, rng)
        if sweep > _BURN_IN and sweep % _THINNING == 0:
            found.append(z.T.copy())
    return np.concatenate(found)[:count]


def _sweep(slack: Floats, rates: Floats, values: Floats, slopes: Floats, rng: np.random.Generator) -> Floats:
    """Move every chain once along each axis in turn, and return the moves, of shape (axes, chains).

    A unit move along axis j takes `rates[:, j]` from the limits' `slack`, and adds `slopes[:, j]` to the `values` of
    the factors on a log scale.
    """
    moves = rng.random((rates.shape[1], slack.shape[1]))
    for move, rate, slope in zip(moves, rates.T, slopes.T, strict=True):
        touched = np.flatnonzero(np.abs(rate) > _TOLERANCE)
        least, most = chords(slack[touched], rate[touched])
        move[:] = least + move * (most - least)
        if (changed := np.flatnonzero(np.abs(slope) > _TOLERANCE * np.abs(slopes).max(axis=1))).size:
            # A log scale asks for a density of 1 / x, which Metropolis' rule gives.
            growth = (1 + slope[changed, None] * move / values[changed]).prod(axis=0)
            move *= rng.random(len(move)) * growth < 1
            values[changed] += slope[changed, None] * move
        slack[touched] -= rate[touched, None] * move
    return moves
