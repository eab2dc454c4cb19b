"""A number with its interval."""

from typing import Any, NamedTuple


class Estimate(NamedTuple):
    """In the target's own units. With several targets, each part is an array.

    Attributes:
        value: The best estimate.
        low: The interval's lower limit.
        high: Its upper limit. The limits are infinite if the labels cannot support any.
    """

    value: Any
    low: Any
    high: Any
