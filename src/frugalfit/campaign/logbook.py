"""Reading what a campaign has recorded. It loads nothing that fits a model, so it starts at once."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from frugalfit.campaign import sheets
from frugalfit.campaign.storage.database import check_integrity, transaction
from frugalfit.campaign.storage.ledger import Ledger, read_ledger
from frugalfit.campaign.storage.settings import Settings
from frugalfit.tables.habits import Habits, as_texts, with_codes, with_qualifier_columns

if TYPE_CHECKING:
    from frugalfit.records import PathLike


class Logbook:
    """The part of `Campaign` that only reads records. Commands such as `history` open this alone, to start quickly."""

    def __init__(self, path: "PathLike") -> None:
        """Open an existing campaign."""
        self.path = Path(path)
        self.notes: list[str] = []
        check_integrity(self.path)

    @property
    def settings(self) -> Settings:
        """The campaign's options as they are stored now: its columns, its goal and its model."""
        with transaction(self.path, write=False) as db:
            return Settings.read(db)

    @property
    def rows_left(self) -> int:
        """How many rows could still be asked for."""
        return self.ledger().rows_left

    def pending(self) -> pl.DataFrame:
        """The rows that were ordered and have no result yet."""
        ledger = self.ledger()
        return sheets.order_sheet(ledger, ledger.having("pending"))

    def export(self, *, weights: bool = False) -> pl.DataFrame:
        """Every row that has a result, with its features as run. A target's column is text if any cell is "failed".

        The labels' plain average is not the pool's. `weights` adds how many of the pool's rows each stands for.
        The results of any related studies come last, with the study's name in the column `related_study`.
        """
        if not weights:
            return sheets.export_sheet(self.ledger())
        from frugalfit.campaign.snapshot import take_snapshot

        snapshot = take_snapshot(self.path)
        rows = sheets.rows_with_results(snapshot.ledger)
        return sheets.with_weights(
            sheets.export_sheet(snapshot.ledger), snapshot.ledger.settings, rows, snapshot.required_model()
        )

    def history(self) -> pl.DataFrame:
        """Every result ever recorded, with its time and source."""
        return sheets.history_sheet(self.ledger())

    def ledger(self) -> Ledger:
        """Read every row that was ordered or labelled, with its history."""
        with transaction(self.path, write=False) as db:
            return read_ledger(self.path, db)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.path)!r})"


def habits_of(settings: Settings, habits: Habits | None, na: Any, number: Any) -> Habits:
    """Add the campaign's stored codes and qualifiers, and this call's `na` and `number`, to the habits for reading a table."""
    habits = with_codes(habits, na=[*settings.na, *as_names(na)], number=number)
    return with_qualifier_columns(habits, settings.qualifiers)


def as_names(names: Any) -> list[str]:
    """Turn None, one name or several into a list of names."""
    return list(as_texts(names))
