"""Filling a campaign with its pool, at the start and later."""

import sqlite3
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from frugalfit.campaign.planner import survey_for
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.storage.settings import Settings
from frugalfit.campaign.storage.source import Copy, Source
from frugalfit.errors import InputError
from frugalfit.tables.columns import has_result, read_labels, require_distinct_ids, with_ids, with_row_numbers
from frugalfit.tables.dataset import Dataset, Roles, fill_values, read_dataset, read_features
from frugalfit.tables.habits import Missing
from frugalfit.tables.table import Table
from frugalfit.wording import counted


def number_column(table: Table, roles: Roles) -> str:
    """A name for the row numbers that no other column has."""
    name = "row"
    while table.find(name) or name in roles.targets:
        name += " number"
    return name


def found_on_copy(db: sqlite3.Connection, table: Table, roles: Roles, settle: Callable[..., Settings]) -> list[str]:
    """`settle` completes the settings. Returns notes for the user."""
    data = read_dataset(table if roles.id else with_row_numbers(table, 1), roles)
    settings = settle(
        id_column=table.require(roles.id) if roles.id else number_column(table, roles),
        kinds=data.kinds,
        size=len(data.table),
        reference=None,
    )
    settings.write(db)
    return [*data.notes, *_append(db, data, settings, 0)]


def describe(settings: Settings, source: Source) -> list[str]:
    """How each column was read."""
    encoding, head = source.pool().encoding, next(source.parts())
    assert encoding is not None
    sample = "" if len(head) == settings.size else f" in the first {len(head):,} rows"
    lines = [
        f"Read {counted(settings.size, 'row')}.",
        f"  {settings.id_column}: ID" + ", numbered from 1" * settings.numbered,
    ]
    for column in encoding.columns:
        if column.kind == "category":
            shown = ", ".join(column.levels[:6]) + (", ..." if len(column.levels) > 6 else "")
            lines.append(f"  {column.name}: category with {counted(len(column.levels), 'level')} ({shown})")
        else:
            lines.append(f"  {column.name}: {column.kind}, {_extent(head[column.name])}{sample}")
    return [*lines, *(f"  {target}: target" for target in settings.targets)]


def _extent(values: pl.Series) -> str:
    return " to ".join(f"{end:.7g}" if isinstance(end, float) else str(end) for end in (values.min(), values.max()))


def add_rows(ledger: Ledger, table: Table, missing: Missing) -> list[str]:
    settings, db = ledger.settings, ledger.db
    if settings.reference:
        raise InputError(
            "Rows cannot be added to a referenced pool. Start a campaign on the larger one, and tell --old."
        )
    if not len(table):
        raise InputError(f"{table.source} has a header but no rows. Add the data below it.")
    before = Copy(db, settings).frame
    if settings.numbered:
        table = with_row_numbers(table, int(before[settings.id_column][-1]) + 1)
    else:
        table = with_ids(table, settings.id_column)
        require_distinct_ids(table, settings.id_column)
        column = table.require(settings.id_column)
        taken = table.text(column).is_in(before[settings.id_column].implode())
        table.refuse_cell(column, taken, "is already in the pool. Add only new rows.")
    features, table, notes = read_features(table, settings.kinds, missing, fill_values(before.drop(settings.id_column)))
    labels = {target: read_labels(table, found) for target in settings.targets if (found := table.find(target))}
    grown = replace(settings, size=settings.size + len(table))
    grown.write(db)
    notes = [f"Added {counted(len(table), 'row')}.", *table.notes, *notes]
    notes += _append(db, Dataset(table, settings.kinds, features, labels), grown, settings.size)
    survey_for(Copy(db, grown).pool(), grown)  # rows that would make the pool unusable are not kept
    return notes


def enter_old_labels(
    ledger: Ledger, source: Callable[[], Source], labels: dict[str, pl.Series], start: int, file: str
) -> int:
    """Take the results in a stretch of the pool that begins at position `start`. Returns how many rows had one."""
    if not labels or not (known := has_result(pl.DataFrame(labels))).any():
        return 0
    places = known.arg_true().to_numpy().astype(np.intp)
    for place, row in zip(
        places.tolist(), ledger.enter_old(start + places, source().rows(start + places)), strict=True
    ):
        for target, values in labels.items():
            if values[place] is not None:
                ledger.record(row, target, values[place], file)
    return len(places)


def _append(db: sqlite3.Connection, data: Dataset, settings: Settings, start: int) -> list[str]:
    assert data.table.ids is not None
    Copy.append(db, data.table.ids.alias(settings.id_column), data.features)
    count = enter_old_labels(Ledger(db), lambda: Copy(db, settings), data.labels, start, data.table.source)
    return [f"Took the results of {counted(count, 'row')} in {data.table.source} as old labels."] if count else []
