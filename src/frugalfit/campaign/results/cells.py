"""Comparing the columns that a sheet of results carries with each row's own, so that no label lands on another row."""

from typing import Any

import numpy as np
import polars as pl

from frugalfit.arrays import Mask
from frugalfit.campaign.molecules import are_same_molecules, with_one_spelling
from frugalfit.campaign.results.slips import MISPLACED, refuse_slips
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.storage.rows import Row
from frugalfit.campaign.storage.source import Source
from frugalfit.errors import InputError
from frugalfit.fronts import option
from frugalfit.pool.encoding import Encoding
from frugalfit.tables.columns import read_feature
from frugalfit.tables.comparing import differs
from frugalfit.tables.table import Table
from frugalfit.tables.writing import as_written


def refuse_other_cells(ledger: Ledger, table: Table, rows: list[Row], *, as_run: bool) -> None:
    """Refuse a line whose cells are neither those planned for its row nor those recorded as run.

    `rows` has the campaign's row for each of the table's. With `as_run`, the features are not checked here.
    """
    settings = ledger.settings
    for name in settings.sheet_columns:
        is_feature = name in settings.kinds
        may_differ = as_run if is_feature else name == settings.cost
        if may_differ or not (column := table.find(name)):
            continue
        kind = settings.kinds.get(name, "category")
        planned, present = [row.cells[name] for row in rows], [row.present(name) for row in rows]
        wrong = differs(table, column, kind, planned)
        if not is_feature and wrong.any():
            wrong &= ~_is_rounded(table, column, planned)
        if any(name in row.as_run for row in rows):
            wrong &= differs(table, column, kind, present)
        if name in settings.smiles and wrong.any():
            for stored in (planned, present):
                wrong &= ~are_same_molecules(table.text(column).to_list(), stored)
        wrong &= pl.Series([cell is not None for cell in planned], dtype=pl.Boolean)
        if wrong.any():
            own = str(rows[wrong.arg_true()[0]].present(name))[:80]
            remedy = (
                f"pass {option('as_run', True)} if the settings really differed" if is_feature else "delete this column"
            )
            table.refuse_cell(
                column, wrong, f"differs from the {own!r} that the campaign has for this ID. {MISPLACED}, or {remedy}."
            )


def _is_rounded(table: Table, column: str, own: list[str | None]) -> pl.Series:
    """Mark the cells that are their row's long decimal, rounded.

    A shown column is kept as text, but a spreadsheet takes it for a number and saves only some of its digits.
    """
    text = pl.Series(own, dtype=pl.String)
    decimals = text.cast(pl.Float64, strict=False).set(~text.str.contains(r"\.\d{4}").fill_null(False), None)
    return decimals.is_not_null() & ~differs(table, column, "number", decimals.to_list())


def take_as_run(
    ledger: Ledger, source: Source, table: Table, rows: list[Row], confirmed: list[int], *, correct: bool
) -> int:
    """Store the features that differ from the plan, and return how many rows changed.

    An empty cell means that the setting was as planned. `confirmed` has the positions of the rows that the user vouches
    for.
    """
    settings = ledger.settings
    names = [name for name in settings.sheet_columns if name in settings.kinds and table.find(name)]
    if not names:
        raise InputError(
            f"{table.source} has none of the features, so {option('as_run', True)} has nothing to store. Add them."
        )
    told = {name: _values(ledger, table, rows, name, source.encoding) for name in names}
    settings_run = [
        {name: row.cells[name] if told[name][k] is None else told[name][k] for name in names}
        for k, row in enumerate(rows)
    ]
    refuse_slips(ledger, source, table, rows, settings_run, confirmed)

    first_seen: dict[tuple[int, str], int] = {}
    changed = set()
    for k, row in enumerate(rows):
        for name in (name for name in names if told[name][k] is not None):
            if told[name][k] != told[name][first := first_seen.setdefault((row.position, name), k)]:
                raise InputError(
                    f"{table.place(k, name)}: row {table.lines[first]} gives this ID another {name!r}. "
                    "Repeated readings of a row must have the same settings, so correct one of them."
                )
        new = {name: told[name][k] for name in names if told[name][k] not in (None, row.present(name))}
        if not correct:
            # The order sheet, told again, must not undo the settings as run.
            new = {name: value for name, value in new.items() if value != row.cells[name]}
            if twice := next((name for name in new if name in row.as_run), None):
                raise InputError(
                    f"{table.place(k, twice)}: its {twice!r} as run is already {row.as_run[twice]!r}. "
                    f"To change that on purpose, pass {option('correct', True)}."
                )
        if new:
            departures = {name: value for name, value in (row.as_run | new).items() if value != row.cells[name]}
            ledger.record_as_run(row, departures, table.source)
            changed.add(row.position)
    return len(changed)


def _values(ledger: Ledger, table: Table, rows: list[Row], name: str, encoding: Encoding) -> list[Any]:
    """Read a feature as the ledger would store it. A cell that is a known value written another way becomes that value."""
    column, kind = table.require(name), ledger.settings.kinds[name]
    typed = read_feature(table, column, kind)
    levels = next((each.levels for each in encoding.columns if each.name == name), ())
    if name in ledger.settings.smiles:
        typed = with_one_spelling(table, typed, levels)
    values = as_written(typed.to_frame()).to_series().to_list()
    values = [value.isoformat() if hasattr(value, "isoformat") else value for value in values]
    is_new = typed.is_not_null().to_numpy()
    for own in ([row.cells[name] for row in rows], [row.present(name) for row in rows]):
        same = typed.is_not_null().to_numpy() & _matches(table, column, kind, typed, own)
        values = [mine if is_same else value for value, mine, is_same in zip(values, own, same, strict=True)]
        is_new = is_new & ~same
    if kind == "category":
        unknown = pl.Series(is_new) & ~typed.is_in(list(levels)).fill_null(True)
        table.refuse_cell(column, unknown, "is not one of the pool's categories. Correct it, or add a row that has it.")
    return values


def _matches(table: Table, column: str, kind: Any, typed: pl.Series, own: list[Any]) -> Mask:
    """Mark the cells that equal their row's `own` value.

    A number as run is taken at its word, even where it could be the planned one rounded: 0 is not 0.4.
    """
    if kind == "number":
        return np.isclose(typed.cast(pl.Float64).to_numpy(), np.array(own, dtype=float), rtol=2e-7, atol=0)
    return ~differs(table, column, kind, own).to_numpy()
