"""Ordering a row that the user has picked: one of the pool's, or one like it with some settings changed."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import polars as pl

from frugalfit.campaign.as_run import rows_as_run, typed_cells
from frugalfit.campaign.planner import candidates_of
from frugalfit.campaign.results.by_settings import keys_of
from frugalfit.campaign.ruled_out import bar_ruled_out
from frugalfit.campaign.snapshot import Snapshot
from frugalfit.campaign.storage.rows import Row
from frugalfit.campaign.storage.source import Copy
from frugalfit.errors import InputError
from frugalfit.factors.formulas import defined_name, with_defined
from frugalfit.fronts import command
from frugalfit.goals import Predict
from frugalfit.sampling.batches import add_chosen
from frugalfit.sampling.design import Choice
from frugalfit.tables.columns import read_feature
from frugalfit.tables.reading import typed_table
from frugalfit.wording import listed


def order_like(snapshot: Snapshot, id_: str, changes: Mapping[str, Any]) -> list[Row]:
    """Record an order of one row. It is no part of any random sample, so it will stand only for itself."""
    (position,) = snapshot.positions([id_])
    start = rows_as_run(snapshot.ledger, snapshot.source, np.array([position]))
    row = _changed(snapshot, start, changes)
    kinds, stored = snapshot.ledger.settings.kinds, snapshot.source.usual_rows().schema
    if (key := keys_of(row, kinds, stored)[0]) != keys_of(start, kinds, stored)[0]:
        keys = pl.concat([keys_of(part, kinds, stored) for part in snapshot.source.parts()])
        if (found := keys.index_of(key)) is None:
            found = snapshot.ledger.settings.size
            snapshot = _with_row(snapshot, row)
        position = found
    return _order(snapshot, position)


def _changed(snapshot: Snapshot, row: pl.DataFrame, changes: Mapping[str, Any]) -> pl.DataFrame:
    """Return the row with these settings changed. Each new value is read as a cell of its column would be."""
    settings = snapshot.ledger.settings
    features = [name for name in settings.sheet_columns if name in settings.kinds]
    for name, value in changes.items():
        if name not in features:
            raise InputError(f"The campaign has no setting {name!r} to change. It has {listed(features, 12)}.")
        table, kind = typed_table("The setting", pl.DataFrame({name: [value]})), settings.kinds[name]
        cell = typed_cells(name, kind, read_feature(table, name, kind))
        table.refuse_cell(name, cell.is_null(), "has no value. Give it one.")
        if kind == "category" and not snapshot.space_pool and cell[0] not in snapshot.column(name).cast(pl.String):
            raise InputError(f"No row has the level {cell[0]!r} of {name!r}. Bring it in with {command('add')}.")
        row = row.with_columns(cell.alias(name))
    return row


def _with_row(snapshot: Snapshot, row: pl.DataFrame) -> Snapshot:
    """Append a row to the pool under a new ID, and return the campaign as it then is."""
    settings, db = snapshot.ledger.settings, snapshot.db
    defined = list(map(defined_name, settings.formulas))
    _refuse_new_row(snapshot, row, defined)
    # A shown column, such as a product's name, is true only of the row that it came from.
    stale = set(settings.show) - {*settings.kinds, *settings.text, *settings.smiles, *defined, settings.group}
    row = row.with_columns(row[name].clear(1) for name in stale)
    row = with_defined(typed_table("The setting", row.drop(defined)), settings.formulas, settings.targets).cells
    taken = snapshot.column(settings.id_column)
    fresh = (str(int(taken[-1]) + k) if settings.numbered else f"added-{k}" for k in count(1))
    ids = pl.Series(settings.id_column, [next(id_ for id_ in fresh if id_ not in taken)])
    Copy.append(db, ids, snapshot.source.in_own_precision(row[[*settings.kinds, *settings.carried]]).get_columns())
    replace(settings, size=settings.size + 1).write(db)
    bar_ruled_out(Snapshot(snapshot.path, db))
    return Snapshot(snapshot.path, db)


def _refuse_new_row(snapshot: Snapshot, row: pl.DataFrame, defined: list[str]) -> None:
    """Refuse to add a row if the pool must not grow, if its price is unknown, or if it breaks a range or a rule."""
    settings, pool = snapshot.ledger.settings, snapshot.space_pool
    if settings.reference or (snapshot.goal or Predict()).averages_pool() or (pool and pool.is_fair):
        cause = (
            "is a large file that the campaign only refers to"
            if settings.reference
            else "must stay as it is for its totals and shares"
        )
        raise InputError(f"No row has these settings, and none can be added, since the pool {cause}.")
    if settings.cost and settings.cost not in (*settings.kinds, *defined):
        raise InputError(
            f"No row has these settings, so their {settings.cost!r} is unknown. Bring them in with {command('add')}."
        )
    if pool:
        point = pool.space.points(row)
        for factor, values in zip(pool.space.factors, point.T, strict=True):
            if not factor.allows(values)[0]:
                raise InputError(
                    f"{factor.name!r} cannot be {row[factor.name][0]}, since it takes {factor.in_words()}."
                )
        if broken := [each.text for each in pool.space.constraints if not each.holds(point)[0]]:
            raise InputError(
                f"These settings break {broken[0]!r}. Change them, or that rule with {command('configure')}."
            )


def _order(snapshot: Snapshot, position: int) -> list[Row]:
    ledger, positions = snapshot.ledger, np.array([position])
    if position in ledger.barred:
        raise InputError("A row with these settings is barred, or breaks a spec on a known column. Choose others.")
    if taken := [row for row in ledger.taken if row.position == position]:
        raise InputError(f"ID {taken[0].id!r} has these settings, and is {taken[0].state} already. Choose others.")
    sample, _ = candidates_of(ledger, snapshot.profile, snapshot.prices)
    grown = add_chosen(sample, snapshot.profile, positions, Choice.TARGETED, (snapshot.goal or Predict()).kind)
    snapshot.remember_profile()
    return ledger.place_order(replace(grown, earlier=len(sample)), snapshot.source.rows(positions), "ask")
