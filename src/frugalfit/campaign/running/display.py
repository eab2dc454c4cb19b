"""Showing a run's progress, its accuracy and the time left: a bar on a terminal, and log lines elsewhere.

Nothing here bears on what the run buys.
"""

import logging
import math
import time
from collections.abc import Callable
from datetime import timedelta

from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.progress import is_watched

logger = logging.getLogger("frugalfit")

_LINE_SECONDS = 5


class Display:
    """Counts a run's finished rows, and passes the counts to a progress bar's `update` or to the log."""

    def __init__(self, update: Callable[..., None]) -> None:
        self._update = update
        self._started = self._next_line = time.monotonic()
        self._next_refit = self._started + 2
        self._standing, self._done, self._total, self._finished_here = "", 0, 0, 0

    @property
    def wants_refit(self) -> bool:
        """Whether it is time to fit the model again, only to show how accurate it is by now."""
        return (is_watched() or logger.isEnabledFor(logging.INFO)) and time.monotonic() >= self._next_refit

    def refitted(self, standing: str, seconds: float) -> None:
        """Take the accuracy in words from a fit that took `seconds`.

        The next fit is put off so that fitting for the display takes at most a twentieth of the time.
        """
        self._standing, self._next_refit = standing, time.monotonic() + max(20 * seconds, 2)

    def count(self, ledger: Ledger, total: int) -> None:
        """Take the number of finished rows from the ledger. `total` is how many are expected in the end."""
        self._done, self._total = sum(row.state != "pending" for row in ledger.in_play), total

    def advance(self, is_retry: bool) -> None:
        """Count one finished job. A retried row was already counted as done."""
        self._finished_here += 1
        if not is_retry:
            self._done += 1

    def show(self, running: int) -> None:
        done, total, now = self._done, max(self._total, self._done + running), time.monotonic()
        self._update(done, self._standing, total)
        if self._finished_here and not is_watched() and now >= self._next_line:
            self._next_line = now + _LINE_SECONDS
            left = timedelta(seconds=math.ceil((now - self._started) / self._finished_here * (total - done)))
            parts = [f"{done} of about {total} done", self._standing, f"{left} left"]
            logger.info("%s", ", ".join(filter(None, parts)))
