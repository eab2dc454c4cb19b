"""Deciding, between a run's batches, whether to go on and which rows to order next."""

import math
import time
from contextlib import suppress
from dataclasses import replace

from frugalfit.api.model import Model
from frugalfit.api.plan import Plan
from frugalfit.campaign.running.backlog import Backlog
from frugalfit.campaign.running.display import Display
from frugalfit.campaign.snapshot import Snapshot
from frugalfit.campaign.storage.database import Database
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.errors import InputError
from frugalfit.goals import Stop
from frugalfit.notices import Notice


def _standing(ledger: Ledger) -> tuple[float, int]:
    """Return what is spent and how many rows are left, which show whether another command has ordered meanwhile."""
    return ledger.budget_used(ledger.in_play), ledger.rows_left


class Ordering:
    """Looks at the campaign whenever a run's backlog is empty, and orders more rows unless the plan says to stop."""

    def __init__(self, database: Database, start: Snapshot, plan: Plan, backlog: Backlog, display: Display) -> None:
        self._database, self._plan, self._backlog, self._display = database, plan, backlog, display
        self._latest = start
        self._purchase: int | None = None

    def restock(self, running: int, idle: int) -> Stop | None:
        """Fill the backlog, with a new order if need be. Return the reason to stop if there is one.

        `running` is the number of jobs in flight, and `idle` the number of slots that have none.
        """
        before = self._snapshot()
        ledger = before.ledger
        if self._backlog.refill(ledger):
            self._show(before)
            return None
        candidates, used = before.candidates(self._purchase), ledger.budget_used(ledger.in_play)
        plan = replace(self._plan, profile=before.profile, prices=before.prices)
        model = None
        if plan.rules:
            model = self._refit(before)
        elif used < plan.budget:
            model = before.guide(plan)
        unsettled = {doubt.column for doubt in before.doubts()} if plan.rules else ()
        step, cheapest = plan.decide(model, used, candidates, unsettled), candidates.cheapest
        if step.stop == Stop.BUDGET and not ledger.in_play:
            raise InputError(
                f"A budget of {plan.budget:g} buys nothing: the cheapest row costs {cheapest:g}. Raise it."
            )
        if step.stop:
            return step.stop
        left = plan.budget - used
        with self._database.transaction(write=True) as db:
            snapshot = self._latest = Snapshot(self._database.path, db, before)
            # If another command has changed what is spent or left since the look, it takes another look.
            if _standing(snapshot.ledger) == _standing(ledger):
                # On the way to an accuracy, the jobs in flight count towards a batch. No slot is left idle.
                in_flight = running * step.price if plan.rules else 0
                size = max(step.batch - in_flight, idle * step.price, cheapest)
                if not snapshot.order(plan, min(size, left), model, "run", purchase=self._purchase):
                    return Stop.BUDGET
                self._purchase = self._purchase or len(snapshot.ledger.order_sizes)
            self._backlog.refill(snapshot.ledger)
        to_come = max((step.forecast or 0) - len(snapshot.ledger.having("pending")), 0)
        self._show(snapshot, to_come, step.price)
        return None

    def name_doubts(self) -> None:
        """Issue notices of the labels that the others flatly contradict, at the end of a run."""
        with suppress(InputError):
            snapshot = self._snapshot()
            for doubt in snapshot.doubts(settled=True):
                Notice(
                    "unusual_label", f"Note {doubt.finding} The model uses the label as it stands.", doubt.target
                ).issue()
            snapshot.warn_of_doubts()

    def refit_for_display(self) -> None:
        with suppress(InputError):
            self._refit(self._snapshot())

    def _snapshot(self) -> Snapshot:
        with self._database.transaction(write=False) as db:
            self._latest = Snapshot(self._database.path, db, self._latest).detached()
        return self._latest

    def _refit(self, snapshot: Snapshot) -> Model | None:
        began, standing = time.monotonic(), ""
        try:
            standing = self._plan.describe(snapshot.model)
        finally:
            self._display.refitted(standing, time.monotonic() - began)
        return snapshot.model

    def _show(self, snapshot: Snapshot, to_come: float = 0, price: float = 1) -> None:
        """Update the display's counts. `to_come` is the forecast of rows still to be ordered, each at `price`."""
        ledger, plan = snapshot.ledger, self._plan
        affordable = (plan.budget - ledger.budget_used(ledger.in_play)) / price
        to_come = min(to_come if plan.rules else math.inf, affordable, ledger.rows_left)
        self._display.count(ledger, len(ledger.in_play) + int(to_come))
