"""The settings that can be made: factors with their ranges and steps, the rules between them, and defined columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from frugalfit.arguments import check_count
from frugalfit.arrays import Floats, Mask, Seed
from frugalfit.errors import InputError
from frugalfit.factors.constraints import parse, parse_formulas
from frugalfit.factors.correlations import Copula
from frugalfit.factors.drawing import fair_draw
from frugalfit.factors.factor import Factor
from frugalfit.factors.filling import Filler, InnerFiller
from frugalfit.factors.formulas import formula_column
from frugalfit.factors.reading import read_factors
from frugalfit.limits import MAX_CANDIDATES
from frugalfit.tables.cells import COMMA_OR_THOUSANDS, number_in
from frugalfit.tables.habits import Habits
from frugalfit.tables.table import header_key
from frugalfit.wording import listed

Texts: TypeAlias = str | Sequence[str] | None


class Space:
    """Ranges of factors, to pass to `learn` or `Campaign.create` in place of a pool.

    A search then looks anywhere within them in every round. Under the other goals, or if any factor has a
    distribution, the space gives one fixed pool.

    Args:
        factors: The factors, as `candidates` takes them.
        mixture: Factors that sum to a total, as in "a + b + c = 100", or several such.
        where: A linear constraint such as "a <= 0.6 * b", or several.
        define: A known column such as "price = 2 * a + b", or several. Rules, specs and goals can name it.
        correlation: Factors that vary together, as in "load, wind = 0.6" or `{("load", "wind"): 0.6}`, or several such.
        size: How many rows the pool starts with. By default that follows from the goal.
        habits: How a table of factors was saved, where that is ambiguous.
    """

    def __init__(
        self,
        factors: Any,
        *,
        mixture: Texts = None,
        where: Texts = None,
        define: Texts = None,
        correlation: Texts | Mapping[tuple[str, str], float] = None,
        size: int | None = None,
        habits: Habits | None = None,
    ) -> None:
        self.factors = read_factors(factors, habits)
        self.mixture, self.where, self.define = as_texts(mixture), as_texts(where), as_texts(define)
        self.size = None if size is None else check_size("size", size)
        self.copula = Copula.of(correlation, self.factors)
        self.formulas = parse_formulas(self.define, self.factors)
        totals = [each for text in self.mixture for each in parse(text, self.factors, self.formulas)]
        if unequal := [each.text for each in totals if each.relation != "="]:
            raise InputError(
                f"The mixture {unequal[0]!r} has no total. Write it as 'a + b = 100', or pass it to where."
            )
        self.constraints = totals + [each for text in self.where for each in parse(text, self.factors, self.formulas)]

    def __repr__(self) -> str:
        parts = [f"{factor.name}: {factor.in_words()}" for factor in self.factors]
        return f"Space({'; '.join([*parts, *self.mixture, *self.where, *self.define, *self.copula.texts])})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Space) and self.to_record() == other.to_record()

    def __hash__(self) -> int:
        return hash(repr(self))

    @property
    def names(self) -> list[str]:
        """The factors' names."""
        return [factor.name for factor in self.factors]

    @property
    def columns(self) -> list[str]:
        """The factors' names, and then those of the defined columns."""
        return self.names + [formula.name for formula in self.formulas]

    @property
    def has_distributions(self) -> bool:
        """Whether the user said how likely the settings are, so that a pool must be a fair draw of them."""
        return bool(self.copula.pairs) or any(factor.has_distribution for factor in self.factors)

    def factor(self, name: str) -> Factor:
        """Look up a factor, whatever the letter case of its name."""
        alike = [each for each in self.factors if header_key(each.name) == header_key(name)]
        if not alike:
            raise InputError(f"There is no factor {name!r}. The factors are {listed(self.names, 12)}.")
        return next((each for each in alike if each.name == name), alike[0])

    def changed(self, factors: Sequence[Factor] = (), **rules: Any) -> "Space":
        """Return a copy in which these factors replace those of the same names, and `rules` replace those arguments."""
        new = {self.factor(each.name).name: each for each in factors}
        kept: dict[str, Any] = {"mixture": self.mixture, "where": self.where, "define": self.define, "size": self.size}
        kept["correlation"] = self.copula.texts
        return Space([replace(new.get(each.name, each), name=each.name) for each in self.factors], **kept | rules)

    def at(self, settings: Mapping[str, Any]) -> "Space":
        """Return the part of the space in which some factors have given values. A number may be given as text."""
        fixed = []
        for name, given in settings.items():
            factor = self.factor(name)
            if not factor.labels and re.fullmatch(COMMA_OR_THOUSANDS, str(given).strip()):
                raise InputError(f"{factor.name} = {given} may be a decimal or thousands. Write it with no comma.")
            value = str(given) if factor.labels else number_in(str(given))
            if not (value in factor.labels or (isinstance(value, float) and factor.allows(np.array([value]))[0])):
                raise InputError(f"No row can have {factor.name} = {given}, since it takes {factor.in_words()}.")
            fixed.append(Factor.of_levels(factor.name, [value]))
        return self.changed(fixed)

    def draw(self, n: int, rng: Seed = None, *, even: bool = False, corners: bool = True) -> pl.DataFrame:
        """Return `n` different rows that span the space, corners included, or all of its rows if they are no more.

        Without `corners`, the rows are spread evenly and the boundary gets none of its own.
        With `even`, or if any factor has a distribution, return a fair draw instead, in which rows may repeat.
        """
        n, rng = check_size("n", n), np.random.default_rng(rng)
        if even or self.has_distributions:
            return self.frame(fair_draw(self.factors, self.constraints, self.copula, n, rng))
        return self.frame((Filler if corners else InnerFiller)(self.factors, self.constraints, rng).fill(n))

    def frame(self, points: Floats) -> pl.DataFrame:
        """Turn points, which have a number for each factor, into a table with the space's `columns`."""
        columns = [_column(factor, values) for factor, values in zip(self.factors, points.T, strict=True)]
        return pl.DataFrame([*columns, *(formula_column(formula, points) for formula in self.formulas)])

    def points(self, frame: pl.DataFrame) -> Floats:
        """Turn a table of settings into points. A level of text that its factor lacks becomes NaN."""
        columns = [
            frame[each.name].cast(pl.String).replace_strict(each.labels, each.levels, default=None)
            if each.labels
            else frame[each.name]
            for each in self.factors
        ]
        return np.column_stack([values.cast(pl.Float64).to_numpy() for values in columns])

    def allows(self, frame: pl.DataFrame) -> Mask:
        """Return whether each row keeps exactly to the ranges, steps, mixtures and rules."""
        points = self.points(frame)
        by_factor = [factor.allows(values) for factor, values in zip(self.factors, points.T, strict=True)]
        return np.all(by_factor + [each.holds(np.nan_to_num(points)) for each in self.constraints], axis=0)

    def encloses(self, frame: pl.DataFrame) -> Mask:
        """Return whether each row is within the ranges and the limits. It may be off the steps, or a mixture's total."""
        points = self.points(frame)
        by_factor = [(f.low <= values) & (values <= f.high) for f, values in zip(self.factors, points.T, strict=True)]
        limits = [each.holds(np.nan_to_num(points)) for each in self.constraints if each.relation != "="]
        return np.all(by_factor + limits, axis=0)

    def to_record(self) -> dict[str, Any]:
        """Return the arguments that make this space again, in a form that JSON can hold."""
        factors = [factor.to_record() for factor in self.factors]
        return {
            "factors": factors,
            "mixture": self.mixture,
            "where": self.where,
            "define": self.define,
            "correlation": self.copula.texts,
            "size": self.size,
        }


def check_size(name: str, rows: int) -> int:
    """Return the number of rows for a pool, and refuse one that is no count or is too large."""
    if (rows := check_count(name, rows)) > MAX_CANDIDATES:
        raise InputError(
            f"{name} is {rows:,}, and the limit is {MAX_CANDIDATES:,}. A few thousand rows are usually enough."
        )
    return rows


def as_texts(texts: Texts) -> list[str]:
    """Turn None, one rule or several into a list. One that is no text is kept as it is, for the parser to refuse."""
    if texts is None:
        return []
    return list(texts) if isinstance(texts, list | tuple) else [texts]  # type: ignore[list-item]


def _column(factor: Factor, values: Floats) -> pl.Series:
    """Return a factor's values as a column: text for levels of text, and integers where every step is whole."""
    if factor.labels:
        return pl.Series(factor.name, factor.labels).gather(values.astype(np.intp))
    is_whole = factor.is_discrete and (values == values.round()).all() and np.abs(values).max(initial=0) < 2**53
    return pl.Series(factor.name, values.astype(np.int64) if is_whole else values)


def candidates(
    factors: Any,
    n: int,
    *,
    mixture: Texts = None,
    where: Texts = None,
    correlation: Texts | Mapping[tuple[str, str], float] = None,
    rng: Seed = None,
    habits: Habits | None = None,
) -> pl.DataFrame:
    """Return a pool of `n` different rows that spans the factors' ranges, or all possible rows if they are no more.

    If any factor has a distribution, the pool is instead a fair draw of `n` rows, with no added corners, in which
    rows may repeat. Only then is a mean or a share over the pool one over the inputs.

    Args:
        factors: A mapping from each name to `(low, high)`, `(low, high, step)`, a list of levels, a frozen SciPy
            distribution, or a dict with the fields low, high, step, levels, scale, distribution, mean and sd. Or a table
            (a path or a frame) with those columns and name.
        n: How many rows to make.
        mixture: Factors that sum to a total, as in "a + b + c = 100", or several such.
        where: A linear constraint such as "a <= 0.6 * b", or several. They are parsed, and never run as code.
        correlation: Factors that vary together, as in "load, wind = 0.6" or `{("load", "wind"): 0.6}`, or several such.
        rng: A seed or a generator.
        habits: How the table was saved, where that is ambiguous.
    """
    n = check_size("n", n)
    return Space(factors, mixture=mixture, where=where, correlation=correlation, habits=habits).draw(n, rng)
