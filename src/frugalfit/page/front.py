"""The page's controls for options, and its words for the options and commands that messages name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from frugalfit.fronts import Front, Value
from frugalfit.goals import GOALS, Goal
from frugalfit.views.goals import title_and_hint


@dataclass(frozen=True)
class Control:
    """How a form asks for one option. A "list" is text whose items are parted by semicolons, and "lines" has one on each."""

    kind: Literal["switch", "text", "number", "list", "lines", "choice"]
    label: str
    hint: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)
    """The words for each value. The first is the default."""


CONTROLS = {
    "decimal": Control(
        "choice", "Decimal mark", choices={"": "Find out", "point": "Point: 1.5", "comma": "Comma: 1,5"}
    ),
    "dates": Control(
        "choice", "Order of dates", choices={"": "Find out", "day-first": "Day first", "month-first": "Month first"}
    ),
    "sheet": Control("text", "Sheet", "The name of the workbook's sheet to read."),
    "lines": Control("text", "Lines to read", "The header and the data, by the file's own numbers: 1,4-27."),
    "encoding": Control("text", "Text encoding", "Such as cp1252 or shift_jis."),
    "na": Control("list", "Codes for an empty cell", "Such as -999; n.d."),
    "qualifier": Control("list", "Column of signs", "A column of <, = and > beside the results."),
    "number": Control("list", "Real numbers", "Columns whose values are meant as they stand, parted by semicolons."),
    "category": Control("list", "Categories", "Columns whose levels are meant as they are spelt."),
    "missing": Control(
        "choice",
        "Empty cells of factors",
        choices={"refuse": "Ask me", "drop": "Leave the row out", "fill": "Use the median"},
    ),
    "old": Control("switch", "Earlier results", "Also take results that were never ordered here. They need no IDs."),
    "related": Control(
        "text",
        "From a related study, named",
        "Such as last year's. Its results teach the model, but never count as best.",
    ),
    "correct": Control("switch", "Corrections", "Change results that were recorded. The history keeps the old ones."),
    "repeats": Control("switch", "Repeated readings", "Each line of an ID is one reading, and their mean is used."),
    "as_run": Control("switch", "Settings as run", "The sheet's settings are what was really run."),
    "confirm": Control("list", "Confirmed IDs", "Their settings are real, however unlikely they look."),
    "loss": Control("choice", "Kind of result", choices={"": "Numbers", "logistic": "Yes or no", "poisson": "Counts"}),
    "range": Control("list", "Possible results", "The lowest and the highest, as in 0:100, or yield=0:100; purity=0:"),
    "model": Control("choice", "Model", choices={"flexible": "Flexible", "linear": "Linear"}),
    "where": Control("lines", "Rules, if any", "No run will break them. Write one on each line, as in a <= 0.6 * b."),
    "define": Control(
        "lines", "Formulas, if any", "A goal or a limit can name them. Write one on each line, as in price = 2 * a + b."
    ),
    "mixture": Control("lines", "Mixtures", "Write one on each line, as in a + b + c = 100."),
    "correlation": Control("lines", "Correlations", "Write one on each line, as in load, wind = 0.6."),
    "size": Control("number", "Runs to draw from the ranges", "A very small share needs many."),
    "group_cost": Control("number", "Price of a plate", "Paid once for each plate or group in an order."),
    "seed": Control("number", "Seed", "A whole number, which makes the orders repeatable."),
}
"""By the option's name in Python. When a refusal names one, the page asks for it beside the message."""

ROLES = {
    "feature": "Factor",
    "number": "Factor: numbers",
    "category": "Factor: categories",
    "smiles": "Factor: molecules",
    "text": "Factor: free text",
    "hide": "Factor, kept off orders",
    "target": "Result to measure",
    "id": "ID",
    "cost": "Price",
    "group": "Plate or group",
    "group_feature": "Plate, and a factor",
    "show": "Shown in orders only",
    "drop": "Leave out",
}
"""What a column of a new study's sheet can be. Most are named after the argument of `Campaign.create` that takes it."""


@dataclass(frozen=True)
class GoalChoice:
    """A goal as the page offers it."""

    word: str
    title: str
    hint: str
    takes: str
    """What the form must ask for, parted by spaces: any of NAME, VALUE, specs and book."""

    @classmethod
    def of(cls, kind: type[Goal]) -> "GoalChoice":
        word, (title, hint) = kind.usage.partition(" ")[0], title_and_hint(kind)
        takes = {part: part in kind.usage for part in ("NAME", "VALUE")}
        takes |= {"specs": takes_limits(kind), "book": kind.takes_book}
        return cls(word, title, hint, " ".join(part for part in takes if takes[part]))


def takes_limits(kind: type[Goal]) -> bool:
    """Say whether the form offers limits with this goal.

    One that has no use for limits on results can still have them on known columns, unless it is about all runs.
    """
    return kind.takes_specs or not kind.averages_pool()


def goal_choices() -> list[GoalChoice]:
    """List every goal that a user can name, with the searches first."""
    return sorted(
        (GoalChoice.of(kind) for kind in GOALS.values() if kind.usage), key=lambda each: "NAME" not in each.takes
    )


_OTHER_OPTIONS = {
    "goal": "the goal",
    "spec": "limit",
    "book": "the recorded values",
    "error": "the error at which to stop",
    "margin": "the margin",
    "out": "the workbook from “Order and record”",
    "count": "the number of rows",
    "at": "the shared settings",
    "same": "the shared settings",
    "factors": "“Ranges”",
    "spend": "the most to spend",
}
_COMMANDS = {
    "create": "New study",
    "ask": "Order",
    "pending": "Order and record",
    "tell": "Record",
    "correct": "Correct",
    "fail": "Mark as failed",
    "bar": "The list",
    "add": "Add rows",
    "configure": "Settings",
}


class Page(Front):
    """Words an option as the control that sets it, and a command as its button or tab.

    `has_roles` says that the form in use gives each column a role, so that an option which names columns is a role.
    """

    def __init__(self, has_roles: bool = False) -> None:
        self.has_roles = has_roles

    def option(self, name: str, value: Value = None, quoted: bool = False) -> str:
        control = CONTROLS.get(name)
        if name in ROLES and (self.has_roles or not control):
            return f"the role “{ROLES[name]}”"
        words = f"“{control.label}”" if control else _OTHER_OPTIONS.get(name, f"“{name}”")
        if value is None or value is True or name == "out":
            return words
        if control and control.choices:
            return f"“{control.choices.get('' if value == 'none' else str(value), value)}”"
        return f"“{value}” in {words}" if control else f"{words} “{value}”"

    def command(self, name: str, options: Mapping[str, Value]) -> str:
        if name not in _COMMANDS:
            return f"the command line's {name}"
        return " with ".join([f"“{_COMMANDS[name]}”", *(self.option(key, value) for key, value in options.items())])

    def full_command(self, name: str, arguments: Sequence[str], options: Mapping[str, Value]) -> str:
        return self.command(name, options)
