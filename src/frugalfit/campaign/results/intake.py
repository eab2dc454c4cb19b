"""Taking in a file of results: all of it, or none."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from frugalfit.campaign.results.identify import positions_of
from frugalfit.campaign.storage.ledger import Ledger, Row
from frugalfit.campaign.storage.source import Source
from frugalfit.errors import InputError
from frugalfit.tables.columns import has_result, read_labels, with_ids
from frugalfit.tables.table import Table


@dataclass(frozen=True)
class Receipt:
    """What `tell` took. With several targets, each cell counts."""

    labelled: int
    failed: int
    corrected: int
    already_known: int
    still_pending: int
    notes: tuple[str, ...] = ()


def tell(ledger: Ledger, source: Callable[[], Source], table: Table, *, old: bool, correct: bool) -> Receipt:
    settings = ledger.settings
    table = with_ids(table, settings.id_column)
    columns = {target: column for target in settings.targets if (column := table.find(target))}
    if not columns:
        table.require(settings.targets[0])
    results = pl.DataFrame({target: read_labels(table, column) for target, column in columns.items()})
    filled = has_result(results)
    table, results = table.filter(filled), results.filter(filled)
    assert table.ids is not None
    table.refuse_cell(
        table.require(settings.id_column), table.ids.is_null(), "is empty, but the row has a result. Fill in its ID."
    )

    def describe(k: int) -> str:
        return (
            f"{table.place(k)}, with {' and '.join(repr(text) for c in columns.values() if (text := table.text(c)[k]))}"
        )

    positions = positions_of(table.ids.to_list(), ledger, source, describe)
    unasked = {position: k for k, position in reversed(list(enumerate(positions))) if position not in ledger.rows}
    if unasked and not old:
        raise InputError(
            f"{describe(min(unasked.values()))}: this row was never asked for, so its ID may be mistyped. "
            "If it is a label that you had already, pass --old."
        )
    if unasked:
        entering = np.array(sorted(unasked))
        ledger.enter_old(entering, source().rows(entering))
    rows = [ledger.rows[position] for position in positions]
    _refuse_shuffled_ids(table, rows, [name for name, kind in settings.kinds.items() if kind == "number"])

    tally: Counter[str] = Counter()
    for target in columns:
        first_seen: dict[int, int] = {}
        for k, (row, result) in enumerate(zip(rows, results[target], strict=True)):
            if result is None:
                continue
            first = first_seen.setdefault(row.position, k)
            if not _same(result, results[target][first]):
                raise InputError(
                    f"{describe(k)}: row {table.lines[first]} gives this ID another value. Keep one of them."
                )
            if first == k:
                tally[_take(ledger, row, target, result, table.source, correct, partial(describe, k))] += 1
    pending = len(ledger.having("pending"))
    return Receipt(tally["labelled"], tally["failed"], tally["corrected"], tally["known"], pending, table.notes)


def _take(
    ledger: Ledger, row: Row, target: str, result: float, source: str, correct: bool, where: Callable[[], str]
) -> str:
    present = row.result(target)
    if present is not None and _same(result, present):
        return "known"
    has_label = present is not None and not math.isnan(present)
    told_before = any(
        entry.target == target
        and entry.outcome != "pending"
        and _same(result, math.nan if entry.value is None else entry.value)
        for entry in row.history
    )
    # An old sheet, told again, must not undo what came after it.
    if told_before and not correct and (has_label or not math.isnan(result)):
        return "known"
    if has_label and not correct:
        raise InputError(
            f"{where()}: it already has the label {present!r}. To change labels on purpose, pass --correct."
        )
    ledger.record(row, target, result, source)
    return "corrected" if has_label else "failed" if math.isnan(result) else "labelled"


def _same(a: float, b: float) -> bool:
    """To the 15 digits that a spreadsheet keeps."""
    return math.isclose(a, b, rel_tol=1e-14) or (math.isnan(a) and math.isnan(b))


def _refuse_shuffled_ids(table: Table, rows: list[Row], numbers: list[str]) -> None:
    """Sorting a sheet with only some columns selected leaves each ID beside another row's features and result."""
    written = {}
    for name in numbers:
        if column := table.find(name):
            values = table.text(column).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
            if not values.has_nulls():
                written[name] = values
    if len(written) < 2:
        return
    own = [tuple(f"{row.cells[name]:.6g}" for name in written) for row in rows]
    owners = dict(zip(own, rows, strict=True))
    seen = [tuple(f"{value:.6g}" for value in values) for values in zip(*written.values(), strict=True)]
    moved = [k for k, cells in enumerate(seen) if cells != own[k] and cells in owners]
    if len(moved) > 1:
        raise InputError(
            f"{table.place(moved[0])} has the features of ID {owners[seen[moved[0]]].id!r}. Was the sheet sorted without "
            "its ID column? Mend it, or delete the feature columns if the IDs are right."
        )
