"""One job on one row, and what its answer means."""

import math
import time
from collections.abc import Mapping
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from frugalfit.campaign.results.units import take_printed_unit
from frugalfit.campaign.running.command import JobFailed
from frugalfit.campaign.storage.journal import Journal
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.storage.rows import Row
from frugalfit.campaign.storage.settings import Settings
from frugalfit.errors import CannotStart, InputError
from frugalfit.fronts import command, option, worded
from frugalfit.tables.labels import label_of_word, label_with_unit
from frugalfit.tables.readings import Beyond, parse_reading

# After this many failures in a row, the fault is taken to be the program's or the machine's, and the run stops.
FAILURES_IN_A_ROW = 5
_NOTE_LENGTH = 2000


@dataclass(eq=False)
class Attempt:
    """One row's job in this run. `is_retry` says that the row had failed before the run."""

    row: Row
    is_retry: bool
    labels: list[float] = field(default_factory=list)
    """The job's label for each target, with NaN for a failure. It is empty until the job ends."""
    units: dict[str, str] = field(default_factory=dict)
    """By target, "%" or the currency, for the labels that the job gave with one."""
    error: str | None = None
    stops_run: bool = False
    """Whether the error is not the row's fault, and would meet other rows too. The row stays pending."""
    was_signalled: bool = False
    """Whether a signal ended the job, as one does when the machine shuts down."""
    ended_at: float = math.inf
    starts: int = 0
    """How many times the job was started."""

    @property
    def succeeded(self) -> bool:
        return bool(self.labels) and self.error is None

    @property
    def _new_labels(self) -> list[float]:
        """The job's labels for the targets that the row was ordered for."""
        known = self.row.known_before
        return [label for target, label in zip(self.row.targets, self.labels, strict=True) if target not in known]

    def begin(self) -> None:
        """Count a new start of the job, and forget the failure of any earlier one."""
        self.labels, self.error, self.was_signalled, self.ended_at = [], None, False, math.inf
        self.units = {}
        self.starts += 1

    def settle(self, future: Future[Any], settings: Settings) -> None:
        """Read a finished job's answer into `labels`, or its failure into `error`."""
        self.ended_at, self.labels, error = time.monotonic(), [math.nan] * len(settings.targets), future.exception()
        if error is None:
            try:
                self.labels, self.units = _labels_of(future.result(), settings, self.row.known_before)
            except (TypeError, ValueError, KeyError, OverflowError) as problem:
                error = problem
        if error is not None:
            self.stops_run = isinstance(error, CannotStart | BrokenExecutor)
            self.was_signalled = isinstance(error, JobFailed) and error.was_signalled
            self.error = ("" if isinstance(error, CannotStart) else f"{type(error).__name__}: ") + str(error)
            self.error = self.error[-_NOTE_LENGTH:]
        elif not any(math.isfinite(label) for label in self._new_labels):
            self.error = "The job gave no label: its result was empty, NaN or infinite."
        elif (loss := settings.loss_function).refuses(np.array(self.labels)).any():
            self.stops_run = True
            self.error = worded(
                f"The job for {self.describe()}, but the {loss.name} loss takes {loss.takes}. "
                f"Mend the program, or change the loss with {command('configure')}."
            )
        elif objection := self._objection(settings):
            self.stops_run, self.error = True, worded(f"The job for {self.describe()}, which {objection}")

    def _objection(self, settings: Settings) -> str | None:
        """Say why the campaign cannot take one of the labels, or return None if it can take them all."""
        for target, label in zip(settings.targets, self.labels, strict=True):
            check = settings.objection if target in self.units else settings.objection_to_plain
            if objection := check(target, label):
                return objection
        return None

    def describe(self) -> str:
        return f"ID {self.row.id!r} gave {' '.join(map(repr, self.labels))}"

    def _take_units(self, journal: Journal) -> None:
        """Have the campaign remember a unit that is new to it, or stop the run if its results are on another scale."""
        for target, label in zip(self.row.targets, self.labels, strict=True):
            if (unit := self.units.get(target)) and unit != journal.settings.units.get(target):
                try:
                    take_printed_unit(Ledger(journal.db), target, label, unit)
                except InputError as refusal:
                    self.stops_run, self.error = True, f"The job for {self.describe()}, written with {unit}. {refusal}"
                    return
                journal.settings = replace(journal.settings, units=journal.settings.units | {target: unit})

    def record(self, journal: Journal) -> None:
        """Store the job's labels, and release the row.

        A label that the row already has stands. If the job's own differs, it is kept in the history.
        """
        if self.succeeded:
            self._take_units(journal)
        row = journal.row(self.row.position)
        for target, label in zip(row.targets, self.labels, strict=True):
            present = row.readings(target)
            if self.stops_run:
                if not present and math.isfinite(label):
                    journal.record(row, target, None, "run", self.error or "")
            elif not present or math.isnan(present[0]):
                journal.record(row, target, label, "run", self.error or "")
            elif math.isfinite(label) and repr([label]) != repr(present):
                journal.record(row, target, label, "run", "The row already had a label.")
                journal.record_readings(row, target, present, "run", "Kept the earlier label.")
        journal.set_claim(row, None)

    def reopen(self, journal: Journal, why: str) -> None:
        """Make the row pending again, after a failure that may not be its fault. `why` goes into its history."""
        row = journal.row(self.row.position)
        for target in row.targets:
            if math.isnan(row.result(target) or 0):
                journal.record(row, target, None, "run", why)


def failing_streak(attempts: list[Attempt], member: Attempt) -> list[Attempt]:
    """Return the unbroken run of failures around `member`, if it is long enough to show an outage.

    `attempts` are in the order started. In the order ended, quick failures would bunch together.
    """
    start = next(k for k in reversed(range(len(attempts))) if attempts[k] is member)
    end = start + 1
    while start and attempts[start - 1].error:
        start -= 1
    while end < len(attempts) and attempts[end].error:
        end += 1
    return attempts[start:end] if end - start >= FAILURES_IN_A_ROW else []


def _labels_of(answer: Any, settings: Settings, known: list[str]) -> tuple[list[float], dict[str, str]]:
    """Read a job's answer as one label for each target, with NaN for none, and the units of those that have one.

    The answer need not name the `known` targets.
    """
    values = _in_target_order(answer, settings.targets, known)
    read = [_label_of(value, settings) for value in np.array(values, dtype=object).ravel()]
    if len(read) != len(settings.targets):
        raise ValueError(f"expected {len(settings.targets)} numbers, and got {answer!r}")
    units = {target: unit for target, (_, unit) in zip(settings.targets, read, strict=True) if unit}
    return [label if math.isfinite(label) else math.nan for label, _ in read], units


def _in_target_order(answer: Any, targets: list[str], known: list[str]) -> Any:
    """Put an answer that names its values, such as a dict, a Series or a named tuple, in the targets' order.

    An answer that names no target is returned as it is.
    """
    named = answer._asdict() if hasattr(answer, "_asdict") else answer
    names = named.keys() if hasattr(named, "keys") else getattr(named, "columns", ())
    lacking = [target for target in targets if target not in names]
    if lacking == targets and not isinstance(answer, Mapping):
        return answer
    if needed := [target for target in lacking if target not in known]:
        raise KeyError(needed[0])
    return [None if target in lacking else named[target] for target in targets]


def _label_of(value: Any, settings: Settings) -> tuple[float, str | None]:
    """Read one label and any unit. It may be a number, "<0.5", "45%", "$1,200", or a word for yes or no."""
    if isinstance(value, str) and (label := label_of_word(value)) is not None:
        if settings.loss != "logistic":
            remedy = worded(f"For yes-or-no labels, use {command('configure')} with {option('loss', 'logistic')}.")
            raise ValueError(f"{value!r} is not a number. {remedy}")
        return label, None
    if isinstance(value, str) and (with_unit := label_with_unit(value)):
        return with_unit
    if isinstance(value, str | Beyond):
        return parse_reading(str(value)), None
    return math.nan if value is None else float(value), None
