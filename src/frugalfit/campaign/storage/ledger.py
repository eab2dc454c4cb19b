"""The rows that were ordered or labelled, and every change to them. Labels are only ever appended."""

from __future__ import annotations

import json
import math
import sqlite3
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from frugalfit.campaign.storage.database import damaged
from frugalfit.campaign.storage.journal import Journal, RelatedJournal, cells_text, now
from frugalfit.campaign.storage.rows import GIVEN, ORDERED_TO_COMPLETE, REORDERED_TO_COMPLETE, Order, Row
from frugalfit.campaign.storage.settings import Settings
from frugalfit.tables.readings import as_column, side_of
from frugalfit.tables.writing import as_written

if TYPE_CHECKING:
    from frugalfit.arrays import Floats, Mask, Positions
    from frugalfit.sampling.selection import Selection

# A row that is still barred is given this as the last order that it missed.
_NEVER = 2**31 - 1


class Ledger(Journal):
    """Holds every row that was ordered or labelled, in the order of entry. It is read once, as a transaction starts."""

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db, Settings.read(db))
        self.rows, self.related = self._read(), RelatedJournal(db, self.settings)
        self.barred: Positions = np.array(self._column("SELECT position FROM barred"), dtype=np.intp)
        self.order_sizes: list[int] = self._column("SELECT json_array_length(positions) FROM orders ORDER BY number")
        query = f"SELECT position, first_order, {_NEVER} FROM barred UNION ALL SELECT * FROM freed"
        self._bars = np.array(db.execute(query).fetchall(), dtype=np.intp).reshape(-1, 3)
        self._plates: dict[int, bytes] = dict(db.execute("SELECT order_number, rows FROM plates").fetchall())

    def _column(self, query: str) -> list[Any]:
        return [value for (value,) in self.db.execute(query).fetchall()]

    def having(self, *states: str) -> list[Row]:
        """List the rows whose `state` is one of these."""
        return [row for row in self.rows.values() if row.state in states]

    @property
    def in_play(self) -> list[Row]:
        """The rows that count against a budget. An old row that can be completed counts once it is ordered."""
        unpaid = {row.position for row in self.incomplete if not row.was_bought}
        return [row for row in self.having("labelled", "failed", "pending") if row.position not in unpaid]

    @property
    def taken(self) -> list[Row]:
        """The rows that cannot be ordered, because they are pending or have all that the goal needs of them."""
        on_offer = {row.position for row in self.incomplete}
        return [row for row in self.having("labelled", "failed", "pending") if row.position not in on_offer]

    @property
    def incomplete(self) -> list[Row]:
        """The labelled rows that lack a target which the goal needs. They can be ordered for it."""
        settings = self.settings
        if len(settings.targets) == 1 or not (rows := [row for row in self.rows.values() if row.lacks]):
            return []
        from frugalfit.goals.text import needed_targets

        needed = needed_targets(settings.goal, settings.specs, settings.targets)
        return [row for row in rows if not needed.isdisjoint(row.lacks)]

    @property
    def rows_left(self) -> int:
        return self.settings.size - len({row.position for row in self.taken} | set(self.barred.tolist()))

    @property
    def spent(self) -> float:
        """The price of the rows that were ordered and not cancelled. In a campaign without prices, each costs 1."""
        return self.price_of(self.in_play)

    def budget_used(self, rows: list[Row]) -> float:
        """Measure these rows in the budget's unit: money if there are prices, and otherwise rows, old ones included."""
        return self.price_of(rows) if self.settings.is_priced else len(rows)

    def price_of(self, rows: Iterable[Row]) -> float:
        """Add up what these rows cost. Each group is paid for once in each purchase, and old labels are free."""
        purchases: dict[int, list[Row]] = {}
        for row in rows:
            if row.order:
                purchases.setdefault(row.order.purchase, []).append(row)
        return math.fsum(self.settings.price_of_order([row.cells for row in each]) for each in purchases.values())

    def labels(self, rows: list[Row]) -> Floats:
        """Return the labels in an array of shape (rows, targets), with NaN where a result failed or has not come."""
        targets = self.settings.targets
        return np.array([[row.result(t) for t in targets] for row in rows], dtype=float).reshape(-1, len(targets))

    def label_columns(self, rows: list[Row]) -> list[pl.Series]:
        """Return a table's column for each target, with an empty cell where a row has no label."""
        return [as_column(target, [row.result(target) for row in rows]) for target in self.settings.targets]

    def repeat_noise(self, target: str) -> float | None:
        """Estimate the noise as the pooled standard deviation of repeated readings. Return None until some row has two."""
        exact = (row.readings(target) for row in self.rows.values() if not side_of(row.result(target)))
        repeated = [readings for readings in exact if len(readings) > 1]
        if not repeated:
            return None
        squares = sum(len(readings) * np.var(readings) for readings in repeated)
        return math.sqrt(squares / sum(len(readings) - 1 for readings in repeated))

    def place_order(
        self, sample: Selection, cells: pl.DataFrame, source: str, purchase: int | None = None
    ) -> list[Row]:
        """Record the sample's new rows as an order, and return them.

        Args:
            cells: The pool's columns for those rows.
            source: The command that places the order.
            purchase: The number of an earlier order, with which this one shares the cost of opening each group.
        """
        positions, batches = sample.new, sample.design.batches
        self.order_sizes.append(len(positions))
        number = len(self.order_sizes)
        order = Order(number, batches[-1].goal or "", source, self.settings.size, purchase or number)
        self.db.execute(
            "INSERT INTO orders (number, goal, source, pool_size, purchase, time, positions) VALUES (?, ?, ?, ?, ?, ?, ?)",
            (*order, now(), json.dumps(positions.tolist())),
        )
        selections = [
            (batch.choice.value, None if batch.chances is None else float(batch.chances[k]))
            for batch in batches
            for k in range(batch.size)
        ]
        earlier = [self.rows[position] for position in positions.tolist() if position in self.rows]
        for row in earlier:
            note = REORDERED_TO_COMPLETE if row.was_bought else ORDERED_TO_COMPLETE
            for target in row.lacks:
                self.record(row, target, None, source, note)
        return self._enter(positions, cells, order, selections[-len(positions) :])

    def enter_old(self, positions: Positions, cells: pl.DataFrame) -> list[Row]:
        """Record rows whose labels the user already had, and which therefore belong to no order."""
        return self._enter(positions, cells, None, [(GIVEN, None)] * len(positions))

    def _enter(
        self, positions: Positions, cells: pl.DataFrame, order: Order | None, selections: list[tuple[str, float | None]]
    ) -> list[Row]:
        """Record rows, each with how it was chosen and its inclusion probability.

        A row that is entered already, as cancelled or incomplete, moves to the end and keeps its history.
        """
        settings, is_open = self.settings, order is not None
        shown = as_written(cells[[settings.id_column, *settings.sheet_columns]]).iter_rows(named=True)
        for position, values, (choice, chance) in zip(positions.tolist(), shown, selections, strict=True):
            id_, text = values.pop(settings.id_column), cells_text(values)
            self.db.execute(
                "REPLACE INTO rows (position, id, cells, choice, chance, open, order_number) VALUES (?, ?, ?, ?, ?, ?, ?)",
                (position, id_, text, choice, chance, is_open, order and order.number),
            )
            row = Row(position, id_, json.loads(text), choice, chance, is_open, order, None, settings.targets)
            if earlier := self.rows.pop(position, None):
                row.history, row.as_run = earlier.history, earlier.as_run
            self.rows[position] = row
        return [self.rows[position] for position in positions.tolist()]

    def barred_in(self, order: Order) -> Positions:
        """Return the positions of the rows that were barred when this order was drawn."""
        positions, first, last = self._bars.T
        return positions[(first <= order.number) & (order.number <= last)]

    def record_plate(self, order: Order, is_on_plate: Mask) -> None:
        """Record that an order was drawn from only some of the pool's rows, since its weights depend on which."""
        self._plates[order.number] = zlib.compress(np.packbits(is_on_plate).tobytes())
        self.db.execute("INSERT INTO plates VALUES (?, ?)", (order.number, self._plates[order.number]))

    def off_plate(self, order: Order) -> Positions:
        """Return the positions of the rows that lacked the settings to which this order was kept."""
        bits = zlib.decompress(self._plates[order.number]) if order.number in self._plates else b""
        return np.flatnonzero(np.unpackbits(np.frombuffer(bits, np.uint8))[: order.pool_size] == 0)

    def bar(self, positions: Iterable[int], *, by_user: bool = True) -> None:
        """Keep these rows out of later orders. A bar that is not `by_user` lasts only as long as the rule that made it."""
        self.db.executemany(
            "INSERT INTO barred VALUES (?, ?, ?) ON CONFLICT (position) DO UPDATE SET by_user = by_user OR excluded.by_user",
            ((position, len(self.order_sizes) + 1, by_user) for position in positions),
        )

    def rule_out(self, positions: list[int]) -> None:
        """Bar the rows that the ranges and the known specs do not allow, in place of those that they ruled out before."""
        before = set(self._column("SELECT position FROM barred WHERE NOT by_user"))
        self.unbar(sorted(before.difference(positions)))
        self.bar((position for position in positions if position not in before), by_user=False)

    def unbar(self, positions: list[int]) -> None:
        """Let these rows be ordered again. The orders that they missed stay on record, since the weights depend on them."""
        self.db.executemany(
            "INSERT INTO freed SELECT position, first_order, ? FROM barred WHERE position = ?",
            ((len(self.order_sizes), position) for position in positions),
        )
        self.db.executemany("DELETE FROM barred WHERE position = ?", ((position,) for position in positions))


def read_ledger(path: Path, db: sqlite3.Connection) -> Ledger:
    """Read the ledger, and report stored JSON that cannot be parsed as damage to the file at `path`."""
    try:
        return Ledger(db)
    except (ValueError, KeyError) as error:
        raise damaged(path, "its rows or settings cannot be read") from error
