"""Data goes to standard output; messages go to standard error."""

import itertools
import json
import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING

from frugalfit.wording import command_line

if TYPE_CHECKING:
    import polars as pl


def printable(text: str) -> str:
    """Escape control characters, so that a user's text cannot steer the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)


def say(*lines: str) -> None:
    """Print messages to standard error."""
    for line in lines:
        print(printable(line), file=sys.stderr)


def show(*lines: str) -> None:
    """Print a command's answer to standard output."""
    for line in lines:
        print(printable(line))


def show_json(record: object) -> None:
    """Print a command's answer as JSON, for a program to read."""
    print(json.dumps(record, indent=2, allow_nan=False))


def next_step(*words: object) -> None:
    """Advise the command with these arguments, after all other output."""
    sys.stdout.flush()
    say(f"Next: {command_line(*words)}")


def advise_order(campaign: Path, rows: int) -> None:
    """Advise an order of so many rows, as a workbook whose name is not taken yet."""
    names = (f"order{k if k > 1 else ''}.xlsx" for k in itertools.count(1))
    next_step("ask", campaign, "-n", rows, "--out", next(name for name in names if not Path(name).exists()))


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a table of text, with the first column aligned left and the others right."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(Text(name), justify="right" if k else "left", overflow="fold") for k, name in enumerate(header))
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


def claim_output(out: Path | None, rows: int = 0) -> AbstractContextManager[IO[bytes] | None]:
    """Reserve the output file before the work begins, so that a bad name is refused at once.

    `rows` is how many rows will be written, if that is known. With no `out`, the context yields None.
    """
    from frugalfit.tables.writing import check_rows, new_file

    check_rows(rows, out.suffix if out else "")
    return new_file(out) if out else nullcontext()


def deliver(parts: "Iterable[pl.DataFrame]", out: Path | None, file: IO[bytes] | None) -> None:
    """Write a table to the file that `claim_output` gave, or else as CSV to standard output."""
    from frugalfit.tables.writing import csv_text, write_table

    if out and file:
        write_table(parts, file, out.suffix)
        file.flush()
        return
    for k, part in enumerate(parts):
        sys.stdout.write(csv_text(part, header=k == 0))
    sys.stdout.flush()
