"""A pool in Parquet files."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw

from frugalfit.arrays import Block, Floats, Positions
from frugalfit.pool.encoding import Encoding, LevelCounts, level_counts
from frugalfit.pool.parquet_files import ParquetFiles
from frugalfit.pool.pieces import FilePool


class ParquetPool(FilePool):
    """Some columns of Parquet files, which are read and encoded a block at a time."""

    def __init__(self, files: ParquetFiles, columns: Sequence[str], encoding: Encoding | None = None) -> None:
        self.files, self.columns, self.starts, self._encoding = files, files.require(columns), files.starts, encoding
        stamps = tuple((file.resolve(), file.stat().st_size, file.stat().st_mtime_ns) for file in files.files)
        self.token = (stamps, tuple(columns))

    @cached_property
    def encoding(self) -> Encoding:  # type: ignore[override]
        """The encoding is found on first use, since text columns cost a pass and `predict` brings the model's own."""
        return self._encoding or self.find_encoding()

    @cached_property
    def shape(self) -> tuple[int, int]:  # type: ignore[override]
        return int(self.starts[-1]), len(self.encoding.names)

    @cached_property
    def rounding(self) -> Floats:  # type: ignore[override]
        return self.encoding.rounding

    def find_encoding(self, categories: Sequence[str] = ()) -> Encoding:
        """Work out the encoding from the files. `categories` names columns of numbers that count as categories."""
        return Encoding.of(nw.from_native(self.files.head(self.columns)), self._count_levels, categories)

    def encoded_as(self, encoding: Encoding) -> "ParquetPool":
        if vars(self).get("encoding") == encoding:
            return self
        return ParquetPool(self.files, [column.name for column in encoding.columns], encoding)

    def _count_levels(self, names: list[str]) -> Iterator[LevelCounts]:
        def count(piece: int) -> list[LevelCounts]:
            return [level_counts(nw.from_native(table), names) for table in self.files.batches(piece, names)]

        for counts in self._pass(count):
            yield from counts

    def _encode(self, table: Any) -> Block:
        return self.encoding.encode(nw.from_native(table))

    def _blocks(self, piece: int) -> Iterator[Block]:
        return map(self._encode, self.files.batches(piece, self.columns))

    def _take_from(self, piece: int, rows: Positions) -> Block:
        return self._encode(self.files.take_from(piece, rows, self.columns))

    def locate(self, row: int, column: int) -> str:
        file, place = self.files.locate(row)
        return f"{super().locate(place, column)} of {file} (counting from 0; position {row} in the pool)"
