"""A table whose labels are all known, read with its goal as a campaign would read it, for a backtest."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from frugalfit.arrays import Floats
from frugalfit.campaign.goals import goal_options, keeping_columns, known_values
from frugalfit.campaign.molecules import read_with_molecules
from frugalfit.campaign.results.units import refuse_specs_unlike_table
from frugalfit.errors import InputError
from frugalfit.fronts import option
from frugalfit.goals import Goal
from frugalfit.goals.known_specs import none_meets
from frugalfit.goals.text import parse_goal, parse_known_specs
from frugalfit.tables.dataset import Dataset
from frugalfit.tables.habits import Missing
from frugalfit.tables.numbers import as_floats
from frugalfit.tables.roles import Roles
from frugalfit.tables.table import Table


@dataclass(frozen=True)
class LabelledTable:
    """The rows that a campaign could order, with their labels in an array of shape (rows, targets)."""

    features: pl.DataFrame
    labels: Floats
    goal: Goal | None
    notes: tuple[str, ...]


def read_labelled(
    table: Table, roles: Roles, goal: Sequence[str] | None, specs: list[str], book: str | None
) -> LabelledTable:
    """Read the table and the goal's words. Rows that break a spec on a known column are left out."""
    targets = [table.require(name) for name in roles.targets]
    if len(set(targets)) < len(targets):
        raise InputError(f"{option('target')} names a column twice. Give each once.")
    chosen = goal_options(targets, goal, specs, book)
    data, _ = read_with_molecules(table, keeping_columns(roles, chosen["goal"], book, chosen["known_specs"]))
    if book and roles.missing == Missing.FILL:
        known_values(data.table, table.require(book))  # A median must not stand in for a book value.
    labels = pl.DataFrame({name: data.labels[name] for name in roles.targets}).fill_nan(None)
    if roles.missing != Missing.DROP:
        problem = (
            "is not a label, and a backtest needs one in every row. "
            f"Pass {option('missing', 'drop')} to leave such rows out."
        )
        for target, values in zip(targets, labels, strict=True):
            data.table.refuse_cell(target, values.is_null(), problem)

    is_kept = labels.select(pl.all_horizontal(pl.all().is_not_null())).to_series().to_numpy()
    known = [values.name for values in (*data.features, *data.carried)]
    known_specs = parse_known_specs(chosen["known_specs"], known, targets)
    for spec in known_specs:
        is_kept = is_kept & spec.is_met(_numbers(data, spec.target))
    if known_specs and not is_kept.any():
        raise none_meets(known_specs)

    def column(name: str) -> tuple[str, Floats]:
        found = table.require(name)
        return found, _numbers(data, found)[is_kept]

    parsed = parse_goal(chosen["goal"], chosen["specs"], targets, column, book)
    refuse_specs_unlike_table(data.table, chosen["specs"], targets, labels)
    return LabelledTable(data.features.filter(is_kept), labels.filter(is_kept).to_numpy(), parsed, data.notes)


def _numbers(data: Dataset, name: str) -> Floats:
    """Return the values of a column that the goal goes by. It need not be a feature."""
    if name in data.kinds and data.features[name].dtype.is_numeric():
        return as_floats(data.features[name]).to_numpy()
    return known_values(data.table, name)
