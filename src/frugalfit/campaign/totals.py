"""Each target's mean and total over a campaign's pool, or over the rows that share a value of one column."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from frugalfit.api.model import Model
from frugalfit.campaign.storage.settings import Settings
from frugalfit.errors import InputError
from frugalfit.fronts import command, option
from frugalfit.goals import Predict
from frugalfit.inference.estimate import Estimate
from frugalfit.limits import MAX_CATEGORIES
from frugalfit.pool import Pool
from frugalfit.records import Record
from frugalfit.tables.writing import as_written
from frugalfit.wording import listed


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
        """Return the estimates as JSON."""
        return {
            "target": self.target,
            "group": self.group,
            "rows": self.rows,
            "mean": self.mean.to_record(),
            "total": self.total.to_record(),
            "reason": self.total.reason,
            "misstatement": self.misstatement and self.misstatement.to_record(),
            "quantiles": {repr(level): each.to_record() for level, each in self.quantiles.items()},
        }


def grouping_column(settings: Settings, name: str) -> str:
    """Return the campaign's own spelling of the column to group by, or refuse a name that it lacks."""
    if found := settings.column_named(name):
        return found
    known = listed([repr(each) for each in settings.sheet_columns], 12)
    raise InputError(
        f"The campaign has no column {name!r} to group by. It has {known}. "
        f"To keep a column that the model should not use, name it in {option('show')} at {command('create')}."
    )


def totals_of(
    model: Model, pool: Pool, targets: list[str], by: pl.Series | None, confidence: float, levels: Sequence[float] = ()
) -> list[Total]:
    """Estimate each target's total for the whole pool, or for each group of rows that share a value of `by`.

    Groups come in the order of their values, and empty cells form the group "". `levels` are the quantiles to add.
    """
    if by is None:
        codes, parts = None, [(None, len(pool), model.total(pool, confidence=confidence))]
    else:
        values = by.unique().sort()
        if len(values) > MAX_CATEGORIES:
            raise InputError(
                f"Column {by.name!r} has {len(values):,} different values, "
                f"and {option('by')} takes at most {MAX_CATEGORIES:,}. "
                "Group by a coarser column."
            )
        # Groups are numbered from 0, and that of the empty cells comes first if there is one.
        first = 0 if by.has_nulls() else 1
        codes = (by.rank("dense").fill_null(0) - first).to_numpy()
        names = as_written(values.to_frame()).to_series().cast(pl.String).fill_null("")
        found = model.totals_by(pool, codes, confidence)
        parts = [
            (name, int(rows), found[k]) for k, (name, rows) in enumerate(zip(names, np.bincount(codes), strict=True))
        ]
    goal, totals = model.sample.goal or Predict(), []
    quantiles = [
        {float(q): model.quantile(pool, q, None if codes is None else codes == j, confidence) for q in levels}
        for j in range(len(parts))
    ]
    for k, target in enumerate(targets):
        for j, (group, rows, estimate) in enumerate(parts):
            own = _of_target(estimate, k)
            misstatement = goal.misstatement(own, k, slice(None) if codes is None else codes == j)
            own_quantiles = {level: _of_target(each, k) for level, each in quantiles[j].items()}
            totals.append(Total(target, group, rows, own.over(rows), own, misstatement, own_quantiles))
    return totals


def _of_target(found: Estimate, k: int) -> Estimate:
    """Pick target k from an estimate that may hold several."""
    if not np.ndim(found.value):
        return found
    return Estimate(float(found.value[k]), float(found.low[k]), float(found.high[k]), found.reason[k])
