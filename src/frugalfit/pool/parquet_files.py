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
from frugalfit.pool.encoding import HEAD_ROWS
from frugalfit.pool.parquet_folder import parquet_paths, partition_columns


class _Piece(NamedTuple):
    file: Path
    metadata: Any
    row_groups: list[int]
    first_row: int
    """Within its file."""


class ParquetFiles:
    """The parts' footers, which say where each row is.

    Attributes:
        schema: Of the tables that are read: the files' columns in their plainest types, then the folders'.
        categories: The columns of text that were stored as categories.
        index: The columns in which pandas stored a frame's index.
        width: How many values a row has, counting each coordinate of a vector.
    """

    def __init__(self, path: Path, *, follow_links: bool = True) -> None:
        self.files = parquet_paths(path, follow_links=follow_links)
        footers = {}
        for file in self.files:
            with _explained(file, None):
                footers[file] = pq.read_metadata(file)
        # A writer that had no rows for a part did not know the columns' types either.
        footers = {file: footer for file, footer in footers.items() if footer.num_rows} or footers
        first, footer = next(iter(footers.items()))
        check_width(footer.num_columns, str(first), "Keep fewer columns, or reduce them first with PCA.")
        schemas = {file: footer.schema.to_arrow_schema() for file, footer in footers.items()}
        stored = _common_schema(schemas)
        self.categories = [
            field.name
            for field in schemas[first]
            if pa.types.is_dictionary(field.type) and stored.field(field.name).type == pa.large_string()
        ]
        self.index = [
            name for name in (schemas[first].pandas_metadata or {}).get("index_columns", ()) if isinstance(name, str)
        ]
        partitions = partition_columns(path, list(footers)) if path.is_dir() else {}
        in_names = {name: pa.array(values) for name, values in partitions.items() if name not in stored.names}
        self._constants = {file: {name: v[k] for name, v in in_names.items()} for k, file in enumerate(footers)}
        self.schema = pa.schema([*stored, *((name, _plain_type(v.type)) for name, v in in_names.items())])
        self.width = _values_per_row(footer) + len(in_names)
        self.block_rows = rows_per_block(max(self.width, 1))
        self.pieces: list[_Piece] = []
        sizes = []
        for file, footer in footers.items():
            first_row = 0
            for groups, size in _bundles(footer, self.block_rows):
                self.pieces.append(_Piece(file, footer, groups, first_row))
                sizes.append(size)
                first_row += size
        self.starts: Positions = np.cumsum([0, *sizes])

    @property
    def named_columns(self) -> list[str]:
        """All but an index that had no name."""
        return [name for name in self.schema.names if not name.startswith(("__index_level_", "__null_dask_index__"))]

    @property
    def columns(self) -> list[str]:
        """All but the index."""
        return [name for name in self.named_columns if name not in self.index]

    def head(self, columns: Sequence[str]) -> Any:
        """An Arrow table that shows these columns' kinds. Only vectors need rows for that."""
        schema = pa.schema(map(self.schema.field, columns))
        if self.pieces and any(map(pa.types.is_nested, schema.types)):
            return next(self.batches(0, columns, HEAD_ROWS))
        return schema.empty_table()

    def batches(self, piece: int, columns: Sequence[str], rows: int | None = None) -> Iterator[Any]:
        """Arrow tables. Even a huge row group is streamed."""
        file, metadata, groups, row = self.pieces[piece]
        constants, schema = self._constants[file], pa.schema(map(self.schema.field, columns))
        stored = [name for name in columns if name not in constants]
        options = {"buffer_size": 2**16, "pre_buffer": False, "page_checksum_verification": True}
        with _explained(file, row), pq.ParquetFile(file, metadata=metadata, **options) as reader:
            for batch in reader.iter_batches(rows or self.block_rows, groups, stored, use_threads=False):
                arrays = [pa.repeat(constants[n], len(batch)) if n in constants else batch[n] for n in columns]
                yield pa.Table.from_arrays(arrays, schema=schema)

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


def _common_schema(schemas: dict[Path, Any]) -> Any:
    """A part in which a column has no value has no type for it, and takes that of the other parts."""
    types = {file: {field.name: _plain_type(field.type) for field in schema} for file, schema in schemas.items()}
    first, common = next(iter(types.items()))
    for file, own in types.items():
        for name in common | own:
            if name in own and common.get(name) == pa.null():
                common[name] = own[name]
            if name not in common or own.get(name) not in (common[name], pa.null()):
                kinds = (str(each.get(name, "missing")).removeprefix("large_") for each in (own, common))
                raise InputError(
                    f"Column {name!r} is {next(kinds)} in {file}, but {next(kinds)} in {first}. "
                    "Give every file the same columns and types."
                )
    return pa.schema(common)


def _plain_type(dtype: Any) -> Any:
    """One type for each of the ways in which Arrow can hold the same values."""
    if pa.types.is_dictionary(dtype):
        return _plain_type(dtype.value_type)
    if dtype in (pa.string(), pa.string_view()):
        return pa.large_string()
    if pa.types.is_list(dtype) or pa.types.is_large_list(dtype) or pa.types.is_fixed_size_list(dtype):
        return pa.large_list(dtype.value_type)
    return dtype


def _values_per_row(metadata: Any) -> int:
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    group = next((group for group in groups if group.num_rows), None)
    if group is None:
        return metadata.num_columns
    return sum(group.column(j).num_values for j in range(group.num_columns)) // group.num_rows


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
