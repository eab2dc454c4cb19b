"""Estimates and chances in words, alike in the terminal and the report."""

import math
from collections.abc import Iterable

from frugalfit.inference.estimate import Estimate
from frugalfit.wording import share, to_precision


def with_limits(estimate: Iterable[float], as_percent: bool = False) -> tuple[str, str | None]:
    """The value, and its limits if it has any: "3.1 to 4.0", or "at least 3.1" where the other side is open."""
    value, low, high = estimate
    if math.isfinite(low) == math.isfinite(high):
        text, *limits = to_precision((value, low, high), as_percent)
        return text, " to ".join(limits) if math.isfinite(low) else None
    limit = low if math.isfinite(low) else high
    # The digits follow the distance to the limit, as they would if the other side were as far.
    text, bound, _ = to_precision((value, limit, limit + 2 * abs(value - limit)), as_percent)
    return text, f"at {'least' if math.isfinite(low) else 'most'} {bound}"


def lacking(estimate: Estimate) -> str:
    """What an estimate with a `reason` has none of."""
    if math.isfinite(estimate.low) == math.isfinite(estimate.high):
        return "interval"
    return "upper limit" if math.isfinite(estimate.low) else "lower limit"


def chance_in_words(chance: float) -> str:
    """No model knows its far tails."""
    return "under 1%" if chance < 0.01 else share(chance)
