"""One factor, and the values that it may take."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from frugalfit.arrays import Floats, Mask
from frugalfit.errors import InputError
from frugalfit.wording import listed

# A distribution with no end is cut where this share lies beyond, which no pool is large enough to reach.
_TAIL = 1e-10
# Ends that leave less than this share of a distribution between them are taken for a mistake.
_LEAST_MASS = 1e-6
# A normal factor spans 9 times the distance between its quartiles. A Cauchy one spans billions.
_MOST_QUARTILE_RANGES = 100


@dataclass(frozen=True)
class Factor:
    """A setting that takes values from a range, or from a list of `levels`.

    Levels of text are handled as the numbers 0, 1, 2..., and `labels` has their text.
    """

    name: str
    low: float
    high: float
    step: float | None = None
    log: bool = False
    levels: tuple[float, ...] = ()
    labels: tuple[str, ...] = ()
    digits: int = 3
    """With no step, how many digits of the range's width, or on a log scale of the value, are kept."""
    distribution_fields: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """What the user said of its distribution, from which that is made again exactly."""
    distribution: Any = None
    """SciPy's distribution, truncated to `low` and `high`. If None, values are uniform on the factor's scale."""

    @classmethod
    def of_range(cls, name: str, low: Any, high: Any, step: Any = None, scale: str | None = None) -> "Factor":
        """Make a factor that runs from `low` to `high`. With a step, it ends at the last step within that range."""
        try:
            low, high, step = float(low), float(high), None if step is None else float(step)
        except (TypeError, ValueError):
            raise InputError(f"Factor {name!r} needs numbers for low and high, or else levels. Give them.") from None
        scale = str(scale or "linear").lower()
        if not (math.isfinite(high - low) and low <= high):
            raise InputError(f"Factor {name!r} runs from {low:g} to {high:g}. Give a finite low, no higher than high.")
        if step is not None and not (math.isfinite(step) and step > 0 and (step <= high - low or low == high)):
            raise InputError(f"Factor {name!r} has a step of {step:g}. Give one above 0, and within its range.")
        if scale not in ("linear", "log"):
            raise InputError(f"Factor {name!r} has the scale {scale!r}. Write log, or leave it empty.")
        if scale == "log" and low <= 0:
            raise InputError(f"Factor {name!r} has a log scale, so its low must be above 0, not {low:g}. Raise it.")
        if low == high:
            return cls(name, low, high, levels=(low,))
        if step:
            high = float(tidy(low + step * math.floor((high - low) / step + 1e-9), high - low))
        return cls(name, low, high, step, scale == "log")

    @classmethod
    def of_distribution(
        cls, name: str, distribution: Any, low: Any, high: Any, step: Any, scale: str | None
    ) -> "Factor":
        """Make a factor from SciPy's distribution, which is truncated to `low` and `high` where those are not None."""
        least, most = float(distribution.ppf(_TAIL)), float(distribution.isf(_TAIL))
        is_lognormal = distribution.dist.name == "lognorm" and least > 0
        if hasattr(distribution.dist, "pmf") and not hasattr(distribution.dist, "xk"):
            # A count is a whole number of steps from its least value.
            low, step = least if low is None else low, 1 if step is None else step
        if not (math.isfinite(most - least) and least < most):
            raise InputError(f"Factor {name!r} has an sd too small or too large beside its mean. Check both.")
        if scale and str(scale).lower() != "linear" and not is_lognormal:
            raise InputError(f"Factor {name!r} has a distribution and a scale. Drop the scale, or make it lognormal.")
        try:
            ends = [default if end is None else float(end) for end, default in ((low, -math.inf), (high, math.inf))]
            step = None if step is None else float(step)
        except (TypeError, ValueError):
            raise InputError(f"Factor {name!r} needs numbers for low, high and step, or none. Mend them.") from None
        if not distribution.cdf(ends[1]) - distribution.cdf(ends[0]) >= _LEAST_MASS:
            raise InputError(
                f"Factor {name!r} has mean {distribution.mean():g} and sd {distribution.std():g}, so it almost never "
                f"lies from {ends[0]:g} to {ends[1]:g}. Check low and high, and that all four are in one unit."
            )
        if step and 0 < step < math.inf:
            origin = ends[0] if math.isfinite(ends[0]) else 0
            least, most = (float(tidy(origin + step * round((end - origin) / step), step)) for end in (least, most))
        low, high = max(ends[0], least), min(ends[1], most)
        factor = cls.of_range(name, low, high, step, "log" if is_lognormal and not step else None)
        return replace(factor, distribution=distribution)

    @classmethod
    def of_levels(cls, name: str, given: Any) -> "Factor":
        """Make a factor that takes the listed values. Unless all are finite numbers, all are taken as text."""
        given = given.tolist() if hasattr(given, "tolist") else given
        if not isinstance(given, Iterable):
            raise InputError(f"Factor {name!r} has the levels {given!r}. Give them as a list.")
        # The order of a set of texts differs from run to run, and so would the pool that a seed gives.
        levels = sorted(given, key=str) if isinstance(given, set | frozenset) else list(given)
        are_numbers = all(isinstance(x, Real) and not isinstance(x, bool) and math.isfinite(x) for x in levels)
        if not levels or len(set(map(float if are_numbers else str, levels))) < len(levels):
            raise InputError(f"Factor {name!r} has the levels {levels}. List at least one, and each only once.")
        if are_numbers:
            numbers = tuple(sorted(map(float, levels)))
            return cls(name, numbers[0], numbers[-1], levels=numbers)
        codes = tuple(map(float, range(len(levels))))
        return cls(name, 0, len(levels) - 1, levels=codes, labels=tuple(map(str, levels)))

    @property
    def has_distribution(self) -> bool:
        """Whether the user named a distribution, even a uniform one. That asks for a fair draw."""
        return bool(self.distribution_fields)

    @cached_property
    def width(self) -> float:
        """The size by which values are rounded. Where tails are so long that the range would be too coarse, it is less."""
        middle = float(np.diff(self.distribution.ppf([0.25, 0.75]))[0]) if self.distribution else 0
        return min(self.high - self.low, _MOST_QUARTILE_RANGES * middle or math.inf)

    @property
    def is_discrete(self) -> bool:
        return bool(self.step or self.levels)

    @property
    def is_uniform(self) -> bool:
        """Whether all its values are equally likely."""
        return not (self.distribution or self.log)

    @property
    def count(self) -> float:
        """How many values it can take, which is infinite for a range with no step."""
        return len(self.levels) or (round((self.high - self.low) / self.step) + 1 if self.step else math.inf)

    def grid(self) -> Floats:
        """Return every value of a discrete factor."""
        return np.array(self.levels) if self.levels else self.snap(np.linspace(self.low, self.high, int(self.count)))

    @property
    def extremes(self) -> Floats:
        """The values that it takes at the corners of the design: its two ends, or each of its levels of text."""
        return np.array(self.levels if self.labels else sorted({self.low, self.high}))

    def allows(self, values: Floats) -> Mask:
        """Return whether the factor can take each value."""
        is_within = (self.low <= values) & (values <= self.high)
        if not self.is_discrete:
            return is_within
        return is_within & (np.abs(self.snap(np.nan_to_num(values)) - values) <= 1e-9 * (self.high - self.low))

    def in_words(self) -> str:
        """Say which values the factor takes, as in "10 to 40 in steps of 5"."""
        if self.levels:
            return listed(self.labels or [f"{level:.10g}" for level in self.levels], 12)
        return f"{self.low:.10g} to {self.high:.10g}" + (f" in steps of {self.step:.10g}" if self.step else "")

    def to_record(self) -> dict[str, Any]:
        """Return the fields from which `read_factors` makes this factor again."""
        fields: dict[str, Any] = {"name": self.name}
        if self.levels:
            fields["levels"] = list(self.labels or self.levels)
        else:
            fields |= {"low": self.low, "high": self.high, "step": self.step, "scale": "log" if self.log else None}
        return fields | {"distribution": None, **self.distribution_fields}

    def finer(self) -> "Factor":
        """Return the same factor with one more digit kept."""
        return replace(self, digits=self.digits + 1)

    def spacing(self, values: Floats) -> Floats:
        """Return the distance between neighbouring allowed values, near each of these values."""
        if self.is_discrete:
            return np.full_like(values, self.step or np.diff(self.levels).max(initial=0))
        size = np.maximum(values, self.low) if self.log else np.full_like(values, self.width)
        return 10.0 ** (np.floor(np.log10(np.minimum(size, self.high - self.low)) + 1e-9) + 1 - self.digits)

    def snap(self, values: Floats) -> Floats:
        """Round each value to the nearest that the factor allows."""
        if self.levels:
            levels = np.array(self.levels)
            return levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, values)]
        spacing, origin = self.spacing(values), self.low if self.step else 0
        size = self.low if self.log else self.width
        snapped = tidy(origin + spacing * np.round((values - origin) / spacing), size)
        # The ends are allowed even where they have more digits than the rest.
        near = 0.5 * spacing
        return np.select([values <= self.low + near, values >= self.high - near], [self.low, self.high], snapped)

    def from_unit(self, unit: Floats, low: float | None = None, high: float | None = None) -> Floats:
        """Map uniform numbers in [0, 1) to allowed values from `low` to `high`, by the inverse distribution function."""
        if self.levels:
            return np.array(self.levels)[(unit * len(self.levels)).astype(np.intp)]
        low, high = self.low if low is None else max(low, self.low), self.high if high is None else high
        margin = (self.step or 0) / 2  # so that the ends get a whole step's chance, like the values between
        if self.distribution:
            below, within = self.distribution.cdf([np.nextafter(low - margin, -np.inf), high + margin])
            return self.snap(self.distribution.ppf(below + unit * (within - below)).clip(low, high))
        if self.log:
            return self.snap(low * (high / low) ** unit)
        return self.snap(low - margin + unit * (high - low + 2 * margin))


def tidy(values: Any, size: float) -> Floats:
    """Round away the error of binary arithmetic, so that 0.30000000000000004 is 0.3. Ten digits of `size` are kept."""
    return np.round(values, 10 - math.floor(math.log10(size or 1))) + 0.0
