"""Opening a table: text, a workbook, JSON, Parquet or a data frame."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import narwhals.stable.v2 as nw
import polars as pl

from frugalfit.arguments import existing_path
from frugalfit.errors import InputError
from frugalfit.fronts import option
from frugalfit.limits import check_width
from frugalfit.pool.parquet_folder import is_part
from frugalfit.pool.series import as_polars, as_text
from frugalfit.tables.cells import Row, filled
from frugalfit.tables.habits import Habits
from frugalfit.tables.json_records import json_table
from frugalfit.tables.layout import clean_text, table_of
from frugalfit.tables.lines import only_lines
from frugalfit.tables.molecule_files import has_smiles_header, sd_table, smiles_table, with_named_molecules
from frugalfit.tables.separators import split_text
from frugalfit.tables.table import Table
from frugalfit.tables.unpacking import content_of, format_suffix, text_of
from frugalfit.tables.workbooks import is_workbook, sheet_rows

if TYPE_CHECKING:
    from frugalfit.pool.parquet_files import ParquetFiles

_JSON_START = re.compile(rb'(\xef\xbb\xbf)?[\s\[]*\{\s*"')


def is_parquet(path: Path) -> bool:
    """Whether the path is to be read as Parquet. Any folder is."""
    return path.is_dir() or (path.is_file() and is_part(path))


def read_table(source: Any, wanted: Sequence[str] = (), habits: Habits | None = None) -> Table:
    """Read a file or a list of Parquet files, or take a data frame or a stream of bytes.

    `wanted` names help to find the header and sheet.
    """
    habits = habits or Habits()
    return replace(_read(source, wanted, habits), habits=habits)


def _read(source: Any, wanted: Sequence[str], habits: Habits) -> Table:
    """Tell what kind of source this is, and hand it to the reader of that kind."""
    if isinstance(source, io.BufferedIOBase):
        content = source.read()
        read = _read_json if _JSON_START.match(content) else _read_sheet
        return read(Path("the input"), content, wanted, habits)
    if isinstance(source, list | tuple) and source and all(isinstance(each, str | os.PathLike) for each in source):
        return _read_parquet(source, habits)
    if not isinstance(source, str | os.PathLike):
        _refuse_lines("a data frame", habits)
        return typed_table("the table", _frame_of(source))
    path = existing_path(source)
    if is_parquet(path):
        return _read_parquet(path, habits)
    return _READERS.get(format_suffix(path), _read_sheet)(path, content_of(path), wanted, habits)


def _read_json(path: Path, content: bytes, wanted: Sequence[str], habits: Habits) -> Table:
    _refuse_lines(path.name, habits)
    return json_table(path.name, text_of(path, content, habits.encoding))


def _read_sd_file(path: Path, content: bytes, wanted: Sequence[str], habits: Habits) -> Table:
    _refuse_lines(path.name, habits)
    return sd_table(path.name, text_of(path, content, habits.encoding))


def _read_smiles_file(path: Path, content: bytes, wanted: Sequence[str], habits: Habits) -> Table:
    text = text_of(path, content, habits.encoding)
    if habits.lines is not None or has_smiles_header(text, wanted):
        return with_named_molecules(_read_sheet(path, content, wanted, habits))
    return smiles_table(path.name, text)


# A file with any other suffix is a workbook or delimited text, as its content shows.
_READERS = (
    dict.fromkeys([".json", ".jsonl", ".ndjson"], _read_json)
    | dict.fromkeys([".sdf", ".sd"], _read_sd_file)
    | dict.fromkeys([".smi", ".smiles", ".ism", ".cxsmiles"], _read_smiles_file)
)


def _read_sheet(path: Path, content: bytes, wanted: Sequence[str], habits: Habits) -> Table:
    """Read a workbook or delimited text, and find the table in it."""
    source, note, separator = path.name, None, None
    if is_workbook(content):
        cells = sheet_rows(path, content, wanted, habits.sheet)
        if habits.lines is not None:
            cells, note = only_lines(source, cells, habits.lines, [], filled)
        rows: dict[int, Row] = dict(enumerate(cells, 1))
    else:
        lines = io.StringIO(text_of(path, content, habits.encoding).rstrip("\x1a"), newline="").readlines()
        if habits.lines is not None:
            lines, note = only_lines(source, lines, habits.lines, "\n", str.strip)
        rows, separator = split_text(source, lines, wanted)
    table = table_of(source, rows, wanted, separator, lines_are_named=habits.lines is not None)
    return table.with_notes(note) if note else table


def _refuse_lines(source: str, habits: Habits) -> None:
    if habits.lines is not None:
        raise InputError(
            f"{option('lines')} is for text files and workbooks, but {source} has no header line. Leave it out."
        )


def typed_table(source: str, frame: pl.DataFrame, first_line: int = 1) -> Table:
    """Wrap a frame whose columns have types already. Its rows are numbered from `first_line`."""
    check_width(frame.width, source)
    frame = frame.with_columns(clean_text(values) for values in frame if values.dtype == pl.String)
    return Table(source, frame, pl.int_range(first_line, first_line + len(frame), eager=True))


def _frame_of(data: Any) -> pl.DataFrame:
    """Convert a dict of columns, or any library's data frame, to polars."""
    try:
        native = pl.DataFrame(data, strict=False) if isinstance(data, dict) else data
        frame = nw.from_native(native, eager_only=True, pass_through=True)
    except (nw.exceptions.DuplicateError, pl.exceptions.ShapeError) as error:
        raise InputError(f"The table's columns must have different names and the same length. {error}") from error
    if not isinstance(frame, nw.DataFrame):
        raise InputError(f"Expected a file's path or a data frame, not a {type(data).__name__}.")
    columns = []
    for name, dtype in frame.schema.items():
        values = as_polars(frame.get_column(name))
        # Numbers that the frame holds as categories stay categories.
        columns.append(
            clean_text(as_text(values)).cast(pl.Categorical) if dtype in (nw.Categorical, nw.Enum) else values
        )
    return pl.DataFrame(columns)


def parquet_tables(files: "ParquetFiles", columns: Sequence[str] = (), habits: Habits | None = None) -> Iterator[Table]:
    """Yield Parquet files as tables, a batch of rows at a time, by default with every named column."""
    habits = habits or Habits()
    _refuse_lines("Parquet", habits)
    names = columns or files.named_columns
    index = tuple(name for name in files.index if name in names)

    def table(source: str, rows: Any, line: int) -> Table:
        frame = pl.DataFrame(rows)
        frame = frame.with_columns(
            clean_text(frame[name]).cast(pl.Categorical) for name in files.categories if name in names
        )
        return replace(typed_table(source, frame, line), index=index, habits=habits)

    if not files.pieces:
        yield table(files.parts.path.name, files.head(names), 1)
    for k, piece in enumerate(files.pieces):
        line = piece.first_row + 1
        for batch in files.batches(k, names):
            yield table(piece.file.name, batch, line)
            line += len(batch)


def _read_parquet(paths: Path | Sequence[Any], habits: Habits) -> Table:
    from frugalfit.pool.parquet_files import ParquetFiles

    parts = list(parquet_tables(ParquetFiles(paths), habits=habits))
    cells, lines = pl.concat([part.cells for part in parts]), pl.concat([part.lines for part in parts])
    is_one = isinstance(paths, Path) and paths.is_file()
    files = None if is_one else pl.concat([pl.repeat(part.source, len(part), eager=True) for part in parts])
    source = paths.name if isinstance(paths, Path) else "the list of files"
    return Table(source, cells, lines, habits, files=files, index=parts[0].index)
