"""Estimates and chances in words, alike in the terminal and the report."""

import math
from collections.abc import Iterable

from frugalfit.inference.estimate import Estimate
from frugalfit.wording import percent, share, to_precision


def with_limits(estimate: Iterable[float], as_percent: bool = False) -> tuple[str, str | None]:
    """Write a value, and its limits if it has any: "3.1 to 4.0", or "at least 3.1" where the other side is open."""
    value, low, high = estimate
    if math.isfinite(low) == math.isfinite(high):
        text, *limits = to_precision((value, low, high), as_percent)
        return text, " to ".join(limits) if math.isfinite(low) else None
    limit = low if math.isfinite(low) else high
    # The digits follow the distance to the limit, as they would if the other side were as far.
    text, bound, _ = to_precision((value, limit, limit + 2 * abs(value - limit)), as_percent)
    return text, f"at {'least' if math.isfinite(low) else 'most'} {bound}"


def limits_in_words(estimate: Estimate, confidence: float, as_percent: bool = False) -> str:
    """Write a value with its limits, as in "3.5 (90% sure: 3.1 to 4.0)"."""
    value, limits = with_limits(estimate, as_percent)
    return f"{value} ({percent(confidence)} sure: {limits})" if limits else value


def estimate_in_words(estimate: Estimate, confidence: float, as_percent: bool = False) -> str:
    """Write an estimate as "exactly 12", or as "about 3.5" with its limits."""
    if estimate.low == estimate.high:
        return f"exactly {100 * estimate.value:.4g}%" if as_percent else f"exactly {estimate.value:,.12g}"
    return f"about {limits_in_words(estimate, confidence, as_percent)}"


def lacking(estimate: Estimate) -> str:
    """Name what an estimate with a `reason` lacks: its whole interval, or one of its limits."""
    if math.isfinite(estimate.low) == math.isfinite(estimate.high):
        return "interval"
    return "upper limit" if math.isfinite(estimate.low) else "lower limit"


def chance_in_words(chance: float) -> str:
    """Write a chance as a percentage. No model knows its far tails, so the smallest are only "under 1%"."""
    return "under 1%" if chance < 0.01 else share(chance)
