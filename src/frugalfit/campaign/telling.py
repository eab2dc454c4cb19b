"""Sorting the lines of a sheet of results: the campaign's own, earlier ones without IDs, and those of related studies."""

from collections import Counter
from dataclasses import replace

import polars as pl

from frugalfit.campaign.results import intake
from frugalfit.campaign.results.earlier import with_matched_ids
from frugalfit.campaign.results.related import take_related
from frugalfit.campaign.ruled_out import bar_ruled_out
from frugalfit.campaign.snapshot import Snapshot
from frugalfit.errors import InputError
from frugalfit.fronts import option
from frugalfit.tables.table import Table


def tell(snapshot: Snapshot, table: Table, allowed: intake.Allowances, study: str | None) -> intake.Receipt:
    """Record every line of the table. With `study`, they are all that related study's."""
    settings = snapshot.ledger.settings
    if study is not None and not (isinstance(study, str) and study.strip()):
        raise InputError(f"The related study needs a name, as in {option('related', 'last year')}.")
    if study and allowed.as_run:
        raise InputError(f"A related study's settings are taken as they stand. Leave out {option('as_run', True)}.")
    sheet = intake.read_sheet(snapshot.ledger, table, allowed, needs_ids=not (study or allowed.old))
    studies = _studies(sheet.table, settings.study_column, study and study.strip())
    tally, notes = Counter[str](), list[str]()
    for name in studies.drop_nulls().unique(maintain_order=True):
        own, more = take_related(
            snapshot.ledger, snapshot.source, sheet.filter(studies.eq_missing(name)), name, allowed
        )
        tally, notes = tally + own, notes + more

    sheet = sheet.filter(studies.is_null())
    if allowed.old:
        sheet = with_matched_ids(snapshot.ledger, snapshot.source, sheet, allowed)
        snapshot = Snapshot(snapshot.path, snapshot.db, snapshot)
    receipt = intake.tell(snapshot.ledger, lambda: snapshot.source, sheet, allowed)
    if (has_grown := snapshot.ledger.settings.size > settings.size) or receipt.as_run:
        snapshot = Snapshot(snapshot.path, snapshot.db)
        snapshot.remember_profile()
    if has_grown:
        _ = snapshot.goal  # The new rows must have the values that the goal goes by.
        notes += bar_ruled_out(snapshot)
    return replace(
        receipt,
        related=tally["labelled"] + tally["failed"],
        corrected=receipt.corrected + tally["corrected"],
        already_known=receipt.already_known + tally["known"],
        repeated=receipt.repeated + tally["repeated"],
        notes=tuple(dict.fromkeys([*receipt.notes, *notes])),
    )


def _studies(table: Table, name: str, study: str | None) -> pl.Series:
    """Return each line's related study, or null for the campaign's own. An exported sheet has a column that says so."""
    given = pl.repeat(study, len(table), dtype=pl.String, eager=True)
    return table.verbatim(column).fill_null(given) if (column := table.find(name)) else given
