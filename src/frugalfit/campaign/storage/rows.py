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
    """The number of rows that the pool had when the order was drawn."""
    purchase: int
    """The number of the first order of its purchase. A purchase, such as one run's orders, pays once for each group."""


@dataclass
class Row:
    """A row of the pool that was ordered or labelled. `position` counts from 0, and `id` is what the user calls it."""

    position: int
    id: str
    cells: dict[str, Any]
    """Its columns as ordered, so that the labels keep their meaning even if a referenced pool is lost."""
    choice: str
    """How it was chosen: the value of a `Choice`."""
    chance: float | None
    """Its inclusion probability, which is the chance that it had of being drawn in its order, if that is known."""
    is_open: bool
    """Whether results are still expected: it was ordered, and not cancelled."""
    order: Order | None
    claim: str | None
    """It identifies the run that is working on the row, so that another run does not start the same job."""
    targets: list[str]
    history: list[Entry] = field(default_factory=list)
    as_run: dict[str, Any] = field(default_factory=dict)
    """The features whose values as run differed from `cells`."""

    @property
    def drawn(self) -> bool:
        """Whether the campaign chose the row. It did not choose those of old labels."""
        return self.choice != GIVEN

    def is_settled(self, target: str) -> bool:
        """Whether its label came from a program, which makes no slips, or was since repeated or confirmed."""
        for entry in reversed(self.history):
            # A job's label has a note only if it gave way to one that was told, which is then entered again.
            if entry.target == target and not (entry.source == "run" and entry.note):
                return entry.source == "run" or bool(entry.is_repeat) or entry.note == CONFIRMED
        return False

    def present(self, name: str) -> Any:
        """Return a column's value as it was really run, which is the planned one unless another was told."""
        return self.as_run.get(name, self.cells[name])

    def versions(self, target: str) -> list[list[float]]:
        """List each result that the target has had, oldest first, as its readings. A failure is [NaN], and no result is []."""
        ends = [k for k, entry in enumerate(self.history) if entry.target == target and not entry.is_repeat]
        return [replace(self, history=self.history[:end]).readings(target) for end in [*ends, len(self.history)]]

    def readings(self, target: str) -> list[float]:
        """List the readings of the target's present result, which is the last of its `versions`."""
        readings: list[float] = []
        for entry in reversed(self.history):
            if entry.target == target:
                if entry.outcome != "pending":
                    readings.append(math.nan if entry.value is None else entry.value)
                if not entry.is_repeat:
                    break
        return readings[::-1]

    def result(self, target: str) -> float | None:
        """Return the mean of the readings, NaN if the measurement failed, or None if no result has come."""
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
