"""A number with its interval."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Estimate:
    """A value and its confidence interval, in the target's own units. It unpacks as (value, low, high).

    With several targets, each part is an array.
    Where one number is wanted, it gives its value: in `float(estimate)`, `round(estimate, 1)` and `f"{estimate:.2f}"`.

    Attributes:
        value: The best estimate.
        low: The interval's lower limit.
        high: Its upper limit.
        reason: Why a limit is infinite, in a few words, or None.
    """

    value: Any
    low: Any
    high: Any
    reason: Any = None

    @classmethod
    def stacked(cls, parts: Sequence["Estimate"]) -> "Estimate":
        """Join the estimates of several targets into one whose parts are arrays."""
        value, low, high = np.array([tuple(part) for part in parts]).T
        return cls(value, low, high, [part.reason for part in parts])

    def over(self, count: int) -> "Estimate":
        """Divide the value and its limits by `count`, which turns a total into a mean."""
        return Estimate(self.value / count, self.low / count, self.high / count, self.reason)

    def to_record(self) -> dict[str, float | None]:
        """Return one target's value and limits for JSON, which has null in place of NaN and infinity."""
        parts = zip(("value", "low", "high"), self, strict=True)
        return {name: float(number) if np.isfinite(number) else None for name, number in parts}

    def __iter__(self) -> Iterator[Any]:
        return iter((self.value, self.low, self.high))

    def __float__(self) -> float:
        if np.size(self.value) != 1:
            raise TypeError(f"This estimate is for {np.size(self.value)} targets. Pick one, as in estimate.value[0].")
        return float(np.ravel(self.value)[0])

    def __round__(self, digits: int | None = None) -> Any:
        return np.round(self.value, digits or 0) if np.ndim(self.value) else round(float(self), digits)

    def __format__(self, spec: str) -> str:
        if not spec:
            return str(self)
        if np.ndim(self.value):
            return f"[{', '.join(format(value, spec) for value in self.value)}]"
        return format(self.value, spec)
