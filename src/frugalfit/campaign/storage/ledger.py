"""The rows that were ordered or labelled, and every change to them. Labels are only ever appended."""

import json
import math
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from frugalfit.arrays import Floats, Positions
from frugalfit.campaign.storage.settings import Settings

Outcome: TypeAlias = Literal["labelled", "failed", "pending"]


class Entry(NamedTuple):
    """One line of a row's history."""

    target: str
    outcome: Outcome
    value: float | None
    time: str
    source: str
    note: str


@dataclass
class Row:
    position: int
    id: str
    cells: dict[str, Any]
    """Its features, so that the labels keep their meaning even if a referenced pool is lost."""
    drawn: bool
    """False for an old label."""
    is_open: bool
    """Whether results are still expected: it was ordered, and not cancelled."""
    ordered_by: str | None
    claim: str | None
    targets: list[str]
    history: list[Entry] = field(default_factory=list)

    def result(self, target: str) -> float | None:
        """The label, NaN if it failed, or None if there is no word yet."""
        for entry in reversed(self.history):
            if entry.target == target:
                return math.nan if entry.outcome == "failed" else entry.value
        return None

    @property
    def state(self) -> Outcome | Literal["cancelled"]:
        results = [self.result(target) for target in self.targets]
        if self.is_open and None in results:
            return "pending"
        if any(result is not None and not math.isnan(result) for result in results):
            return "labelled"
        return "cancelled" if set(results) == {None} else "failed"


class Ledger:
    """Read whole at the start of a transaction. Its methods write through to that transaction."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db, self.settings = db, Settings.read(db)
        query = """SELECT position, id, cells, drawn, open, source, claim
                   FROM rows LEFT JOIN orders ON order_number = number ORDER BY sequence"""
        self.rows = {
            position: Row(
                position, id_, json.loads(cells), bool(drawn), bool(is_open), source, claim, self.settings.targets
            )
            for position, id_, cells, drawn, is_open, source, claim in db.execute(query)
        }
        for position, *entry in db.execute(f"SELECT position, {', '.join(Entry._fields)} FROM labels ORDER BY number"):
            self.rows[position].history.append(Entry(*entry))
        self.barred: Positions = np.array([row[0] for row in db.execute("SELECT position FROM barred")], dtype=np.intp)
        self.order_sizes = [
            size for (size,) in db.execute("SELECT json_array_length(positions) FROM orders ORDER BY number")
        ]

    def having(self, *states: str) -> list[Row]:
        return [row for row in self.rows.values() if row.state in states]

    @property
    def in_play(self) -> list[Row]:
        """The rows that count against a budget."""
        return self.having("labelled", "failed", "pending")

    @property
    def rows_left(self) -> int:
        return self.settings.size - len({row.position for row in self.in_play} | set(self.barred.tolist()))

    def labels(self, rows: list[Row]) -> Floats:
        """Shape (rows, targets), with NaN where there is no number."""
        targets = self.settings.targets
        return np.array([[row.result(t) for t in targets] for row in rows], dtype=float).reshape(-1, len(targets))

    def place_order(self, positions: Positions, cells: pl.DataFrame, source: str) -> list[Row]:
        self.order_sizes.append(len(positions))
        self.db.execute(
            "INSERT INTO orders VALUES (?, ?, ?, ?)",
            (len(self.order_sizes), _now(), source, json.dumps(positions.tolist())),
        )
        return self._enter(positions, cells, source)

    def enter_old(self, positions: Positions, cells: pl.DataFrame) -> list[Row]:
        return self._enter(positions, cells, None)

    def _enter(self, positions: Positions, cells: pl.DataFrame, source: str | None) -> list[Row]:
        """A row that was cancelled earlier moves to the end, and keeps its history."""
        drawn = source is not None
        for position, values in zip(positions.tolist(), cells.iter_rows(named=True), strict=True):
            id_, earlier = values.pop(self.settings.id_column), self.rows.pop(position, None)
            text = json.dumps(
                values, default=lambda value: value.isoformat() if isinstance(value, date) else float(value)
            )
            columns = (position, id_, text, drawn, drawn, len(self.order_sizes) if drawn else None)
            self.db.execute("REPLACE INTO rows VALUES (NULL, ?, ?, ?, ?, ?, ?, NULL)", columns)
            history = earlier.history if earlier else []
            self.rows[position] = Row(
                position, id_, json.loads(text), drawn, drawn, source, None, self.settings.targets, history
            )
        return [self.rows[position] for position in positions.tolist()]

    def record(self, row: Row, target: str, result: float | None, source: str, note: str = "") -> None:
        """`result` is a label, NaN for a failure, or None to make the row pending again."""
        outcome: Outcome = "pending" if result is None else "failed" if math.isnan(result) else "labelled"
        entry = Entry(target, outcome, result if outcome == "labelled" else None, _now(), source, note)
        self.db.execute("INSERT INTO labels VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", (row.position, *entry))
        row.history.append(entry)

    def set_open(self, rows: Iterable[Row], is_open: bool) -> None:
        for row in rows:
            self.db.execute("UPDATE rows SET open = ? WHERE position = ?", (is_open, row.position))
            row.is_open = is_open

    def set_claim(self, row: Row, claim: str | None) -> None:
        self.db.execute("UPDATE rows SET claim = ? WHERE position = ?", (claim, row.position))
        row.claim = claim

    def bar(self, positions: list[int]) -> None:
        self.db.executemany("REPLACE INTO barred VALUES (?)", ((position,) for position in positions))

    def unbar(self, positions: list[int]) -> None:
        self.db.executemany("DELETE FROM barred WHERE position = ?", ((position,) for position in positions))

    def count_all_as_old(self) -> None:
        self.db.execute("UPDATE rows SET drawn = 0")

    def sheet(self, rows: list[Row]) -> pl.DataFrame:
        """The ID, the features, and each target: a number, or empty."""
        settings = self.settings
        columns = [pl.Series(settings.id_column, [row.id for row in rows], dtype=pl.String)]
        columns += [pl.Series(name, [row.cells[name] for row in rows], strict=False) for name in settings.kinds]
        columns += [
            pl.Series(t, values).fill_nan(None) for t, values in zip(settings.targets, self.labels(rows).T, strict=True)
        ]
        return pl.DataFrame(columns)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
