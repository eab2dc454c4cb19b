"""Drawing a pool from the factors' distributions, given the constraints, so that its means are those of the inputs."""

from dataclasses import replace

import numpy as np
import scipy

from frugalfit.arrays import Floats
from frugalfit.errors import InputError
from frugalfit.factors.constraints import Constraint
from frugalfit.factors.correlations import Copula
from frugalfit.factors.factor import Factor
from frugalfit.factors.layout import Layout

# Values keep so many digits that rounding moves no mean or share by anything that labels could show.
_DIGITS = 7
# Rejection is given up after the trial batches if, at their rate of hits, it would need more than the most draws.
_BATCH, _TRIAL_BATCHES = 2**14, 4
_MOST_DRAWS = 2**23


def fair_draw(
    factors: list[Factor], constraints: list[Constraint], copula: Copula, n: int, rng: np.random.Generator
) -> Floats:
    """Draw n rows by passing scrambled Sobol' points through the copula and the inverse distribution functions.

    Points that break a constraint are rejected. Rows that repeat are kept, since dropping them would make likely rows
    too rare.
    """
    _refuse_totals_of_non_uniform_factors(factors, constraints, copula)
    layout = Layout([replace(factor, digits=_DIGITS) for factor in factors], constraints, rng)
    sobol, found, hits = scipy.stats.qmc.Sobol(max(len(layout.varying), 1), rng=rng), [], 0
    while hits < n:
        found.append(layout.valid(layout.from_unit(copula.join(sobol.random(_BATCH), layout.varying))))
        hits += len(found[-1])
        if len(found) >= _TRIAL_BATCHES and hits * _MOST_DRAWS < n * len(found) * _BATCH:
            return _by_hit_and_run(layout, copula, n)
    return np.concatenate(found)[:n]


def _refuse_totals_of_non_uniform_factors(factors: list[Factor], constraints: list[Constraint], copula: Copula) -> None:
    """Refuse an equality on a factor that has a correlation or a distribution, since solving it would change those."""
    for constraint in constraints:
        if constraint.relation != "=":
            continue
        if tied := [factors[j].name for j in copula.members if constraint.weights[j]]:
            raise InputError(
                f"{tied[0]!r} cannot both have a correlation and meet {constraint.text!r}. Drop one of them."
            )
        if non_uniform := [factors[j].name for j in np.flatnonzero(constraint.weights) if not factors[j].is_uniform]:
            raise InputError(
                f"{non_uniform[0]!r} cannot both keep its distribution or log scale and meet {constraint.text!r}. Give the "
                "parts plain ranges, or leave out the part that makes up the rest and limit the others' sum with <=."
            )


def _by_hit_and_run(layout: Layout, copula: Copula, n: int) -> Floats:
    """Draw n rows from a region that rejection hits too rarely.

    Hit-and-run is uniform over the region, so the constrained factors must have plain ranges.
    """
    region = layout.region
    assert region is not None
    unfit = [each.name for each in region.factors if not each.is_uniform or (each.is_discrete and each.count > 1)]
    if unfit := unfit + [layout.factors[j].name for j in copula.members if j in layout.constrained]:
        raise InputError(
            f"Too few random draws meet {region.rules} to make a pool of {n:,} rows, given the values that "
            f"{unfit[0]!r} can take. "
            "Loosen the rule, ask for fewer rows, narrow low and high, or give its factors plain ranges with no step."
        )
    units = scipy.stats.qmc.Sobol(len(layout.varying), rng=layout.rng).random_base2((n - 1).bit_length())[:n]
    points = layout.from_unit(copula.join(units, layout.varying))
    # The points that rounding cannot keep inside are few, unless the region is thinner than the digits.
    inside, found = region.rounded(region.inside(n + n // 20 + 10))
    if found.sum() < n:
        raise InputError(f"There is almost no room to meet {region.rules}. Loosen it, or write it with =.")
    points[:, layout.constrained] = inside[found][:n]
    return points
