"""Following a campaign that others may change, and listing its pool a page at a time."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from frugalfit.arrays import Positions
from frugalfit.campaign.as_run import rows_as_run
from frugalfit.campaign.snapshot import Snapshot, open_snapshot
from frugalfit.campaign.storage import model_cache, profile_cache
from frugalfit.campaign.storage.ledger import Ledger


class Follower:
    """Gives snapshots of one campaign. While the file is unchanged it gives the same one, with all that it has fitted."""

    def __init__(self, path: Path) -> None:
        self._path, self._version = path, ""
        self._snapshot: Snapshot | None = None

    def snapshot(self) -> Snapshot:
        with open_snapshot(self._path, write=False, earlier=self._snapshot) as found:
            version = model_cache.key_of(found.ledger, profile_cache.key_of(found.ledger))
            if self._snapshot is None or version != self._version:
                self._snapshot, self._version = found.detached(share_model=True), version
        return self._snapshot


@dataclass(frozen=True)
class Listing:
    """One page of a list of rows."""

    positions: Positions
    number: int
    """The page's number, from 1."""
    size: int
    """The most rows that a page has."""
    total: int
    """The rows on all pages."""

    @classmethod
    def of(cls, positions: Positions | range, number: int, size: int) -> "Listing":
        """Cut out one page. A `number` past either end gives the page at that end."""
        number = max(1, min(number, -(-len(positions) // size)))
        return cls(np.array(positions[(number - 1) * size : number * size], np.intp), number, size, len(positions))

    @property
    def first(self) -> int:
        """The place of the page's first row in the whole list, from 1."""
        return (self.number - 1) * self.size + 1

    @property
    def last(self) -> int:
        return self.first + len(self.positions) - 1


def positions_in(ledger: Ledger, state: str) -> Positions | range:
    """List the rows that are in a `Row.state`, or that are "barred". For "all", list the whole pool."""
    if state == "all":
        return range(ledger.settings.size)
    return ledger.barred if state == "barred" else np.array([row.position for row in ledger.having(state)], np.intp)


def cells_of(snapshot: Snapshot, positions: Positions) -> pl.DataFrame:
    """Return the columns that a person reads of these rows, as they were run, and without their IDs."""
    return rows_as_run(snapshot.ledger, snapshot.source, positions)[snapshot.ledger.settings.sheet_columns]
