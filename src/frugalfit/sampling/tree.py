"""Pivotal sampling along a tree of the rows: exact inclusion probabilities, with the rows well spread."""

import numpy as np

from frugalfit.arrays import Floats, Positions

# A node's principal direction is taken from this many of its points.
_DIRECTION_POINTS = 48


def spread_sample(points: Floats, probabilities: Floats, rng: np.random.Generator) -> Positions:
    """Row i is chosen with exactly `probabilities[i]`, and neighbours in `points` compete for one place."""
    certain, open_ = np.flatnonzero(probabilities >= 1), np.flatnonzero((probabilities > 0) & (probabilities < 1))
    if not open_.size:
        return certain
    masses = probabilities[open_]
    # Deeper than about four leaves for each chosen row, the order of the contests hardly matters.
    depth = int(min(np.log2(max(len(open_) / 2, 1)), np.log2(max(masses.sum(), 1)) + 2))
    leaves = _leaves(points[open_], depth, rng)
    width = 1 << (leaves.shape[1] - 1).bit_length()
    slots = np.pad(leaves, ((0, 0), (0, width - leaves.shape[1])), constant_values=len(open_)).ravel()
    slots = np.minimum(slots, len(open_))
    return np.r_[certain, open_[_contests(slots, np.r_[masses, 0][slots], rng)]]


def _leaves(points: Floats, depth: int, rng: np.random.Generator) -> Positions:
    """Shape (2^depth, leaf size): halve each node at the median of its principal direction, a whole level at once.

    Equal halves need some padding. Those slots copy random points, and are numbered from len(points).
    """
    size = -(-len(points) >> depth) << depth
    points = np.concatenate([points, points[rng.integers(len(points), size=size - len(points))]], dtype=np.float32)
    nodes = rng.permutation(size)[None]
    for _ in range(depth):
        members = points.take(nodes, axis=0)
        few = members[:, :: max(1, nodes.shape[1] // _DIRECTION_POINTS)]
        few = few - few.mean(axis=1, keepdims=True)
        direction = rng.standard_normal((len(nodes), points.shape[1], 1), dtype=np.float32)
        for _ in range(4):
            direction = few.transpose(0, 2, 1) @ (few @ direction)
            direction /= np.abs(direction).max(axis=1, keepdims=True) + np.float32(1e-30)
        order = np.argpartition((members @ direction)[..., 0], nodes.shape[1] // 2, axis=1)
        nodes = np.take_along_axis(nodes, order, axis=1).reshape(2 * len(nodes), -1)
    return nodes


def _contests(rows: Positions, masses: Floats, rng: np.random.Generator) -> Positions:
    """Siblings meet from the leaves up. One goes on with their joint mass; if that passes 1, the other is chosen."""
    chosen = []
    while len(rows) > 1:
        a, b = masses[::2], masses[1::2]
        total, luck = a + b, rng.random(len(a))
        full = total >= 1
        first_goes_on = np.where(full, luck * (2 - total) < 1 - a, luck * total < a)
        chosen.append(np.where(first_goes_on, rows[1::2], rows[::2])[full])
        rows, masses = np.where(first_goes_on, rows[::2], rows[1::2]), total - full
    return np.concatenate([*chosen, rows[masses > 0.5]])
