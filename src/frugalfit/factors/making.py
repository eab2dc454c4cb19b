"""From factors and constraints to a table of candidates."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from frugalfit.arguments import check_count
from frugalfit.arrays import Floats, Seed
from frugalfit.errors import InputError
from frugalfit.factors.constraints import parse
from frugalfit.factors.drawing import fair_draw
from frugalfit.factors.factor import Factor
from frugalfit.factors.filling import Filler
from frugalfit.factors.reading import read_factors
from frugalfit.limits import MAX_CANDIDATES
from frugalfit.tables.habits import Habits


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

    If any factor has a distribution, the pool is instead a fair draw of `n` rows, with no added corners, in which
    rows may repeat. Only then is a mean or a share over the pool one over the inputs.

    Args:
        factors: A mapping from each name to `(low, high)`, `(low, high, step)`, a list of levels, or a dict with the
            fields low, high, step, levels, scale, distribution, mean and sd. Or a table (a path or a frame) with those
            columns and name.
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
    rng = np.random.default_rng(rng)
    points = fair_draw(known, constraints, n, rng) if is_fair(known) else Filler(known, constraints, rng).fill(n)
    return pl.DataFrame([_column(factor, values) for factor, values in zip(known, points.T, strict=True)])


def is_fair(factors: Sequence[Factor]) -> bool:
    """Whether a pool of these factors is a random draw from their distributions. Otherwise it spans their ranges."""
    return any(factor.has_distribution for factor in factors)


def _listed(texts: str | Sequence[str] | None) -> Sequence[str]:
    return texts if isinstance(texts, list | tuple) else [] if texts is None else [texts]  # type: ignore[list-item]


def _column(factor: Factor, values: Floats) -> pl.Series:
    """Return a factor's values as a column: text for levels of text, and integers where every step is whole."""
    if factor.labels:
        return pl.Series(factor.name, factor.labels).gather(values.astype(np.intp))
    is_whole = factor.is_discrete and (values == values.round()).all() and np.abs(values).max() < 2**53
    return pl.Series(factor.name, values.astype(np.int64) if is_whole else values)
