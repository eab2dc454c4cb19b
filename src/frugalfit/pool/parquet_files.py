"""One Parquet file, or a folder of them, as a single table that is read a little at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from frugalfit.arrays import Positions
from frugalfit.errors import InputError
from frugalfit.limits import check_width
from frugalfit.pool.base import rows_per_block


class _Piece(NamedTuple):
    file: Path
    metadata: Any
    row_groups: list[int]
    first_row: int
    """Within its file."""


def parquet_paths(path: Path) -> list[Path]:
    """In order of name, as pandas and polars read a folder. Names that start with . or _ are not data."""
    if not path.is_dir():
        return [path]
    names = (file.relative_to(path) for file in path.rglob("*") if file.suffix.lower() in (".parquet", ".pq", ".parq"))
    visible = [name for name in names if (path / name).is_file() and not any(part[0] in "._" for part in name.parts)]
    if not visible:
        raise InputError(f"The folder {path} has no .parquet files. Name a folder of them, or one file.")
    return [path / name for name in sorted(visible, key=Path.as_posix)]


class ParquetFiles:
    def __init__(self, path: Path) -> None:
        self.files = parquet_paths(path)
        self.pieces: list[_Piece] = []
        sizes = []
        for file in self.files:
            with _explained(file, None):
                metadata = pq.read_metadata(file)
            schema = metadata.schema.to_arrow_schema()
            if file == self.files[0]:
                check_width(len(schema), str(file), "Keep fewer columns, or reduce them first with PCA.")
                self.schema, self.block_rows = schema, rows_per_block(max(len(schema), 1))
            self._check_schema(file, schema)
            first_row = 0
            for groups, size in _bundles(metadata, self.block_rows):
                self.pieces.append(_Piece(file, metadata, groups, first_row))
                sizes.append(size)
                first_row += size
        self.starts: Positions = np.cumsum([0, *sizes])

    @property
    def columns(self) -> list[str]:
        """Without the index that pandas stores when it has no name."""
        return [
            name
            for name in self.schema.names
            if not name.startswith("__index_level_") and name != "__null_dask_index__"
        ]

    def batches(self, piece: int, columns: Sequence[str], rows: int | None = None) -> Iterator[Any]:
        """Arrow tables. Even a huge row group is streamed."""
        file, metadata, groups, row = self.pieces[piece]
        options = {"buffer_size": 2**16, "pre_buffer": False, "page_checksum_verification": True}
        with _explained(file, row), pq.ParquetFile(file, metadata=metadata, **options) as reader:
            for batch in reader.iter_batches(rows or self.block_rows, groups, list(columns), use_threads=False):
                yield pa.Table.from_batches([batch])

    def take_from(self, piece: int, rows: Positions, columns: Sequence[str]) -> Any:
        """`rows` are sorted places in the piece."""
        found, start = [], 0
        for table in self.batches(piece, columns, min(int(rows[-1]) + 1, self.block_rows)):
            found.append(table.take(rows[(start <= rows) & (rows < start + len(table))] - start))
            start += len(table)
            if start > rows[-1]:
                break
        return pa.concat_tables(found)

    def locate(self, position: int) -> tuple[Path, int]:
        """The file that holds a position, and its row there, counted from 0."""
        piece = int(np.searchsorted(self.starts, position, side="right")) - 1
        return self.pieces[piece].file, self.pieces[piece].first_row + position - int(self.starts[piece])

    def _check_schema(self, file: Path, schema: Any) -> None:
        first, own = ({field.name: _plain_type(field.type) for field in each} for each in (self.schema, schema))
        for name in (name for name in first | own if first.get(name) != own.get(name)):
            raise InputError(
                f"Column {name!r} is {own.get(name, 'missing')} in {file}, but {first.get(name, 'missing')} in "
                f"{self.files[0]}. Give every file the same columns and types."
            )


def _plain_type(dtype: Any) -> str:
    return (
        _plain_type(dtype.value_type)
        if pa.types.is_dictionary(dtype)
        else str(dtype).removeprefix("large_").removesuffix("_view")
    )


def _bundles(metadata: Any, least_rows: int) -> Iterator[tuple[list[int], int]]:
    """Runs of row groups with about `least_rows` rows or more, and their sizes."""
    groups, size = [], 0
    for group in range(metadata.num_row_groups):
        groups.append(group)
        size += metadata.row_group(group).num_rows
        if size >= least_rows or (size and group == metadata.num_row_groups - 1):
            yield groups, size
            groups, size = [], 0


@contextmanager
def _explained(file: Path, row: int | None) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        where = "" if row is None else f" in the rows from {row:,} on"
        raise InputError(f"{file} cannot be read as Parquet{where} ({error}). Copy or write it again.") from error
