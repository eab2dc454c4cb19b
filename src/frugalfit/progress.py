"""The progress of slow work: a bar on standard error if that is a terminal, or reports to a front that asked for them."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

_listener: ContextVar[Callable[[str, float, float], None] | None] = ContextVar("listener", default=None)


@contextmanager
def reporting_to(listener: Callable[[str, float, float], None]) -> Iterator[None]:
    """Have slow work in the block call `listener(title, done, total)`, and draw no bar."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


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
    if shown and (listener := _listener.get()):
        first_total = total
        yield lambda done, note="", total=None: listener(title, done, total or first_total)
        return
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
