"""Changing what a campaign holds, other than by orders and results."""

import math
from collections.abc import Sequence
from typing import Any

from frugalfit.campaign import creation, reference
from frugalfit.campaign.frames import read_with_index
from frugalfit.campaign.goals import goal_options
from frugalfit.campaign.logbook import Logbook, as_names, habits_of
from frugalfit.campaign.results.units import refuse_limits_on_another_scale
from frugalfit.campaign.snapshot import Snapshot, open_snapshot
from frugalfit.campaign.storage.settings import model_options
from frugalfit.goals.text import parse_ranges
from frugalfit.records import PathLike
from frugalfit.tables.habits import Habits, Missing, with_codes


class Upkeep(Logbook):
    def fail(self, ids: Sequence[str]) -> None:
        """Mark pending rows as failed."""
        with open_snapshot(self.path, write=True) as snapshot:
            for row in snapshot.pending_rows(as_names(ids)):
                for target in row.targets:
                    if row.result(target) is None:
                        snapshot.ledger.record(row, target, math.nan, "fail")

    def cancel(self, ids: Sequence[str] | None = None) -> int:
        """Withdraw pending rows, by default all. They may be asked for again, and a late result is still taken."""
        with open_snapshot(self.path, write=True) as snapshot:
            rows = snapshot.ledger.having("pending") if ids is None else snapshot.pending_rows(as_names(ids))
            snapshot.ledger.set_open(rows, False)
            return len(rows)

    def bar(self, ids: Sequence[str], *, undo: bool = False) -> None:
        """Never ask for these rows, and cancel any that are pending. The model is still for the whole pool."""
        with open_snapshot(self.path, write=True) as snapshot:
            positions = snapshot.positions(as_names(ids))
            if undo:
                snapshot.ledger.unbar(positions)
            else:
                snapshot.ledger.bar(positions)
                snapshot.ledger.set_open(
                    (row for row in snapshot.ledger.having("pending") if row.position in positions), False
                )

    def add(
        self,
        rows: Any,
        *,
        missing: str = "refuse",
        na: Any = (),
        number: Sequence[str] = (),
        category: Sequence[str] = (),
        habits: Habits | None = None,
    ) -> list[str]:
        """Add candidate rows to the pool. Returns notes on what was done."""
        settings = self.settings
        habits = with_codes(habits_of(settings, habits, na, number), category=category)
        table = read_with_index(rows, [settings.id_column, *settings.sheet_columns], habits)
        with open_snapshot(self.path, write=True) as snapshot:
            notes = creation.add_rows(snapshot.ledger, table, Missing(missing))
            grown = Snapshot(self.path, snapshot.db)
            _ = grown.goal  # the new rows must have the values that it goes by
            grown.remember_profile()
            return notes

    def configure(
        self,
        *,
        goal: str | None = None,
        spec: str | Sequence[str] | None = None,
        book: str | None = None,
        range: str | Sequence[str] | None = None,
        model: str | None = None,
        loss: str | None = None,
        p: float | None = None,
        link: str | None = None,
        degree: int | None = None,
        hide: Sequence[str] | None = None,
    ) -> None:
        """Change the goal or the model's options, as in `create`; `loss="none"` goes back to `p` and `link`. Every label is kept.

        `hide`, `spec` and `range` each replace the earlier list. A new goal keeps the spec if it can use one.
        """
        changes = model_options(model, loss, p, link, degree)
        with open_snapshot(self.path, write=True) as snapshot:
            before = snapshot.ledger.settings
            changes |= goal_options(goal, None if spec is None else as_names(spec), book, before)
            if changes["goal"] != "predict" and model is None:
                changes.pop("model", None)  # under a goal, shaping the trend does not change what predicts
            if range is not None:
                changes["ranges"] = parse_ranges(as_names(range), before.targets)
            settings = before.reconfigured(changes)
            (settings if hide is None else settings.hiding(as_names(hide))).write(snapshot.db)
            changed = Snapshot(self.path, snapshot.db)
            for target in settings.targets if spec is not None or range is not None else ():
                refuse_limits_on_another_scale(changed.ledger, target)
            _ = changed.goal, changed.model  # options that cannot be fitted are not kept
            changed.remember_profile()

    def relink(self, pool: PathLike | Sequence[PathLike]) -> None:
        """Point at a referenced pool that has moved. Its content must be the same."""
        with open_snapshot(self.path, write=True) as snapshot:
            reference.relinked(snapshot.ledger.settings, pool).write(snapshot.db)
