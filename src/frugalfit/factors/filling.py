"""Filling a region with candidates: its corners, points on its edges, and an even spread inside."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from scipy.stats import qmc

from frugalfit.arguments import check_count
from frugalfit.arrays import Floats, Seed
from frugalfit.errors import InputError
from frugalfit.factors.constraints import Constraint, parse
from frugalfit.factors.factor import Factor
from frugalfit.factors.reading import read_factors
from frugalfit.factors.region import Region
from frugalfit.limits import MAX_CANDIDATES
from frugalfit.tables.habits import Habits

Columns: TypeAlias = list[int] | slice

_MOST_LISTED_CELLS = 5_000_000
_MOST_EDGE_POINTS = 2000
# Below this share of hits, walking inside the region is cheaper than drawing from the box around it.
_LEAST_HITS = 0.01
_MOST_DIGITS = 9


def candidates(
    factors: Any,
    n: int,
    *,
    mixture: str | Sequence[str] | None = None,
    where: str | Sequence[str] | None = None,
    rng: Seed = None,
    habits: Habits | None = None,
) -> pl.DataFrame:
    """A pool of `n` different rows that spans the factors' ranges. If no more than `n` are possible, all of them.

    Args:
        factors: A mapping from each name to `(low, high)`, `(low, high, step)`, a list of levels, or a dict with the
            fields low, high, step, levels and scale. Or a table (a path or a frame) with those columns and name.
        n: How many rows to make.
        mixture: Factors that sum to a total, as in "a + b + c = 100", or several such.
        where: A linear constraint such as "a <= 0.6 * b", or several. They are parsed, and never run as code.
        rng: A seed or a generator.
        habits: How the table was saved, where that is ambiguous.
    """
    if (n := check_count("n", n)) > MAX_CANDIDATES:
        raise InputError(f"n is {n:,}, and the limit is {MAX_CANDIDATES:,}. A few thousand rows are usually enough.")
    known = read_factors(factors, habits)
    constraints = [constraint for text in _listed(mixture) for constraint in parse(text, known)]
    if unequal := [constraint.text for constraint in constraints if constraint.relation != "="]:
        raise InputError(f"The mixture {unequal[0]!r} has no total. Write it as 'a + b = 100', or pass it to where.")
    constraints += [constraint for text in _listed(where) for constraint in parse(text, known)]
    points = _Filler(known, constraints, np.random.default_rng(rng)).fill(n)
    return pl.DataFrame([_column(factor, values) for factor, values in zip(known, points.T, strict=True)])


def _listed(texts: str | Sequence[str] | None) -> Sequence[str]:
    return texts if isinstance(texts, list | tuple) else [] if texts is None else [texts]  # type: ignore[list-item]


def _column(factor: Factor, values: Floats) -> pl.Series:
    if factor.labels:
        return pl.Series(factor.name, factor.labels).gather(values.astype(np.intp))
    is_whole = factor.is_discrete and (values == values.round()).all() and np.abs(values).max() < 2**53
    return pl.Series(factor.name, values.astype(np.int64) if is_whole else values)


class _Filler:
    """The factors that constraints tie together make a region. Each of the loose ones varies by itself."""

    def __init__(self, factors: list[Factor], constraints: list[Constraint], rng: np.random.Generator) -> None:
        self.factors, self.rng = factors, rng
        self.tied = [j for j in range(len(factors)) if any(constraint.weights[j] for constraint in constraints)]
        self.loose = [j for j in range(len(factors)) if j not in self.tied]
        own = [replace(constraint, weights=constraint.weights[self.tied]) for constraint in constraints]
        self.region = Region([factors[j] for j in self.tied], own, rng) if own else None
        self.free = [self.tied[k] for k in self.region.free] if self.region else []

    def fill(self, n: int) -> Floats:
        grid = self._whole_grid()
        if grid is not None and len(grid) <= n:
            return grid if len(grid) else self._refuse()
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
        return self.rng.permutation(found[:n]) if len(found) else self._refuse()

    def _refine(self) -> bool:
        varying = [self.factors[j] for j in self.free + self.loose]
        if all(factor.is_discrete or factor.digits >= _MOST_DIGITS for factor in varying):
            return False
        self.factors = [factor.finer() for factor in self.factors]
        if self.region:
            self.region.factors = [self.factors[j] for j in self.tied]
        return True

    def _whole_grid(self) -> Floats | None:
        """Every possible row, if they can be listed."""
        varying = sorted(self.free + self.loose)
        if math.prod(self.factors[j].count for j in varying) * len(self.factors) > _MOST_LISTED_CELLS:
            return None
        points = np.zeros((1, len(self.factors)))
        for j in varying:
            values = self.factors[j].grid()
            points = np.repeat(points, len(values), axis=0)
            points[:, j] = np.resize(values, len(points))
        return self._valid(points)

    def _valid(self, points: Floats) -> Floats:
        """Those that are in the region, once the equalities have given the factors that are not free."""
        if self.region is None:
            return points
        points[:, self.tied], valid = self.region.from_free(points[:, self.free])
        return points[valid]

    def _spread(self, n: int, key: Columns) -> Floats:
        """Up to n rows that differ in the `key` columns. Corners take half of them if that is all, or else a fifth."""
        corners = _distinct(self.rng.permutation(self._corners(2 * n)), key=key)
        corners = corners if len(corners) <= n // 2 else corners[: n // 5]
        found = _distinct(corners, self._edges(corners, min(n // 6, _MOST_EDGE_POINTS)), key=key)
        for batch in self._inside(n):
            found, before = _distinct(found, batch, key=key), len(found)
            if len(found) >= n or len(found) - before <= len(batch) // 50:
                break
        return found[:n]

    def _corners(self, most: int) -> Floats:
        """The region's corners crossed with the loose factors' ends and levels: all, or `most` of them evenly."""
        own = np.empty((1, 0))
        if self.region:
            own, found = self.region.rounded(self.region.corners)
            own = own[found]
        choices = [own, *(self.factors[j].extremes[:, None] for j in self.loose)]
        sizes = np.array([len(choice) for choice in choices])
        if math.prod(sizes.tolist()) <= most:
            picks = np.array(list(itertools.product(*map(range, sizes))), dtype=np.intp).reshape(-1, len(sizes))
        else:
            unit = qmc.Sobol(len(sizes), rng=self.rng).random_base2(math.ceil(math.log2(most)))
            picks = _distinct(np.floor(unit * sizes)).astype(np.intp)[:most]
        points = np.empty((len(picks), len(self.factors)))
        points[:, self.tied + self.loose] = np.hstack([choice[picks[:, k]] for k, choice in enumerate(choices)])
        return points

    def _edges(self, corners: Floats, count: int) -> Floats:
        """Corners with one direction let go: a loose factor, or an edge of the region."""
        directions = [j for j in self.loose if not self.factors[j].labels] + self.free
        if not (len(corners) and directions):
            return corners[:0]
        points, along = corners[self.rng.integers(len(corners), size=count)], np.resize(directions, count)
        for j in self.loose:
            points[along == j, j] = self.factors[j].from_unit(self.rng.random(np.sum(along == j)))
        if self.region:
            places = np.flatnonzero(np.isin(along, self.free))
            moved, found = self.region.rounded(self.region.on_edges(len(places)))
            points[places[found, None], self.tied] = moved[found]
        return points

    def _inside(self, n: int) -> Iterator[Floats]:
        """Batches of a scrambled Sobol' sequence over the box around the region, without the points that miss it."""
        varying, size = self.free + self.loose, 2 ** math.ceil(math.log2(min(max(2 * n, 2**14), 2**17)))
        sobol, limits = qmc.Sobol(max(len(varying), 1), rng=self.rng), {}
        if self.region:
            ends = zip(self.region.corners.min(axis=0), self.region.corners.max(axis=0), strict=True)
            limits = dict(zip(self.tied, ends, strict=True))
        is_thin = False
        while True:
            points = np.empty((size, len(self.factors)))
            for j, unit in zip(varying, sobol.random(size).T, strict=False):
                points[:, j] = self.factors[j].from_unit(unit, *limits.get(j, ()))
            if not is_thin:
                hits = self._valid(points)
                is_thin = len(hits) < _LEAST_HITS * size
            if is_thin and self.region:
                hits = points[: max(n, 256)]
                hits[:, self.tied], found = self.region.rounded(self.region.inside(len(hits)))
                hits = hits[found]
            yield hits

    def _refuse(self) -> Floats:
        assert self.region is not None
        texts = " together with ".join(dict.fromkeys(repr(each.text) for each in self.region.constraints))
        raise InputError(f"Found no candidate on the factors' steps that meets {texts}. Loosen it, or use finer steps.")


def _distinct(*parts: Floats, key: Columns = slice(None)) -> Floats:
    """The first row for each value of the `key` columns."""
    rows = np.concatenate(parts)
    return rows[np.sort(np.unique(rows[:, key] + 0.0, axis=0, return_index=True)[1])]
