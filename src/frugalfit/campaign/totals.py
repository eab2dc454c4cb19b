"""Each target's mean and total over a campaign's pool, or over the rows that share a value of one column."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from frugalfit.campaign.storage.settings import Settings
from frugalfit.errors import InputError
from frugalfit.fitting import Model
from frugalfit.inference.estimate import Estimate
from frugalfit.limits import MAX_CATEGORIES
from frugalfit.pool import Pool
from frugalfit.records import Record, nullable
from frugalfit.tables.table import header_key
from frugalfit.tables.writing import as_written


@dataclass(frozen=True)
class Total:
    """One target over one part of the pool.

    Attributes:
        target: Its name.
        group: The value that the rows share, as text. None for the whole pool.
        rows: How many rows that is.
        mean: Their mean label.
        total: The sum of their labels.
    """

    target: str
    group: str | None
    rows: int
    mean: Estimate
    total: Estimate

    def to_record(self) -> Record:
        mean, total = (
            dict(zip(("value", "low", "high"), nullable(tuple(each)), strict=True)) for each in (self.mean, self.total)
        )
        found = {"target": self.target, "group": self.group, "rows": self.rows, "mean": mean, "total": total}
        return found | {"reason": self.total.reason}


def grouping_column(settings: Settings, name: str) -> str:
    known = settings.sheet_columns
    if name in known:
        return name
    if len(found := [column for column in known if header_key(column) == header_key(name)]) == 1:
        return found[0]
    listed = ", ".join(map(repr, known[:12])) + (", ..." if len(known) > 12 else "")
    raise InputError(
        f"The campaign has no column {name!r} to group by. It has {listed}. "
        "To keep a column that is no feature, name it in --show at init."
    )


def totals_of(model: Model, pool: Pool, targets: list[str], by: pl.Series | None, confidence: float) -> list[Total]:
    """Groups come in the order of their values. Empty cells form the group ""."""
    if by is None:
        parts = [(None, len(pool), model.total(pool, confidence=confidence))]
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
    totals = []
    for k, target in enumerate(targets):
        for group, rows, estimate in parts:
            own = _of_target(estimate, k) if len(targets) > 1 else estimate
            totals.append(Total(target, group, rows, own.over(rows), own))
    return totals


def _of_target(stacked: Estimate, k: int) -> Estimate:
    return Estimate(float(stacked.value[k]), float(stacked.low[k]), float(stacked.high[k]), stacked.reason[k])
