"""A run's looks at the campaign: whether to go on, and the next order."""

import time
from contextlib import suppress

from frugalfit.campaign.planner import cheapest_left
from frugalfit.campaign.running.backlog import Backlog
from frugalfit.campaign.running.display import Display
from frugalfit.campaign.storage.database import Database
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.view import View
from frugalfit.errors import InputError
from frugalfit.fitting import Model
from frugalfit.fitting.stop import Stop
from frugalfit.loop.decision import Goal, decide


def _standing(ledger: Ledger) -> tuple[float, int]:
    return ledger.budget_used(ledger.in_play), ledger.rows_left


class Ordering:
    def __init__(self, database: Database, start: View, goal: Goal, backlog: Backlog, display: Display) -> None:
        self._database, self._goal, self._backlog, self._display = database, goal, backlog, display
        self._latest = start
        self._purchase: int | None = None

    def restock(self, running: int, idle: int) -> Stop | None:
        """Fill the backlog, with a new order if need be, or say why not."""
        goal, before = self._goal, self._snapshot()
        ledger = before.ledger
        if self._backlog.refill(ledger):
            self._show(before)
            return None
        model = self._refit(before) if goal.has_accuracy else None
        cheapest = cheapest_left(ledger, before.survey, goal.prices, self._purchase)
        step = decide(goal, model, ledger.budget_used(ledger.in_play), ledger.rows_left, cheapest)
        if step.stop == Stop.BUDGET and not ledger.in_play:
            raise InputError(
                f"A budget of {goal.budget:g} buys nothing: the cheapest row costs {cheapest:g}. Raise it."
            )
        if step.stop:
            return step.stop
        with self._database.transaction(write=True) as db:
            now = self._latest = View(self._database.path, db, before)
            # If another command has changed what is spent or left since the look, it takes another look.
            if _standing(now.ledger) == _standing(ledger):
                # The jobs in flight count towards a batch, but no slot is left idle.
                size = max(step.batch - running * step.price, idle * step.price, cheapest)
                left = goal.budget - ledger.budget_used(ledger.in_play)
                if not now.order(min(size, left) if goal.has_accuracy else left, "run", purchase=self._purchase):
                    return Stop.BUDGET
                self._purchase = self._purchase or len(now.ledger.order_sizes)
            self._backlog.refill(now.ledger)
        self._show(now, max((step.forecast or 0) - len(now.ledger.having("pending")), 0))
        return None

    def refit_for_display(self) -> None:
        with suppress(InputError):
            self._refit(self._snapshot())

    def _snapshot(self) -> View:
        with self._database.transaction(write=False) as db:
            self._latest = View(self._database.path, db, self._latest).detached()
        return self._latest

    def _refit(self, now: View) -> Model | None:
        began, standing = time.monotonic(), ""
        try:
            standing = self._goal.describe(now.model)
        finally:
            self._display.refitted(standing, time.monotonic() - began)
        return now.model

    def _show(self, now: View, still_to_order: int = 0) -> None:
        total = len(now.ledger.in_play) + still_to_order
        self._display.count(now.ledger, total if now.ledger.settings.is_priced else int(min(total, self._goal.budget)))
