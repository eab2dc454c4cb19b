"""From a table to its IDs, typed features and labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from frugalfit.errors import InputError, Problems
from frugalfit.fronts import option
from frugalfit.pool.column import MISSING_LEVEL
from frugalfit.tables import ColumnKind
from frugalfit.tables.beyond import limit_notes
from frugalfit.tables.codes import refuse_case_twins, refuse_codes
from frugalfit.tables.columns import read_feature, read_groups, read_prices
from frugalfit.tables.habits import Missing
from frugalfit.tables.labels import read_labels
from frugalfit.tables.qualifiers import with_qualifiers
from frugalfit.tables.readings import numbers_in
from frugalfit.tables.roles import Roles, apply_roles, feature_kinds
from frugalfit.tables.table import Table
from frugalfit.tables.vectors import read_vectors
from frugalfit.wording import counted

__all__ = ["Dataset", "Roles", "read_dataset", "read_rows"]


@dataclass(frozen=True)
class Dataset:
    """A table whose columns have been read as their kinds."""

    table: Table
    """The rows that were kept, with their IDs."""
    roles: Roles
    """The names in these roles are spelt as in the pool's first table."""
    kinds: dict[str, ColumnKind]
    features: pl.DataFrame
    carried: list[pl.Series] = field(default_factory=list)
    """Texts, prices, groups and shown columns that are no features."""
    labels: dict[str, pl.Series] = field(default_factory=dict)
    """The results of each target that the table has, with null for a blank cell and NaN for a failure."""

    @property
    def notes(self) -> tuple[str, ...]:
        return self.table.notes


def read_dataset(table: Table, roles: Roles) -> Dataset:
    """Read a pool's first table, and work out the kind of each feature from its cells."""
    problems = Problems()
    table, roles = apply_roles(table, roles, problems)
    table = with_qualifiers(table, roles.targets, roles.names, is_pool=True)
    kinds, notes = feature_kinds(table, roles, problems)
    return read_rows(table.with_notes(*notes), roles, kinds, problems=problems)


def read_rows(
    table: Table,
    roles: Roles,
    kinds: Mapping[str, ColumnKind],
    pool: pl.DataFrame | None = None,
    problems: Problems | None = None,
) -> Dataset:
    """Read a table whose features have known kinds.

    For a later table, `pool` holds the campaign's own rows. They show which values are usual, and give the medians that
    fill empty cells. `problems` are those found so far, which are raised together with any found here.
    """
    problems, columns, labels = problems or Problems(), {}, {}
    table = with_qualifiers(table, roles.targets, [*kinds, *roles.names])
    for name in dict.fromkeys((*kinds, *roles.text, *roles.smiles)):
        with problems.noted():
            # In SMILES, letter case tells benzene from cyclohexane.
            columns[name] = _read_column(table, name, None if name in roles.smiles else kinds.get(name), pool)
            if kinds.get(name) == "number":
                table = table.with_notes(*limit_notes(table, table.require(name)))
    if roles.missing == Missing.DROP:
        columns, table = _without_gaps(table, columns)
    for name in [name for name in columns if columns[name].has_nulls()]:
        with problems.noted():
            usual = columns[name] if pool is None else pool[name]
            columns[name], table = _filled(table, columns[name], kinds.get(name), roles.missing, usual)
    for name in roles.carried:
        if name not in (*roles.text, *roles.smiles):
            with problems.noted():
                columns.setdefault(name, _read_carried(table, name, roles, kinds.get(name)).alias(name))
    for name in roles.targets:
        with problems.noted():
            if column := table.find(name):
                labels[name] = read_results(table, column, roles.loss, limits=roles.takes_limits)
    problems.refuse()
    features = [columns[name] for name in kinds]
    carried = [columns[name] for name in roles.carried if name not in kinds]
    return Dataset(table, roles, dict(kinds), pl.DataFrame(features), carried, labels)


def read_results(table: Table, column: str, loss: str | None, *, limits: bool) -> pl.Series:
    """Read a column of labels, and refuse any that looks like a code for no value or that the loss cannot take."""
    labels = read_labels(table, column, yes_no=loss == "logistic", limits=limits)
    refuse_codes(table, column, numbers := numbers_in(labels))
    if loss == "poisson":
        table.refuse_cell(column, numbers < 0, "is negative, so it cannot be a count. Correct it.")
    return labels


def _read_column(table: Table, name: str, kind: ColumnKind | None, pool: pl.DataFrame | None) -> pl.Series:
    """Read one feature. `kind` is None for text that is to be embedded, and for molecules."""
    column, usual = table.require(name), None if pool is None else pool[name]
    if kind == "vector":
        return read_vectors(table, column, None if usual is None else len(usual[0])).alias(name)
    values = read_feature(table, column, kind or "category").alias(name)
    if kind == "number":
        refuse_codes(table, column, values, () if usual is None else usual.cast(pl.Float64).to_numpy())
    if kind == "category":
        refuse_case_twins(table, column, values, () if usual is None else usual.cast(pl.String).unique())
    return values


def _read_carried(table: Table, name: str, roles: Roles, kind: ColumnKind | None) -> pl.Series:
    """Read a column that is kept beside the features: a price, a group, or one that orders show."""
    if name == roles.cost:
        prices = read_prices(table, table.require(name))
        if kind == "category":  # The pool then keeps only the price's text.
            unlike = prices.ne_missing(table.text(prices.name).cast(pl.Float64, strict=False))
            table.refuse_cell(prices.name, unlike, "is both a price and a category, so write it as plainly as 1234.5.")
        return prices
    if name == roles.group:
        return read_groups(table, table.require(name))
    column = table.find(name)
    return table.verbatim(column) if column else pl.repeat(None, len(table), dtype=pl.String, eager=True)


def _without_gaps(table: Table, columns: dict[str, pl.Series]) -> tuple[dict[str, pl.Series], Table]:
    """Leave out the rows that have an empty cell in any of the columns, and note how many."""
    if not (gaps := [values.is_null() for values in columns.values() if values.has_nulls()]):
        return columns, table
    whole = ~pl.select(pl.any_horizontal(gaps)).to_series()
    if not whole.any():
        raise InputError(
            f"Every row of {table.source} has an empty cell. Name the emptiest columns in {option('drop')}."
        )
    note = f"Left out {(~whole).sum():,} rows that have empty cells."
    return {name: values.filter(whole) for name, values in columns.items()}, table.filter(whole).with_notes(note)


def _filled(
    table: Table, values: pl.Series, kind: ColumnKind | None, missing: Missing, usual: pl.Series
) -> tuple[pl.Series, Table]:
    """Fill a column's empty cells as `missing` allows, and return it with the table, which gains a note.

    Among categories an empty cell says something, such as "not flagged", so it always becomes a level of its own.
    """
    column, cells = table.require(values.name), f"{counted(values.null_count(), 'empty cell')} of {values.name!r}"
    if kind == "category":
        return values.fill_null(MISSING_LEVEL), table.with_notes(f"Took {cells} as the level {MISSING_LEVEL}.")
    if missing == Missing.REFUSE:
        advice = (
            f"Fill it in, or pass {option('missing', 'drop')} to leave such rows out, "
            f"or {option('missing', 'fill')} to use the median."
        )
        if kind == "number" and usual.drop_nulls().n_unique() == 1:
            advice += f" If the column is a flag, name it in {option('category')}."
        table.refuse_cell(column, values.is_null(), f"has no value. {advice}{table.lines_hint}")
    fill: Any = MISSING_LEVEL  # This is for a text or a molecule, which has no kind.
    if kind is not None:
        fill = None if kind == "vector" else usual.median()
    if fill is None:
        problem = (
            f"is empty, and the column has no median to fill it with. Fill it in, or pass {option('missing', 'drop')}."
        )
        table.refuse_cell(column, values.is_null(), problem)
    return values.fill_null(fill), table.with_notes(f"Filled {cells} with {fill!s}.")
