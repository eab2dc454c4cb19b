"""Pivotal sampling along a tree of the rows: exact inclusion probabilities, with the rows well spread."""

from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Floats, Positions

# A node's principal direction is taken from about this many of its points.
_DIRECTION_POINTS = 48


@dataclass(frozen=True)
class Tree:
    slots: Positions
    """The leaves from left to right. Their number is a power of two, and empty ones hold `size`."""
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
        for _ in range(depth):
            members = points.take(nodes, axis=0)
            heights = members @ _principal_directions(members[:, :: max(1, nodes.shape[1] // _DIRECTION_POINTS)], rng)
            # Equal heights stay equal however the processor rounds, and keep their random order.
            order = np.argsort(heights[..., 0].round(9), axis=1, kind="stable")
            nodes = np.take_along_axis(nodes, order, axis=1).reshape(2 * len(nodes), -1)
        width = 1 << (nodes.shape[1] - 1).bit_length()
        slots = np.pad(nodes, ((0, 0), (0, width - nodes.shape[1])), constant_values=size)
        return cls(np.minimum(slots.ravel(), size), size)

    def sample(self, probabilities: Floats, rng: np.random.Generator) -> Positions:
        """Row i is chosen with exactly `probabilities[i]`.

        Siblings meet from the leaves up. One goes on with their joint mass; if that passes 1, the other is chosen.
        """
        certain = probabilities >= 1
        chosen = [np.flatnonzero(certain)]
        rows, masses = self.slots, np.r_[np.where(certain, 0, probabilities), 0][self.slots]
        while len(rows) > 1:
            a, b = masses[::2], masses[1::2]
            total, luck = a + b, rng.random(len(a))
            full = total >= 1
            first_goes_on = np.where(full, luck * (2 - total) < 1 - a, luck * total < a)
            chosen.append(np.where(first_goes_on, rows[1::2], rows[::2])[full])
            rows, masses = np.where(first_goes_on, rows[::2], rows[1::2]), total - full
        return np.concatenate([*chosen, rows[masses > 0.5]])


def _principal_directions(nodes: Floats, rng: np.random.Generator) -> Floats:
    """By power iteration. From shape (nodes, points, dimensions) to (nodes, dimensions, 1)."""
    nodes = nodes - nodes.mean(axis=1, keepdims=True)
    direction: Floats = rng.standard_normal((len(nodes), nodes.shape[2], 1))
    for _ in range(3):
        direction = nodes.transpose(0, 2, 1) @ (nodes @ direction)
        direction /= np.abs(direction).max(axis=1, keepdims=True) + 1e-30
    return direction
