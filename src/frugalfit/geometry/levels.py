"""Categories with so many levels that their 0/1 columns would drown the others in any measure of nearness.

Kernels compare rows by the other columns, and each such category adds a random effect for its level.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from frugalfit.arrays import Block, Floats, Positions
from frugalfit.geometry.coreset import Coreset
from frugalfit.geometry.inclusion import systematic_sample
from frugalfit.geometry.projection import MAX_DIMENSIONS
from frugalfit.pool import Pool

# A category with at least this many levels may be set apart. It would take up half of a projection's dimensions.
_MANY = 32
# Tuning sees this many labels of a level together, from which it can tell the level's effect from the noise. No
# benchmark has tuned it.
_TUNED_PER_LEVEL = 6
# Each digit of a level's code, in this base, is one coordinate. Digits lie _APART from each other, at which a Gaussian
# kernel is below 1e-13.
_BASE, _APART = 16, 8.0


@dataclass(frozen=True)
class ManyLevels:
    """The categories of a pool that are given a random effect in place of their 0/1 columns."""

    spans: tuple[tuple[int, int], ...] = ()
    """Where each such category's 0/1 columns start and stop, largest first. Most pools have none."""

    @classmethod
    def of(cls, pool: Pool) -> "ManyLevels":
        """Find the fewest large categories without which the other columns fit a `Projection`. There may be none."""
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
        """Return the rows with these categories' columns set to 0, so that a `Projection` leaves them out."""
        if not self.spans:
            return rows
        kept = np.ones(rows.shape[1])
        for start, stop in self.spans:
            kept[start:stop] = 0
        return rows @ sparse.diags_array(kept)

    def codes(self, rows: Block) -> Floats:
        """Return the number of each row's level in each category, with shape (rows, categories)."""
        codes = [rows[:, start:stop] @ np.arange(stop - start, dtype=float) for start, stop in self.spans]
        return np.reshape(codes, (len(self.spans), rows.shape[0])).T

    def views(self, codes: Floats) -> dict[str, Floats]:
        return {
            f"level {k}": far_apart(codes[:, k].astype(np.intp), stop - start)
            for k, (start, stop) in enumerate(self.spans)
        }

    def reference(self, coreset: Coreset, size: int, rng: np.random.Generator) -> tuple[Positions, Floats]:
        """Do as `Coreset.reference` does, but by a systematic sample that gives each level its share of the rows."""
        if not self.spans or size >= len(coreset.counts):
            return coreset.reference(size, rng)
        probabilities = coreset.reference_probabilities(size)
        order = np.lexsort((rng.random(len(probabilities)), *self.codes(coreset.rows).T[::-1]))
        places = np.sort(order[systematic_sample(probabilities[order], rng)])
        return places, coreset.counts[places] / probabilities[places]


def far_apart(codes: Positions, count: int) -> Floats:
    """Turn codes from 0 to `count` into points on which a Gaussian kernel is 1 for equal codes, and otherwise 0."""
    places = _BASE ** np.arange(len(np.base_repr(count, _BASE)))
    return _APART * (codes[:, None] // places % _BASE)


def by_level(levels: Floats, rng: np.random.Generator) -> Positions:
    """Shuffle the rows so that a few of each level stand together. A common level's other rows come last."""
    codes = np.unique(levels, axis=0, return_inverse=True)[1].ravel()
    order = np.lexsort((rng.random(len(codes)), rng.permutation(codes.max() + 1)[codes]))
    is_late = np.zeros(len(codes), bool)
    is_late[_TUNED_PER_LEVEL:] = codes[order][_TUNED_PER_LEVEL:] == codes[order][:-_TUNED_PER_LEVEL]
    return np.r_[order[~is_late], rng.permutation(order[is_late])]


def count_early(levels: Floats) -> int:
    """Count the rows that `by_level` puts before the others."""
    return int(np.minimum(np.unique(levels, return_counts=True)[1], _TUNED_PER_LEVEL).sum())
