"""One row of a campaign that was ordered or labelled, with its history."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeAlias

from frugalfit.tables.readings import mean_of

Outcome: TypeAlias = Literal["labelled", "failed", "pending"]

GIVEN = "given"
CONFIRMED = "Confirmed."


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
    def state(self) -> Outcome | Literal["cancelled"]:
        results = [self.result(target) for target in self.targets]
        if self.is_open and None in results:
            return "pending"
        if any(result is not None and not math.isnan(result) for result in results):
            return "labelled"
        return "cancelled" if set(results) == {None} else "failed"
