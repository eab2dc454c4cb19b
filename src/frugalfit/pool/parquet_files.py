"""One Parquet file, or several, as a single table that is read a little at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from frugalfit.arrays import Positions
from frugalfit.errors import InputError
from frugalfit.limits import check_width
from frugalfit.pool.arrow_types import as_plain, plain_type
from frugalfit.pool.base import rows_per_block
from frugalfit.pool.encoding import HEAD_ROWS
from frugalfit.pool.parquet_folder import Parts, Paths, parquet_parts, partition_columns


class _Piece(NamedTuple):
    """Consecutive row groups of one file, which one thread reads."""

    file: Path
    metadata: Any
    row_groups: list[int]
    first_row: int
    """The number of its first row within the file."""
    rows: int


class ParquetFiles:
    """The layout of Parquet files, as read from their footers, and the means to read any of their rows.

    Attributes:
        schema: The files' columns in their plain types, followed by the columns that folders' names give.
        categories: The columns of text that were stored as categories.
        index: The columns in which pandas stored a frame's index.
        width: How many values a row has, counting each coordinate of a vector.
    """

    def __init__(self, source: Paths | Parts) -> None:
        self.parts = source if isinstance(source, Parts) else parquet_parts(source)
        path, self.files, _ = self.parts
        footers = {}
        for file in self.files:
            with _explained(file, None):
                footers[file] = pq.read_metadata(file)
        # A writer that had no rows for a part did not know the columns' types either.
        footers = {file: footer for file, footer in footers.items() if footer.num_rows} or footers
        first, footer = next(iter(footers.items()))
        check_width(footer.num_columns, str(first))
        schemas = {file: _stored_schema(footer) for file, footer in footers.items()}
        self._ranges = _range_indexes(schemas, footers)
        for file, ranges in self._ranges.items():
            for name in ranges:
                schemas[file] = schemas[file].append(pa.field(name, pa.int64()))
        stored = _common_schema(schemas)
        self.categories = [
            field.name
            for field in schemas[first]
            if pa.types.is_dictionary(field.type) and stored.field(field.name).type == pa.large_string()
        ]
        self.index = [entry for entry in _index_entries(schemas[first]) if isinstance(entry, str)]
        self.index += self._ranges[first]
        partitions = partition_columns(path, list(footers)) if path.is_dir() else {}
        in_names = {name: pa.array(values) for name, values in partitions.items() if name not in stored.names}
        self._constants = {file: {name: v[k] for name, v in in_names.items()} for k, file in enumerate(footers)}
        self.schema = pa.schema([*stored, *((name, plain_type(v.type)) for name, v in in_names.items())])
        self.width = _values_per_row(footer) + len(in_names)
        self.block_rows = rows_per_block(max(self.width, 1))
        self.pieces = [piece for file, footer in footers.items() for piece in _pieces(file, footer, self.block_rows)]
        self.starts: Positions = np.cumsum([0, *(piece.rows for piece in self.pieces)])

    @property
    def named_columns(self) -> list[str]:
        """All the columns, except a stored pandas index that had no name."""
        return [name for name in self.schema.names if not name.startswith(("__index_level_", "__null_dask_index__"))]

    @property
    def columns(self) -> list[str]:
        """All the columns, except any stored pandas index."""
        return [name for name in self.named_columns if name not in self.index]

    def require(self, columns: str | Sequence[str]) -> list[str]:
        """Return one name or several as a list, and refuse any that is not a column of the files."""
        names = [columns] if isinstance(columns, str) else list(columns)
        if missing := [name for name in names if name not in self.schema.names]:
            raise InputError(
                f"{self.files[0]} has no column {missing[0]!r}. Its columns are {', '.join(self.columns[:12])}."
            )
        return names

    def head(self, columns: Sequence[str]) -> Any:
        """Return an Arrow table that shows these columns' kinds. It has rows only if one of them holds vectors."""
        schema = pa.schema(map(self.schema.field, columns))
        if self.pieces and any(map(pa.types.is_nested, schema.types)):
            return next(self.batches(0, columns, HEAD_ROWS))
        return schema.empty_table()

    def batches(self, piece: int, columns: Sequence[str], rows: int | None = None) -> Iterator[Any]:
        """Yield a piece's columns as Arrow tables of at most `rows` rows, so that no row group is held whole."""
        file, metadata, groups, row, _ = self.pieces[piece]
        constants, ranges = self._constants[file], self._ranges[file]
        schema = pa.schema(map(self.schema.field, columns))
        stored = [name for name in columns if name not in constants and name not in ranges]

        def column(name: str, batch: Any, first_row: int) -> Any:
            if name in ranges:
                own = ranges[name][first_row : first_row + len(batch)]
                return pa.array(np.arange(own.start, own.stop, own.step))
            return pa.repeat(constants[name], len(batch)) if name in constants else batch[name]

        options = {"buffer_size": 2**16, "pre_buffer": False, "page_checksum_verification": True}
        with _explained(file, row), pq.ParquetFile(file, metadata=metadata, **options) as reader:
            for batch in reader.iter_batches(rows or self.block_rows, groups, stored, use_threads=False):
                arrays = [as_plain(column(field.name, batch, row), field.type) for field in schema]
                yield pa.Table.from_arrays(arrays, schema=schema)
                row += len(batch)

    def take_from(self, piece: int, rows: Positions, columns: Sequence[str]) -> Any:
        """Return some rows of a piece as an Arrow table. `rows` are sorted, and count from the piece's start."""
        found, start = [], 0
        for table in self.batches(piece, columns, min(int(rows[-1]) + 1, self.block_rows)):
            found.append(table.take(rows[(start <= rows) & (rows < start + len(table))] - start))
            start += len(table)
            if start > rows[-1]:
                break
        return pa.concat_tables(found)

    def extremes(self, name: str) -> list[float]:
        """Return a column's least and greatest number in each row group, or nothing if a footer lacks them."""
        found = []
        for file, footer, groups, *_ in self.pieces:
            if name not in self._leaves[file]:
                return []
            for group in filter(lambda group: group.num_rows, map(footer.row_group, groups)):
                statistics = group.column(self._leaves[file][name]).statistics
                # Arrow gives those of half-precision numbers as raw bytes.
                if statistics is None or not statistics.has_min_max or isinstance(statistics.min, bytes):
                    return []
                found += [float(statistics.min), float(statistics.max)]
        return found

    @cached_property
    def _leaves(self) -> dict[Path, dict[str, int]]:
        """For each file, the number that each stored column has in its footer."""
        footers = {piece.file: piece.metadata for piece in self.pieces}
        return {file: {column.path: j for j, column in enumerate(footers[file].schema)} for file in footers}

    def locate(self, position: int) -> tuple[Path, int]:
        """Return the file that holds a position of the pool, and the row's number in that file, counted from 0."""
        piece = int(np.searchsorted(self.starts, position, side="right")) - 1
        return self.pieces[piece].file, self.pieces[piece].first_row + position - int(self.starts[piece])


def _stored_schema(footer: Any) -> Any:
    """Return a file's Arrow schema, with the UUID columns that only Parquet's own schema marks."""
    schema = footer.schema.to_arrow_schema()
    uuids = {column.path for column in footer.schema if column.logical_type.type == "UUID"}
    return pa.schema(
        [field.with_type(pa.uuid()) if field.name in uuids else field for field in schema], schema.metadata
    )


def _index_entries(schema: Any) -> list[Any]:
    """Return what pandas noted of its index: the name of a stored column, or the bounds of a RangeIndex."""
    return (schema.pandas_metadata or {}).get("index_columns", [])


def _range_indexes(schemas: dict[Path, Any], footers: dict[Path, Any]) -> dict[Path, dict[str, range]]:
    """Return each file's named RangeIndex, if all the files have an index of that name.

    Bounds that do not match the file's number of rows were left over from before a filter, and are ignored.
    """
    found: dict[Path, dict[str, range]] = {file: {} for file in schemas}
    for file, schema in schemas.items():
        for entry in _index_entries(schema):
            if isinstance(entry, dict) and isinstance(name := entry["name"], str) and name not in schema.names:
                values = range(entry["start"], entry["stop"], entry["step"])
                if len(values) == footers[file].num_rows:
                    found[file][name] = values
    shared = set.intersection(*({*found[file], *schema.names} for file, schema in schemas.items()))
    return {file: {name: own[name] for name in own if name in shared} for file, own in found.items()}


def _common_schema(schemas: dict[Path, Any]) -> Any:
    """Return the schema that all the files share, and refuse files that differ.

    A file in which a column is wholly empty has no type for it, and takes that of the other files.
    """
    types = {file: {field.name: plain_type(field.type) for field in schema} for file, schema in schemas.items()}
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


def _values_per_row(metadata: Any) -> int:
    """Return how many values a row has, counting each coordinate of a vector."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    group = next((group for group in groups if group.num_rows), None)
    if group is None:
        return metadata.num_columns
    return sum(group.column(j).num_values for j in range(group.num_columns)) // group.num_rows


def _pieces(file: Path, metadata: Any, least_rows: int) -> Iterator[_Piece]:
    """Join a file's row groups into pieces of at least `least_rows` rows. The last may be shorter."""
    groups, first_row, size = [], 0, 0
    for group in range(metadata.num_row_groups):
        groups.append(group)
        size += metadata.row_group(group).num_rows
        if size >= least_rows or (size and group == metadata.num_row_groups - 1):
            yield _Piece(file, metadata, groups, first_row, size)
            groups, first_row, size = [], first_row + size, 0


@contextmanager
def _explained(file: Path, row: int | None) -> Iterator[None]:
    """Turn Arrow's errors into messages that name the file, and the `row` from which it was being read."""
    try:
        yield
    except OverflowError as error:
        raise InputError(f"{file} has {error}. Store them as Float64, or as text if they are IDs.") from error
    except pa.ArrowNotImplementedError as error:
        raise InputError(
            f"{file} has a type of column that Arrow cannot read ({error}). Store it as Int64, Float64 or text."
        ) from error
    except (pa.ArrowException, OSError) as error:
        where = "" if row is None else f" in the rows from {row:,} on"
        raise InputError(f"{file} cannot be read as Parquet{where} ({error}). Copy or write it again.") from error
