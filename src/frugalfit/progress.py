"""A progress bar on standard error, drawn only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console


@cache
def _console() -> "Console":
    """Return the one console that all bars share, so that a pass inside a longer job draws beneath the job's bar."""
    from rich.console import Console

    return Console(stderr=True)


def is_watched() -> bool:
    """Whether standard error is a terminal, so that someone may be watching it."""
    return sys.stderr is not None and sys.stderr.isatty()


@contextmanager
def progress_bar(title: str, total: int, *, shown: bool = True) -> Iterator[Callable[..., None]]:
    """Show a bar while the block runs, and yield the function `update(done, note="", total=None)` that moves it."""
    if not (shown and is_watched()):
        yield lambda *_, **__: None
        return
    from rich import progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.fields[note]}", markup=False),
    )
    with progress.Progress(*columns, console=_console(), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=total, note="")
        yield lambda done, note="", total=None: bar.update(task, completed=done, note=note, total=total)
