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
from frugalfit.tables.json_records import is_json, json_table
from frugalfit.tables.layout import clean_text, table_of
from frugalfit.tables.lines import only_lines
from frugalfit.tables.molecule_files import (
    has_header,
    is_sd_file,
    is_smiles_file,
    sd_table,
    smiles_table,
    with_named_molecules,
)
from frugalfit.tables.separators import split_text
from frugalfit.tables.table import Table
from frugalfit.tables.unpacking import content_of, text_of
from frugalfit.tables.workbooks import is_workbook, sheet_rows

if TYPE_CHECKING:
    from frugalfit.pool.parquet_files import ParquetFiles

_JSON_START = re.compile(rb'(\xef\xbb\xbf)?[\s\[]*\{\s*"')


def is_parquet(path: Path) -> bool:
    return path.is_dir() or (path.is_file() and is_part(path))


def read_table(source: Any, wanted: Sequence[str] = (), habits: Habits | None = None) -> Table:
    """Read a file or a list of Parquet files, or take a data frame or a stream of bytes.

    `wanted` names help to find the header and sheet.
    """
    habits = habits or Habits()
    if isinstance(source, io.BufferedIOBase):
        content = source.read()
        return _read_content(Path("the input"), content, bool(_JSON_START.match(content)), wanted, habits)
    if isinstance(source, list | tuple) and source and all(isinstance(each, str | os.PathLike) for each in source):
        return _read_parquet(source, habits)
    if not isinstance(source, str | os.PathLike):
        _refuse_lines("a data frame", habits)
        return replace(typed_table("the table", _frame_of(source)), habits=habits)
    path = existing_path(source)
    if is_parquet(path):
        return _read_parquet(path, habits)
    if is_smiles_file(path) or is_sd_file(path):
        return replace(_read_molecules(path, content_of(path), wanted, habits), habits=habits)
    return _read_content(path, content_of(path), is_json(path), wanted, habits)


def _read_content(path: Path, content: bytes, as_json: bool, wanted: Sequence[str], habits: Habits) -> Table:
    if as_json:
        _refuse_lines(path.name, habits)
        return replace(json_table(path.name, text_of(path, content, habits.encoding)), habits=habits)
    return replace(_read_sheet(path, content, wanted, habits), habits=habits)


def _read_molecules(path: Path, content: bytes, wanted: Sequence[str], habits: Habits) -> Table:
    text = text_of(path, content, habits.encoding)
    if is_sd_file(path):
        _refuse_lines(path.name, habits)
        return sd_table(path.name, text)
    if habits.lines is not None or has_header(text, wanted):
        return with_named_molecules(_read_sheet(path, content, wanted, habits))
    return smiles_table(path.name, text)


def _read_sheet(path: Path, content: bytes, wanted: Sequence[str], habits: Habits) -> Table:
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
    table = table_of(source, rows, wanted, separator, is_bare=note is not None)
    return table.with_notes(note) if note else table


def _refuse_lines(source: str, habits: Habits | None) -> None:
    if habits and habits.lines is not None:
        raise InputError(
            f"{option('lines')} is for text files and workbooks, but {source} has no header line. Leave it out."
        )


def typed_table(source: str, frame: pl.DataFrame, first_line: int = 1) -> Table:
    """Wrap a frame whose columns have types already. Its rows are numbered from `first_line`."""
    check_width(frame.width, source, "Keep fewer columns.")
    frame = frame.with_columns(clean_text(values) for values in frame if values.dtype == pl.String)
    return Table(source, frame, pl.int_range(first_line, first_line + len(frame), eager=True))


def _frame_of(data: Any) -> pl.DataFrame:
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
    _refuse_lines("Parquet", habits)
    names = columns or files.named_columns
    index = tuple(name for name in files.index if name in names)

    def table(source: str, rows: Any, line: int) -> Table:
        frame = pl.DataFrame(rows)
        frame = frame.with_columns(
            clean_text(frame[name]).cast(pl.Categorical) for name in files.categories if name in names
        )
        return replace(typed_table(source, frame, line), index=index, habits=habits or Habits())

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
