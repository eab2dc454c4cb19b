"""A fair draw from the factors' distributions, given the constraints: means over it are means over the inputs."""

from dataclasses import replace

import numpy as np
from scipy.stats import qmc

from frugalfit.arrays import Floats
from frugalfit.errors import InputError
from frugalfit.factors.constraints import Constraint
from frugalfit.factors.factor import Factor
from frugalfit.factors.layout import Layout

# So many that rounding moves no mean or share by anything that labels could show.
_DIGITS = 7
_BATCH, _TRIAL_BATCHES = 2**14, 4
_MOST_DRAWS = 2**23


def fair_draw(factors: list[Factor], constraints: list[Constraint], n: int, rng: np.random.Generator) -> Floats:
    """Scrambled Sobol' points through the inverse distributions, less those that break a constraint.

    Rows that repeat are kept, since dropping them would make likely rows too rare.
    """
    _refuse_totals_of_uneven_factors(factors, constraints)
    layout = Layout([replace(factor, digits=_DIGITS) for factor in factors], constraints, rng)
    sobol, found, hits = qmc.Sobol(max(len(layout.varying), 1), rng=rng), [], 0
    while hits < n:
        found.append(layout.valid(layout.from_unit(sobol.random(_BATCH))))
        hits += len(found[-1])
        if len(found) >= _TRIAL_BATCHES and hits * _MOST_DRAWS < n * len(found) * _BATCH:
            return _walked(layout, n)
    return np.concatenate(found)[:n]


def _refuse_totals_of_uneven_factors(factors: list[Factor], constraints: list[Constraint]) -> None:
    for constraint in constraints:
        uneven = [
            each.name for each, weight in zip(factors, constraint.weights, strict=True) if weight and not each.is_even
        ]
        if uneven and constraint.relation == "=":
            raise InputError(
                f"{uneven[0]!r} cannot both keep its distribution or log scale and meet {constraint.text!r}. Give the "
                "parts plain ranges, or leave out the part that makes up the rest and limit the others' sum with <=."
            )


def _walked(layout: Layout, n: int) -> Floats:
    """A walk is even over a region, so it is fair to plain ranges alone."""
    region = layout.region
    assert region is not None
    if unfit := [each.name for each in region.factors if not each.is_even or (each.is_discrete and each.count > 1)]:
        raise InputError(
            f"Too few draws meet {region.rules} for a fair pool of {n:,} rows, given the values of {unfit[0]!r}. "
            "Loosen it, ask for fewer rows, narrow low and high, or give its factors plain ranges with no step."
        )
    points = layout.from_unit(qmc.Sobol(len(layout.varying), rng=layout.rng).random_base2((n - 1).bit_length())[:n])
    # The points that rounding cannot keep inside are few, unless the region is thinner than the digits.
    inside, found = region.rounded(region.inside(n + n // 20 + 10))
    if found.sum() < n:
        raise InputError(f"There is almost no room to meet {region.rules}. Loosen it, or write it with =.")
    points[:, layout.tied] = inside[found][:n]
    return points
