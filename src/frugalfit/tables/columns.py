"""Giving each column its meaning: ID, number, date, duration, category or vector."""

from collections.abc import Callable
from dataclasses import replace

import polars as pl

from frugalfit.errors import InputError
from frugalfit.fronts import is_offered, option
from frugalfit.limits import is_free_text
from frugalfit.tables import ColumnKind
from frugalfit.tables.beyond import are_numbers_and_limits, read_numbers_or_limits
from frugalfit.tables.dates import looks_like_date, looks_like_duration, read_dates, read_durations
from frugalfit.tables.numbers import is_blank, looks_numeric, read_numbers
from frugalfit.tables.table import SPREADSHEET_ERROR, Table
from frugalfit.tables.vectors import looks_like_vector, read_vectors

ROW = "row"
"""What the IDs are called where the table has no name for them."""
_TRUTH = {"true": 1.0, "false": 0.0}

_USES_OF_TEXT = {
    "id": "if it identifies the rows",
    "text": "to learn from its words",
    "smiles": "if it holds molecules",
    "show": "to show it in orders only",
}


def with_ids(table: Table, name: str) -> Table:
    """Take the named column as the table's IDs."""
    ids = table.verbatim(column := table.require(name))
    table.refuse_cell(
        column, ids.str.contains(SPREADSHEET_ERROR), "is an error value from a spreadsheet. Mend its formula."
    )
    return replace(table, ids=ids)


def with_row_numbers(table: Table, first: int) -> Table:
    """Number the rows from `first`, and take those numbers as their IDs."""
    return replace(table, ids=pl.int_range(first, first + len(table), eager=True).cast(pl.String))


def with_row_names_as(table: Table, name: str) -> Table:
    """Turn the table's row names into a column with this name, and take them as the IDs."""
    assert table.row_names is not None
    cells = pl.DataFrame([table.row_names.alias(name), *table.cells])
    stored = None if table.stored is None else table.stored.with_columns(pl.lit(False).alias(name))
    return with_ids(replace(table, cells=cells, stored=stored, row_names=None), name)


def row_names_are_ids(table: Table, id_column: str, numbered: bool) -> bool:
    """Whether a later table's row names stand in for the campaign's ID column, which it lacks.

    R and pandas number the rows of any table, so numbers count only if the pool's own IDs were row names.
    """
    if numbered or table.row_names is None or table.find(id_column):
        return False
    return id_column.split()[0] == ROW or not table.row_names.str.contains(r"^(0|[1-9]\d*)$").all()


def with_campaign_ids(table: Table, id_column: str, numbered: bool) -> Table:
    """Take a later table's IDs from the campaign's ID column, or from row names that stand in for it."""
    if row_names_are_ids(table, id_column, numbered):
        return with_row_names_as(table, id_column)
    return with_ids(table, id_column)


def require_distinct_ids(table: Table, name: str) -> None:
    """Refuse an empty or a repeated ID. `name` is the column that the IDs came from."""
    assert table.ids is not None
    column = table.require(name)
    table.refuse_cell(column, table.ids.is_null(), f"is empty. Give every row an ID.{table.lines_hint}")
    if (repeats := (~table.ids.is_first_distinct()).arg_true()).len():
        first = (table.ids == table.ids[repeats[0]]).arg_true()[0]
        raise InputError(
            f"{table.place(repeats[0], column)} repeats the ID of row {table.lines[first]}. Give each row its own."
            + table.lines_hint
        )


def guess_kind(table: Table, column: str) -> ColumnKind:
    """Return the kind that most of the cells are.

    A typo is then refused as a bad cell of that kind, and never turns the column into categories.
    """
    dtype = table.cells[column].dtype
    if dtype.is_numeric() or dtype == pl.Boolean:
        return "number"
    if dtype.is_temporal():
        return "date" if dtype in (pl.Date, pl.Datetime) else "duration"
    if dtype in (pl.List, pl.Array):
        return "vector"
    text = table.text(column)
    text = text.filter(~is_blank(text))
    if dtype == pl.String:
        if text.n_unique() == 1 and _is_truth(text).all() and table.values(column).has_nulls():
            return "category"  # This is a flag, which is TRUE or nothing.
        plain = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        if plain.null_count() <= len(text) / 2 or _is_mostly(text, _is_truth):
            return "number"
        tests: dict[ColumnKind, Callable[[pl.Series], pl.Series]] = {
            "date": looks_like_date,
            "duration": looks_like_duration,
            "number": looks_numeric,
            "vector": looks_like_vector,
        }
        for kind, test in tests.items():
            if _is_mostly(text, test):
                return kind
        if _has_one_unit(text) or are_numbers_and_limits(text):
            return "number"
    if is_free_text(text.n_unique(), len(text)):
        uses = [f"in {option(name)} {use}" for name, use in _USES_OF_TEXT.items() if is_offered(name)]
        raise InputError(
            f"{table.source}: column {column!r} holds text that differs in nearly every row, such as {text[0][:40]!r}, "
            f"so it cannot be a category. Name it {', '.join(uses)}, or in {option('drop')} to leave it out."
        )
    return "category"


def read_feature(table: Table, column: str, kind: ColumnKind) -> pl.Series:
    """Read a column as the given kind, with null for an empty cell."""
    table.refuse_errors(column)
    cells = table.values(column)
    if kind == "vector":
        return read_vectors(table, column)
    if kind == "category":
        return table.text(column)
    if kind == "date" and cells.dtype in (pl.Date, pl.Datetime):
        return cells.dt.timestamp("us").cast(pl.Datetime("us"))
    if kind == "duration" and cells.dtype in (pl.Duration, pl.Time):
        return cells.cast(pl.Duration("ns")) if cells.dtype == pl.Time else cells
    if kind in ("date", "duration"):
        text = table.text(column)
        return (read_dates if kind == "date" else read_durations)(table, column, text.set(is_blank(text), None))
    if cells.dtype == pl.String and (is_truth := _is_truth(cells)).any():
        is_other = ~(is_truth | is_blank(cells))
        if not is_other.any():
            return cells.str.to_lowercase().replace_strict(_TRUTH, default=None, return_dtype=pl.Float64)
        if is_truth.sum() > len(cells) / 2:
            table.refuse_cell(column, is_other, "is neither TRUE nor FALSE. Correct it.")
    remedy = (
        f"Correct it, name it in {option('na')} if it marks a missing value, or name the column in "
        f"{option('category')} or {option('drop')}."
    )
    return read_numbers_or_limits(table, column, remedy)


def read_prices(table: Table, column: str) -> pl.Series:
    prices = read_numbers(table, column, "Write the row's price.").cast(pl.Float64)
    table.refuse_cell(column, prices.is_null(), "has no price. Give every row one, or remove the row.")
    table.refuse_cell(column, prices < 0, "is a negative price. Correct it.")
    return prices


def read_groups(table: Table, column: str) -> pl.Series:
    table.refuse_errors(column)
    groups = table.text(column)
    table.refuse_cell(column, groups.is_null(), "has no group. Give every row one, or remove the row.")
    return groups


def _is_truth(text: pl.Series) -> pl.Series:
    return text.str.to_lowercase().is_in(list(_TRUTH)).fill_null(False)


def _is_mostly(text: pl.Series, test: Callable[[pl.Series], pl.Series]) -> bool:
    """Whether most cells, or most distinct values, pass the test. Many cells may share one note such as <0.5."""
    counts = text.alias("value").value_counts()
    passes = test(counts["value"])
    return counts["count"].filter(passes).sum() >= len(text) / 2 or passes.sum() > len(passes) / 2


def _has_one_unit(text: pl.Series) -> bool:
    """Whether cells read like "5 mg". As categories they would silently lose their order."""
    units = text.unique().str.extract(r"^[-+]?[\d.,]+\s*([^\d\s.,:].{0,9})$")
    return len(units) > 2 and units.null_count() < len(units) / 2 and units.drop_nulls().n_unique() == 1
