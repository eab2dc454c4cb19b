"""Opening CSV, TSV, workbook and Parquet files."""

import codecs
import csv
import io
import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import narwhals.stable.v2 as nw
import polars as pl

from frugalfit.arguments import existing_path
from frugalfit.errors import InputError
from frugalfit.limits import check_width
from frugalfit.tables.habits import Habits
from frugalfit.tables.layout import StoredNumber, clean_text, table_of, wanted_in
from frugalfit.tables.table import Table

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
# What spreadsheets write in western locales. Among all code pages, a few accents are too little to go by.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]


def is_parquet(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (".parquet", ".pq")


def read_table(source: Any, wanted: Sequence[str] = (), habits: Habits | None = None) -> Table:
    """Read a file, or take a data frame as it is. `wanted` names columns that help to find the header and the sheet."""
    habits = habits or Habits()
    if not isinstance(source, str) and not hasattr(source, "__fspath__"):
        return replace(typed_table("the table", _frame_of(source)), habits=habits)
    path = existing_path(source)
    if is_parquet(path):
        table = _read_parquet(path)
    elif path.suffix.lower() in _WORKBOOKS:
        table = _read_workbook(path, wanted, habits.sheet)
    else:
        table = _read_text(path, wanted, habits.encoding)
    return replace(table, habits=habits)


def typed_table(source: str, frame: pl.DataFrame, first_line: int = 1) -> Table:
    check_width(frame.width, source, "Keep fewer columns.")
    frame = frame.with_columns(clean_text(values) for values in frame if values.dtype == pl.String)
    return Table(source, frame, pl.int_range(first_line, first_line + len(frame), eager=True))


def _frame_of(data: Any) -> pl.DataFrame:
    if isinstance(data, dict):
        return pl.DataFrame(data, strict=False)
    frame = nw.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        raise InputError(f"Expected a file's path or a data frame, not a {type(data).__name__}.")
    return frame.to_polars()


def parquet_tables(path: Path, columns: Sequence[str] | None = None) -> Iterator[Table]:
    """A Parquet file or folder, a piece at a time."""
    from frugalfit.pool.parquet_files import ParquetFiles

    files = ParquetFiles(existing_path(path))
    if not files.pieces:
        yield typed_table(path.name, pl.DataFrame(files.schema.empty_table()))
    for k, piece in enumerate(files.pieces):
        line = piece.first_row + 1
        for batch in files.batches(k, columns or files.named_columns):
            yield typed_table(piece.file.name, pl.DataFrame(batch), line)
            line += len(batch)


def _read_parquet(path: Path) -> Table:
    parts = list(parquet_tables(path))
    cells = pl.concat([part.cells.select(parts[0].cells.columns) for part in parts], how="vertical_relaxed")
    files = pl.concat([pl.repeat(part.source, len(part), eager=True) for part in parts]) if path.is_dir() else None
    return Table(path.name, cells, pl.concat([part.lines for part in parts]), files=files)


def _read_text(path: Path, wanted: Sequence[str], encoding: str | None) -> Table:
    import charset_normalizer
    import clevercsv

    try:
        candidates = [codecs.lookup(encoding).name] if encoding else _ENCODINGS
    except LookupError:
        raise InputError(f"Unknown --encoding {encoding!r}. Use a name such as utf-8, cp1252 or shift_jis.") from None
    decoded = charset_normalizer.from_bytes(path.read_bytes(), cp_isolation=candidates, threshold=1).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise InputError(
            f"{path} has bytes that are not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. "
            "Name its encoding with --encoding, or save it as CSV UTF-8 or .xlsx."
        )
    head = "".join(line[:2000].rstrip("\r\n") + "\n" for line in itertools.islice(io.StringIO(text, newline=""), 60))
    dialect = clevercsv.Sniffer().sniff(head, delimiters=[",", ";", "\t", "|"])
    delimiter = (dialect and dialect.delimiter) or ","
    return replace(table_of(path.name, _csv_rows(path, text, delimiter), wanted), delimiter=delimiter)


def _csv_rows(path: Path, text: str, delimiter: str) -> Iterator[list[str]]:
    # The added empty line ends up inside the last cell only if a quote there was never closed.
    reader = csv.reader(io.StringIO(text + "\n\n\n", newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 0
    with suppress(csv.Error):
        for row in reader:
            if row and row[-1].endswith("\n\n\n"):
                break
            line = reader.line_num
            yield row
        else:
            return
    raise InputError(f"{path}, line {line + 1}, opens a quote that is never closed. Close or remove it.")


def _read_workbook(path: Path, wanted: Sequence[str], sheet: str | None) -> Table:
    import python_calamine as calamine

    try:
        with path.open("rb") as file:
            book = calamine.CalamineWorkbook.from_filelike(file)
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{path} has no sheet {sheet!r}. Its sheets are {', '.join(map(repr, book.sheet_names))}.")
        sheets = {
            name: _sheet_text(book.get_sheet_by_name(name, load_merged_cells=False))
            for name in ([sheet] if sheet else book.sheet_names)
        }
    except calamine.CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook ({error}). Open it and save it again.") from error
    # The sheet whose header has the most wanted names, and failing that the one that looks like a table.
    merits = {
        name: (max((wanted_in(row, wanted) for row in rows[:100]), default=0), len(rows) > 1 and len(rows[0]) > 1)
        for name, rows in sheets.items()
    }
    best = [name for name, merit in merits.items() if merit == max(merits.values())]
    if len(best) > 1 and any(merits[best[0]]):
        raise InputError(f"{path} has tables in sheets {best[0]!r} and {best[1]!r}. Choose one with --sheet.")
    return table_of(path.name, sheets[best[0]], wanted, is_workbook=True)


def _sheet_text(sheet: Any) -> list[list[str]]:
    return [list(map(_cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]


def _cell_text(value: Any) -> str:
    if isinstance(value, float):
        return StoredNumber(int(value) if value.is_integer() and abs(value) < 1e18 else value)
    return str(value)
