"""A run's looks at the campaign: whether to go on, and the next order."""

import logging
import math
import time
from contextlib import suppress
from dataclasses import replace

from frugalfit.campaign.running.backlog import Backlog
from frugalfit.campaign.running.display import Display
from frugalfit.campaign.storage.database import Database
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.view import View
from frugalfit.errors import InputError
from frugalfit.fitting import Model
from frugalfit.goals.stop import Stop
from frugalfit.loop.plan import Plan

logger = logging.getLogger("frugalfit")


def _standing(ledger: Ledger) -> tuple[float, int]:
    return ledger.budget_used(ledger.in_play), ledger.rows_left


class Ordering:
    def __init__(self, database: Database, start: View, plan: Plan, backlog: Backlog, display: Display) -> None:
        self._database, self._plan, self._backlog, self._display = database, plan, backlog, display
        self._latest = start
        self._purchase: int | None = None

    def restock(self, running: int, idle: int) -> Stop | None:
        """Fill the backlog, with a new order if need be, or say why not."""
        plan, before = self._plan, self._snapshot()
        ledger = before.ledger
        if self._backlog.refill(ledger):
            self._show(before)
            return None
        offer, plan = before.offer(self._purchase), replace(plan, profile=before.profile)
        used = ledger.budget_used(ledger.in_play)
        model = self._refit(before) if plan.first_look else before.guide(plan) if used < plan.budget else None
        unsettled = {doubt.column for doubt in before.doubts()} if plan.first_look else ()
        step, cheapest = plan.decide(model, used, offer, unsettled), offer.cheapest
        if step.stop == Stop.BUDGET and not ledger.in_play:
            raise InputError(
                f"A budget of {plan.budget:g} buys nothing: the cheapest row costs {cheapest:g}. Raise it."
            )
        if step.stop:
            return step.stop
        left = plan.budget - used
        with self._database.transaction(write=True) as db:
            now = self._latest = View(self._database.path, db, before)
            # If another command has changed what is spent or left since the look, it takes another look.
            if _standing(now.ledger) == _standing(ledger):
                # On the way to an accuracy, the jobs in flight count towards a batch. No slot is left idle.
                size = max(step.batch - bool(plan.first_look) * running * step.price, idle * step.price, cheapest)
                if not now.order(plan, min(size, left), model, "run", purchase=self._purchase):
                    return Stop.BUDGET
                self._purchase = self._purchase or len(now.ledger.order_sizes)
            self._backlog.refill(now.ledger)
        to_come = max((step.forecast or 0) - len(now.ledger.having("pending")), 0)
        self._show(now, to_come, step.price)
        return None

    def name_doubts(self) -> None:
        with suppress(InputError):
            now = self._snapshot()
            for doubt in now.doubts(settled=True):
                logger.warning("Note %s It counts in full.", doubt.finding)
            now.warn_of_doubts()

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
            standing = self._plan.describe(now.model)
        finally:
            self._display.refitted(standing, time.monotonic() - began)
        return now.model

    def _show(self, now: View, to_come: float = 0, price: float = 1) -> None:
        """`to_come` is the forecast of rows that are still to be ordered."""
        ledger, plan = now.ledger, self._plan
        affordable = (plan.budget - ledger.budget_used(ledger.in_play)) / price
        to_come = min(to_come if plan.first_look else math.inf, affordable, ledger.rows_left)
        self._display.count(ledger, len(ledger.in_play) + int(to_come))
