"""Where a campaign's pool is: its own copy, or (see reference.py) Parquet files elsewhere."""

import io
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import polars as pl

from frugalfit.arrays import Positions
from frugalfit.campaign.storage.database import damaged
from frugalfit.campaign.storage.settings import Settings
from frugalfit.pool import Pool, as_pool
from frugalfit.pool.encoding import Encoding

# A piece of the pool has at most this many values, which keeps it far below SQLite's limit of 1 GB for one blob.
_PART_CELLS = 5_000_000


class Source(ABC):
    """Gives access to a campaign's pool. Its frames have the ID as text, then the features, then the carried columns."""

    @abstractmethod
    def pool(self) -> Pool: ...

    @abstractmethod
    def rows(self, positions: Positions) -> pl.DataFrame: ...

    @abstractmethod
    def parts(self, *, ids_only: bool = False) -> Iterator[pl.DataFrame]:
        """Yield the whole pool in order, as frames that each fit in memory."""

    @abstractmethod
    def column(self, name: str) -> pl.Series:
        """Read one feature or carried column for the whole pool."""

    def usual_rows(self) -> pl.DataFrame:
        """Return rows that show which values and types are usual: the pool, or its first part if it is too large."""
        return next(self.parts())

    @cached_property
    def encoding(self) -> Encoding:
        """How the pool's features become numbers."""
        encoding = self.pool().encoding
        assert encoding is not None
        return encoding

    def in_own_precision(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Cast the columns of new rows to single precision wherever the pool has that.

        In a wider type, the pool's own rounding would pass for a real difference between its columns.
        """
        types = self.usual_rows().schema
        single = {name: dtype for name, dtype in types.items() if getattr(dtype, "inner", dtype) == pl.Float32}
        return pl.DataFrame([values.cast(single.get(values.name, values.dtype)) for values in rows])


class Copy(Source):
    """A pool that is stored in the campaign's file as pieces of Parquet, and read into memory whole."""

    def __init__(self, db: sqlite3.Connection, settings: Settings) -> None:
        self._id_column, self._features = settings.id_column, list(settings.kinds)
        stored = db.execute("SELECT parquet FROM pool ORDER BY part").fetchall()
        try:
            self.frame = pl.concat([pl.read_parquet(io.BytesIO(blob)) for (blob,) in stored], how="vertical_relaxed")
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            _, _, file = db.execute("PRAGMA database_list").fetchall()[0]
            raise damaged(Path(file), f"its copy of the pool cannot be read: {error}") from error

    @staticmethod
    def append(db: sqlite3.Connection, ids: pl.Series, columns: list[pl.Series]) -> None:
        frame = pl.DataFrame([ids, *map(_in_simplest_type, columns)])
        width = sum(getattr(dtype, "size", 1) for dtype in frame.dtypes)
        for part in frame.iter_slices(max(_PART_CELLS // width, 1)):
            buffer = io.BytesIO()
            part.write_parquet(buffer)
            db.execute("INSERT INTO pool (parquet) VALUES (?)", (buffer.getvalue(),))

    def pool(self) -> Pool:
        return as_pool(self.frame[self._features])

    def rows(self, positions: Positions) -> pl.DataFrame:
        return self.frame[positions]

    def parts(self, *, ids_only: bool = False) -> Iterator[pl.DataFrame]:
        return (self.frame[[self._id_column]] if ids_only else self.frame).iter_slices(100_000)

    def column(self, name: str) -> pl.Series:
        return self.frame[name]

    def usual_rows(self) -> pl.DataFrame:
        return self.frame


def _in_simplest_type(values: pl.Series) -> pl.Series:
    """Store whole numbers as integers and whole days as dates, so that orders show 28 and 2026-12-31 as they were written."""
    if values.dtype == pl.Float64 and ((values.round() == values) & (values.abs() < 2**53)).all():
        return values.cast(pl.Int64)
    if values.dtype == pl.Datetime and (values.dt.truncate("1d") == values).all():
        return values.cast(pl.Date)
    return values
