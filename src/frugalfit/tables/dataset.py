"""From a table to its IDs, typed features and labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from frugalfit.errors import InputError
from frugalfit.pool.encoding import Kind
from frugalfit.tables.columns import guess_kind, read_feature, read_labels, require_distinct_ids, with_ids
from frugalfit.tables.habits import Missing
from frugalfit.tables.table import Table

MISSING_LEVEL = "(missing)"


@dataclass(frozen=True)
class Roles:
    """What the user said of the columns. Every column not named here is a feature."""

    targets: Sequence[str]
    id: str | None = None
    drop: Sequence[str] = ()
    category: Sequence[str] = ()
    number: Sequence[str] = ()
    missing: Missing = Missing.REFUSE

    @property
    def names(self) -> list[str]:
        return [*self.targets, *([self.id] if self.id else []), *self.drop, *self.category, *self.number]


@dataclass(frozen=True)
class Dataset:
    table: Table
    """The rows that were kept, with their IDs."""
    kinds: dict[str, Kind]
    features: pl.DataFrame
    labels: dict[str, pl.Series] = field(default_factory=dict)
    """For each target that the table has: null where blank, NaN where failed."""
    notes: tuple[str, ...] = ()


def read_dataset(table: Table, roles: Roles) -> Dataset:
    if not len(table):
        raise InputError(f"{table.source} has a header but no rows. Add the data below it.")
    if roles.id:
        table = with_ids(table, roles.id)
        require_distinct_ids(table, roles.id)
    kinds, notes = feature_kinds(table, roles)
    features, table, more_notes = read_features(table, kinds, roles.missing)
    labels = {name: read_labels(table, column) for name in roles.targets if (column := table.find(name))}
    return Dataset(table, kinds, features, labels, (*table.notes, *notes, *more_notes))


def feature_kinds(table: Table, roles: Roles) -> tuple[dict[str, Kind], list[str]]:
    others = [table.find(name) or name for name in roles.targets]
    others += [table.require(name) for name in [*roles.drop, *([roles.id] if roles.id else [])]]
    forced: list[tuple[str, Kind]] = [(table.require(name), "category") for name in roles.category]
    forced += [(table.require(name), "number") for name in roles.number]
    named = others + [name for name, _ in forced]
    if twice := [name for name in named if named.count(name) > 1]:
        raise InputError(f"Column {twice[0]!r} is named twice among the options. Give it one role.")
    columns = [name for name in table.cells.columns if name not in others]
    empty = [name for name in columns if table.cells[name].is_null().all()]
    kinds = {name: dict(forced).get(name) or guess_kind(table, name) for name in columns if name not in empty}
    if not kinds:
        raise InputError(
            f"{table.source} has no feature columns, only {', '.join(map(repr, table.cells.columns))}. Add some."
        )
    return kinds, [f"Left out column {name!r}, which is empty." for name in empty]


def read_features(
    table: Table, kinds: Mapping[str, Kind], missing: Missing, fill: Mapping[str, Any] | None = None
) -> tuple[pl.DataFrame, Table, list[str]]:
    """The typed features, the rows of the table that they come from, and notes on empty cells."""
    features = pl.DataFrame(
        [read_feature(table, table.require(name), kind).alias(name) for name, kind in kinds.items()]
    )
    gaps = [values for values in features if values.has_nulls()]
    if not gaps:
        return features, table, []
    if missing == Missing.REFUSE:
        advice = "Fill it in, or pass --missing drop to leave such rows out, or --missing fill to use the median."
        table.refuse_cell(table.require(gaps[0].name), gaps[0].is_null(), f"has no value. {advice}")
    if missing == Missing.DROP:
        whole = features.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
        if not whole.any():
            raise InputError(f"Every row of {table.source} has an empty cell. Name the emptiest columns in --drop.")
        return features.filter(whole), table.filter(whole), [f"Left out {(~whole).sum():,} rows that have empty cells."]
    fill = fill or fill_values(features)
    if hopeless := [values.name for values in gaps if fill[values.name] is None]:
        raise InputError(f"{table.source}: column {hopeless[0]!r} has no value to fill from. Name it in --drop.")
    notes = [
        f"Filled {values.null_count():,} empty cells of {values.name!r} with {fill[values.name]}." for values in gaps
    ]
    return features.with_columns(values.fill_null(fill[values.name]) for values in gaps), table, notes


def fill_values(features: pl.DataFrame) -> dict[str, Any]:
    return {values.name: MISSING_LEVEL if values.dtype == pl.String else values.median() for values in features}
