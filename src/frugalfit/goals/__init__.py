"""What the labels are for. A goal chooses the next rows, and says how many more labels it needs."""

from typing import Any

from frugalfit.errors import InputError
from frugalfit.goals.boundary import Boundary
from frugalfit.goals.epsilon import Epsilon
from frugalfit.goals.error import Error
from frugalfit.goals.goal import Goal, Look
from frugalfit.goals.predict import Predict
from frugalfit.goals.search import Maximize, Minimize, Search
from frugalfit.goals.stop import Stop
from frugalfit.goals.total import Audit, Mean, Total
from frugalfit.inference.spec import Spec, as_specs
from frugalfit.records import kinds_of

__all__ = [
    "Audit", "Boundary", "Epsilon", "Error", "Goal", "Look", "Maximize", "Mean", "Minimize", "Predict", "Search", "Spec",
    "Stop", "Total", "as_goal",
]  # fmt: skip

Goal.kinds = kinds_of(Predict, Maximize, Minimize, Boundary, Mean, Audit)


def as_goal(goal: Any) -> Goal | None:
    """From the user's `goal` argument."""
    if goal is None or isinstance(goal, Goal):
        return goal
    if isinstance(goal, Spec) or (isinstance(goal, list | tuple) and goal):
        return Boundary(as_specs(goal))
    raise InputError(f"goal must be Maximize(), Minimize(), Spec(...), Mean() or Audit(book), not {goal!r}.")
