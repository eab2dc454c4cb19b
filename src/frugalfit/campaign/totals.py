"""Each target's mean and total over a campaign's pool, or over the rows that share a value of one column."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from frugalfit.api.model import Model
from frugalfit.campaign.storage.settings import Settings
from frugalfit.errors import InputError
from frugalfit.goals import Audit
from frugalfit.inference.estimate import Estimate
from frugalfit.limits import MAX_CATEGORIES
from frugalfit.pool import Pool
from frugalfit.records import Record, nullable
from frugalfit.tables.writing import as_written

UNSEEN_ERRORS = "The limits allow for an unseen item being wrong by its whole book value, or by the worst share seen."


@dataclass(frozen=True)
class Total:
    """One target over one part of the pool.

    Attributes:
        target: Its name.
        group: The value that the rows share, as text. None for the whole pool.
        rows: How many rows that is.
        mean: Their mean label.
        total: The sum of their labels.
        misstatement: In an audit, their book value less `total`.
        quantiles: By level, those that were asked for.
    """

    target: str
    group: str | None
    rows: int
    mean: Estimate
    total: Estimate
    misstatement: Estimate | None = None
    quantiles: dict[float, Estimate] = field(default_factory=dict)

    def to_record(self) -> Record:
        return {
            "target": self.target,
            "group": self.group,
            "rows": self.rows,
            "mean": _record(self.mean),
            "total": _record(self.total),
            "reason": self.total.reason,
            "misstatement": self.misstatement and _record(self.misstatement),
            "quantiles": {repr(level): _record(each) for level, each in self.quantiles.items()},
        }


def _record(estimate: Estimate) -> Record:
    return dict(zip(("value", "low", "high"), nullable(tuple(estimate)), strict=True))


def grouping_column(settings: Settings, name: str) -> str:
    if found := settings.column_named(name):
        return found
    known = settings.sheet_columns
    listed = ", ".join(map(repr, known[:12])) + (", ..." if len(known) > 12 else "")
    raise InputError(
        f"The campaign has no column {name!r} to group by. It has {listed}. "
        "To keep a column that is no feature, name it in --show at init."
    )


def totals_of(
    model: Model, pool: Pool, targets: list[str], by: pl.Series | None, confidence: float, levels: Sequence[float] = ()
) -> list[Total]:
    """Groups come in the order of their values. Empty cells form the group ""."""
    if by is None:
        codes, parts = None, [(None, len(pool), model.total(pool, confidence=confidence))]
    else:
        values = by.unique().sort()
        if len(values) > MAX_CATEGORIES:
            raise InputError(
                f"Column {by.name!r} has {len(values):,} different values, and --by takes at most {MAX_CATEGORIES:,}. "
                "Group by a coarser column."
            )
        codes = (by.rank("dense").fill_null(0) - (not by.has_nulls())).to_numpy()
        names = as_written(values.to_frame()).to_series().cast(pl.String).fill_null("")
        found = model.totals_by(pool, codes, confidence)
        parts = [
            (name, int(rows), found[k]) for k, (name, rows) in enumerate(zip(names, np.bincount(codes), strict=True))
        ]
    goal, totals = model.sample.goal, []
    books = (
        None if not isinstance(goal, Audit) else [goal.book.sum()] if codes is None else np.bincount(codes, goal.book)
    )
    quantiles = [
        {float(q): model.quantile(pool, q, None if codes is None else codes == j, confidence) for q in levels}
        for j in range(len(parts))
    ]
    for k, target in enumerate(targets):
        for j, (group, rows, estimate) in enumerate(parts):
            own = _of_target(estimate, k)
            misstatement = None if books is None or k else _less(float(books[j]), own)
            own_quantiles = {level: _of_target(each, k) for level, each in quantiles[j].items()}
            totals.append(Total(target, group, rows, own.over(rows), own, misstatement, own_quantiles))
    return totals


def _less(book: float, total: Estimate) -> Estimate:
    return Estimate(book - total.value, book - total.high, book - total.low, total.reason)


def _of_target(found: Estimate, k: int) -> Estimate:
    if not np.ndim(found.value):
        return found
    return Estimate(float(found.value[k]), float(found.low[k]), float(found.high[k]), found.reason[k])
