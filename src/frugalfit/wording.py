"""Numbers as people read them."""

import math


def percent(share: float) -> str:
    value = 100 * share
    if abs(value) >= 1e6:
        return f"{value:.0e}%"
    return f"{value:,.0f}%" if abs(value) >= 9.95 else f"{round(value, 6) + 0.0:.2g}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def figure(value: float) -> str:
    """Four significant digits, or a dash for what is not known."""
    if not math.isfinite(value):
        return "-"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value + 0.0:.4g}"
