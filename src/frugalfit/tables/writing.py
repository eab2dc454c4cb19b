"""Writing tables for people: CSV or workbooks, never over an existing file."""

import codecs
import io
import math
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import polars as pl

from frugalfit.errors import InputError

_WORKBOOK_ROWS = 1_048_575
_CELL_UNITS = 32_767
# A workbook has no dates before 1900, and programs disagree on its first two months. Earlier dates go in as text.
_FIRST_DAY = "1900-03-01"
_NARROWEST, _WIDEST_HEADER, _WIDEST_TEXT = 12, 40, 70
_FORMULA_START = r"'*[=+\-@\t\r]"
_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}


@contextmanager
def new_file(path: Path) -> Iterator[IO[bytes]]:
    """Create a file that must not exist yet, and delete it again if the block fails."""
    if path.suffix.lower() not in (*_SEPARATORS, ".xlsx"):
        raise InputError(f"Cannot tell the format of {path}. End its name in .csv, .tsv or .xlsx.")
    try:
        file = path.open("xb")
    except FileExistsError:
        raise InputError(f"{path} already exists, and may hold results. Choose another name.") from None
    try:
        with file:
            yield file
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def check_rows(rows: int, suffix: str) -> None:
    """Refuse a number of rows that a file with this suffix cannot hold."""
    if suffix.lower() == ".xlsx" and rows > _WORKBOOK_ROWS:
        raise InputError(f"A workbook holds at most {_WORKBOOK_ROWS:,} rows. Write a .csv file instead.")


def as_written(frame: pl.DataFrame) -> pl.DataFrame:
    """Keep the columns that a person can read.

    Vectors are left out, and durations and times become text such as 8:30:00.
    """
    from frugalfit.pool.series import as_text  # This loads SciPy, which writing can otherwise do without.

    plain = (values for values in frame if not values.dtype.is_nested())
    return pl.DataFrame([as_text(values) if values.dtype in (pl.Duration, pl.Time) else values for values in plain])


def readable_rows(frame: pl.DataFrame) -> list[dict[str, object]]:
    """Return each row's cells by name, for the columns that `as_written` keeps."""
    if not (shown := as_written(frame)).width:
        return [{} for _ in range(len(frame))]
    # A float32 such as 0.1 has other digits as a float64, so it goes by way of its own shortest text.
    return shown.with_columns(
        each.cast(pl.String).cast(pl.Float64) for each in shown if each.dtype == pl.Float32
    ).to_dicts()


def within_cell(text: str) -> str:
    """Cut a text to what a spreadsheet's cell holds. The limit is in units of UTF-16, where an emoji takes two."""
    return text.encode("utf-16-le")[: 2 * _CELL_UNITS].decode("utf-16-le", errors="ignore")


def write_table(parts: Iterable[pl.DataFrame], file: IO[bytes], suffix: str) -> None:
    """Write consecutive parts of one table, in the format that the suffix names."""
    if suffix.lower() == ".xlsx":
        kept: list[pl.DataFrame] = []
        for part in parts:  # The rows are counted before any cell is written, which is the slow part.
            kept.append(part)
            check_rows(sum(map(len, kept)), suffix)
        file.write(_workbook(pl.concat(kept, how="vertical_relaxed")))
        return
    # Excel reads a CSV file as UTF-8 only if it starts with a byte-order mark, which other programs may trip on.
    # So the mark is written only if some text needs it, and that is not known before the last part.
    with TemporaryFile() as body:
        is_ascii = True
        for k, part in enumerate(parts):
            text = csv_text(part, header=k == 0, separator=_SEPARATORS[suffix.lower()])
            is_ascii = is_ascii and text.isascii()
            body.write(text.encode())
        file.write(b"" if is_ascii else codecs.BOM_UTF8)
        body.seek(0)
        shutil.copyfileobj(body, file)


def csv_text(frame: pl.DataFrame, *, header: bool = True, separator: str = ",") -> str:
    """Write a frame as CSV in which no cell or name can run as a formula."""
    safe = frame.with_columns(shielded(values) for values in frame if values.dtype == pl.String)
    safe.columns = shielded(pl.Series(frame.columns)).to_list()
    return safe.write_csv(include_header=header, separator=separator, datetime_format="%Y-%m-%d %H:%M:%S%.f")


def shielded(text: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula. A plain negative number needs none."""
    risky = text.str.contains(f"^{_FORMULA_START}") & ~text.str.contains(r"^-\d+(\.\d+)?$")
    return ("'" + text).zip_with(risky.fill_null(False), text).alias(text.name)


def unshielded(text: pl.Series) -> pl.Series:
    """Remove the apostrophes that `shielded` added."""
    return text.str.replace(f"^'({_FORMULA_START})", "${1}")


def _workbook(frame: pl.DataFrame) -> bytes:
    """Return the bytes of a workbook that holds the frame.

    It is built in memory, so that a full disk gives a plain OSError from one write, and no half-closed archive.
    """
    import xlsxwriter

    file = io.BytesIO()
    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    with xlsxwriter.Workbook(file, options) as book:
        book.formats[0].set_align("top")  # Numbers then stand level with the first line of a wrapped text.
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        formats = {pl.String: "@", pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss"}
        styles = {
            dtype: book.add_format({"num_format": form, "valign": "top", "text_wrap": dtype == pl.String})
            for dtype, form in formats.items()
        }
        sheet.freeze_panes(1, 1)
        for column, values in enumerate(frame):
            sheet.write_string(0, column, values.name, bold)
            sheet.set_column(column, column, _width(values))
            style = styles.get(values.dtype.base_type())
            for row, value in enumerate(values, 1):
                if isinstance(value, str):
                    sheet.write_string(row, column, within_cell(value), style)
                elif isinstance(value, float) and not math.isfinite(value):
                    continue  # A cell has no number for an open limit, and text would break the column's formulas.
                elif isinstance(value, date) and str(value) < _FIRST_DAY:
                    sheet.write_string(row, column, str(value), styles[pl.String])
                elif value is not None:
                    sheet.write(row, column, value, style)
    return file.getvalue()


def _width(values: pl.Series) -> int:
    """Choose a column's width, in characters. Text that is longer wraps."""
    longest = max(values.drop_nulls().str.len_chars(), default=0) if values.dtype == pl.String else 0
    return max(_NARROWEST, min(len(values.name) + 2, _WIDEST_HEADER), min(longest + 2, _WIDEST_TEXT))
