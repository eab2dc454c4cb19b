"""The user's goals for a campaign's targets, as the loop takes them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from frugalfit.api.plan import Errors
from frugalfit.arguments import check_error
from frugalfit.arrays import Floats
from frugalfit.campaign.storage.settings import Settings
from frugalfit.campaign.storage.source import Source
from frugalfit.errors import InputError
from frugalfit.goals import Audit, Goal, Mean, Total
from frugalfit.tables.goal_text import goal_words, parse_goal
from frugalfit.tables.numbers import read_numbers
from frugalfit.tables.reading import typed_table
from frugalfit.tables.roles import Roles
from frugalfit.tables.table import Table, header_key
from frugalfit.wording import counted, listed

Margin: TypeAlias = float | str | None
"""On the total, or on the mean if it is written "mean:0.05"."""
ErrorGoal: TypeAlias = Errors | Mapping[str, float | None]


def in_target_order(error: Any, targets: list[str]) -> Errors:
    """A number is for every target. A target that a mapping leaves out has no goal."""
    names = listed([repr(name) for name in targets])
    if hasattr(error, "keys"):  # a mapping, or a pandas Series, whose order must not count
        by_name = dict(error)
        if unknown := [name for name in by_name if name not in targets]:
            raise InputError(f"--error names {unknown[0]!r}, which is no target. The campaign has {names}.")
        return [by_name.get(name) for name in targets]
    if isinstance(error, list | tuple) or getattr(error, "ndim", None):
        if len(error) != len(targets):
            raise InputError(f"error has {counted(len(error), 'value')}. Give one for each target: {names}.")
        return list(error)
    return error


def goal_options(
    goal: str | None, specs: list[str] | None, book: str | None, before: Settings | None = None
) -> dict[str, Any]:
    """The settings that these options give. Those left out stay as `before`, as far as the goal can use them."""
    if goal is not None and not isinstance(goal, str):
        raise InputError(
            f'A campaign stores its goal in words, such as goal="maximize" and spec="y >= 4", not {goal!r}.'
        )
    if before and goal is None and book in (None, "", "none"):
        is_search = goal_words(before.goal)[0] in ("maximize", "minimize")
        goal = before.goal if is_search or specs is None or not (specs or before.specs) else None
    word, name = goal_words(goal, specs or (), book)
    if before and specs is None and word not in ("predict", "total"):
        specs = before.specs
    if before and book is None and word == "total":
        book = before.book
    return {"goal": f"{word} {name}".strip(), "specs": specs or [], "book": None if book == "none" else book}


def keeping_column(roles: Roles, name: str) -> Roles:
    """A column that the goal needs is kept, as no feature, although it was dropped."""
    dropped = [each for each in roles.drop if header_key(each) == header_key(name)]
    return replace(roles, drop=[each for each in roles.drop if each not in dropped], show=[*roles.show, *dropped])


def goal_of(settings: Settings, source: Source) -> Goal | None:
    """The campaign's own, with the values of any column that it names."""

    def column(name: str) -> Floats:
        if (found := settings.column_named(name)) is None:
            raise InputError(
                f"The campaign has no target or column {name!r} for its goal. "
                f"It has {listed([repr(each) for each in (*settings.targets, *settings.sheet_columns)], 12)}."
            )
        return known_values(typed_table("The pool", source.column(found).to_frame()), found)

    return parse_goal(settings.goal, settings.specs, settings.targets, column, settings.book)


def known_values(table: Table, column: str) -> Floats:
    remedy = "The goal needs a number for every row of this column."
    values = read_numbers(table, column, remedy)
    table.refuse_cell(column, values.is_null(), f"has no value. {remedy}")
    return values.to_numpy().astype(float)


def with_margin(goal: Any, margin: Margin, size: int) -> Goal | None:
    """`size` is the pool's. Where there is no goal, a margin makes it the total."""
    if margin is None:
        return goal
    if goal is not None and not isinstance(goal, Total):
        raise InputError("--margin is for a total, and these labels are for another goal. Use configure --goal total.")
    what, _, number = str(margin).rpartition(":")
    try:
        rows, width = {"": 1, "total": 1, "mean": size}[what.strip()], float(number)
    except (KeyError, ValueError):
        raise InputError(f"--margin {margin!r} is no number. Write 500 for the total, or mean:0.05.") from None
    on_total = check_error(width, "margin") * rows
    return Audit(goal.book, on_total) if isinstance(goal, Audit) else Mean(on_total / size)
