"""One campaign as the page keeps it between requests."""

import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from frugalfit.arrays import Positions
from frugalfit.campaign import Campaign, Status
from frugalfit.campaign.browsing import Follower
from frugalfit.campaign.snapshot import Snapshot
from frugalfit.errors import InputError
from frugalfit.fitting.curves import Curve, curves_of
from frugalfit.goals.answer import Question
from frugalfit.views.runs import Setting, settings_as_run

T = TypeVar("T")

SUFFIX = ".frugal"
CONFIDENCE = 0.9


class Study:
    """A campaign's file, with what the page remembers of it.

    Every request looks at the file again, since the command line may have changed it. Only then is anything refitted.

    Attributes:
        aims: The error or the margin at which the user would stop, by the name of that option.
        ordering: Held while an order is placed, so that of two equal requests the second sees the first's order.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.name, self.title = path, path.name, path.name.removesuffix(SUFFIX)
        self.aims: dict[str, Any] = {}
        self.ordering = threading.Lock()
        self._follower, self._looking = Follower(path), threading.Lock()
        self._view: View | None = None

    @property
    def campaign(self) -> Campaign:
        return Campaign(self.path)

    def view(self) -> "View":
        """Return the study as it is now."""
        with self._looking:
            snapshot = self._follower.snapshot()
            if self._view is None or snapshot is not self._view.snapshot:
                self._view = View(snapshot)
            return self._view


class View:
    """A study at one moment. Slow results are worked out once, by whichever request first needs them."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.ledger, self.settings = snapshot, snapshot.ledger, snapshot.ledger.settings
        self._fitting = threading.RLock()
        self._results: dict[Hashable, Any] = {}

    def once(self, key: Hashable, work: Callable[[], T]) -> T:
        """Return the result of `work`, which is done only the first time that this `key` is asked for."""
        if key not in self._results:
            with self._fitting:
                if key not in self._results:
                    self._results[key] = work()
        return self._results[key]

    def status(self, aims: dict[str, Any] | None = None) -> Status:
        """Return the status, with whichever of the `aims` the goal can stop at."""
        aim = self.aim_among(aims or {})
        return self.once(
            repr(aim), lambda: Status.of(self.snapshot, None, CONFIDENCE, aim.get("error"), aim.get("margin"))
        )

    def aim_among(self, aims: dict[str, Any]) -> dict[str, Any]:
        """Keep the one of the `aims` that the goal can stop at, if there is one."""
        return {name: aim for name, aim in aims.items() if name == self.snapshot.plan().goal.stop_option}

    def question(self) -> Question | None:
        """Return the fit with its pool and names, or None while there is no model."""
        with suppress(InputError):
            return self.required_question()
        return None

    def required_question(self) -> Question:
        """Return the same as `question`, or raise the InputError that says why there is no model."""
        return self.once("question", lambda: self.snapshot.question(CONFIDENCE))

    def curves(self) -> list[Curve]:
        """List the sets of targets that are the points of one curve."""
        question = self.question()
        return self.once("curves", lambda: curves_of(question.fit, self.settings.targets)) if question else []

    def settings_of(self, positions: Positions) -> list[list[Setting]]:
        return settings_as_run(self.snapshot, positions)

    def id_of(self, position: int) -> str:
        return self.snapshot.ids_of(np.array([self.checked(position)]))[0]

    def checked(self, position: int) -> int:
        """Return a position that came with a request, and refuse one that is not in the pool."""
        if not 0 <= position < self.settings.size:
            raise InputError("The study has no such row. Look for it under “The list”.")
        return position
