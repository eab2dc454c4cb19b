"""From factors and constraints to a table of candidates."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from frugalfit.arrays import Seed
from frugalfit.factors.space import Space, Texts, check_size
from frugalfit.tables.habits import Habits


def candidates(
    factors: Any,
    n: int,
    *,
    mixture: str | Sequence[str] | None = None,
    where: str | Sequence[str] | None = None,
    correlation: Texts | Mapping[tuple[str, str], float] = None,
    rng: Seed = None,
    habits: Habits | None = None,
) -> pl.DataFrame:
    """A pool of `n` different rows that spans the factors' ranges. If no more than `n` are possible, all of them.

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
