"""Pivotal sampling along a tree of the rows: exact inclusion probabilities, with the rows well spread."""

from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Floats, Positions
from frugalfit.threads import ordered_map

# A node's principal direction is taken from about this many of its points. Any direction keeps the probabilities exact,
# so the value only trades spread for speed.
_DIRECTION_POINTS = 48
# A subtree with so many values fits the processor's cache, and can have a thread of its own.
_SUBTREE_VALUES = 2**18


@dataclass(frozen=True)
class Tree:
    """A balanced binary tree of the rows, in which rows that are near each other share a branch."""

    slots: Positions
    """The row at each leaf, from left to right. There is a power of two of them, and an empty one holds `size`."""
    size: int

    @classmethod
    def of(cls, points: Floats, rng: np.random.Generator) -> "Tree":
        """Halve each node at the median of its principal direction, a whole level at once."""
        size = len(points)
        depth = int(np.log2(max(size / (2 if size < 4096 else 4), 1)))
        # Equal halves need some padding: copies of random points, which are blanked at the end.
        padded = -(-size >> depth) << depth
        points = np.concatenate([points, points[rng.integers(size, size=padded - size)]], dtype=float)
        nodes = rng.permutation(padded)[None]
        starts = [rng.standard_normal((2**level, points.shape[1], 1)) for level in range(depth)]
        top = min((points.size // _SUBTREE_VALUES).bit_length(), depth)
        roots = _halved(points, nodes, starts[:top])

        def subtree(k: int) -> Positions:
            own = [start[k << level : (k + 1) << level] for level, start in enumerate(starts[top:])]
            return roots[k][_halved(points[roots[k]], np.arange(roots.shape[1])[None], own)]

        nodes = np.vstack(list(ordered_map(subtree, range(len(roots)))))
        width = 1 << (nodes.shape[1] - 1).bit_length()
        slots = np.pad(nodes, ((0, 0), (0, width - nodes.shape[1])), constant_values=size)
        return cls(np.minimum(slots.ravel(), size), size)

    def sample(self, probabilities: Floats, rng: np.random.Generator) -> Positions:
        """Draw rows, so that row i is chosen with exactly `probabilities[i]`.

        Siblings meet from the leaves up. One goes on with their joint mass; if that passes 1, the other is chosen.
        """
        certain = probabilities >= 1
        chosen = [np.flatnonzero(certain)]
        rows, masses = self.slots, np.r_[np.where(certain, 0, probabilities), 0][self.slots]
        while len(rows) > 1:
            a, b = masses[::2], masses[1::2]
            total, uniforms = a + b, rng.random(len(a))
            full = total >= 1
            first_goes_on = np.where(full, uniforms * (2 - total) < 1 - a, uniforms * total < a)
            chosen.append(np.where(first_goes_on, rows[1::2], rows[::2])[full])
            rows, masses = np.where(first_goes_on, rows[::2], rows[1::2]), total - full
        return np.concatenate([*chosen, rows[masses > 0.5]])


def _halved(points: Floats, nodes: Positions, starts: list[Floats]) -> Positions:
    """Split the nodes once for each of `starts`, which holds a random direction for every node of that level."""
    buffer = np.empty((nodes.size, points.shape[1]))
    for start in starts:
        step = max(1, nodes.shape[1] // _DIRECTION_POINTS)
        members = points.take(nodes.ravel(), axis=0, out=buffer, mode="clip").reshape(*nodes.shape, -1)
        heights = members @ _principal_directions(members[:, ::step], start)
        nodes = np.take_along_axis(nodes, _rising(heights[..., 0]), axis=1).reshape(2 * len(nodes), -1)
    return nodes


def _rising(heights: Floats) -> Positions:
    """Return the order that sorts each row. Heights that are equal but for rounding keep their random order.

    A rounded height and its place make one integer, and those sort several times faster than a stable argsort.
    """
    scale = 2**30 / (np.abs(heights).max() + 1e-200)
    keys = np.rint(heights * scale).astype(np.int64) << 32 | np.arange(heights.shape[1])
    return np.sort(keys, axis=1) & (2**32 - 1)


def _principal_directions(nodes: Floats, direction: Floats) -> Floats:
    """Find each node's principal direction, by power iteration from `direction`.

    `nodes` has shape (nodes, points, dimensions), and the result has (nodes, dimensions, 1).
    """
    nodes = nodes - nodes.mean(axis=1, keepdims=True)
    for _ in range(3):
        direction = nodes.transpose(0, 2, 1) @ (nodes @ direction)
        direction /= np.abs(direction).max(axis=1, keepdims=True) + 1e-30
    return direction
