"""Labelling unattended: keep jobs busy, and record each label as it arrives."""

import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from frugalfit.api.plan import Plan
from frugalfit.api.purchase import LABELS_TO_JUDGE_A_LINK
from frugalfit.campaign.running.attempts import Attempt, failing_streak
from frugalfit.campaign.running.backlog import Backlog
from frugalfit.campaign.running.claims import live_claim
from frugalfit.campaign.running.display import Display
from frugalfit.campaign.running.interrupts import Interrupts
from frugalfit.campaign.running.ordering import Ordering
from frugalfit.campaign.snapshot import Snapshot
from frugalfit.campaign.storage.database import Database
from frugalfit.campaign.storage.journal import Journal
from frugalfit.errors import InputError
from frugalfit.fronts import command
from frugalfit.goals import Stop
from frugalfit.losses import as_link
from frugalfit.models.link_checks import check_in_range
from frugalfit.notices import Notice
from frugalfit.progress import progress_bar
from frugalfit.tables.readings import as_column

logger = logging.getLogger("frugalfit")

_POLL_SECONDS = 0.1
# A scheduler or a shutdown signals every process, and may reach the jobs this long before the run.
_SIGNAL_LAG_SECONDS = 2
# How long a run that is ending waits for another command's lock, to store its last labels.
_LAST_WAIT_SECONDS = 3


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
class Jobs:
    """How the rows are to be labelled, as the arguments of `Campaign.run` say. `slots` jobs run at once."""

    function: Callable[[dict[str, Any]], Any]
    executor: Executor | None
    slots: int
    retry_failed: bool
    take_pending: bool
    retries: int


def run_jobs(start: Snapshot, jobs: Jobs, plan: Plan) -> RunResult:
    """Order and label rows until the plan says to stop. `start` is the campaign as it stood before the run."""
    if plan.is_capped:
        most = f"a cost of {plan.budget:,.0f}" if plan.prices else f"{plan.budget:,.0f} rows"
        Notice("default_budget", f"The campaign will grow to at most {most}. Give a budget to change that.").issue()
    executor = jobs.executor or ThreadPoolExecutor(jobs.slots)
    try:
        with (
            Interrupts() as interrupts,
            live_claim(start.path) as claim,
            closing(Database(start.path, on_wait=interrupts.check)) as database,
            progress_bar("Running", 0) as update,
        ):
            backlog = Backlog(database, claim, plan.budget, jobs.retry_failed, jobs.take_pending)
            display = Display(update)
            ordering = Ordering(database, start, plan, backlog, display)
            return _Run(start, database, interrupts, jobs, executor, backlog, ordering, display).complete()
    finally:
        if executor is not jobs.executor:
            executor.shutdown(wait=False)


class _Run:
    """The state of one run, and its loop: start jobs, wait for one to end, and record it."""

    def __init__(
        self,
        start: Snapshot,
        database: Database,
        interrupts: Interrupts,
        jobs: Jobs,
        executor: Executor,
        backlog: Backlog,
        ordering: Ordering,
        display: Display,
    ) -> None:
        self.settings, self.database, self.interrupts = start.ledger.settings, database, interrupts
        self.jobs, self.executor = jobs, executor
        self.backlog, self.ordering, self.display = backlog, ordering, display
        self.running: dict[Future[Any], Attempt] = {}
        self.first_tries: list[Attempt] = []
        """The attempts on rows that had not failed before, in the order started."""
        self.retries: list[Attempt] = []
        self.labels = start.ledger.labels(start.ledger.having("labelled")).tolist()
        self.next_link_check = LABELS_TO_JUDGE_A_LINK
        self.stop: Stop | None = None
        self.outage: str | None = None
        """The error message, once jobs fail in a way that is not their rows' fault. No more are then started."""
        self.misfit: InputError | None = None
        """Why the model cannot take the labels, so that no more should be bought."""

    def complete(self) -> RunResult:
        try:
            while self._fill_slots():
                self._show_progress()
                while not (done := wait(self.running, _POLL_SECONDS, FIRST_COMPLETED).done):
                    self.interrupts.check()
                for future in done:
                    self.interrupts.check()
                    self._record(self.running[future], future)
                    del self.running[future]
            return self._conclude()
        except BaseException as error:
            self.database.close()
            self._wind_up(isinstance(error, KeyboardInterrupt))
            raise

    def _fill_slots(self) -> bool:
        """Start a job in each idle slot, ordering rows as needed. Return whether any job is running."""
        while (idle := self.jobs.slots - len(self.running)) and not self.outage and not self.misfit:
            self.interrupts.check()
            try:
                self._check_link()
                if (row := self.backlog.take()) is None:
                    with self.interrupts.allowed():
                        self.stop = self.ordering.restock(len(self.running), idle)
                    if self.stop:
                        break
                    continue
            except InputError as error:  # The jobs in flight are paid for, so they finish first.
                self.misfit = error
                break
            attempt = Attempt(row, is_retry=row.state == "failed")
            (self.retries if attempt.is_retry else self.first_tries).append(attempt)
            self._start(attempt)
        return bool(self.running)

    def _start(self, attempt: Attempt) -> None:
        attempt.begin()
        row = attempt.row
        # The labels that the row already has go with it, as on an order sheet, so that the job need not repeat them.
        known = {target: as_column(target, [row.result(target)])[0] for target in row.known_before}
        given = {self.settings.id_column: row.id} | row.cells | row.as_run | known
        self.running[self.executor.submit(self.jobs.function, given)] = attempt

    def _check_link(self) -> None:
        """Refuse labels that lie outside the link's range.

        The check is made at fixed counts of labels, so that what a wrong link costs does not depend on timing.
        """
        if len(self.labels) >= self.next_link_check:
            self.next_link_check = 2 * len(self.labels)
            for column in np.transpose(self.labels):
                check_in_range(column, as_link(self.settings.link))

    def _show_progress(self) -> None:
        if self.display.wants_refit:
            with self.interrupts.allowed():
                self.ordering.refit_for_display()
        self.display.show(len(self.running))

    def _record(self, attempt: Attempt, future: Future[Any]) -> None:
        """Store a finished job's result, or start the job again if it failed and has retries left."""
        if isinstance(future.exception(), KeyboardInterrupt):
            raise KeyboardInterrupt
        attempt.settle(future, self.settings)
        if self.outage and attempt.error and not attempt.stops_run:
            return
        if attempt.error and not attempt.stops_run and attempt.starts <= self.jobs.retries:
            logger.info("The job for ID %r failed, and is tried again: %r", attempt.row.id, attempt.error[-200:])
            self._start(attempt)
            return
        with self.database.transaction(write=True) as db:
            journal = Journal(db, self.settings)
            attempt.record(journal)
            self.settings = journal.settings  # The label may have been the first with a unit, such as %.
            if attempt.succeeded:
                self.labels.append(attempt.labels)
            elif attempt.stops_run:
                self.outage = self.outage or attempt.error
            elif not attempt.is_retry and (streak := failing_streak(self.first_tries, attempt)):
                self._declare_outage(journal, streak)
            if not self.outage and not self.misfit:
                self.backlog.reserve(journal)  # The next claim shares this commit, which is most of the wait.
        self.display.advance(attempt.is_retry)

    def _declare_outage(self, journal: Journal, streak: list[Attempt]) -> None:
        """Stop starting jobs, and make the rows of a streak of failures pending again."""
        self.outage = f"{len(streak)} jobs in a row failed. The last said:\n{streak[-1].error}"
        for attempt in streak:
            attempt.reopen(journal, "Several jobs in a row failed.")

    def _conclude(self) -> RunResult:
        """After the last job, return what the run added, or raise the error that stopped it."""
        attempts = self.first_tries + self.retries
        last_signal = max((attempt.ended_at for attempt in attempts if attempt.was_signalled), default=-math.inf)
        with self.interrupts.allowed():
            time.sleep(max(last_signal + _SIGNAL_LAG_SECONDS - time.monotonic(), 0))
        succeeded = sum(attempt.succeeded for attempt in attempts)
        if not self.outage and len(self.first_tries) > 1 and not succeeded:
            with self.database.transaction(write=True) as db:
                self._declare_outage(Journal(db, self.settings), self.first_tries)
        if self.outage:
            with self.database.transaction(write=False) as db:
                rows = [Journal(db, self.settings).row(each.row.position) for each in self.first_tries if each.error]
            raise JobsFailing(self.outage, [row.id for row in rows if row.state == "pending"])
        if self.misfit:
            kept = " The run has stopped, and every label is kept." if attempts else ""
            raise InputError(f"{self.misfit}{kept}") from self.misfit
        assert self.stop is not None
        self.ordering.name_doubts()
        return RunResult(succeeded, len(attempts) - succeeded, self.stop)

    def _wind_up(self, is_interrupted: bool) -> None:
        """Save what can be saved of a run that an exception is ending.

        A job that cannot be cancelled may still finish, and its label is paid for, so it is stored then. A failure at
        about the time of an interrupt was probably caused by it, so its row is made pending again.
        """
        lately = time.monotonic() - _SIGNAL_LAG_SECONDS
        doubtful = [
            attempt
            for attempt in (self.first_tries if is_interrupted else [])
            if attempt.error and (attempt.was_signalled or attempt.ended_at > lately)
        ]
        finished = {future: attempt for future, attempt in self.running.items() if future.done()}
        for future, attempt in self.running.items():
            if future not in finished and not future.cancel():
                future.add_done_callback(partial(self._store_late, attempt))
        self._store_last(finished, doubtful)

    def _store_late(self, attempt: Attempt, future: Future[Any]) -> None:
        self._store_last({future: attempt}, [])

    def _store_last(self, finished: dict[Future[Any], Attempt], doubtful: list[Attempt]) -> None:
        """Store the `finished` jobs' labels, and reopen the `doubtful` failures, through a new connection.

        Labels that cannot be stored are logged, so that they can be told later.
        """
        for future, attempt in finished.items():
            if not future.cancelled():
                attempt.settle(future, self.settings)
        paid_for = [attempt for attempt in finished.values() if any(map(math.isfinite, attempt.labels))]
        if not paid_for and not doubtful:
            return
        try:
            with (
                closing(Database(self.database.path, _LAST_WAIT_SECONDS)) as database,
                database.transaction(write=True) as db,
            ):
                for attempt in paid_for:
                    attempt.record(Journal(db, self.settings))
                for attempt in doubtful:
                    attempt.reopen(Journal(db, self.settings), "It failed as the run was being stopped.")
        except (OSError, InputError, KeyboardInterrupt):
            for attempt in paid_for:
                text = f"The job for {attempt.describe()}, which could not be stored. Enter it with {command('tell')}."
                Notice("label_not_stored", text).issue(logging.ERROR)
