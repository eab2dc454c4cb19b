"""A number with its interval."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Estimate:
    """In the target's own units. With several targets, each part is an array. It unpacks as (value, low, high).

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
        value, low, high = np.array([tuple(part) for part in parts]).T
        return cls(value, low, high, [part.reason for part in parts])

    def over(self, count: int) -> "Estimate":
        return Estimate(self.value / count, self.low / count, self.high / count, self.reason)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.value, self.low, self.high))
