"""What the labels are for. A goal chooses the next rows and gives the answer, and a stopping rule says when to stop."""

from typing import Any

from frugalfit.errors import InputError
from frugalfit.goals.goal import Goal
from frugalfit.goals.level_set import LevelSet
from frugalfit.goals.match import Match
from frugalfit.goals.pareto import Pareto
from frugalfit.goals.predict import Predict
from frugalfit.goals.search import Maximize, Minimize
from frugalfit.goals.share import Share
from frugalfit.goals.stopping import Stop
from frugalfit.goals.total import Audit, Mean
from frugalfit.inference.spec import Spec, as_specs
from frugalfit.records import kinds_of

__all__ = [
    "GOALS",
    "Audit",
    "Goal",
    "LevelSet",
    "Match",
    "Maximize",
    "Mean",
    "Minimize",
    "Pareto",
    "Predict",
    "Share",
    "Spec",
    "Stop",
    "as_goal",
]

GOALS: dict[str, type[Goal]] = kinds_of(
    Predict,
    Maximize,
    Minimize,
    Match,
    Pareto,
    LevelSet,
    Share,
    Mean,
    Audit,
)
"""Every goal, by the kind that it is stored under. Saved files, the command line and backtests all look goals up here."""
Goal.kinds = GOALS


def as_goal(goal: Any) -> Goal | None:
    """Check the user's `goal` argument. A `Spec`, or a list of them, means learning which rows meet it."""
    if goal is None or isinstance(goal, Goal):
        return goal
    if isinstance(goal, list | tuple) and any(isinstance(each, Goal) for each in goal):
        raise InputError("To trade off several goals, pass goal=Pareto(Maximize(...), Minimize(...), spec=...).")
    if isinstance(goal, Spec) or (isinstance(goal, list | tuple) and goal):
        return LevelSet(as_specs(goal))
    raise InputError(
        "goal must be Maximize(), Minimize(), Match(value), Pareto(...), Spec(...), Share(...), "
        f"Mean() or Audit(book), not {goal!r}."
    )
