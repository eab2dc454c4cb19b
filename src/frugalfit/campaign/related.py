"""A campaign's results from related studies, in the form in which a model takes them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from frugalfit.api.plan import Plan
from frugalfit.api.sample import Sample
from frugalfit.api.space_search import is_searched
from frugalfit.arrays import Block
from frugalfit.campaign.as_run import typed_cells
from frugalfit.campaign.planner import check_labels
from frugalfit.campaign.storage.journal import RelatedJournal
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.storage.rows import Row
from frugalfit.fitting import Fit
from frugalfit.fitting.related import believed_fit
from frugalfit.fronts import command
from frugalfit.geometry import PoolProfile
from frugalfit.goals.acquisition import LEAST_LABELS, can_aim_by
from frugalfit.models.related.fit import StudyLabels
from frugalfit.notices import Notice
from frugalfit.pool import as_pool
from frugalfit.sampling import CandidateSet
from frugalfit.sampling.profiles import anchored
from frugalfit.tables import ColumnKind
from frugalfit.tables.readings import side_of


def frame_of_related(related: RelatedJournal, rows: list[Row], kinds: Mapping[str, ColumnKind]) -> pl.DataFrame:
    """Return these columns of some rows of the related studies."""
    values = list(map(related.values_of, rows))

    def column(name: str, kind: ColumnKind) -> pl.Series:
        cells = [each[name] for each in values]
        return pl.Series(name, cells, pl.List(pl.Float64)) if kind == "vector" else typed_cells(name, kind, cells)

    return pl.DataFrame([column(name, kind) for name, kind in kinds.items()])


def related_labels(ledger: Ledger, profile: PoolProfile) -> dict[int, StudyLabels]:
    """Return the related studies' labels by their target's position, if the campaign's model can learn from them."""
    settings, related = ledger.settings, ledger.related
    if not related.rows or unused_related(ledger):
        return {}
    rows = list(related.rows.values())
    check_labels(settings, rows)
    encoded, names = _encoded(frame_of_related(related, rows, settings.kinds), profile), [*related.studies.values()]
    found = {}
    for k, (target, labels) in enumerate(zip(settings.targets, ledger.labels(rows).T, strict=True)):
        if len(known := np.flatnonzero(np.isfinite(labels))) >= 2:
            studies = 1 + np.unique(np.array(names)[known], return_inverse=True)[1]
            censoring = np.array([side_of(rows[j].result(target)) for j in known], float)
            found[k] = StudyLabels(encoded[known], studies, labels[known], censoring)
    return found


def unused_related(ledger: Ledger) -> Notice | None:
    """Return a warning if the campaign has results of related studies that its model cannot learn from."""
    if not ledger.related.rows or ledger.settings.model == "flexible":
        return None
    return Notice(
        "related_unused",
        "The results of related studies are kept but not used, since only the flexible model can learn from them. "
        f"Switch with {command('configure', model='flexible')}.",
    )


def first_guide(ledger: Ledger, plan: Plan, candidates: CandidateSet, rng: np.random.Generator) -> Fit | None:
    """Return a fit of the related studies for a search to aim by, or None if its own labels will do, or theirs will not."""
    if not ledger.related.rows or not is_searched(plan.goal) or not (needed := plan.goal.targets):
        return None
    rows, profile = ledger.having("labelled", "failed", "pending"), candidates.profile
    labels = ledger.labels(rows)
    if all(can_aim_by(labels[:, k]) for k in needed):
        return None
    related = {k: theirs for k, theirs in related_labels(ledger, profile).items() if k in needed}
    if not all(k in related and can_aim_by(related[k].labels) for k in needed):
        return None
    untried = np.setdiff1d(candidates.rows, list(ledger.rows))
    positions = np.r_[[row.position for row in rows], rng.choice(untried, min(LEAST_LABELS, len(untried)), False)]
    labels = np.pad(labels, [(0, len(positions) - len(rows)), (0, 0)], constant_values=np.nan)
    sample = replace(anchored(Sample.given(positions.astype(np.intp)), profile), options=plan.config.options)
    is_believed = np.arange(len(labels)) >= len(rows)
    return believed_fit(sample, profile, labels, is_believed, plan.config, related)


def _encoded(frame: pl.DataFrame, profile: PoolProfile) -> Block:
    """Encode rows as the pool does. A level that the pool lacks has 0 in each of its category's columns."""
    encoding = profile.pool.encoding
    assert encoding is not None
    unseen = []
    for column, span in zip(encoding.columns, encoding.spans, strict=True):
        if column.kind == "category":
            is_unseen = pl.Series([column.code_of(level) is None for level in frame[column.name]])
            frame = frame.with_columns(frame[column.name].set(is_unseen, column.levels[0]))
            unseen += [(row, span.start) for row in is_unseen.arg_true()]
    rows = as_pool(frame, encoding).take(np.arange(len(frame))).copy()
    for cell in unseen:
        rows[cell] = 0
    return rows
