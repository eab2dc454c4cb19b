"""Earlier results that have no IDs. Each line gets the ID of a row with its settings, which is added if there is none."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import count, islice

import numpy as np
import polars as pl

from frugalfit.campaign.as_run import rows_as_run
from frugalfit.campaign.creation import add_rows
from frugalfit.campaign.results.by_settings import frame_of, keys_of, read_settings, setting_kinds
from frugalfit.campaign.results.intake import Allowances, Sheet, is_new_label
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.storage.rows import Row
from frugalfit.campaign.storage.source import Copy, Source
from frugalfit.errors import InputError
from frugalfit.fronts import option
from frugalfit.tables import ColumnKind
from frugalfit.tables.columns import with_row_names_as
from frugalfit.tables.habits import Missing
from frugalfit.tables.readings import readings_in
from frugalfit.tables.table import Table
from frugalfit.wording import counted

Labels = dict[str, float]
"""One line's results, by target."""


def with_matched_ids(ledger: Ledger, source: Source, sheet: Sheet, allowed: Allowances) -> Sheet:
    """Return the sheet with an ID on every line. If the pool had to grow, the ledger and the source are out of date."""
    settings, ids = ledger.settings, sheet.table.ids
    assert ids is not None
    if not (lacks_id := ids.is_null()).any():
        return sheet
    part = sheet.filter(lacks_id)
    kinds, stored = setting_kinds(settings), source.usual_rows().schema
    if settings.group and part.table.find(settings.group):
        kinds.setdefault(settings.group, "category")
    keys = keys_of(frame_of(read_settings(part.table, settings, source), source), kinds, stored)
    copies = _rows_with(keys, kinds, ledger, source)
    is_lacking = keys.is_first_distinct() & pl.Series([key not in copies for key in keys])
    added = _added(ledger, source, part.table.filter(is_lacking), list(sheet.columns.values()))
    copies |= {key: [id_] for key, id_ in zip(keys.filter(is_lacking), added, strict=True)}

    results = {target: readings_in(part.results[target]) for target in part.columns}
    lines, known, found = defaultdict(list), {row.id: row for row in ledger.rows.values()}, [""] * len(keys)
    for k, key in enumerate(keys):
        lines[key].append(k)
    for key, own in lines.items():
        told = [{target: values[k] for target, values in results.items() if values[k] is not None} for k in own]
        for k, id_ in zip(own, _assign_ids(told, copies[key], known, allowed), strict=True):
            found[k] = id_

    # The settings identify these lines, so any other column that differs from the pool's is no sign of a slip.
    others = [column for name in settings.carried if name not in kinds and (column := sheet.table.find(name))]
    cells = sheet.table.cells.with_columns(pl.when(~lacks_id).then(sheet.table.cells[c]).alias(c) for c in others)
    table = replace(sheet.table, cells=cells, ids=ids.clone().scatter(lacks_id.arg_true(), found))
    notes = [f"Matched {counted(len(keys), 'line')} to rows by the settings."]
    if added:
        notes.append(f"The pool lacked {counted(len(added), 'setting')}, so a row was added for each.")
    return replace(sheet, table=table.with_notes(*notes))


def _rows_with(keys: pl.Series, kinds: dict[str, ColumnKind], ledger: Ledger, source: Source) -> dict[int, list[str]]:
    """For each key, list the IDs of the pool's rows that have those settings. A row counts as it was really run."""
    id_column, stored, found = ledger.settings.id_column, source.usual_rows().schema, defaultdict(list)
    amended = {row.id: row.position for row in ledger.rows.values() if row.as_run}

    def collect(part: pl.DataFrame) -> None:
        own = keys_of(part, kinds, stored)
        is_wanted = own.is_in(keys.implode())
        for key, id_ in zip(own.filter(is_wanted), part[id_column].filter(is_wanted), strict=True):
            found[key].append(id_)

    for part in source.parts():
        collect(part.filter(~part[id_column].is_in(list(amended))) if amended else part)
    if amended:
        collect(rows_as_run(ledger, source, np.array(list(amended.values()))))
    return dict(found)


def _assign_ids(lines: list[Labels], copies: list[str], known: dict[str, Row], allowed: Allowances) -> list[str]:
    """Give each of the lines of one setting the ID of one of the pool's `copies` of it.

    A line goes to the row that has its results already, so that a sheet can be told twice. Otherwise each line takes a
    row of its own while any is free, unless it is a correction or a repeat.
    """
    entered = [known[id_] for id_ in copies if id_ in known]

    def has_result(row: Row, labels: Labels) -> bool:
        return any(row.result(target) is not None for target in labels)

    def contradicts(row: Row, labels: Labels) -> bool:
        return any(row.result(t) is not None and is_new_label(t, row, label) for t, label in labels.items())

    def holder(labels: Labels) -> str | None:
        return next((row.id for row in entered if has_result(row, labels) and not contradicts(row, labels)), None)

    found = list(map(holder, lines))
    for k, labels in enumerate(lines):
        if found[k] is None:
            full = [row.id for row in entered if has_result(row, labels)]
            free = [row.id for row in entered if row.id not in full] + [id_ for id_ in copies if id_ not in known]
            offered = full + free if allowed.correct else free
            unused = (id_ for id_ in offered if id_ not in found)
            first = next(filter(None, [*found, *full, *free]))
            found[k] = first if allowed.repeats else next(unused, first)
    return list(filter(None, found))


def _added(ledger: Ledger, source: Source, table: Table, result_columns: Sequence[str]) -> list[str]:
    """Append the table's rows to the pool, without their results, and return their IDs."""
    settings = ledger.settings
    if not len(table):
        return []
    if not isinstance(source, Copy) or (settings.space and settings.has_totals):
        cause = (
            "must stay a random sample of the ranges"
            if settings.space
            else "is a large file that the campaign only refers to"
        )
        raise InputError(
            f"{table.place(0)}: no row has these settings, and none can be added, since the pool {cause}. "
            f"Correct them, or have the model learn from such lines with {option('related', 'earlier')}."
        )
    table = replace(table, cells=table.cells.drop(*result_columns, *table.matching(settings.id_column)))
    if not settings.numbered:
        taken = set(source.column(settings.id_column))
        fresh = (id_ for k in count(1) if (id_ := f"old-{k}") not in taken)
        table = with_row_names_as(
            replace(table, row_names=pl.Series(list(islice(fresh, len(table))))), settings.id_column
        )
    add_rows(ledger, table, Missing.REFUSE)
    return Copy(ledger.db, settings).column(settings.id_column)[settings.size :].to_list()
