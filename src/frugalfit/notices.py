"""Warnings that come back with a result, so that any front can show them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from frugalfit.fronts import options_in, worded

T = TypeVar("T")

_logger = logging.getLogger("frugalfit")
_collectors: ContextVar[tuple[list["Notice"], ...]] = ContextVar("collectors", default=())
_silenced: ContextVar[tuple[str, ...]] = ContextVar("silenced", default=())


@dataclass(frozen=True)
class Notice:
    """Something that the user should know before trusting a result.

    Attributes:
        code: A short name for the kind of warning, such as "too_early". Programs should test this, and not the text.
        text: The warning in plain words, as the front in use puts it.
        target: The name of the target that it is about, if it is about one.
        options: The options that the text names, by their names in Python.
    """

    code: str
    text: str
    target: str | None = None
    options: tuple[str, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "options", self.options or options_in(self.text))
        object.__setattr__(self, "text", worded(self.text))

    def __str__(self) -> str:
        return self.text

    def issue(self, level: int = logging.WARNING) -> None:
        """Log this notice, and add it to the list of each `collect_notices` block that is open."""
        if self.code not in _silenced.get():
            _logger.log(level, "%s", self.text, stacklevel=2)
            for notices in _collectors.get():
                notices.append(self)

    def to_record(self) -> dict[str, Any]:
        """Return the notice as JSON."""
        return {"code": self.code, "text": self.text, "target": self.target}


@contextmanager
def collect_notices() -> Iterator[list[Notice]]:
    """Yield a list that receives the notices of every call in the block. They are logged as well.

    Calls that other threads or tasks make meanwhile do not reach this list.
    """
    notices: list[Notice] = []
    with _extended(_collectors, notices):
        yield notices


@contextmanager
def silenced(*codes: str) -> Iterator[None]:
    """Neither log nor collect notices with these codes while the block runs."""
    with _extended(_silenced, *codes):
        yield


@contextmanager
def _extended(variable: ContextVar[tuple[T, ...]], *items: T) -> Iterator[None]:
    token = variable.set((*variable.get(), *items))
    try:
        yield
    finally:
        variable.reset(token)
