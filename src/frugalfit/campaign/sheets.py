"""The ledger as tables for people: orders, labels and their history."""

import math
from typing import TYPE_CHECKING

import polars as pl

from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.storage.rows import Row
from frugalfit.campaign.storage.settings import Settings
from frugalfit.tables.readings import as_column

if TYPE_CHECKING:
    from frugalfit.api.model import Model


def order_sheet(ledger: Ledger, rows: list[Row]) -> pl.DataFrame:
    """Return the rows as an order, with any results that they already have filled in.

    Rows of one group stand together, since they are done together.
    """
    sheet = pl.DataFrame([values for values in _sheet(ledger, rows) if values.name not in ledger.settings.hide])
    if not ledger.settings.group:
        return sheet
    groups = sheet[ledger.settings.group]
    return sheet.sort(groups.cast(pl.Float64, strict=False).alias("number"), groups.alias("text"), maintain_order=True)


def label_sheet(ledger: Ledger, rows: list[Row]) -> pl.DataFrame:
    """Return the rows with their results. A target's column is text if any cell is "failed" or lies beyond a limit."""
    sheet = _sheet(ledger, rows)
    for target in ledger.settings.targets:
        failed = pl.Series([math.isnan(row.result(target) or 0) for row in rows], dtype=pl.Boolean)
        if failed.any():
            sheet = sheet.with_columns(sheet[target].cast(pl.String).set(failed, "failed"))
    return sheet


def export_sheet(ledger: Ledger) -> pl.DataFrame:
    """Return every row that has a result. Those of any related studies come last, with a column that names the study."""
    own, related = rows_with_results(ledger), ledger.related
    sheet = label_sheet(ledger, [*own, *related.rows.values()])
    studies = pl.Series(ledger.settings.study_column, [*[None] * len(own), *related.studies.values()], pl.String)
    return sheet.with_columns(studies) if related.rows else sheet


def with_weights(sheet: pl.DataFrame, settings: Settings, rows: list[Row], model: "Model") -> pl.DataFrame:
    """Add each label's weight, as a column "weight", or with several targets as "NAME_weight" for each.

    The cell is empty where there is no label, and on any lines that follow those of the `rows`.
    """
    places = {position: k for k, position in enumerate(model.sample.indices.tolist())}
    for name, target in zip(settings.targets, model.targets, strict=True):
        header = settings.unused_name("weight" if len(settings.targets) == 1 else f"{name}_weight")
        weights = pl.Series(header, target.weights[[places[row.position] for row in rows]]).fill_nan(None)
        sheet = sheet.with_columns(weights.extend_constant(None, len(sheet) - len(rows)))
    return sheet


def rows_with_results(ledger: Ledger) -> list[Row]:
    """List the rows that have a label or a failure for at least one target."""
    return [row for row in ledger.rows.values() if any(row.result(target) is not None for target in row.targets)]


def history_sheet(ledger: Ledger) -> pl.DataFrame:
    """Return every entry in every row's history, in order of time. Related studies add a column that names them."""
    related, rows = ledger.related, [*ledger.rows.values(), *ledger.related.rows.values()]
    lines = [
        (row.id, e.target, e.outcome, None, e.time, e.source, e.note or ("Another reading." if e.is_repeat else ""))
        for row in rows
        for e in row.history
    ]
    names = ("id", "target", "outcome", "value", "time", "source", "note")
    sheet = pl.DataFrame(lines, schema=dict.fromkeys(names, pl.String), orient="row")
    values = as_column("value", [entry.value for row in rows for entry in row.history])
    if related.rows:
        studies = zip(rows, [*[None] * len(ledger.rows), *related.studies.values()], strict=True)
        names_of_studies = [study for row, study in studies for _ in row.history]
        sheet = sheet.with_columns(pl.Series(ledger.settings.study_column, names_of_studies, pl.String))
    return sheet.with_columns(values).sort("time", maintain_order=True)


def _sheet(ledger: Ledger, rows: list[Row]) -> pl.DataFrame:
    """Return the rows' IDs, their columns as run, and a column for each target, which is empty where it has no label."""
    settings = ledger.settings
    columns = [pl.Series(settings.id_column, [row.id for row in rows], dtype=pl.String)]
    for name in settings.sheet_columns:
        columns.append(pl.Series(name, [row.present(name) for row in rows], strict=False))
    return pl.DataFrame([*columns, *ledger.label_columns(rows)])
