"""Reading and appending to the histories of single rows."""

import json
import math
import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from typing import Any

from frugalfit.campaign.storage.rows import GIVEN, Entry, Order, Outcome, Row
from frugalfit.campaign.storage.settings import Settings
from frugalfit.tables.readings import on_side, side_of


class Journal:
    """Reads and changes single rows, at a cost that does not grow with the campaign. Changes go to the transaction."""

    _labels = "labels"

    def __init__(self, db: sqlite3.Connection, settings: Settings) -> None:
        self.db, self.settings = db, settings

    def row(self, position: int) -> Row:
        return self._read("WHERE position = ?", position)[position]

    def _read(self, where: str = "", *values: int) -> dict[int, Row]:
        # Every cursor is drained at once: one that Ctrl-C left half read would keep the file locked.
        def select(columns: str, tables: str, order: str) -> list[Any]:
            return self.db.execute(f"SELECT {columns} FROM {tables} {where} ORDER BY {order}", values).fetchall()

        rows = {}
        for position, id_, cells, choice, chance, is_open, claim, *placed in select(
            "position, id, cells, choice, chance, open, claim, number, goal, source, pool_size, purchase",
            "rows LEFT JOIN orders ON order_number = number",
            "sequence",
        ):
            order, targets = Order(*placed) if placed[0] else None, self.settings.targets
            rows[position] = Row(position, id_, json.loads(cells), choice, chance, bool(is_open), order, claim, targets)
        self._read_histories(rows, where, *values)
        for position, cells in select("position, cells", "as_run", "number"):
            rows[position].as_run = json.loads(cells)
        return rows

    def _read_histories(self, rows: dict[int, Row], where: str = "", *values: int) -> None:
        columns = "position, target, outcome, value, side, time, source, note, is_repeat"
        query = f"SELECT {columns} FROM {self._labels} {where} ORDER BY number"
        for position, target, outcome, value, side, *rest in self.db.execute(query, values).fetchall():
            rows[position].history.append(Entry(target, outcome, on_side(value, side), *rest))

    def record(
        self, row: Row, target: str, result: float | None, source: str, note: str = "", *, is_repeat: bool = False
    ) -> None:
        """Append a result to the row's history: a label, NaN for a failure, or None to make the row pending again."""
        outcome: Outcome = "pending" if result is None else "failed" if math.isnan(result) else "labelled"
        value, time = result if outcome == "labelled" else None, now()
        self.db.execute(
            f"""INSERT INTO {self._labels} (position, target, outcome, value, time, source, note, is_repeat, side)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            (row.position, target, outcome, value, time, source, note, is_repeat, side_of(value)),
        )
        row.history.append(Entry(target, outcome, value, time, source, note, is_repeat))

    def record_readings(self, row: Row, target: str, readings: Sequence[float], source: str, note: str = "") -> None:
        """Replace the row's result with one or more readings, whose mean is then its label."""
        for k, reading in enumerate(readings):
            self.record(row, target, reading, source, note, is_repeat=k > 0)

    def record_as_run(self, row: Row, cells: dict[str, Any], source: str) -> None:
        text = cells_text(cells)
        self.db.execute(
            "INSERT INTO as_run (position, cells, time, source) VALUES (?, ?, ?, ?)",
            (row.position, text, now(), source),
        )
        row.as_run = json.loads(text)

    def set_open(self, rows: Iterable[Row], is_open: bool) -> None:
        for row in rows:
            self.db.execute("UPDATE rows SET open = ? WHERE position = ?", (is_open, row.position))
            row.is_open = is_open

    def set_claim(self, row: Row, claim: str | None) -> None:
        self.db.execute("UPDATE rows SET claim = ? WHERE position = ?", (claim, row.position))
        row.claim = claim

    def is_barred(self, position: int) -> bool:
        return bool(self.db.execute("SELECT 1 FROM barred WHERE position = ?", (position,)).fetchall())


class RelatedJournal(Journal):
    """The results of related studies. Their rows are not in the pool, so their positions only number them."""

    _labels = "related_labels"

    def __init__(self, db: sqlite3.Connection, settings: Settings) -> None:
        super().__init__(db, settings)
        self.rows: dict[int, Row] = {}
        self.studies: dict[int, str] = {}
        self._features: dict[int, str] = {}
        for stored in db.execute("SELECT * FROM related ORDER BY position").fetchall():
            self._hold(*stored)
        self._read_histories(self.rows)

    def of_study(self, study: str) -> list[Row]:
        return [row for position, row in self.rows.items() if self.studies[position] == study]

    def values_of(self, row: Row) -> dict[str, Any]:
        """Return the row's cells, and also the features that no sheet shows, such as a molecule's fingerprint."""
        return row.cells | dict(json.loads(self._features[row.position]))

    def enter(self, study: str, lines: list[dict[str, Any]]) -> list[Row]:
        """Record new rows of a study, each given as its `values_of`. They have no results yet."""
        shown, rows = self.settings.sheet_columns, []
        for number, values in enumerate(lines, Counter(self.studies.values())[study] + 1):
            cells = cells_text({name: values.get(name) for name in shown})
            features = cells_text({name: value for name, value in values.items() if name not in shown})
            stored = len(self.rows), study, f"{study} #{number}", cells, features
            self.db.execute("INSERT INTO related VALUES (?, ?, ?, ?, ?)", stored)
            rows.append(self._hold(*stored))
        return rows

    def _hold(self, position: int, study: str, id_: str, cells: str, features: str) -> Row:
        row = Row(position, id_, json.loads(cells), GIVEN, None, False, None, None, self.settings.targets)
        self.rows[position], self.studies[position], self._features[position] = row, study, features
        return row


def cells_text(cells: dict[str, Any]) -> str:
    return json.dumps(cells, default=lambda value: value.isoformat() if isinstance(value, date) else float(value))


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
