"""Labelling unattended: keep jobs busy, and record each label as it arrives."""

import logging
import math
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from frugalfit.campaign.running.claims import is_live, live_claim
from frugalfit.campaign.running.display import Outlook
from frugalfit.campaign.storage.ledger import Ledger, Row
from frugalfit.campaign.view import snapshot, viewing
from frugalfit.errors import CannotStart, InputError
from frugalfit.fitting.stop import Stop
from frugalfit.loop.stopping import Goal
from frugalfit.progress import progress_bar

logger = logging.getLogger("frugalfit")

FAILURES_IN_A_ROW = 5
_NOTE_LENGTH = 2000


class JobsFailing(RuntimeError):
    """Jobs keep failing, or cannot start. Their rows, whose IDs are in `ids`, were left pending."""

    def __init__(self, message: str, ids: list[str]) -> None:
        super().__init__(message)
        self.ids = ids


@dataclass(frozen=True)
class RunResult:
    """What one run added, and why it stopped."""

    labelled: int
    failed: int
    stop_reason: Stop


@dataclass(frozen=True)
class Job:
    function: Callable[[dict[str, Any]], Any]
    executor: Executor | None
    slots: int
    retry_failed: bool
    take_pending: bool


@dataclass
class _Attempt:
    row: Row
    is_retry: bool
    error: str | None = None
    succeeded: bool = False


def run_jobs(path: Path, job: Job, budget: int | None, epsilon: float | None, confidence: float) -> RunResult:
    goal = Goal.of(budget, epsilon, confidence, snapshot(path).survey.basis.rank)
    if goal.is_capped:
        logger.warning("The campaign will grow to at most %d rows. Give a budget to change that.", goal.budget)
    executor = job.executor or ThreadPoolExecutor(job.slots)
    try:
        with live_claim(path) as claim, progress_bar("Running", goal.budget) as update:
            return _Run(path, job, goal, claim, executor, Outlook(path, goal, update)).complete()
    finally:
        if executor is not job.executor:
            executor.shutdown(wait=False)


class _Run:
    def __init__(self, path: Path, job: Job, goal: Goal, claim: str, executor: Executor, outlook: Outlook) -> None:
        self.path, self.job, self.goal = path, job, goal
        self.claim, self.executor, self.outlook = claim, executor, outlook
        self.running: dict[Future[Any], _Attempt] = {}
        self.attempts: list[_Attempt] = []
        """In the order started."""
        self.stop: Stop | None = None
        self.outage: str | None = None

    def complete(self) -> RunResult:
        try:
            while self._fill_slots():
                self._show_progress()
                # A short wait lets Ctrl-C through on every system.
                while not (done := wait(self.running, 1, FIRST_COMPLETED).done):
                    pass
                for future in done:
                    self._record(self.running[future], future)
                    del self.running[future]
        except BaseException:
            # A call that cannot be cancelled may still finish, and its label is paid for.
            for future, attempt in self.running.items():
                if not future.cancel():
                    future.add_done_callback(partial(self._record, attempt, labels_only=True))
            raise
        return self._conclude()

    def _fill_slots(self) -> bool:
        while len(self.running) < self.job.slots and not self.outage and (attempt := self._take() or self._order()):
            self.attempts.append(attempt)
            self.running[self.executor.submit(self.job.function, attempt.row.cells)] = attempt
        return bool(self.running)

    def _take(self) -> _Attempt | None:
        """Claim a row that is waiting for a job."""
        with viewing(self.path, write=True) as now:
            ledger = now.ledger
            if (row := self._first_free(ledger)) is None:
                return None
            ledger.set_claim(row, self.claim)
        row.cells = {ledger.settings.id_column: row.id} | row.cells
        return _Attempt(row, is_retry=row.state == "failed")

    def _first_free(self, ledger: Ledger) -> Row | None:
        claims = {row.claim for row in ledger.rows.values() if row.claim}
        live = {claim for claim in claims if claim == self.claim or is_live(self.path, claim)}
        waiting = [
            row
            for row in ledger.having("pending")
            if (row.order and row.order.source == "run") or self.job.take_pending
        ]
        waiting = [row for row in waiting if row.claim not in live]
        if len(ledger.in_play) - len(waiting) >= self.goal.budget:
            waiting = []
        if self.job.retry_failed:
            tried = {attempt.row.position for attempt in self.attempts} | set(ledger.barred.tolist())
            waiting += [row for row in ledger.having("failed") if row.claim not in live and row.position not in tried]
        return next(iter(waiting), None)

    def _order(self) -> _Attempt | None:
        """Decide whether to go on, and if so order a batch."""
        before = snapshot(self.path)
        targets = self.outlook.look(before) if self.goal.epsilon is not None else []
        self.stop = self.goal.verdict(targets, len(before.ledger.in_play), before.ledger.rows_left)
        if self.stop:
            return None
        with viewing(self.path, write=True) as now:
            spent = len(now.ledger.in_play)
            size = max(self.goal.next_batch(targets, spent) - len(self.running), self.job.slots - len(self.running))
            size = self.goal.budget - spent if self.goal.epsilon is None else min(size, self.goal.budget - spent)
            if size > 0 and now.ledger.rows_left and self._first_free(now.ledger) is None:
                now.order(size, "run")
        return self._take() or self._order()

    def _record(self, attempt: _Attempt, future: Future[Any], *, labels_only: bool = False) -> None:
        targets, error = attempt.row.targets, future.exception()
        if isinstance(error, KeyboardInterrupt) and not labels_only:
            raise error
        try:
            labels = np.full(len(targets), np.nan) if error else _labels_of(future.result(), targets)
        except (TypeError, ValueError, KeyError) as problem:
            labels, error = np.full(len(targets), np.nan), problem
        attempt.succeeded = bool(np.isfinite(labels).any())
        if not attempt.succeeded:
            attempt.error = (f"{type(error).__name__}: {error}" if error else "The label was not finite.")[
                -_NOTE_LENGTH:
            ]
            if isinstance(error, CannotStart):
                self.outage = str(error)
            if labels_only or self.outage:
                return
        with viewing(self.path, write=True) as now:
            row = now.ledger.rows[attempt.row.position]
            for target, label in zip(targets, labels.tolist(), strict=True):
                _record_result(now.ledger, row, target, label, attempt.error or "")
            now.ledger.set_claim(row, None)
            if not attempt.succeeded and (streak := self._streak(attempt)):
                self._declare_outage(now.ledger, streak)

    def _streak(self, attempt: _Attempt) -> list[_Attempt]:
        """The failures started next to this one, if there are enough. By finishing time, quick failures would bunch."""
        streak: list[_Attempt] = []
        for other in (other for other in self.attempts if not other.is_retry):
            if other.error is None and any(member is attempt for member in streak):
                break
            streak = [*streak, other] if other.error is not None else []
        return streak if len(streak) >= FAILURES_IN_A_ROW and any(member is attempt for member in streak) else []

    def _declare_outage(self, ledger: Ledger, streak: list[_Attempt]) -> None:
        self.outage = f"{len(streak)} jobs in a row failed. The last said:\n{streak[-1].error}"
        for attempt in streak:
            row = ledger.rows[attempt.row.position]
            for target in row.targets:
                if math.isnan(row.result(target) or 0):
                    ledger.record(row, target, None, "run", "Several jobs in a row failed.")

    def _conclude(self) -> RunResult:
        fresh = [attempt for attempt in self.attempts if not attempt.is_retry]
        if not self.outage and len(fresh) > 1 and not any(attempt.succeeded for attempt in self.attempts):
            with viewing(self.path, write=True) as now:
                self._declare_outage(now.ledger, fresh)
        if self.outage:
            with viewing(self.path, write=False) as now:
                rows = [now.ledger.rows[attempt.row.position] for attempt in fresh]
            raise JobsFailing(self.outage, [row.id for row in rows if row.state == "pending"])
        assert self.stop is not None
        succeeded = sum(attempt.succeeded for attempt in self.attempts)
        return RunResult(succeeded, len(self.attempts) - succeeded, self.stop)

    def _show_progress(self) -> None:
        try:
            self.outlook.show(len(self.attempts) - len(self.running), len(self.running))
        except InputError as error:  # the labels rule out the link, so buy no more
            self.outage = str(error)


def _labels_of(answer: Any, targets: list[str]) -> Any:
    values = [answer[target] for target in targets] if isinstance(answer, Mapping) else answer
    labels = np.array(values, dtype=float).ravel()
    if len(labels) != len(targets):
        raise ValueError(f"expected {len(targets)} numbers, and got {answer!r}")
    return np.where(np.isfinite(labels), labels, np.nan)


def _record_result(ledger: Ledger, row: Row, target: str, label: float, note: str) -> None:
    """A label that someone told in the meantime stands. The job's own goes into the history before it."""
    present = row.result(target)
    if present is None or math.isnan(present):
        ledger.record(row, target, label, "run", note)
    elif math.isfinite(label) and label != present:
        ledger.record(row, target, label, "run", "The row already had a label.")
        ledger.record(row, target, present, "run", "Kept the earlier label.")
