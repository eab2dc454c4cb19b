"""The rows that wait for a run's jobs. The whole ledger is read once for each batch, and one row for each job."""

from bisect import bisect_right
from collections import deque

from frugalfit.campaign.running.claims import is_live
from frugalfit.campaign.storage.database import Database
from frugalfit.campaign.storage.journal import Journal
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.storage.rows import Row


class Backlog:
    """A queue of rows for one run.

    A row is claimed in the campaign's file before its job starts, so no two runs take it.
    """

    def __init__(self, database: Database, claim: str, budget: float, retry_failed: bool, take_pending: bool) -> None:
        self._database, self._claim, self._budget = database, claim, budget
        self._retry_failed, self._take_pending = retry_failed, take_pending
        self._waiting: deque[Row] = deque()
        self._reserved: deque[Row] = deque()
        self._tried: set[int] = set()

    def refill(self, ledger: Ledger) -> bool:
        """List the rows that no live run has claimed, as far as the budget goes. Return whether there are any."""
        claims = {row.claim for row in ledger.rows.values() if row.claim}
        live = {claim for claim in claims if claim == self._claim or is_live(self._database.path, claim)}
        free = [
            row
            for row in ledger.having("pending")
            if row.claim not in live and (self._take_pending or (row.order and row.order.source == "run"))
        ]
        untaken = {row.position for row in free}
        taken = [row for row in ledger.in_play if row.position not in untaken]
        affordable = bisect_right(
            range(1, len(free) + 1),
            self._budget * (1 + 1e-12),
            key=lambda count: ledger.budget_used(taken + free[:count]),
        )
        failed = [row for row in ledger.having("failed") if row.claim not in live] if self._retry_failed else []
        passed_over = self._tried | set(ledger.barred.tolist())
        self._settings = ledger.settings
        self._waiting = deque(row for row in free[:affordable] + failed if row.position not in passed_over)
        return bool(self._waiting)

    def take(self) -> Row | None:
        """Claim and return the next row for a job to start on, or None if none is waiting."""
        if self._waiting and not self._reserved:
            with self._database.transaction(write=True) as db:
                self.reserve(Journal(db, self._settings))
        return self._reserved.popleft() if self._reserved else None

    def reserve(self, journal: Journal) -> None:
        """Claim the next waiting row that no other command has changed, in the caller's transaction."""
        while self._waiting:
            listed = self._waiting.popleft()
            row = journal.row(listed.position)
            unchanged = (row.state, row.claim, len(row.history)) == (listed.state, listed.claim, len(listed.history))
            if unchanged and not journal.is_barred(row.position):
                journal.set_claim(row, self._claim)
                self._tried.add(row.position)
                self._reserved.append(row)
                return
