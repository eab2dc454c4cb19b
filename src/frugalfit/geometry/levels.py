"""Categories with so many levels that their 0/1 columns would drown the others in any measure of nearness.

Kernels compare rows by the other columns, and each such category adds a random effect for its level.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from frugalfit.arrays import Block, Floats, Positions
from frugalfit.geometry.coreset import Coreset
from frugalfit.geometry.inclusion import inclusion_probabilities
from frugalfit.geometry.projection import MAX_DIMENSIONS
from frugalfit.pool import Pool

_MANY = 32
_TUNED_PER_LEVEL = 6
# Each digit of a code is a coordinate, which float32 holds exactly. Different codes then lie far apart.
_BASE, _APART = 16, 8.0


@dataclass(frozen=True)
class ManyLevels:
    spans: tuple[tuple[int, int], ...] = ()
    """Where each such category's 0/1 columns start and stop, largest first. Most pools have none."""

    @classmethod
    def of(cls, pool: Pool) -> "ManyLevels":
        """The fewest large categories without which the other columns fit a `Projection`, if that can be done."""
        encoding, width = pool.encoding, pool.shape[1]
        if encoding is None:
            return cls()
        pairs = zip(encoding.columns, encoding.spans, strict=True)
        large = [(span.start, span.stop) for column, span in pairs if len(column.levels) >= _MANY]
        large.sort(key=lambda span: span[0] - span[1])
        for count in range(len(large) + 1):
            if width - sum(stop - start for start, stop in large[:count]) <= MAX_DIMENSIONS:
                return cls(tuple(large[:count]))
        return cls()

    def hidden(self, rows: Block) -> Block:
        """The rows with these categories' columns set to 0, which a `Projection` leaves out."""
        if not self.spans:
            return rows
        kept = np.ones(rows.shape[1])
        for start, stop in self.spans:
            kept[start:stop] = 0
        return rows @ sparse.diags_array(kept)

    def codes(self, rows: Block) -> Floats:
        """Each row's level, shape (rows, categories)."""
        codes = [rows[:, start:stop] @ np.arange(stop - start, dtype=float) for start, stop in self.spans]
        return np.reshape(codes, (len(self.spans), rows.shape[0])).T

    def views(self, codes: Floats) -> dict[str, Floats]:
        return {
            f"level {k}": far_apart(codes[:, k].astype(np.intp), stop - start)
            for k, (start, stop) in enumerate(self.spans)
        }

    def reference(self, coreset: Coreset, size: int, rng: np.random.Generator) -> tuple[Positions, Floats]:
        """`coreset.reference`, or with such categories a systematic sample that gives each level its share."""
        if not self.spans or size >= len(coreset.counts):
            return coreset.reference(size, rng)
        chances = inclusion_probabilities(coreset.counts * (coreset.scores(2) / coreset.basis.rank + 0.5), size)
        order = np.lexsort((rng.random(len(chances)), *self.codes(coreset.rows).T[::-1]))
        steps = np.floor(np.r_[0, np.cumsum(chances[order])] + rng.random())
        places = np.sort(order[np.diff(steps) > 0])
        return places, coreset.counts[places] / chances[places]


def far_apart(codes: Positions, count: int) -> Floats:
    """Points on which a squared-exponential kernel is 1 for equal codes, and otherwise 0."""
    places = _BASE ** np.arange(len(np.base_repr(count, _BASE)))
    return _APART * (codes[:, None] // places % _BASE)


def by_level(levels: Floats, rng: np.random.Generator) -> Positions:
    """A random order in which a few rows of each level stand together. A common level's other rows come last."""
    codes = np.unique(levels, axis=0, return_inverse=True)[1].ravel()
    order = np.lexsort((rng.random(len(codes)), rng.permutation(codes.max() + 1)[codes]))
    is_late = np.zeros(len(codes), bool)
    is_late[_TUNED_PER_LEVEL:] = codes[order][_TUNED_PER_LEVEL:] == codes[order][:-_TUNED_PER_LEVEL]
    return np.r_[order[~is_late], rng.permutation(order[is_late])]


def count_early(levels: Floats) -> int:
    """How many rows `by_level` puts before the others."""
    return int(np.minimum(np.unique(levels, return_counts=True)[1], _TUNED_PER_LEVEL).sum())
