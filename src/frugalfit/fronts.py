"""How messages name options, commands and cells, so that each front can word them in its own way.

A front is what the user works with: Python, the command line or a web page. A message never spells out a flag or a
keyword. It holds a mark instead, which `option`, `command`, `full_command` or `place` makes:

    raise InputError(f"Fill it in, or pass {option('missing', 'drop')}.")

Options and commands go by their names in Python. `InputError` and `Notice` have the marks worded by the front in use,
and remember which options and cells they named. Any other sentence with a mark must pass through `worded`.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeAlias

Value: TypeAlias = str | float | bool | None
"""What a message gives an option. None names the option alone, and True turns a switch on."""

# Every mark begins with this secret, which never leaves the process. So no text of a user's can pass for a mark.
_SECRET = os.urandom(12).hex()
MARK = re.compile(f"<{_SECRET}:([0-9a-f]+)>")

HABITS = ("decimal", "dates", "sheet", "lines", "encoding")
"""The options that say how a file was saved. In Python they are the fields of `Habits`."""


@dataclass(frozen=True)
class Cell:
    """Where in a table a problem lies.

    Attributes:
        source: The file, or a few words for a table that is no file.
        row: The row's number as the user sees it: its line in a text file, or its row in a sheet.
        column: The column's name, or None if the problem is with the whole row.
    """

    source: str
    row: int
    column: str | None = None


class Front:
    """Python's words for options and commands. Another front overrides the three methods that word them."""

    def offers(self, name: str) -> bool:
        """Say whether the user can give this option to the call that is running."""
        return True

    def option(self, name: str, value: Value = None, quoted: bool = False) -> str:
        """Word an option, with any value. `quoted` says that the value is the user's own text, to be set apart."""
        if name == "out":  # Python returns a frame, which the user saves.
            return f"a file such as {value}"
        if name in HABITS:
            return f"`Habits.{name}`" if value is None else f"Habits({name}={value!r})"
        return f"`{name}`" if value is None else f"{name}={value!r}"

    def command(self, name: str, options: Mapping[str, Value]) -> str:
        """Word a command within a sentence, with any options."""
        given = ", ".join(f"{key}={'...' if value is None else repr(value)}" for key, value in options.items())
        return f"{'Campaign.create' if name == 'create' else name}({given})"

    def full_command(self, name: str, arguments: Sequence[str], options: Mapping[str, Value]) -> str:
        """Word a command for the user to copy. The first of any `arguments` is the campaign's file."""
        if not arguments:
            return self.command(name, options)
        given = [*map(repr, arguments[1:]), *(f"{key}={value!r}" for key, value in options.items())]
        return f"Campaign({arguments[0]!r}).{name}({', '.join(given)})"


_PYTHON = Front()
_front = ContextVar("front", default=_PYTHON)


@contextmanager
def using(front: Front) -> Iterator[None]:
    """Have this front word the messages that the block makes. Other threads keep their own fronts."""
    token = _front.set(front)
    try:
        yield
    finally:
        _front.reset(token)


def option(name: str, value: Value = None, *, quoted: bool = False) -> str:
    """Mark an option in a message. Pass `quoted` if the value repeats what the user typed."""
    return _mark("option", name, value, quoted)


def is_offered(name: str) -> bool:
    """Say whether the user can give this option here, so that a message never advises one that would be refused."""
    return _front.get().offers(name)


def command(name: str, /, **options: Value) -> str:
    """Mark a method of `Campaign` in a message, with any of its options."""
    return _mark("command", name, options)


def full_command(name: str, /, *arguments: object, **options: Value) -> str:
    """Mark a whole call for the user to copy. The first of any `arguments` is the campaign's file."""
    return _mark("full_command", name, [str(argument) for argument in arguments], options)


def place(source: object, row: int, *columns: str, noun: str = "row") -> str:
    """Mark where a problem lies, as in "pool.csv, row 7", so that a front can point at the row or at its `columns`."""
    return _mark("place", f"{source}, {noun} {row}", str(source), int(row), columns)


def worded(message: str) -> str:
    """Replace each mark in a message with the words of the front in use."""

    def words(match: re.Match[str]) -> str:
        kind, *parts = _read(match[1])
        return str(parts[0] if kind == "place" else getattr(_front.get(), kind)(*parts))

    return MARK.sub(words, message)


def options_in(message: str) -> tuple[str, ...]:
    """List the options that a message marks, alone or with a command, once each and in order."""
    names: list[str] = []
    for kind, *parts in map(_read, MARK.findall(message)):
        if kind != "place":
            names += parts[:1] if kind == "option" else parts[-1]
    return tuple(dict.fromkeys(names))


def cells_in(message: str) -> tuple[Cell, ...]:
    """List the cells that a message marks."""
    places = (parts[1:] for kind, *parts in map(_read, MARK.findall(message)) if kind == "place")
    return tuple(Cell(source, row, column) for source, row, columns in places for column in columns or [None])


def _mark(*parts: object) -> str:
    return f"<{_SECRET}:{json.dumps(parts).encode().hex()}>"


def _read(payload: str) -> Any:
    return json.loads(bytes.fromhex(payload))
