"""The distributions that a factor may have, and the plain fields in which each is stored."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import scipy
from scipy.special import gammaln, ndtr

from frugalfit.errors import InputError

# A distribution that SciPy cannot make again from its name is stored as its quantiles at these levels. They follow the
# normal distribution's, so that the tails, where small shares lie, are as finely drawn as the middle.
_LEVELS = ndtr(np.linspace(-6, 6, 1201))


def is_scipy(given: Any) -> bool:
    """Say whether this is a distribution of SciPy's, of the classic kind or of the newer one, such as `Normal()`."""
    return hasattr(given, "ppf") or hasattr(given, "icdf")


def distribution_fields(name: str, kind: Any, mean: Any, sd: Any) -> dict[str, Any]:
    """Check what the user said of a factor's distribution, and return it as fields that JSON can hold."""
    if is_scipy(kind) or isinstance(kind, Mapping):
        if mean is not None or sd is not None:
            raise InputError(f"Factor {name!r} has a SciPy distribution, which sets its mean and sd. Leave them out.")
        return {"distribution": dict(kind) if isinstance(kind, Mapping) else _described(name, kind)}
    if kind is None:
        raise InputError(f"Factor {name!r} has a mean or an sd, but no distribution. Name one, such as normal.")
    if (kind := str(kind).strip().lower()) not in _BY_MOMENTS:
        *first, last = _BY_MOMENTS
        raise InputError(f"Factor {name!r} has the distribution {kind!r}. Write {', '.join(first)} or {last}.")
    if kind == "uniform" and mean is None and sd is None:
        return {"distribution": kind}
    try:
        mean, sd = float(mean), float(sd)
    except (TypeError, ValueError):
        raise InputError(f"Factor {name!r} is {kind}, so it needs numbers for mean and sd. Give both.") from None
    if not (math.isfinite(mean) and 0 < sd < math.inf):
        raise InputError(f"Factor {name!r} has mean {mean:g} and sd {sd:g}. Give a finite mean, and an sd above 0.")
    if kind in ("lognormal", "weibull") and mean <= 0:
        contrast = ", not of its logarithm" if kind == "lognormal" else ""
        raise InputError(
            f"Factor {name!r} is {kind}, so its mean must be above 0, not {mean:g}. "
            f"Give the mean and sd of the factor itself{contrast}."
        )
    return {"distribution": kind, "mean": mean, "sd": sd}


def distribution_of(name: str, fields: Mapping[str, Any]) -> Any:
    """Return SciPy's distribution for `distribution_fields`, or None for a uniform one that has only a range."""
    if isinstance(kind := fields["distribution"], str) and "mean" not in fields:
        return None
    try:
        if isinstance(kind, str):
            return _BY_MOMENTS[kind](fields["mean"], fields["sd"])
        if "values" in kind:
            return scipy.stats.rv_discrete(values=(kind["values"], kind["chances"]))()
        if "edges" in kind:
            return scipy.stats.rv_histogram((kind["chances"], kind["edges"]), density=False)()
        if family := _family(kind["scipy"]):
            law = family(*kind["args"], **kind["kwds"])
            if math.isfinite(law.median()):  # SciPy gives NaN for parameters that are out of range.
                return law
    except (KeyError, TypeError, ValueError):
        pass
    raise InputError(f"Factor {name!r} has a distribution that cannot be made from its parameters. Check them.")


def _family(name: str) -> Any:
    """Look up one of SciPy's families. A stored name can reach nothing else in that package."""
    family = vars(scipy.stats).get(name)
    return family if isinstance(family, scipy.stats.rv_continuous | scipy.stats.rv_discrete) else None


def _described(name: str, law: Any) -> dict[str, Any]:
    """Describe a distribution by its family and parameters, or failing that by a table."""
    try:
        law = law() if isinstance(law, scipy.stats.rv_continuous | scipy.stats.rv_discrete) else law
        family = getattr(law, "dist", None)
        if family and type(_family(family.name)) is type(family):
            args, kwds = list(map(float, law.args)), {key: float(value) for key, value in law.kwds.items()}
            return {"scipy": family.name, "args": args, "kwds": kwds}
        quantiles = np.asarray((law.ppf if hasattr(law, "ppf") else law.icdf)(_LEVELS), float).reshape(len(_LEVELS))
    except (TypeError, ValueError):
        raise InputError(
            f"Factor {name!r} needs one distribution with a number for each parameter, as in stats.gamma(2, scale=5)."
        ) from None
    if not np.isfinite(quantiles).all():
        raise InputError(f"Factor {name!r} has a distribution that cannot be made from its parameters. Check them.")
    values = np.unique(quantiles)
    chances = np.diff(np.r_[0, law.cdf(values[:-1]), 1])
    if hasattr(family or law, "xk") or len(values) < len(quantiles) / 2:
        return {"values": values.tolist(), "chances": chances.tolist()}
    return {"edges": values.tolist(), "chances": chances[1:].tolist()}


def _lognormal(mean: float, sd: float) -> Any:
    """Return the lognormal distribution with this mean and sd. Its logarithm has the variance log(1 + (sd / mean)^2)."""
    median = mean / math.hypot(1, sd / mean)
    return scipy.stats.lognorm(math.sqrt(math.log1p(sd / mean * (sd / mean))), scale=median)


def _gumbel(mean: float, sd: float) -> Any:
    """Return the distribution of a largest value, such as a year's highest load."""
    scale = sd * math.sqrt(6) / math.pi
    return scipy.stats.gumbel_r(mean - np.euler_gamma * scale, scale)


def _weibull(mean: float, sd: float) -> Any:
    """Return the Weibull distribution that starts at 0. Its shape k solves G(1 + 2/k) / G(1 + 1/k)^2 = 1 + (sd / mean)^2."""
    wanted = math.log1p(sd / mean * (sd / mean))
    inverse = scipy.optimize.brentq(lambda t: gammaln(1 + 2 * t) - 2 * gammaln(1 + t) - wanted, 1e-7, 50, xtol=1e-15)
    return scipy.stats.weibull_min(1 / inverse, scale=mean / math.gamma(1 + inverse))


_BY_MOMENTS: dict[str, Callable[[float, float], Any]] = {
    "uniform": lambda mean, sd: scipy.stats.uniform(mean - math.sqrt(3) * sd, math.sqrt(12) * sd),
    "normal": lambda mean, sd: scipy.stats.norm(mean, sd),
    "lognormal": _lognormal,
    "gumbel": _gumbel,
    "weibull": _weibull,
}
"""The distributions that are named in words, each made from its mean and its sd."""
