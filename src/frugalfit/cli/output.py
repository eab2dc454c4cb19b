"""Data goes to standard output; messages go to standard error."""

import shlex
import sys
from collections.abc import Iterable, Sequence


def printable(text: str) -> str:
    """Users' text must not steer the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)


def say(*lines: str) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr)


def show(*lines: str) -> None:
    for line in lines:
        print(printable(line))


def next_step(*words: object) -> None:
    sys.stdout.flush()
    say(f"Next: frugalfit {shlex.join(map(str, words))}")


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(Text(name), justify="right" if k else "left", overflow="fold") for k, name in enumerate(header))
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)
