"""The distributions that a factor may have."""

import math
from typing import Any

from scipy import stats

from frugalfit.errors import InputError


def distribution_of(name: str, kind: Any, mean: Any, sd: Any) -> Any:
    """Return SciPy's distribution with this mean and sd, or None for a uniform one that has only a range."""
    if kind is None:
        raise InputError(f"Factor {name!r} has a mean or an sd, but no distribution. Name one, such as normal.")
    if (kind := str(kind).strip().lower()) not in ("uniform", "normal", "lognormal"):
        raise InputError(f"Factor {name!r} has the distribution {kind!r}. Write uniform, normal or lognormal.")
    if kind == "uniform" and mean is None and sd is None:
        return None
    try:
        mean, sd = float(mean), float(sd)
    except (TypeError, ValueError):
        raise InputError(f"Factor {name!r} is {kind}, so it needs numbers for mean and sd. Give both.") from None
    if not (math.isfinite(mean) and 0 < sd < math.inf):
        raise InputError(f"Factor {name!r} has mean {mean:g} and sd {sd:g}. Give a finite mean, and an sd above 0.")
    if kind == "uniform":
        return stats.uniform(mean - math.sqrt(3) * sd, math.sqrt(12) * sd)
    if kind == "normal":
        return stats.norm(mean, sd)
    if mean <= 0:
        raise InputError(
            f"Factor {name!r} is lognormal, so its mean must be above 0, not {mean:g}. "
            "Give the mean and sd of the factor itself, not of its logarithm."
        )
    ratio = math.hypot(1, sd / mean)  # of the mean to the median
    return stats.lognorm(math.sqrt(math.log1p(sd / mean * (sd / mean))), scale=mean / ratio)
