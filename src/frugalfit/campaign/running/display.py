"""Showing a run's progress, its bound and the time left: a bar on a terminal, and log lines elsewhere."""

import logging
import math
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

from frugalfit.campaign.view import View, snapshot, viewing
from frugalfit.inference.uncertainty import Uncertainty
from frugalfit.loop.stopping import Goal
from frugalfit.progress import is_watched

logger = logging.getLogger("frugalfit")


class Outlook:
    def __init__(self, path: Path, goal: Goal, update: Callable[..., None]) -> None:
        self._path, self._goal, self._update = path, goal, update
        self._started = self._next_look = self._next_line = time.monotonic()
        self._bound, self._expected_total = goal.describe([]), goal.budget

    def look(self, now: View) -> list[Uncertainty]:
        """Refit, and note the bound and the forecast."""
        began = time.monotonic()
        targets = now.model.uncertainties if now.model else []
        self._bound = self._goal.describe(targets)
        if self._goal.epsilon is not None and targets:
            done = len(now.ledger.having("labelled", "failed"))
            self._expected_total = min(done + self._goal.forecast(targets), self._goal.budget)
        # Refitting for the display alone takes at most a twentieth of the time.
        self._next_look = time.monotonic() + max(20 * (time.monotonic() - began), 2)
        return targets

    def show(self, finished: int, running: int) -> None:
        """`finished` and `running` count this run's own jobs."""
        if not is_watched() and not logger.isEnabledFor(logging.INFO):
            return
        if time.monotonic() >= self._next_look:
            self.look(snapshot(self._path))
        with viewing(self._path, write=False) as now:
            done = len(now.ledger.having("labelled", "failed"))
        total = max(self._expected_total, done + running)
        self._update(done, self._bound, total)
        if finished and not is_watched() and time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + 5
            left = timedelta(seconds=math.ceil((time.monotonic() - self._started) / finished * (total - done)))
            logger.info("%d of about %d done, %s, %s left", done, total, self._bound, left)
