"""One row of a campaign that was ordered or labelled, with its history."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeAlias

from frugalfit.tables.readings import mean_of

Outcome: TypeAlias = Literal["labelled", "failed", "pending"]

GIVEN = "given"
CONFIRMED = "Confirmed."
# When a row is ordered for the targets that it lacks, each of them gets a pending entry with one of these notes.
# The second says that an earlier order already paid for the row's other results.
ORDERED_TO_COMPLETE = "Ordered, as the row lacked it."
REORDERED_TO_COMPLETE = "Ordered again, as the row still lacked it."


class Entry(NamedTuple):
    """One line of a row's history."""

    target: str
    outcome: Outcome
    value: float | None
    time: str
    source: str
    note: str
    is_repeat: bool
    """Whether it joins the readings before it. Otherwise it replaces them."""


class Order(NamedTuple):
    number: int
    goal: str
    source: str
    """The command that placed it: ask or run."""
    pool_size: int
    """The rows that the pool had when the order was drawn."""
    purchase: int
    """Orders of one purchase pay once for each group. It is the number of the first: a run's orders share one."""


@dataclass
class Row:
    position: int
    id: str
    cells: dict[str, Any]
    """Its columns as ordered, so that the labels keep their meaning even if a referenced pool is lost."""
    choice: str
    """How it was chosen: the value of a `Choice`."""
    chance: float | None
    """Of being drawn in its order, if that is known."""
    is_open: bool
    """Whether results are still expected: it was ordered, and not cancelled."""
    order: Order | None
    claim: str | None
    targets: list[str]
    history: list[Entry] = field(default_factory=list)
    as_run: dict[str, Any] = field(default_factory=dict)
    """The features whose values as run differed from `cells`."""

    @property
    def drawn(self) -> bool:
        """False for an old label."""
        return self.choice != GIVEN

    def is_settled(self, target: str) -> bool:
        """Whether its label came from a program, which makes no slips, or was since repeated or confirmed."""
        for entry in reversed(self.history):
            # A job's label has a note only if it gave way to one that was told, which is then entered again.
            if entry.target == target and not (entry.source == "run" and entry.note):
                return entry.source == "run" or bool(entry.is_repeat) or entry.note == CONFIRMED
        return False

    def present(self, name: str) -> Any:
        """A cell as it was run."""
        return self.as_run.get(name, self.cells[name])

    def versions(self, target: str) -> list[list[float]]:
        """Each result that the target has had, as its readings: [NaN] for a failure, and [] for no word."""
        ends = [k for k, entry in enumerate(self.history) if entry.target == target and not entry.is_repeat]
        return [replace(self, history=self.history[:end]).readings(target) for end in [*ends, len(self.history)]]

    def readings(self, target: str) -> list[float]:
        """The last of the `versions`."""
        readings: list[float] = []
        for entry in reversed(self.history):
            if entry.target == target:
                if entry.outcome != "pending":
                    readings.append(math.nan if entry.value is None else entry.value)
                if not entry.is_repeat:
                    break
        return readings[::-1]

    def result(self, target: str) -> float | None:
        """The mean of the readings, NaN if it failed, or None if there is no word yet."""
        readings = self.readings(target)
        return mean_of(readings) if readings else None

    @property
    def lacks(self) -> list[str]:
        """The targets for which a labelled row has no result and awaits none. It can be ordered for those."""
        missing = [target for target in self.targets if self.result(target) is None]
        return missing if missing and self.state == "labelled" else []

    @property
    def known_before(self) -> list[str]:
        """The targets that already had a label when the row was last ordered, so that the order was not for them."""
        if (place := self._last_completion) is None:
            return []
        earlier = replace(self, history=self.history[:place])
        results = {target: earlier.result(target) for target in self.targets}
        return [target for target, result in results.items() if result is not None and not math.isnan(result)]

    @property
    def was_bought(self) -> bool:
        """Whether an order brought any of its results. It is false if all that the row has are old labels."""
        if self.order is None or (place := self._last_completion) is None:
            return self.order is not None
        has_delivered = any(self.result(t) is not None for t in self.targets if t not in self.known_before)
        return has_delivered or self.history[place].note == REORDERED_TO_COMPLETE

    @property
    def _last_completion(self) -> int | None:
        """The place in the history at which the row was last ordered for what it lacked, if it ever was."""
        notes = ORDERED_TO_COMPLETE, REORDERED_TO_COMPLETE
        return max((k for k, entry in enumerate(self.history) if entry.note in notes), default=None)

    @property
    def state(self) -> Outcome | Literal["cancelled"]:
        results = [self.result(target) for target in self.targets]
        if self.is_open and None in results:
            return "pending"
        if self.known_before and None not in results:
            results = [self.result(target) for target in self.targets if target not in self.known_before]
        if any(result is not None and not math.isnan(result) for result in results):
            return "labelled"
        return "cancelled" if set(results) == {None} else "failed"
