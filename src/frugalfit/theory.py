"""How many labels the papers' theorems ask for.

The papers give orders of growth and no constants. The constants here are measured: each is the largest ratio of
labels needed to the formula that `make reproduce` finds, with a margin. They are no proof. For your own data,
`Model.labels_needed` is the better guide, and usually far smaller.
"""

import math

from frugalfit.arguments import check_count, check_epsilon, check_p, check_probability

LI_TAI_CONSTANT = 0.15
LEVERAGED_VOLUME_CONSTANT = 0.6


def li_tai_order(d: int, epsilon: float, p: float, n: int | None = None) -> float:
    """Return the order of growth of Li and Tai's budget: d^max(1, p/2) / eps^max(2, p), times a logarithm.

    The paper has a polylogarithmic factor. Here it is log(d / eps), or log(n) if n is given.
    """
    return d ** max(1, p / 2) / epsilon ** max(2, p) * max(1, math.log(d / epsilon if n is None else n))


def leveraged_volume_order(d: int, epsilon: float, delta: float) -> float:
    """Return the order of growth of leveraged volume sampling's budget: d log(d / delta) + d / (eps delta)."""
    return d * math.log(d / delta) + d / (epsilon * delta)


def li_tai_budget(d: int, epsilon: float, *, p: float = 2, delta: float = 0.1, n: int | None = None) -> int:
    """A budget with which `two-stage` meets guarantee (4) with probability 1 - delta. Give n for `one-stage`.

    The paper states its theorem for delta = 0.1. Below that, the budget is scaled by log(1 / delta), as is usual.
    """
    d, epsilon, delta = check_count("d", d), check_epsilon(epsilon), check_probability("delta", delta)
    order = li_tai_order(d, epsilon, check_p(p), None if n is None else check_count("n", n))
    return math.ceil(max(LI_TAI_CONSTANT * order * max(1, math.log10(1 / delta)), d + 3 * math.sqrt(d)))


def leveraged_volume_budget(d: int, epsilon: float, *, delta: float = 0.1) -> int:
    """A budget with which `leveraged-volume` is within 1 + epsilon of the least loss with probability 1 - delta."""
    d, epsilon, delta = check_count("d", d), check_epsilon(epsilon), check_probability("delta", delta)
    return max(math.ceil(LEVERAGED_VOLUME_CONSTANT * leveraged_volume_order(d, epsilon, delta)), d)
