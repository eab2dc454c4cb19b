"""What labelled rows are worth to a search."""

import numpy as np

from frugalfit.arrays import Floats, Positions
from frugalfit.goals.search import Search


def attained(goal: Search, labels: Floats, positions: Positions) -> Floats:
    """Each row's value times the goal's sign, or -inf if it has no label or misses a spec. `labels` is (rows, targets)."""
    values = labels[:, goal.target] if goal.known is None else goal.known[positions]
    passes = np.all([np.isfinite(values), *(spec.is_met(labels[:, spec.target]) for spec in goal.spec)], axis=0)
    return np.where(passes, goal.sign * values, -np.inf)
