"""From a table to its IDs, typed features and labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from frugalfit.errors import InputError
from frugalfit.tables.codes import refuse_case_twins, refuse_codes
from frugalfit.tables.columns import ColumnKind, read_feature, read_groups, read_prices
from frugalfit.tables.habits import Missing
from frugalfit.tables.labels import read_labels
from frugalfit.tables.roles import Roles, apply_roles, feature_kinds
from frugalfit.tables.table import Table
from frugalfit.tables.vectors import read_vectors

__all__ = ["MISSING_LEVEL", "Dataset", "Roles", "read_dataset", "read_rows"]

MISSING_LEVEL = "(missing)"


@dataclass(frozen=True)
class Dataset:
    table: Table
    """The rows that were kept, with their IDs."""
    roles: Roles
    """With the names as the first table spelt them."""
    kinds: dict[str, ColumnKind]
    features: pl.DataFrame
    carried: list[pl.Series] = field(default_factory=list)
    """Texts, prices, groups and shown columns that are no features."""
    labels: dict[str, pl.Series] = field(default_factory=dict)
    """For each target that the table has: null where blank, NaN where failed."""

    @property
    def notes(self) -> tuple[str, ...]:
        return self.table.notes


def read_dataset(table: Table, roles: Roles) -> Dataset:
    """A first table, whose columns' kinds are still to be found."""
    table, roles = apply_roles(table, roles)
    kinds, notes = feature_kinds(table, roles)
    data = read_rows(table.with_notes(*notes), roles, kinds)
    if roles.cost and not (read_prices(data.table, roles.cost) > 0).any():
        raise InputError(f"{table.source}: every price in column {roles.cost!r} is 0. Give real prices, or no --cost.")
    return data


def read_rows(table: Table, roles: Roles, kinds: Mapping[str, ColumnKind], pool: pl.DataFrame | None = None) -> Dataset:
    """A table with known kinds. If it is a later one, `pool` shows the usual values, and fills empty cells."""
    columns = [_read_column(table, name, kind, pool) for name, kind in kinds.items()]
    columns += [table.text(table.require(name)).alias(name) for name in roles.text]
    filled, table = _without_gaps(table, pl.DataFrame(columns), roles.missing, pool)
    carried = {name: filled[name] for name in roles.text} | _read_carried(table, roles)
    labels = {name: read_results(table, column, roles.loss) for name in roles.targets if (column := table.find(name))}
    kept = [carried[name].alias(name) for name in roles.carried if name not in kinds]
    return Dataset(table, roles, dict(kinds), filled.drop(roles.text), kept, labels)


def read_results(table: Table, column: str, loss: str | None) -> pl.Series:
    labels = read_labels(table, column, yes_no=loss == "logistic")
    refuse_codes(table, column, labels)
    if loss == "poisson":
        table.refuse_cell(column, labels < 0, "is negative, so it is no count. Correct it.")
    return labels


def _read_column(table: Table, name: str, kind: ColumnKind, pool: pl.DataFrame | None) -> pl.Series:
    column, usual = table.require(name), None if pool is None else pool[name]
    if kind == "vector":
        return read_vectors(table, column, None if usual is None else len(usual[0])).alias(name)
    values = read_feature(table, column, kind).alias(name)
    if kind == "number":
        refuse_codes(table, column, values, () if usual is None else usual.cast(pl.Float64).to_numpy())
    if kind == "category":
        refuse_case_twins(table, column, values, () if usual is None else usual.cast(pl.String).unique())
    return values


def _read_carried(table: Table, roles: Roles) -> dict[str, pl.Series]:
    nothing = pl.repeat(None, len(table), dtype=pl.String, eager=True)
    shown = (name for name in roles.show if name not in roles.text)
    carried = {name: table.verbatim(column) if (column := table.find(name)) else nothing for name in shown}
    if roles.cost:
        carried[roles.cost] = read_prices(table, table.require(roles.cost))
    if roles.group:
        carried[roles.group] = read_groups(table, table.require(roles.group))
    return carried


def _without_gaps(
    table: Table, features: pl.DataFrame, missing: Missing, pool: pl.DataFrame | None
) -> tuple[pl.DataFrame, Table]:
    gaps = [values for values in features if values.has_nulls()]
    if not gaps:
        return features, table
    if missing == Missing.REFUSE:
        advice = "Fill it in, or pass --missing drop to leave such rows out, or --missing fill to use the median."
        table.refuse_cell(table.require(gaps[0].name), gaps[0].is_null(), f"has no value. {advice}")
    if missing == Missing.DROP:
        whole = features.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
        if not whole.any():
            raise InputError(f"Every row of {table.source} has an empty cell. Name the emptiest columns in --drop.")
        note = f"Left out {(~whole).sum():,} rows that have empty cells."
        return features.filter(whole), table.filter(whole).with_notes(note)
    fill = {values.name: _typical(values if pool is None else pool[values.name]) for values in gaps}
    for values in gaps:
        if fill[values.name] is None:
            problem = "is empty, and the column has no median to fill it with. Fill it in, or pass --missing drop."
            table.refuse_cell(table.require(values.name), values.is_null(), problem)
    notes = [
        f"Filled {values.null_count():,} empty cells of {values.name!r} with {fill[values.name]}." for values in gaps
    ]
    return features.with_columns(values.fill_null(fill[values.name]) for values in gaps), table.with_notes(*notes)


def _typical(values: pl.Series) -> Any:
    if values.dtype.is_nested():
        return None
    return MISSING_LEVEL if values.dtype in (pl.String, pl.Categorical) else values.median()
