"""Columns that add up to a fixed total: how to find them in a pool, and how to move along them."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from frugalfit.arrays import Block, Floats, Mask, Positions, dense

# A sum counts as fixed if its standard deviation is below this share of what independent parts would give it. Three
# parts that were each rounded to a whole percent come to about 0.015.
_FIXED = 0.03
# These limit the cost of looking: the rows, the columns and the dependences among them that are looked at, and how many
# of those dependences one mixture may take part in.
_MOST_ROWS, _MOST_COLUMNS, _MOST_DEPENDENCES, _MOST_COMBINED = 500, 100, 12, 4
# A total may be off by this share of itself, as it is after a passage through float32.
_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Mixture:
    """Columns of the encoded rows, the `parts`, for which `row[parts] @ weights` is always `total`."""

    parts: Positions
    weights: Floats
    """These are positive, and 1 unless the user wrote others."""
    total: float
    low: Floats
    high: Floats
    slack: float = 0.0
    """How far the pool's own rows miss the total, since their parts were rounded."""

    def totals(self, rows: Block) -> Floats:
        return dense(rows[:, self.parts]).astype(float) @ self.weights

    def adds_up(self, rows: Block) -> Mask:
        return np.abs(self.totals(rows) - self.total) <= self.slack + _ROUNDING * abs(self.total)

    def give_way(self, rows: Floats, givers: Mask, change: Floats) -> Floats:
        """Take each row's `change` in the total back out of the parts marked as `givers`, in place.

        What the givers have above their low ends stays in proportion, which is Piepel's (1982) direction. One that
        reaches its high end stays there. Returns what is left of each change once the givers can give no more.
        """
        columns, weights = self.parts[givers], self.weights[givers]
        now = rows[:, columns] * weights
        low, high = np.minimum(self.low[givers] * weights, now), np.maximum(self.high[givers] * weights, now)
        for _ in columns:
            free = np.where((now < high) | (change[:, None] > 0), now - low, 0)
            # Parts that are all at their low ends have no proportions to keep, so they fill in proportion to their room.
            shares = np.where((free.sum(axis=1) > 0)[:, None] | (change[:, None] > 0), free, high - now)
            sums = shares.sum(axis=1, keepdims=True)
            then = (now - change[:, None] * shares / np.where(sums > 0, sums, 1)).clip(low, high)
            now, change = then, change + (then - now).sum(axis=1)
        rows[:, columns] = now / weights
        return change


def moved(
    rows: Floats, columns: Sequence[int], values: Floats, mixtures: Sequence[Mixture], locked: Collection[int] = ()
) -> tuple[Floats, Mask]:
    """Set some columns of each row, and let the other parts of their mixtures make up the difference.

    Args:
        rows: Encoded rows, which are left as they are.
        columns: The columns to set.
        values: Their new values, in a shape that broadcasts to (rows, columns).
        mixtures: The totals to keep.
        locked: Parts that must not move.

    Returns:
        The new rows, and whether each has kept its totals. One has not if the other parts ran into their limits.
    """
    result = rows.astype(float)
    result[:, columns] = values
    for column in columns:
        if mixture := mixture_of(column, mixtures):
            givers = np.isin(mixture.parts, np.setdiff1d(partners(column, mixtures), [*columns, *locked]))
            mixture.give_way(result, givers, mixture.totals(result) - mixture.totals(rows))
    kept = [np.abs(each.totals(result) - each.totals(rows)) <= 1e-9 * abs(each.total) for each in mixtures]
    return result, np.all([np.ones(len(rows), bool), *kept], axis=0)


def mixture_of(column: int, mixtures: Sequence[Mixture]) -> Mixture | None:
    """Return the first mixture of which this column is a part, if there is any."""
    return next((each for each in mixtures if column in each.parts), None)


def partners(column: int, mixtures: Sequence[Mixture]) -> list[int]:
    """List the parts that can make up for a change in one column: those in all of its mixtures, and in no other."""
    own = [column in each.parts for each in mixtures]
    parts = first.parts.tolist() if (first := mixture_of(column, mixtures)) else []
    return [part for part in parts if part != column and [part in each.parts for each in mixtures] == own]


def find_mixtures(rows: Block, ranges: Floats) -> list[Mixture]:
    """Find the sets of columns that have the same sum in all these rows. No column is put in two of them.

    `ranges` has each column's least and greatest value. Columns of 0 and 1 are a category's levels, and are left out.
    """
    low, high = ranges
    some = rows[:: 1 + rows.shape[0] // _MOST_ROWS]
    is_graded = np.ravel(abs(some * some - some).sum(axis=0)) > 0
    if not 2 <= len(columns := np.flatnonzero(is_graded & (low >= 0) & (high > low))) <= _MOST_COLUMNS:
        return []
    values = dense(some[:, columns]).astype(float)
    is_varied = values.max(axis=0) > values.min(axis=0)
    found: list[Mixture] = []
    for members in _fixed_sums(values[:, is_varied]):
        parts = columns[is_varied][members]
        own = dense(rows[:, parts]).astype(float)
        sums = own.sum(axis=1)
        if sums.std() <= _FIXED * np.sqrt(own.var(axis=0).sum()) and not any({*parts} & {*m.parts} for m in found):
            total = float(f"{np.median(sums):.6g}")
            slack = float(np.abs(sums - total).max())
            found.append(Mixture(parts, np.ones(len(parts)), total, low[parts] * 1.0, high[parts] * 1.0, slack))
    return found


def _fixed_sums(values: Floats) -> list[Mask]:
    """List the sets of columns whose sums may be constant, the largest first, without the unions of smaller ones.

    Such a set is a vector of 0s and 1s in the null space of the centred columns. Any vector of a space of k dimensions
    follows from its entries at k pivots, so only those need to be tried.
    """
    if not 2 <= values.shape[1] < len(values) - 1:
        return []
    eigenvalues, vectors = np.linalg.eigh(np.corrcoef(values.T))
    null = vectors[:, eigenvalues < _FIXED**2][:, :_MOST_DEPENDENCES]
    if not (count := null.shape[1]):
        return []
    pivots = linalg.qr(null.T, pivoting=True)[2][:count]
    null = null / values.std(axis=0)[:, None]
    by_pivot = null @ np.linalg.inv(null[pivots])
    sets: list[Mask] = []
    for size in range(1, min(count, _MOST_COMBINED) + 1):
        for chosen in itertools.combinations(range(count), size):
            weights = by_pivot[:, list(chosen)].sum(axis=1).round()
            if np.isin(weights, (0, 1)).all() and not any(weights[each].all() for each in sets):
                sets.append(weights == 1)
    return sorted(sets, key=lambda members: -members.sum())
