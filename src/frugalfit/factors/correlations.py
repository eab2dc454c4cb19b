"""Factors that vary together, joined by a Gaussian copula.

Correlated normal numbers are drawn, and each is turned into its factor's value at the same quantile. So every factor
keeps its own distribution, and a correlation is that of the normal numbers. For normal factors it is Pearson's.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from frugalfit.arrays import Floats
from frugalfit.errors import InputError
from frugalfit.factors.factor import Factor
from frugalfit.fronts import option
from frugalfit.tables.habits import as_texts
from frugalfit.tables.table import header_key
from frugalfit.wording import listed


@dataclass(frozen=True)
class Copula:
    """The correlations between some pairs of factors. All other pairs have none."""

    names: Sequence[str]
    pairs: Mapping[tuple[int, int], float]
    """From two factors' numbers, the lower one first, to their correlation."""

    @classmethod
    def of(cls, given: Any, factors: Sequence[Factor]) -> "Copula":
        """Read texts such as "load, wind = 0.6", or a mapping from pairs of names to numbers."""
        if isinstance(given, Mapping):
            given = [
                f"{', '.join(map(str, pair)) if isinstance(pair, tuple) else pair} = {value}"
                for pair, value in given.items()
            ]
        pairs: dict[tuple[int, int], float] = {}
        for text in as_texts(given):
            pair, value = _parse(text, factors)
            if pairs.setdefault(pair, value) != value:
                raise InputError(f"{option('correlation', text, quoted=True)} gives a pair a second value. Keep one.")
        copula = cls([factor.name for factor in factors], pairs)
        if pairs and np.linalg.eigvalsh(copula._matrix)[0] < 1e-10:
            raise InputError(
                f"No factors can have all of the correlations {listed([repr(text) for text in copula.texts])}. "
                "A pair that is not named has 0, so name the other pairs too, or weaken these."
            )
        return copula

    @property
    def members(self) -> list[int]:
        """The numbers of the factors that are in any pair."""
        return sorted({j for pair in self.pairs for j in pair})

    @property
    def texts(self) -> list[str]:
        """The texts from which `of` makes this copula again."""
        return [f"{self.names[a]}, {self.names[b]} = {value!r}" for (a, b), value in self.pairs.items()]

    def join(self, units: Floats, varying: Sequence[int]) -> Floats:
        """Correlate independent uniform numbers in place. They have a column for each of the `varying` factors."""
        if members := self.members:
            columns, edge = [varying.index(j) for j in members], np.finfo(float).eps
            normals = ndtri(units[:, columns].clip(edge, 1 - edge)) @ np.linalg.cholesky(self._matrix).T
            units[:, columns] = ndtr(normals).clip(edge, 1 - edge)
        return units

    @property
    def _matrix(self) -> Floats:
        matrix = np.eye(len(self.names))
        for (a, b), value in self.pairs.items():
            matrix[a, b] = matrix[b, a] = value
        return matrix[np.ix_(self.members, self.members)]


def _parse(text: str, factors: Sequence[Factor]) -> tuple[tuple[int, int], float]:
    """Read text such as "load, wind = 0.6" as the two factors' numbers, the lower one first, and their correlation."""
    names, _, number = text.rpartition("=")
    subject, places = option("correlation", text, quoted=True), {header_key(f.name): j for j, f in enumerate(factors)}
    # A name may have a comma of its own, so each comma is tried as the one between the two names.
    splits = ((names[:k], names[k + 1 :]) for k, mark in enumerate(names) if mark == ",")
    pairs = ({places.get(header_key(name.strip()), -1) for name in split} for split in splits)
    if not (pair := next((sorted(each) for each in pairs if len(each) == 2 and -1 not in each), None)):
        raise InputError(
            f'{subject} does not name two factors. Write it as "a, b = 0.5". '
            f"The factors are {listed([factor.name for factor in factors], 12)}."
        )
    try:
        value = float(number)
    except ValueError:
        value = math.nan
    if not -1 < value < 1:
        raise InputError(f"{subject} needs a number above -1 and below 1. Correct it.")
    if unordered := [factors[j].name for j in pair if factors[j].labels]:
        raise InputError(f"{subject} names {unordered[0]!r}, whose levels are text and have no order. Leave it out.")
    return (pair[0], pair[1]), value
