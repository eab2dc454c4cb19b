"""Taking in the results of another study on the same factors. They are kept apart from the campaign's own rows."""

from collections import Counter
from dataclasses import replace

import polars as pl

from frugalfit.campaign.embeddings import Embedder
from frugalfit.campaign.new_rows import with_embeddings
from frugalfit.campaign.related import frame_of_related, unused_related
from frugalfit.campaign.results.by_settings import frame_of, keys_of, read_settings, setting_kinds
from frugalfit.campaign.results.intake import Allowances, Sheet, record_results
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.storage.source import Source
from frugalfit.tables.writing import as_written
from frugalfit.wording import listed


def take_related(
    ledger: Ledger, source: Source, sheet: Sheet, study: str, allowed: Allowances
) -> tuple[Counter[str], list[str]]:
    """Record a sheet as results of that study. Return how many had each effect, and notes for the user.

    A row of the study is known by its settings, and lines with the same settings are its readings.
    """
    settings, related, usual = ledger.settings, ledger.related, source.usual_rows()
    data = read_settings(sheet.table, settings, source)
    frame = frame_of(with_embeddings(data, Embedder(settings.encoder or "", usual, settings.encoder_revision)), source)
    kinds, earlier = setting_kinds(settings), related.of_study(study)
    stored = keys_of(frame_of_related(related, earlier, kinds), kinds, usual.schema) if earlier else pl.Series()
    rows, keys = dict(zip(stored, earlier, strict=True)), keys_of(frame, kinds, usual.schema)
    is_new = keys.is_first_distinct() & pl.Series([key not in rows for key in keys])
    shown = as_written(frame.filter(is_new).select(name for name in settings.sheet_columns if name in frame.columns))
    new = frame.filter(is_new).with_columns(shown).to_dicts()
    rows |= dict(zip(keys.filter(is_new), related.enter(study, new), strict=True))
    tally, notes = record_results(ledger, related, sheet, [rows[key] for key in keys], replace(allowed, repeats=True))

    for column in source.encoding.columns:
        if column.kind == "category" and (unseen := sorted(set(frame[column.name]) - set(column.levels))):
            notes.append(
                f"The pool has no {column.name} {listed(unseen, 6)}, so the model takes that for another level."
            )
    if unused := unused_related(ledger):
        notes.append(unused.text)
    return tally, notes
