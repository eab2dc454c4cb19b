"""A table as it came from a file, before its columns are given a meaning."""

import difflib
import unicodedata
from dataclasses import dataclass, field, replace

import polars as pl

from frugalfit.errors import InputError
from frugalfit.tables.habits import Habits


def header_key(name: str) -> str:
    """Headers match whatever their case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


@dataclass(frozen=True, eq=False)
class Table:
    source: str
    cells: pl.DataFrame
    """Text from a CSV file or workbook, with null for an empty cell. Parquet keeps its types."""
    lines: pl.Series
    """Each row's number as a spreadsheet shows it."""
    habits: Habits = field(default_factory=Habits)
    delimiter: str | None = None
    notes: tuple[str, ...] = ()
    ids: pl.Series | None = None
    """Set once the ID column is known, so that messages can name the row."""
    stored: pl.DataFrame | None = None
    """For a workbook, which cells it holds as numbers. Those have a decimal point whatever was typed."""
    files: pl.Series | None = None
    """Each row's file, if the source is a folder."""

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, name: str) -> str | None:
        """The header that `name` means, if there is one."""
        if name in self.cells.columns:
            return name
        found = [column for column in self.cells.columns if header_key(column) == header_key(name)]
        if len(found) > 1:
            raise InputError(
                f"{self.source} has both {found[0]!r} and {found[1]!r}, so {name!r} is unclear. Rename one."
            )
        return found[0] if found else None

    def require(self, name: str) -> str:
        if (found := self.find(name)) is not None:
            return found
        columns = self.cells.columns
        near = difflib.get_close_matches(name, columns, n=1)
        listed = ", ".join(map(repr, columns[:12])) + (", ..." if len(columns) > 12 else "")
        hint = f"Did you mean {near[0]!r}?" if near else f"Its columns are {listed}."
        raise InputError(f"{self.source} has no column {name!r}. {hint}")

    def text(self, column: str) -> pl.Series:
        """A column as text. A whole number stored as 7.0 reads 7."""
        values = self.cells[column]
        if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object):
            raise InputError(f"{self.source}: column {column!r} has type {values.dtype}. Name it in --drop.")
        if values.dtype.is_float():
            return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        return values.cast(pl.String)

    def place(self, row: int) -> str:
        named = "" if self.ids is None or self.ids[row] is None else f" (ID {self.ids[row]!r})"
        return f"{self.source if self.files is None else self.files[row]}, row {self.lines[row]}{named}"

    def refuse_cell(self, column: str, bad: pl.Series, problem: str) -> None:
        """Raise for the first cell where `bad` is true, if there is one."""
        if bad.any():
            row = bad.arg_true()[0]
            text = self.text(column)[row]
            more = f" {bad.sum() - 1:,} more in this column." if bad.sum() > 1 else ""
            cell = "the cell" if text is None else repr(text[:80])
            raise InputError(f"{self.place(row)}, column {column!r}: {cell} {problem}{more}")

    def filter(self, keep: pl.Series) -> "Table":
        ids, files = (None if values is None else values.filter(keep) for values in (self.ids, self.files))
        stored = None if self.stored is None else self.stored.filter(keep)
        return replace(
            self, cells=self.cells.filter(keep), lines=self.lines.filter(keep), ids=ids, files=files, stored=stored
        )
