"""Giving each column its meaning: ID, label, number, date or category."""

from collections.abc import Callable
from dataclasses import replace

import polars as pl

from frugalfit.errors import InputError
from frugalfit.pool.encoding import Kind
from frugalfit.tables.dates import looks_like_date, read_dates
from frugalfit.tables.numbers import is_blank, looks_numeric, read_numbers
from frugalfit.tables.table import Table

_TRUTH = {"true": 1.0, "false": 0.0}


def with_ids(table: Table, name: str) -> Table:
    return replace(table, ids=table.text(table.require(name)))


def with_row_numbers(table: Table, first: int) -> Table:
    return replace(table, ids=pl.int_range(first, first + len(table), eager=True).cast(pl.String))


def has_result(labels: pl.DataFrame) -> pl.Series:
    """For each row, whether any target's cell is a label or a failure."""
    return labels.select(pl.any_horizontal(pl.all().is_not_null())).to_series()


def require_distinct_ids(table: Table, name: str) -> None:
    assert table.ids is not None
    column = table.require(name)
    table.refuse_cell(column, table.ids.is_null(), "is empty. Give every row an ID.")
    if (repeats := (~table.ids.is_first_distinct()).arg_true()).len():
        first = (table.ids == table.ids[repeats[0]]).arg_true()[0]
        raise InputError(
            f"{table.place(repeats[0])} repeats the ID of row {table.lines[first]}. Give each row its own."
        )


def read_labels(table: Table, column: str) -> pl.Series:
    """Numbers, with NaN for a cell that says "failed" and null for a blank one."""
    failed = (table.text(column).str.to_lowercase() == "failed").fill_null(False)
    remedy = "Write a plain number, or 'failed', or leave the cell empty."
    values = read_numbers(table, column, remedy, skip=failed, formatted=False)
    return values.cast(pl.Float64).set(failed, float("nan"))


def guess_kind(table: Table, column: str) -> Kind:
    """What most of the cells are. A typo then fails as that kind, and never turns the column into categories."""
    dtype = table.cells[column].dtype
    if dtype.is_numeric() or dtype == pl.Boolean:
        return "number"
    if dtype in (pl.Date, pl.Datetime):
        return "date"
    text = table.text(column)
    text = text.filter(~is_blank(text))
    if dtype == pl.String:
        plain = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        if plain.null_count() <= len(text) / 2 or _is_mostly(text, _is_truth):
            return "number"
        if _is_mostly(text, looks_like_date):
            return "date"
        if _is_mostly(text, looks_numeric) or _has_one_unit(text):
            return "number"
    if len(text) >= 10 and text.n_unique() > 0.9 * len(text):
        raise InputError(
            f"{table.source}: column {column!r} holds text that differs in nearly every row, such as {text[0][:40]!r}, "
            "so it cannot be a category. Name it in --id if it identifies the rows, or in --drop."
        )
    return "category"


def read_feature(table: Table, column: str, kind: Kind) -> pl.Series:
    cells = table.cells[column]
    if kind == "date" and cells.dtype in (pl.Date, pl.Datetime):
        return cells.dt.timestamp("us").cast(pl.Datetime("us"))
    if kind == "category":
        return table.text(column)
    if kind == "date":
        text = table.text(column)
        return read_dates(table, column, text.set(is_blank(text), None))
    if cells.dtype == pl.String and _is_truth(cells).any() and (_is_truth(cells) | is_blank(cells)).all():
        return cells.str.to_lowercase().replace_strict(_TRUTH, default=None, return_dtype=pl.Float64)
    if cells.dtype == pl.String and _is_truth(cells).sum() > len(cells) / 2:
        table.refuse_cell(column, ~(_is_truth(cells) | is_blank(cells)), "is neither TRUE nor FALSE. Correct it.")
    return read_numbers(table, column, "Correct it, or name the column in --category or --drop.")


def _is_truth(text: pl.Series) -> pl.Series:
    return text.str.to_lowercase().is_in(list(_TRUTH)).fill_null(False)


def _is_mostly(text: pl.Series, test: Callable[[pl.Series], pl.Series]) -> bool:
    """By cells or by distinct values, since many cells may share one note such as <0.5."""
    counts = text.alias("value").value_counts()
    passes = test(counts["value"])
    return counts["count"].filter(passes).sum() >= len(text) / 2 or passes.sum() > len(passes) / 2


def _has_one_unit(text: pl.Series) -> bool:
    """Whether cells read like "5 mg". As categories they would silently lose their order."""
    units = text.unique().str.extract(r"^[-+]?[\d.,]+\s*([^\d\s.,].{0,9})$")
    return len(units) > 2 and units.null_count() < len(units) / 2 and units.drop_nulls().n_unique() == 1
