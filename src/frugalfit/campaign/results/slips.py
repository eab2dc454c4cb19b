"""Refusing settings as run that are more likely a slip than real: another row's, or far outside the pool."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
import scipy

from frugalfit.arrays import Floats, Mask
from frugalfit.campaign.as_run import typed_cells
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.storage.rows import Row
from frugalfit.campaign.storage.source import Source
from frugalfit.errors import InputError
from frugalfit.fronts import option
from frugalfit.pool.series import as_numbers
from frugalfit.tables.table import Table

MISPLACED = "Was the sheet sorted without its IDs, or is it another campaign's? Mend it"
# A setting within this many of the pool's standard deviations of its plan is taken for ordinary imprecision.
_IMPRECISION = 0.5
# A line seems to be for another row if it is this many times nearer to that row than to its own.
_MUCH_NEARER = 3

Cells: TypeAlias = dict[str, Any]


def refuse_slips(
    ledger: Ledger, source: Source, table: Table, rows: list[Row], told: list[Cells], confirmed: Sequence[int]
) -> None:
    """Refuse a line whose settings, which `told` holds, seem to be another row's or lie far outside the pool.

    Settings that are stored already are not doubted, and nor are those of a row at a `confirmed` position.
    """
    in_doubt = np.array(
        [
            row.position not in confirmed and any(cells[n] not in (row.cells[n], row.present(n)) for n in cells)
            for row, cells in zip(rows, told, strict=True)
        ]
    )
    if not in_doubt.any():
        return
    kinds, ordered, head = ledger.settings.kinds, list(ledger.rows.values()), next(source.parts())
    places = {row.position: j for j, row in enumerate(ordered)}
    own = np.array([places[row.position] for row in rows])
    scaled, far = {}, {}
    for name in told[0]:
        cells = [*(line[name] for line in told), *(row.cells[name] for row in ordered)]
        if kinds[name] == "category":
            scaled[name] = np.unique(np.array(cells, str), return_inverse=True)[1].astype(float)
            continue
        numbers = _numbers(typed_cells(name, kinds[name], cells))
        run, planned = np.split(numbers, [len(rows)])
        known = np.r_[planned, _numbers(head[name])]
        # A column that never varies gives no scale, and tells no two rows apart.
        scaled[name] = numbers / (known.std() if np.ptp(known) else np.inf)
        moved = in_doubt & (np.abs(run - planned[own]) > _IMPRECISION * known.std())
        if not table.is_among(table.require(name), table.habits.number):
            far[name] = _far_outside(source, name, run, planned[own], known, moved)

    points = np.column_stack(list(scaled.values()))
    is_level = np.array([kinds[name] == "category" for name in scaled])
    is_open = np.array([not row.history for row in ordered])
    if found := _misplaced(points[: len(rows)], points[len(rows) :], is_level, own, in_doubt, is_open):
        k, j = found
        raise InputError(
            f"{table.place(k)}: its settings are much nearer those of ID {ordered[j].id!r} than its own. "
            f"{MISPLACED}, or if this row was really run so, pass {option('confirm')} with its ID."
        )
    for name, (is_far, low, high) in far.items():
        extent = f", which has {low:.7g} to {high:.7g}" if kinds[name] == "number" else ""
        table.refuse_cell(
            table.require(name),
            pl.Series(is_far),
            f"is far from the planned value, and outside the pool{extent}. Correct it. "
            f"If it is real, pass {option('confirm')} with its ID, or name the column in {option('number')}.",
        )


def _numbers(values: pl.Series) -> Floats:
    return as_numbers(nw.from_native(values, series_only=True)).astype(float)


def _far_outside(
    source: Source, name: str, run: Floats, planned: Floats, known: Floats, moved: Mask
) -> tuple[Mask, float, float]:
    """Mark the `moved` values that lie far outside the pool, and return the pool's lowest and highest value too.

    A value is far if it is outside by half the pool's range, or by any amount if its decimal point seems to have
    slipped. The range starts as that of the `known` values, and more of the pool is read only while some value is still
    outside it.
    """
    with np.errstate(all="ignore"):
        powers_of_ten = np.round(np.log10(run / planned))
    has_slipped = np.isfinite(powers_of_ten) & (powers_of_ten != 0)
    low, high, parts = known.min(), known.max(), source.parts()
    while True:
        margin = np.where(has_slipped, 0, (high - low or abs(high)) / 2)
        is_far = moved & (np.maximum(low - run, run - high) > margin)
        if not is_far.any() or (part := next(parts, None)) is None:
            return is_far, low, high
        values = _numbers(part[name])
        low, high = min(low, values.min()), max(high, values.max())


def _misplaced(
    run: Floats, planned: Floats, is_level: Mask, own: np.ndarray, in_doubt: Mask, is_open: Mask
) -> tuple[int, int] | None:
    """Find a line that seems to be for another row, and return the indices of both.

    `run` has each line's scaled settings and `planned` each ordered row's. `own` is each line's row, and `is_open`
    marks the rows with no result. Lines are matched to rows one to one, by least squares. A drift that all lines share
    then keeps each with its own row, and so does a real change that lands on a row which has its own line or result.
    """

    def distance(a: Floats, b: Floats) -> Floats:
        return np.linalg.norm(np.where(is_level, a != b, a - b), axis=-1)

    to_own = distance(run, planned[own])
    lines = np.flatnonzero(in_doubt & (to_own > _IMPRECISION))
    lines = np.sort(lines[np.unique(own[lines], return_index=True)[1]])  # Repeats share their settings.
    if not len(lines):
        return None
    free = np.union1d(own[lines], np.setdiff1d(np.flatnonzero(is_open), own))
    distances = np.array([distance(run[k], planned[free]) for k in lines])
    _, matched = scipy.optimize.linear_sum_assignment(distances**2)
    wrong = np.flatnonzero(_MUCH_NEARER * distances[np.arange(len(lines)), matched] < to_own[lines])
    return (int(lines[wrong[0]]), int(free[matched[wrong[0]]])) if len(wrong) else None
