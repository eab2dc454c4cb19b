"""The user's goals for a campaign's targets, as a plan takes them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import polars as pl

from frugalfit.api.plan import Errors
from frugalfit.arrays import Floats
from frugalfit.campaign.results.units import error_as_number
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.storage.settings import Settings
from frugalfit.errors import InputError
from frugalfit.fronts import option
from frugalfit.goals import Goal, Predict
from frugalfit.goals.text import goal_class, goal_names, goal_text, goal_words, parse_goal, spec_parts, split_specs
from frugalfit.tables.numbers import read_numbers
from frugalfit.tables.reading import typed_table
from frugalfit.tables.roles import Roles
from frugalfit.tables.table import Table, header_key
from frugalfit.wording import counted, listed

Margin: TypeAlias = float | str | None
"""A margin is on the total, or on the mean if it is written "mean:0.05"."""
ErrorGoal: TypeAlias = float | str | Sequence[float | str | None] | Mapping[str, float | str | None] | None
"""The error that the user could accept, for every target or for each. Where results are percentages it may be "5%"."""


def in_target_order(error: Any, targets: list[str]) -> Errors:
    """Put acceptable errors that are given by name, or in a sequence, into a list in the targets' order.

    A single value is returned as it is, and applies to every target. A target that a mapping leaves out gets None.
    """
    names = listed([repr(name) for name in targets])
    if hasattr(error, "keys"):  # This is a mapping, or a pandas Series, whose order must not count.
        by_name = dict(error)
        if unknown := [name for name in by_name if name not in targets]:
            raise InputError(
                f"{option('error')} names {unknown[0]!r}, which is not a target. The campaign has {names}."
            )
        return [by_name.get(name) for name in targets]
    if isinstance(error, list | tuple) or getattr(error, "ndim", None):
        if len(error) != len(targets):
            raise InputError(f"error has {counted(len(error), 'value')}. Give one for each target: {names}.")
        return list(error)
    return error


def errors_for(ledger: Ledger, error: ErrorGoal) -> Errors:
    """Return the acceptable error for each of a campaign's targets, on the scale on which its results are stored."""
    if error is None:
        return None
    targets, given = ledger.settings.targets, in_target_order(error, ledger.settings.targets)
    each = given if isinstance(given, list) else [given] * len(targets)
    errors = [error_as_number(ledger, target, value) for target, value in zip(targets, each, strict=True)]
    return errors if isinstance(given, list) else errors[0]


def goal_kind(text: str) -> type[Goal]:
    """Return the class of the goal that these words begin with, or the base class if they name none."""
    return goal_class(goal_words(text)[0]) or Goal


def goal_options(
    targets: Sequence[str],
    goal: str | Sequence[str] | None,
    specs: list[str] | None,
    book: str | None,
    before: Settings | None = None,
) -> dict[str, Any]:
    """Return the settings that these options give. Those left out stay as `before`, as far as the goal can use them."""
    texts = goal if isinstance(goal, list | tuple) else [goal]
    if goal is not None and not all(isinstance(text, str) for text in texts):
        raise InputError(
            f'A campaign stores its goal in words, such as goal="maximize" and spec="y >= 4", not {goal!r}.'
        )
    known = before.known_specs if before else []
    if specs is not None:
        specs, known = split_specs(specs, targets)
    if before and goal is None and book in (None, "", "none"):
        # A goal that its specs or its book only implied goes when they go. One that names something stays.
        is_named = " " in goal_kind(before.goal).usage
        goal = before.goal if is_named or specs is None or not (specs or before.specs) else None
    goal = goal_text(goal, specs or (), book)
    kind = goal_kind(goal)
    if before and specs is None and kind.takes_specs:
        specs = before.specs
    if before and book is None and kind.takes_book:
        book = before.book
    if known and kind.averages_pool():
        raise InputError(
            f"{option('goal', goal_words(goal)[0])} is about the whole pool, so it cannot leave out the rows that break "
            f"{option('spec', known[0], quoted=True)}. Drop that spec, or leave those rows out of the pool."
        )
    book = None if book == "none" else book
    return {"goal": goal, "specs": specs or [], "known_specs": known, "book": book}


def keeping_columns(roles: Roles, goal: str, book: str | None, known_specs: Sequence[str]) -> Roles:
    """Return the roles with the columns that a goal or a spec needs kept as no features, although the user dropped them."""
    limited = [spec_parts(spec)[1] for spec in known_specs]
    needed = {header_key(name) for name in ([book] if book else goal_names(goal)) + limited}
    dropped = [each for each in roles.drop if header_key(each) in needed]
    return replace(roles, drop=[each for each in roles.drop if each not in dropped], show=[*roles.show, *dropped])


def goal_of(settings: Settings, column_of: Callable[[str], pl.Series]) -> Goal | None:
    """Make the campaign's goal from its stored words, with the values of any column that it names."""

    def column(name: str) -> tuple[str, Floats]:
        if (found := settings.column_named(name)) is None:
            raise InputError(
                f"The campaign has no target or column {name!r} for its goal. "
                f"It has {listed([repr(each) for each in (*settings.targets, *settings.sheet_columns)], 12)}."
            )
        return found, known_values(typed_table("The pool", column_of(found).to_frame()), found)

    return parse_goal(settings.goal, settings.specs, settings.targets, column, settings.book)


def known_values(table: Table, column: str) -> Floats:
    """Read a column that a goal goes by, which must have a number in every row."""
    remedy = "The goal needs a number for every row of this column."
    values = read_numbers(table, column, remedy)
    table.refuse_cell(column, values.is_null(), f"has no value. {remedy}")
    return values.to_numpy()


def with_margin(goal: Goal | None, margin: Margin, rows: int) -> Goal | None:
    """Return the goal with the margin that one command asks about, for a pool of so many rows."""
    return goal if margin is None else (goal or Predict()).with_margin(str(margin), rows)
