"""Ctrl-C, held back until a run can stop cleanly."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

# A wrapper such as `timeout` can deliver one signal twice. A later one is the user insisting.
_ECHO_SECONDS = 1


class Interrupts:
    """A context manager that holds back Ctrl-C until the run can stop cleanly.

    Inside it, KeyboardInterrupt comes only from `check`, within `allowed`, or on a second Ctrl-C. Raised at an
    arbitrary point, it could leave one of the executor's locks held, or a finished label unrecorded.
    """

    def __init__(self) -> None:
        self._requested_at: float | None = None
        self._is_allowed, self._owner = False, os.getpid()

    def __enter__(self) -> Self:
        # A program's own handlers are left alone, and only the main thread gets signals.
        in_main = threading.current_thread() is threading.main_thread()
        self._signals = [
            number
            for number in (signal.SIGINT, signal.SIGTERM)
            if in_main and signal.getsignal(number) is signal.default_int_handler
        ]
        for number in self._signals:
            signal.signal(number, self._receive)
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        for number in self._signals:
            signal.signal(number, signal.default_int_handler)
        if error_type is None:
            self.check()

    def check(self) -> None:
        """Raise KeyboardInterrupt if Ctrl-C has been pressed."""
        if self._requested_at is not None:
            raise KeyboardInterrupt

    @contextmanager
    def allowed(self) -> Iterator[None]:
        """Let Ctrl-C through at once, during long work that is safe to abandon."""
        self._is_allowed = True
        try:
            self.check()
            yield
        finally:
            self._is_allowed = False

    def _receive(self, *_: object) -> None:
        now, is_allowed, self._is_allowed = time.monotonic(), self._is_allowed, False
        if self._requested_at is None:
            self._requested_at = now
        # A forked worker inherits this handler, and has nobody to call `check`.
        if is_allowed or now - self._requested_at > _ECHO_SECONDS or os.getpid() != self._owner:
            raise KeyboardInterrupt
