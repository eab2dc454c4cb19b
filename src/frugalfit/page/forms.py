"""Reading the request's form into the arguments of `Campaign`'s methods."""

import math
from typing import Any

from flask import request

from frugalfit.errors import InputError
from frugalfit.factors.reading import FACTOR_FIELDS
from frugalfit.fronts import HABITS
from frugalfit.goals import Goal
from frugalfit.goals.text import goal_class
from frugalfit.inference.spec import Comparison
from frugalfit.page.front import CONTROLS, takes_limits
from frugalfit.tables.habits import DateOrder, Decimal, Habits
from frugalfit.views.goals import GoalLine

_ENUMS = {"decimal": Decimal, "dates": DateOrder}


def text(name: str) -> str:
    return request.values.get(name, "").strip()


def number(name: str, what: str) -> float | None:
    """Read a number, or None from an empty field. A whole number comes as an int. `what` names it in a refusal."""
    if not (typed := text(name)):
        return None
    if not math.isfinite(value := request.values.get(name, math.nan, float)):
        raise InputError(f"{what} is {typed[:40]!r}, which is no number. Write it as 12 or 0.5.")
    return int(value) if value % 1 == 0 else value


def lines(*names: str) -> list[tuple[str, ...]]:
    """Read a table whose every line has a field of each of these names. Lines that are wholly empty are left out."""
    found = zip(*(map(str.strip, request.form.getlist(name)) for name in names), strict=False)
    return [line for line in found if any(line)]


def options(*names: str) -> dict[str, Any]:
    """Read the `CONTROLS` with these names. Those that were left empty are left out."""
    found: dict[str, Any] = {}
    for name in filter(text, names):
        control = CONTROLS[name]
        if control.kind in ("list", "lines"):
            items = text(name).split(";" if control.kind == "list" else "\n")
            found[name] = [item.strip() for item in items if item.strip()]
        elif control.kind == "number":
            found[name] = number(name, f"“{control.label}”")
        elif control.choices and text(name) not in control.choices:
            raise InputError(f"“{control.label}” has no choice {text(name)[:40]!r}. Load the page again.")
        else:
            found[name] = True if control.kind == "switch" else text(name)
    return found


def habits() -> Habits:
    """Read what the form says of how its file was saved."""
    given = options(*HABITS)
    given.update({name: kind(given[name]) for name, kind in _ENUMS.items() if name in given})
    return Habits(**given)


def factors() -> list[dict[str, str]]:
    """Read the table of factors, as `Space` takes it."""
    found = lines(*(f"factor_{field}" for field in FACTOR_FIELDS))
    return [{field: value for field, value in zip(FACTOR_FIELDS, line, strict=True) if value} for line in found]


def goal_options() -> dict[str, Any]:
    """Read the goals, the specs and the book column. The form hides those that its goal does not take."""
    goals = [GoalLine(*line) for line in lines("goal", "goal_name", "goal_value") if line[0]]
    if not goals:
        raise InputError("The study needs a goal. Choose what the results are for.")
    kind = goal_class(goals[0].word) or Goal
    if "NAME" in kind.usage:
        goals += [GoalLine(*line) for line in lines("other_goal", "other_goal_name", "other_goal_value")]
    limits = lines("spec_name", "spec_low", "spec_high") if takes_limits(kind) else []
    return {
        "goal": [str(goal) for goal in goals],
        "spec": [_spec(*line) for line in limits if any(line[1:])],
        "book": (text("book") or None) if kind.takes_book else None,
    }


def _spec(name: str, low: str, high: str) -> str:
    """Write a line of the form's limits as a spec. An end may be empty, and one written as >0 or <1 is strict."""
    strict = (low.startswith(">") and not low.startswith(">="), high.startswith("<") and not high.startswith("<="))
    return Comparison(low.lstrip(">= "), name, high.lstrip("<= "), strict).text
