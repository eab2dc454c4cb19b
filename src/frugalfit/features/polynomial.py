"""A total-degree polynomial basis that stays well conditioned."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.polynomial.legendre import legvander

from frugalfit.arguments import check_count
from frugalfit.arrays import Block, Floats, dense
from frugalfit.errors import InputError
from frugalfit.features.base import FeatureMap
from frugalfit.limits import MAX_COLUMNS
from frugalfit.pool.base import Pool
from frugalfit.pool.tiles import report_non_finite, tiles

Term: TypeAlias = list[tuple[int, int]]
"""A product of powers, as pairs of a column's index and its power. So x0 * x2^3 is [(0, 1), (2, 3)]."""


@dataclass(frozen=True)
class Polynomial:
    """Pass as `features` to fit a polynomial of this total degree in the columns.

    Each column's range in the pool is mapped to [-1, 1], and the features are products of Legendre polynomials,
    named like `P2(x0)*P1(x1)`. The constant term is the model's intercept. A category enters through its levels'
    0/1 columns, against its commonest level, as in `P1(load)*wood=elm`. Powers that a column has too few distinct
    values to show are left out.
    """

    degree: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "degree", check_count("degree", self.degree))

    def fit(self, pool: Pool) -> "LegendreTerms":
        """Find each column's range in the pool, and the terms that its distinct values can support."""
        summaries = list(pool.map(partial(_summarise, most=self.degree + 1)))
        extremes = np.concatenate([extremes for extremes, _ in summaries])
        if not np.isfinite(extremes).all():
            report_non_finite(pool)
        # A column with k distinct values supports powers up to k - 1.
        distinct = [len(set().union(*found)) for found in zip(*(values for _, values in summaries), strict=True)]
        variables: list[Term] = []
        indicators: list[int] = []
        start = 0
        for column in pool.encoding.columns if pool.encoding else [None] * pool.shape[1]:
            span = range(start, start + (len(column.feature_names) if column else 1))
            if column and column.kind == "category":
                variables.append([(j, 1) for j in span[1:]])
                indicators += span
            else:
                variables += [[(j, power) for power in range(1, min(distinct[j], self.degree + 1))] for j in span]
            start = span.stop
        terms = list(itertools.islice(_products(variables, self.degree), MAX_COLUMNS + 1))
        if len(terms) > MAX_COLUMNS:
            raise InputError(
                f"A polynomial of degree {self.degree} in {pool.shape[1]} columns has more than {MAX_COLUMNS:,} terms, "
                "which is the limit. Lower the degree, or keep fewer columns."
            )
        terms.sort(key=lambda term: (sum(power for _, power in term), [(j, -power) for j, power in term]))
        low, high = extremes.min(axis=0), extremes.max(axis=0)
        return LegendreTerms(self.degree, terms or [[(0, 1)]], indicators, low, high, pool.column_names())


def _summarise(block: Block, _: int, *, most: int) -> tuple[Floats, list[set[float]]]:
    """Find each column's least and greatest value in a block, and collect its distinct values until there are `most`."""
    extremes, values = [], [set[float]() for _ in range(block.shape[1])]
    for tile in map(dense, tiles(block)):
        extremes += [tile.min(axis=0), tile.max(axis=0)]
        for column, found in zip(tile.T, values, strict=True):
            if len(found) < most:
                found.update(np.unique(column)[:most].tolist())
    return np.array([np.min(extremes, axis=0), np.max(extremes, axis=0)]), values


def _products(variables: list[Term], degree: int, first: int = 0) -> Iterator[Term]:
    """Yield each product, of total degree up to `degree`, that takes at most one factor from each variable.

    A variable is listed as its possible factors: a column's powers, or a category's levels. Those before `first` are skipped.
    """
    for k in range(first, len(variables) if degree else 0):
        for factor in (factor for factor in variables[k] if factor[1] <= degree):
            yield [factor]
            yield from ([factor, *rest] for rest in _products(variables, degree - factor[1], k + 1))


@dataclass(eq=False)
class LegendreTerms(FeatureMap):
    """A `Polynomial` that was fitted to a pool, whose columns range from `low` to `high`."""

    kind = "polynomial"
    degree: int
    terms: list[Term]
    indicators: list[int]
    """The columns of categories' levels. They stay 0 or 1, and are not mapped to [-1, 1]."""
    low: Floats
    high: Floats
    columns: list[str]

    def __post_init__(self) -> None:
        self.width, plain, columns = len(self.terms), set(self.indicators), self.columns
        self.names = [
            "*".join(columns[j] if j in plain else f"P{power}({columns[j]})" for j, power in term)
            for term in self.terms
        ]

    def transform(self, block: Block) -> Floats:
        centre, half_range = (self.high + self.low) / 2, np.where(self.high > self.low, (self.high - self.low) / 2, 1.0)
        centre[self.indicators], half_range[self.indicators] = 0, 1
        values = legvander(((dense(block) - centre) / half_range).T, self.degree)
        features = np.ones((self.width, block.shape[0]))
        for feature, term in zip(features, self.terms, strict=True):
            for column, power in term:
                feature *= values[column, :, power]
        return features.T

    def comes_from(self, features: object) -> bool:
        return features is self or features == Polynomial(self.degree)
