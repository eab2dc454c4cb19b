"""A table as it came from a file, before its columns are given a meaning."""

import difflib
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from frugalfit.errors import InputError
from frugalfit.fronts import option, place
from frugalfit.pool.series import as_text
from frugalfit.tables.habits import Habits

UNCALCULATED = "#UNCALCULATED!"
"""This text stands in a workbook's cell for a formula that has no value yet."""
SPREADSHEET_ERROR = r"^(#[A-Z][A-Z/0]+[!?]|Err:\d{3})$"
"""This matches #REF!, #DIV/0! and their translations. #N/A says that there is no value, so it is not among them."""


def folded(text: str) -> str:
    """Reduce a text to a form that is the same whatever its letter case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def header_key(name: str) -> str:
    """Reduce a header to a form that is the same whatever its letter case, spacing and underscores."""
    return " ".join(folded(name).replace("_", " ").split())


@dataclass(frozen=True, eq=False)
class Table:
    """A file's cells by column, with what is needed to name a cell's place in a message."""

    source: str
    cells: pl.DataFrame
    """The cells of a text file or workbook are text, with null for an empty one. Parquet and frames keep their types."""
    lines: pl.Series
    """Each row's number, as the option `lines` counts them. In a text file it is the line on which the row starts."""
    habits: Habits = field(default_factory=Habits)
    delimiter: str | None = None
    """What a text file was split at."""
    notes: tuple[str, ...] = ()
    """Sentences that tell the user what was left out or assumed while the table was read."""
    ids: pl.Series | None = None
    """The IDs are set once their column is known, so that messages can name the row."""
    stored: pl.DataFrame | None = None
    """For a workbook or JSON, this marks the cells that it holds as numbers. Those have a decimal point whatever was typed."""
    files: pl.Series | None = None
    """Each row's file, if the source is a folder."""
    row_names: pl.Series | None = None
    """A first column without a name, as R and pandas write one."""
    index: tuple[str, ...] = ()
    """The columns in which pandas stored a frame's index."""
    repeated: frozenset[str] = frozenset()
    """Names that several columns have. Only the first is kept, and it can be dropped but not used."""
    is_sheet: bool = False
    """Whether it was laid out as text or in a workbook, where other things may stand around it."""

    def __len__(self) -> int:
        return len(self.lines)

    def matching(self, name: str) -> list[str]:
        """Return the headers that `name` may mean. An exact match excludes all others."""
        return [name] if name in self._headers else self._headers_by_key.get(header_key(name), [])

    @cached_property
    def _headers(self) -> frozenset[str]:
        return frozenset(self.cells.columns)

    @cached_property
    def _headers_by_key(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for column in self.cells.columns:
            found.setdefault(header_key(column), []).append(column)
        return found

    def find(self, name: str) -> str | None:
        """Return the header that `name` means, or None if there is none. A name that could mean two is refused."""
        found = self.matching(name)
        if len(found) > 1:
            raise InputError(
                f"{self.source} has both {found[0]!r} and {found[1]!r}, so {name!r} is unclear. Rename one."
            )
        if found and found[0] in self.repeated:
            raise InputError(f"{self.source} has two columns named {found[0]!r}. Rename or remove one, or drop both.")
        return found[0] if found else None

    def is_among(self, column: str, names: Iterable[str]) -> bool:
        """Whether one of the names means this header."""
        return any(column in self.matching(name) for name in names)

    def require(self, name: str) -> str:
        """Return the header that `name` means, and refuse the table if it has none."""
        if (found := self.find(name)) is not None:
            return found
        columns = self.cells.columns
        near = difflib.get_close_matches(name, columns, n=1)
        listed = ", ".join(map(repr, columns[:12])) + (", ..." if len(columns) > 12 else "")
        hint = f"Did you mean {near[0]!r}?" if near else f"Its columns are {listed}."
        if self.is_sheet and not near:
            hint += f" If the columns' names are on another line, say where the table is with {option('lines')}."
        raise InputError(f"{self.source} has no column {name!r}. {hint}")

    def values(self, column: str) -> pl.Series:
        """Return a column's cells, with null in place of the user's codes for an empty cell. Categories become text."""
        cells = self.cells[column]
        if cells.dtype == pl.Categorical:
            cells = cells.cast(pl.String)
        if self.stored is not None and cells.dtype == pl.String:
            remedy = "Open the workbook in a spreadsheet, recalculate it, and save it."
            self.refuse_cell(column, cells == UNCALCULATED, f"is a formula that was never calculated. {remedy}")
        codes = self._codes_of(column)
        if not codes or not (cells.dtype == pl.String or cells.dtype.is_numeric()):
            return cells
        text = as_text(cells)
        is_code = text.str.to_lowercase().is_in([code.lower() for code in codes])
        is_code |= _plain_numbers(text).is_in(_plain_numbers(pl.Series(codes)).drop_nulls().implode())
        return cells.set(is_code.fill_null(False), None)

    def _codes_of(self, column: str) -> list[str]:
        """List the codes for an empty cell that hold in this column: those for all columns, and its own, as in "age=99"."""
        parts = (code.rpartition("=") for code in self.habits.na)
        return [code.strip() for name, _, code in parts if not name or column in self.matching(name)]

    def text(self, column: str) -> pl.Series:
        """Return `values` as text. A whole number that is stored as 7.0 reads 7."""
        values = self.values(column)
        if not _can_be_text(values):
            raise InputError(
                f"{self.source}: column {values.name!r} has type {values.dtype}. Name it in {option('drop')}."
            )
        return as_text(values)

    def verbatim(self, column: str) -> pl.Series:
        """Return a column as text with its codes for empty cells left in, since 9999 is a good ID."""
        return replace(self, habits=replace(self.habits, na=())).text(column)

    def place(self, row: int, *columns: str) -> str:
        """Name a row for a message, by its file, its number and any ID. `columns` says which of its cells are bad."""
        source = self.source if self.files is None else self.files[row]
        named = "" if self.ids is None or self.ids[row] is None else f" (ID {self.ids[row]!r})"
        return place(source, self.lines[row], *columns) + named

    def refuse_cell(self, column: str, bad: pl.Series, problem: str) -> None:
        """Raise for the first cell where `bad` is true, if there is one."""
        if bad.any():
            row = bad.arg_true()[0]
            value = self.cells[column].slice(row, 1)
            text = as_text(value)[0] if _can_be_text(value) else None
            more = f" {bad.sum() - 1:,} more in this column." if bad.sum() > 1 else ""
            cell = "the cell" if text in (None, UNCALCULATED) else repr(str(text)[:80])
            raise InputError(f"{self.place(row, column)}, column {column!r}: {cell} {problem}{more}")

    def refuse_errors(self, column: str) -> None:
        """Raise for a spreadsheet's error. Read as an empty cell or a level, it would hide a broken formula."""
        if (cells := self.values(column)).dtype == pl.String:
            problem = (
                "is an error value from a spreadsheet. "
                f"Mend its formula, or name it in {option('na')} if it marks a missing value."
            )
            self.refuse_cell(column, cells.str.contains(SPREADSHEET_ERROR), problem)

    @property
    def lines_hint(self) -> str:
        """A sentence to end a refusal whose cause may be a row of captions or notes."""
        return f" If the row is not part of the table, leave it out with {option('lines')}." if self.is_sheet else ""

    def filter(self, keep: pl.Series) -> "Table":
        """Keep the marked rows, each with its number, its ID and all else that is known of it."""
        ids, files, row_names = (
            None if values is None else values.filter(keep) for values in (self.ids, self.files, self.row_names)
        )
        stored = None if self.stored is None else self.stored.filter(keep)
        cells, lines = self.cells.filter(keep), self.lines.filter(keep)
        return replace(self, cells=cells, lines=lines, ids=ids, files=files, stored=stored, row_names=row_names)

    def with_notes(self, *notes: str) -> "Table":
        return replace(self, notes=(*self.notes, *notes)) if notes else self


def _can_be_text(values: pl.Series) -> bool:
    return not (values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object))


def _plain_numbers(text: pl.Series) -> pl.Series:
    return text.str.replace_many([",", "\u2212"], [".", "-"]).cast(pl.Float64, strict=False).fill_nan(None)
