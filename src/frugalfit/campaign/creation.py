"""Filling a campaign with its pool, at the start and later."""

import sqlite3
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from frugalfit.campaign.embeddings import Embedder, lasting_name
from frugalfit.campaign.molecules import MoleculeFeaturizer, read_with_molecules, with_campaign_names
from frugalfit.campaign.new_rows import in_known_spelling, table_kinds, with_embeddings
from frugalfit.campaign.results.units import take_unit
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.storage.settings import Settings
from frugalfit.campaign.storage.source import Copy, Source
from frugalfit.errors import InputError
from frugalfit.factors.formulas import defined_name, with_defined_anew
from frugalfit.fronts import command, option
from frugalfit.pool.column import Column
from frugalfit.tables.columns import require_distinct_ids, with_campaign_ids, with_row_numbers
from frugalfit.tables.dataset import Dataset, read_rows
from frugalfit.tables.habits import Missing
from frugalfit.tables.labels import has_result
from frugalfit.tables.readings import readings_in
from frugalfit.tables.roles import Roles, free_id_name
from frugalfit.tables.table import Table
from frugalfit.wording import counted, listed


def column_settings(table: Table, roles: Roles) -> dict[str, Any]:
    """Return the settings that follow from the columns' roles. The roles must have been through `apply_roles`."""
    if roles.encoder and not roles.text:
        raise InputError(f"{option('encoder')} needs text to embed. Name its column in {option('text')}.")
    return {
        "id_column": roles.id or free_id_name(table, roles),
        "numbered": not roles.id,
        "text": list(roles.text),
        "encoder": lasting_name(roles.encoder) if roles.text else None,
        "smiles": list(roles.smiles),
        "show": list(roles.show),
        "cost": roles.cost,
        "group": roles.group,
    }


def start_on_copy(
    db: sqlite3.Connection, table: Table, roles: Roles, make_settings: Callable[..., Settings]
) -> list[str]:
    """Start a campaign that keeps its own copy of the table, and return notes for the user.

    `make_settings` makes the settings from what is found here.
    """
    data, derived = read_with_molecules(table, roles)
    named: dict[str, Any] = column_settings(data.table, data.roles) | {"derived": derived}
    if roles.text:
        embedder = Embedder(named["encoder"])
        data = with_embeddings(data, embedder)
        named["encoder_revision"] = embedder.revision
    settings = make_settings(kinds=data.kinds, size=len(data.table), reference=None, **named).hiding(
        list(data.roles.hide)
    )
    settings.write(db)
    return [*data.notes, *_append(db, data, settings, 0)]


def add_rows(ledger: Ledger, table: Table, missing: Missing) -> list[str]:
    """Read a table as the pool was read, append its rows to the pool, and return notes for the user."""
    settings, db = ledger.settings, ledger.db
    if settings.reference:
        raise InputError(
            "Rows cannot be added, since this pool is a large file that the campaign only refers to. Start a new "
            f"campaign on a file with all the rows, and give it the labels with {command('tell', old=True)}."
        )
    if not len(table):
        raise InputError(f"{table.source} has a header but no rows. Add the data below it.")
    before = Copy(db, settings)
    encoding = before.encoding
    if settings.group and settings.group in settings.carried:
        groups = Column(settings.group, "category", tuple(before.frame[settings.group].unique()))
        encoding = replace(encoding, columns=(*encoding.columns, groups))
    table = with_campaign_names(table, settings)
    table = with_defined_anew(table, settings.formulas, settings.targets)
    table = in_known_spelling(_with_new_ids(table, settings, before.frame[settings.id_column]), encoding)
    roles = Roles(
        settings.targets,
        missing=missing,
        show=settings.show,
        text=settings.text,
        smiles=settings.smiles,
        cost=settings.cost,
        group=settings.group,
        loss=settings.loss,
        takes_limits=True,
    )
    data = read_rows(table, roles, table_kinds(settings), before.frame)
    data = MoleculeFeaturizer(before.frame, encoding, settings.pinned_descriptors).transform(data)
    data = with_embeddings(data, Embedder(settings.encoder or "", before.frame, settings.encoder_revision))
    data = replace(data, features=before.in_own_precision(data.features))
    grown = replace(settings, size=settings.size + len(data.table))
    grown.write(db)
    return [f"Added {counted(len(data.table), 'row')}.", *data.notes, *_append(db, data, grown, settings.size)]


def _with_new_ids(table: Table, settings: Settings, taken: pl.Series) -> Table:
    """Number the new rows after the pool's, or check that none of their own IDs is `taken`."""
    if settings.numbered:
        return with_row_numbers(table, int(taken[-1]) + 1)
    table = with_campaign_ids(table, settings.id_column, numbered=False)
    require_distinct_ids(table, settings.id_column)
    assert table.ids is not None
    problem = "is already in the pool. Add only new rows, with IDs of their own."
    table.refuse_cell(table.require(settings.id_column), table.ids.is_in(taken.implode()), problem)
    return table


def enter_old_labels(
    ledger: Ledger, source: Callable[[], Source], labels: dict[str, pl.Series], start: int, table: Table
) -> int:
    """Take the results in a stretch of the pool that begins at position `start`. Return how many rows had one."""
    if not labels or not (known := has_result(pl.DataFrame(labels))).any():
        return 0
    places = known.arg_true().to_numpy().astype(np.intp)
    file = table.source
    rows = ledger.enter_old(start + places, source().rows(start + places))
    for target, values in labels.items():
        readings = readings_in(values.gather(places))
        take_unit(ledger, table.filter(known), target, readings)
        for row, label in zip(rows, readings, strict=True):
            if label is not None:
                if problem := ledger.settings.objection(target, label):
                    raise InputError(f"{file}, ID {row.id!r}: {label!r} {problem}")
                ledger.record(row, target, label, file)
    return len(places)


def _append(db: sqlite3.Connection, data: Dataset, settings: Settings, start: int) -> list[str]:
    """Store rows that begin at position `start`, with any results that they have, and return notes on those results."""
    assert data.table.ids is not None
    # Carried columns are read as text, but those that a formula defines are numbers.
    defined = set(map(defined_name, settings.formulas))
    carried = [data.table.cells[values.name] if values.name in defined else values for values in data.carried]
    Copy.append(db, data.table.ids.alias(settings.id_column), [*data.features, *carried])
    count = enter_old_labels(Ledger(db), lambda: Copy(db, settings), data.labels, start, data.table)
    if not count:
        return []
    return [
        f"Took the results of {counted(count, 'row')} in {data.table.source} as old labels.",
        *lacking_notes(Ledger(db), start),
    ]


def lacking_notes(ledger: Ledger, start: int = 0) -> list[str]:
    """Say how many of the rows from position `start` on have some targets, and can be ordered for the others."""
    rows = [row for row in ledger.incomplete if row.position >= start]
    counts = Counter(target for row in rows for target in row.lacks)
    each = listed([f"{target} is lacking in {counted(count, 'row')}" for target, count in counts.items()])
    return [f"Among them, {each}. Such rows can be ordered, with their known results filled in."] if rows else []
