"""Filling a region with candidates: its corners, points on its edges, and an even spread inside."""

import itertools
import math
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
import scipy

from frugalfit.arrays import Floats
from frugalfit.errors import InputError
from frugalfit.factors.layout import Layout

Columns: TypeAlias = list[int] | slice

_MOST_LISTED_CELLS = 5_000_000
_MOST_EDGE_POINTS = 2000
# Below this share of hits, walking inside the region is cheaper than drawing from the box around it.
_LEAST_HITS = 0.01
_MOST_DIGITS = 9


class Filler(Layout):
    """Makes a space-filling pool that spans the ranges, for finding out how the labels depend on the factors."""

    def fill(self, n: int) -> Floats:
        """Return n different rows in random order, or every possible row if there are no more than n."""
        grid = self._whole_grid()
        if grid is not None and len(grid) <= n:
            return self._unless_empty(grid)
        # Rows that also differ in their numbers cover more of the region than one setting repeated at each level of text.
        numbers = [j for j, factor in enumerate(self.factors) if not factor.labels] or slice(None)
        found = self._spread(n, numbers)
        # A narrow region, or a lone factor, needs more digits to hold n different rows.
        while len(found) < n and self._refine():
            found = self._spread(n, numbers)
        if len(found) < n and any(factor.labels for factor in self.factors):
            found = self._spread(n, slice(None))
        if grid is not None:
            found = _distinct(found, self.rng.permutation(grid))
        return self.rng.permutation(self._unless_empty(found[:n]))

    def _refine(self) -> bool:
        """Give each factor one more digit, and return whether that could allow any new row."""
        varying = [self.factors[j] for j in self.varying]
        if all(factor.is_discrete or factor.digits >= _MOST_DIGITS for factor in varying):
            return False
        self.factors = [factor.finer() for factor in self.factors]
        if self.region:
            self.region.factors = [self.factors[j] for j in self.constrained]
        return True

    def _whole_grid(self) -> Floats | None:
        """Return every possible row, or None if they are too many to list."""
        varying = sorted(self.varying)
        if math.prod(self.factors[j].count for j in varying) * len(self.factors) > _MOST_LISTED_CELLS:
            return None
        points = np.zeros((1, len(self.factors)))
        for j in varying:
            values = self.factors[j].grid()
            points = np.repeat(points, len(values), axis=0)
            points[:, j] = np.resize(values, len(points))
        return self.valid(points)

    def _spread(self, n: int, key: Columns) -> Floats:
        """Return up to n rows that differ in the `key` columns: corners, then edges, then the inside.

        All the corners are taken if they are at most half of the rows. Otherwise corners make up a fifth.
        """
        corners = _distinct(self.rng.permutation(self._corners(2 * n)), key=key)
        corners = corners if len(corners) <= n // 2 else corners[: n // 5]
        found = _distinct(corners, self._edges(corners, min(n // 6, _MOST_EDGE_POINTS)), key=key)
        return self._filled_up(found, n, key)

    def _filled_up(self, found: Floats, n: int, key: Columns) -> Floats:
        """Add rows from inside the region until there are n, or until hardly any new ones turn up."""
        for batch in self._inside(n):
            found, before = _distinct(found, batch, key=key), len(found)
            if len(found) >= n or len(found) - before <= len(batch) // 50:
                break
        return found[:n]

    def _corners(self, most: int) -> Floats:
        """Return the region's corners, combined with the independent factors' ends and levels.

        If there are more than `most` combinations, an even spread of that many is returned.
        """
        own = np.empty((1, 0))
        if self.region:
            own, found = self.region.rounded(self.region.corners)
            own = own[found]
        choices = [own, *(self.factors[j].extremes[:, None] for j in self.independent)]
        sizes = np.array([len(choice) for choice in choices])
        if math.prod(sizes.tolist()) <= most:
            picks = np.array(list(itertools.product(*map(range, sizes))), dtype=np.intp).reshape(-1, len(sizes))
        else:
            unit = scipy.stats.qmc.Sobol(len(sizes), rng=self.rng).random_base2(math.ceil(math.log2(most)))
            picks = _distinct(np.floor(unit * sizes)).astype(np.intp)[:most]
        points = np.empty((len(picks), len(self.factors)))
        points[:, self.constrained + self.independent] = np.hstack(
            [choice[picks[:, k]] for k, choice in enumerate(choices)]
        )
        return points

    def _edges(self, corners: Floats, count: int) -> Floats:
        """Return points on the edges: corners that are moved along one independent factor, or one edge of the region."""
        directions = [j for j in self.independent if not self.factors[j].labels] + self.free
        if not (len(corners) and directions):
            return corners[:0]
        points, along = corners[self.rng.integers(len(corners), size=count)], np.resize(directions, count)
        for j in self.independent:
            points[along == j, j] = self.factors[j].from_unit(self.rng.random(np.sum(along == j)))
        if self.region:
            places = np.flatnonzero(np.isin(along, self.free))
            moved, found = self.region.rounded(self.region.on_edges(len(places)))
            points[places[found, None], self.constrained] = moved[found]
        return points

    def _inside(self, n: int) -> Iterator[Floats]:
        """Yield batches of points inside the region, without end.

        They are scrambled Sobol' points in the box around the region, less those that miss it. If nearly all miss, they
        come from hit-and-run instead.
        """
        size = 2 ** math.ceil(math.log2(min(max(2 * n, 2**14), 2**17)))
        sobol, limits = scipy.stats.qmc.Sobol(max(len(self.varying), 1), rng=self.rng), {}
        if self.region:
            ends = zip(self.region.corners.min(axis=0), self.region.corners.max(axis=0), strict=True)
            limits = dict(zip(self.constrained, ends, strict=True))
        is_thin = False
        while True:
            points = self.from_unit(sobol.random(size), limits)
            if not is_thin:
                hits = self.valid(points)
                is_thin = len(hits) < _LEAST_HITS * size
            if is_thin and self.region:
                hits = points[: max(n, 256)]
                hits[:, self.constrained], found = self.region.rounded(self.region.inside(len(hits)))
                hits = hits[found]
            yield hits

    def _unless_empty(self, rows: Floats) -> Floats:
        """Return the rows, and refuse the constraints if they left none."""
        if len(rows):
            return rows
        assert self.region is not None
        raise InputError(
            f"Found no candidate on the factors' steps that meets {self.region.rules}. Loosen it, or use finer steps."
        )


class InnerFiller(Filler):
    """Makes a pool that is spread evenly, with no added corners or edges.

    A search starts from such rows. The corners of many factors are mostly extremes at which nothing works, so they say
    little of where the best lies.
    """

    def _spread(self, n: int, key: Columns) -> Floats:
        found = self._filled_up(np.empty((0, len(self.factors))), n, key)
        # A region may be so thin, or its steps so coarse, that its rows are found only on its boundary.
        return found if len(found) == n else _distinct(found, super()._spread(n, key), key=key)[:n]


def _distinct(*parts: Floats, key: Columns = slice(None)) -> Floats:
    """Join arrays of rows, and keep the first row for each value of the `key` columns."""
    rows = np.concatenate(parts)
    return rows[np.sort(np.unique(rows[:, key] + 0.0, axis=0, return_index=True)[1])]
