"""Scoring a campaign's model on reference values that it was not fitted to."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from frugalfit.campaign.predicting import Layout, Predictions
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.errors import InputError
from frugalfit.notices import Notice
from frugalfit.records import Record
from frugalfit.tables.readings import readings_in
from frugalfit.wording import counted


@dataclass(frozen=True)
class Validation:
    """How one target's predictions compare with new reference values.

    Attributes:
        target: Its name.
        rows: How many references there are.
        rmse: The root mean square of predicted less measured.
        bias: The mean of predicted less measured.
        rpd: The references' standard deviation over `rmse`. NaN for a single one.
        coverage: The share of them that fell in their intervals.
        outside: How many lie well outside the pool. They count in the figures above.
    """

    target: str
    rows: int
    rmse: float
    bias: float
    rpd: float
    coverage: float
    outside: int

    def to_record(self) -> Record:
        """Return the scores as JSON, with null for any that is not finite."""
        return {key: None if isinstance(v, float) and not math.isfinite(v) else v for key, v in asdict(self).items()}


def validations(
    predictions: Predictions, ledger: Ledger, parts: Iterable[pl.DataFrame], confidence: float
) -> list[Validation]:
    """Score the predictions of each target for which the parts have new measurements."""
    settings, found = predictions.settings, []
    tables = predictions.tables(_new_exact_values(parts, ledger), Layout(confidence, full=True), are_new=True)
    table = pl.concat(tables, how="vertical_relaxed")
    for target in settings.targets:
        names = [predictions.name_of(target, what) for what in ("measured", "low", "high")]
        if not len(rows := table.drop_nulls([target, names[0]])):
            continue
        measured, low, high = (rows[name].to_numpy() for name in names)
        misses = rows[target].to_numpy() - measured
        rmse = math.sqrt(np.mean(misses**2))
        rpd = float(measured.std(ddof=1)) / rmse if len(rows) > 1 and rmse else math.nan
        coverage = float(np.mean((low <= measured) & (measured <= high)) if np.isfinite(low).all() else math.nan)
        outside = int(rows[settings.unused_name("outside")].sum())
        found.append(Validation(target, len(rows), rmse, float(misses.mean()), rpd, coverage, outside))
    if not found:
        wanted = " or ".join(map(repr, settings.targets))
        raise InputError(
            f"The table has no new value of {wanted} to compare with. "
            "Give it a column of that name, with measurements that were not told to the campaign."
        )
    return found


def _new_exact_values(parts: Iterable[pl.DataFrame], ledger: Ledger) -> Iterator[pl.DataFrame]:
    """Blank the values that cannot be scored, and issue a notice of how many there were.

    Those are limits such as "<0.5", and the campaign's own labels, which would flatter the model because it was
    fitted to them.
    """
    settings, count, limits = ledger.settings, 0, 0
    compared = [name for name in settings.sheet_columns if settings.kinds.get(name) in ("number", "category")]
    compared += [*settings.text, *settings.smiles]

    own = {target: set(_told_lines(ledger, target, compared)) for target in settings.targets}
    for part in parts:
        for target in own.keys() & part.columns:
            # The ID alone would not do: a table that has none is numbered from 1.
            lines = zip(part[settings.id_column], readings_in(part[target]), *part[compared], strict=True)
            is_own = pl.Series([line in own[target] for line in lines]) & part[target].is_not_null()
            part, count = part.with_columns(part[target].set(is_own, None)), count + int(is_own.sum())
            exact = part[target].cast(pl.Float64, strict=False)
            part, limits = part.with_columns(exact), limits + exact.null_count() - part[target].null_count()
        yield part
    if limits:
        text = (
            f"Left out {counted(limits, 'reference')} beyond a limit, such as <0.5, since an error can only be worked "
            "out from an exact value."
        )
        Notice("limits_left_out", text).issue()
    if count:
        text = f"Left out {counted(count, 'value')} that the campaign already has, since the model was fitted to those."
        Notice("own_labels_left_out", text).issue()


def _told_lines(ledger: Ledger, target: str, columns: list[str]) -> Iterator[tuple[Any, ...]]:
    """Yield (ID, value, *columns) for each way in which a label that the campaign holds could appear in a table.

    The value is any reading or the row's mean, and the columns are as planned or as run. Rows that still await
    another target count too.
    """
    for row in ledger.rows.values():
        for value in (row.result(target), *(entry.value for entry in row.history if entry.target == target)):
            yield row.id, value, *map(row.present, columns)
            yield row.id, value, *(row.cells[name] for name in columns)
