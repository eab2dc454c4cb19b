"""A total-degree polynomial basis that stays well conditioned."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import legvander

from frugalfit.arguments import check_count
from frugalfit.arrays import Block, Floats, dense
from frugalfit.features.base import FeatureMap
from frugalfit.limits import check_width
from frugalfit.pool.base import Pool
from frugalfit.pool.tiles import report_non_finite, tiles
from frugalfit.records import Record


@dataclass(frozen=True)
class Polynomial:
    """Pass as `features` to fit a polynomial of this total degree in the columns.

    Each column's range in the pool is mapped to [-1, 1], and the features are products of Legendre polynomials,
    named like `P2(x0)*P1(x1)`. The constant term is the model's intercept.
    """

    degree: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "degree", check_count("degree", self.degree))

    def fit(self, pool: Pool) -> "LegendreTerms":
        columns = pool.shape[1]
        check_width(
            math.comb(columns + self.degree, columns) - 1,
            f"A polynomial of degree {self.degree} in {columns} columns",
            "Lower the degree, or keep fewer columns.",
        )
        extremes = np.concatenate(list(pool.map(_extremes)))
        if not np.isfinite(extremes).all():
            report_non_finite(pool)
        return LegendreTerms(self.degree, extremes.min(axis=0), extremes.max(axis=0), pool.column_names())


def _extremes(block: Block, _: int) -> Floats:
    found = np.array([(tile.min(axis=0), tile.max(axis=0)) for tile in map(dense, tiles(block))])
    return np.array([found[:, 0].min(axis=0), found[:, 1].max(axis=0)])


class LegendreTerms(FeatureMap):
    def __init__(self, degree: int, low: Floats, high: Floats, columns: list[str]) -> None:
        self.degree, self.low, self.high, self.columns = degree, low, high, columns
        # A term is a list of (column, power).
        self._terms = [
            list(Counter(factors).items())
            for total in range(1, degree + 1)
            for factors in itertools.combinations_with_replacement(range(len(columns)), total)
        ]
        self.width = len(self._terms)
        self.names = ["*".join(f"P{power}({columns[j]})" for j, power in term) for term in self._terms]

    def transform(self, block: Block) -> Floats:
        half_range = np.where(self.high > self.low, (self.high - self.low) / 2, 1.0)
        values = legvander(((dense(block) - (self.high + self.low) / 2) / half_range).T, self.degree)
        features = np.ones((self.width, block.shape[0]))
        for feature, term in zip(features, self._terms, strict=True):
            for column, power in term:
                feature *= values[column, :, power]
        return features.T

    def comes_from(self, features: object) -> bool:
        return features is self or features == Polynomial(self.degree)

    def to_record(self) -> Record:
        bounds = {"low": self.low.tolist(), "high": self.high.tolist()}
        return {"kind": "polynomial", "degree": self.degree, "columns": self.columns, **bounds}

    @classmethod
    def from_record(cls, record: Record) -> "LegendreTerms":
        return cls(record["degree"], np.array(record["low"]), np.array(record["high"]), record["columns"])
