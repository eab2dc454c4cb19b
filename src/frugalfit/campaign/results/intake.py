"""Taking in a file of results: all of it, or none."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from frugalfit.campaign.molecules import with_campaign_names
from frugalfit.campaign.results.cells import refuse_other_cells, take_as_run
from frugalfit.campaign.results.identify import positions_of
from frugalfit.campaign.results.readings import is_same, take_readings
from frugalfit.campaign.results.units import take_unit
from frugalfit.campaign.storage.journal import Journal
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.storage.rows import CONFIRMED, Row
from frugalfit.campaign.storage.settings import Settings
from frugalfit.campaign.storage.source import Source
from frugalfit.errors import InputError
from frugalfit.fronts import option
from frugalfit.limits import MAX_LABEL
from frugalfit.tables.codes import refuse_codes
from frugalfit.tables.columns import row_names_are_ids, with_campaign_ids, with_ids
from frugalfit.tables.labels import has_result, read_labels, target_columns
from frugalfit.tables.qualifiers import with_qualifiers
from frugalfit.tables.readings import numbers_in, readings_in
from frugalfit.tables.table import Table, header_key


@dataclass(frozen=True)
class Receipt:
    """What `tell` took. With several targets, each cell counts.

    Attributes:
        repeated: Labels that gained more readings.
        as_run: Rows whose settings as run were stored.
        noise: For each target with repeats, the standard deviation of one reading.
        related: New results of related studies. They are not among those `labelled` or `failed`.
    """

    labelled: int
    failed: int
    corrected: int
    already_known: int
    still_pending: int
    notes: tuple[str, ...] = ()
    repeated: int = 0
    as_run: int = 0
    noise: dict[str, float] = field(default_factory=dict)
    related: int = 0


@dataclass(frozen=True)
class Allowances:
    """What the user has said may be taken, beyond new labels for ordered rows."""

    old: bool = False
    correct: bool = False
    as_run: bool = False
    repeats: bool = False
    codes: bool = False
    """Whether to take values that look like a code for an empty cell, such as -999."""
    confirms: bool = False
    """Whether a label that is told again is put on record as confirmed."""
    confirm: Sequence[str] = ()
    """IDs whose settings as run are real, however unlikely."""


@dataclass(frozen=True)
class Sheet:
    """The lines of a table that have a result."""

    table: Table
    columns: dict[str, str]
    """The header of each target that the table has."""
    results: pl.DataFrame
    """A column for each of those targets, as `read_labels` gives it."""

    def filter(self, keep: pl.Series) -> "Sheet":
        return Sheet(self.table.filter(keep), self.columns, self.results.filter(keep))

    def describe(self, k: int) -> str:
        """Begin a message about line k."""
        shown = " and ".join(repr(text) for column in self.columns.values() if (text := self.table.text(column)[k]))
        return f"{self.table.place(k, *self.columns.values())}, with {shown}"


def as_table(results: Mapping[Any, Any], settings: Settings, *, needs_ids: bool = True) -> Any:
    """Turn a mapping into a table of results.

    The mapping holds columns if it names a target and the ID, for which a feature will do if no IDs are needed.
    Otherwise its keys are IDs.
    """
    keys = {header_key(key) for key in results if isinstance(key, str)}
    identifying = [settings.id_column] if needs_ids else [settings.id_column, *settings.sheet_columns]
    if keys.intersection(map(header_key, identifying)) and keys.intersection(map(header_key, settings.targets)):
        return dict(results)
    if len(settings.targets) > 1:
        columns = ", ".join(f"{name!r}: [...]" for name in (settings.id_column, *settings.targets))
        raise InputError(f"With several targets, results need named columns: a table, or {{{columns}}}.")
    return as_frame(results, settings)


def as_frame(results: Mapping[Any, Any], settings: Settings, target: str | None = None) -> pl.DataFrame:
    """Make a table from a mapping of each ID to a label or a list of readings. NaN is a failure, as it is in `fit`."""
    lines = [
        (str(id_), _as_text(label))
        for id_, labels in results.items()
        for label in np.array(labels, dtype=object).ravel()
    ]
    schema = dict.fromkeys([settings.id_column, settings.target_named(target)], pl.String)
    return pl.DataFrame(lines, schema=schema, orient="row")


def _as_text(label: Any) -> str | None:
    if isinstance(label, float | np.floating) and math.isnan(label):
        return "failed"
    return None if label is None else str(label)


def read_sheet(ledger: Ledger, table: Table, allowed: Allowances, *, needs_ids: bool = True) -> Sheet:
    """Read and check a table's results. If it has no column of IDs and needs none, every line's ID is null."""
    settings, table = ledger.settings, with_campaign_names(table, ledger.settings)
    if table.find(settings.id_column) or row_names_are_ids(table, settings.id_column, settings.numbered):
        table = with_campaign_ids(table, settings.id_column, settings.numbered)
    else:
        try:
            table = with_ids(table, settings.id_column) if needs_ids else table
        except InputError as error:
            remedy = f"If these are earlier results, {option('old', True)} matches them to rows by their settings."
            raise InputError(f"{error} {remedy}", quoting=[error]) from None
        table = replace(table, ids=pl.repeat(None, len(table), dtype=pl.String, eager=True))
    known = [settings.id_column, settings.study_column, *settings.kinds, *settings.carried]
    table = with_qualifiers(table, settings.targets, known)
    columns = target_columns(table, settings.targets, known)
    results = pl.DataFrame({t: _read_results(ledger, table, t, column, allowed) for t, column in columns.items()})
    return Sheet(table, columns, results).filter(has_result(results))


def tell(ledger: Ledger, source: Callable[[], Source], sheet: Sheet, allowed: Allowances) -> Receipt:
    """Record results for rows of the pool. The caller's transaction undoes everything if a line is refused."""
    table, rows = sheet.table, _rows_of(ledger, source, sheet.table, sheet.describe, allowed.old)
    refuse_other_cells(ledger, table, rows, as_run=allowed.as_run)
    changed = 0
    if allowed.as_run and rows:
        confirmed = positions_of(list(allowed.confirm), ledger, source, lambda _: option("confirm"))
        changed = take_as_run(ledger, source(), table, rows, confirmed, correct=allowed.correct)
    tally, notes = record_results(ledger, ledger, sheet, rows, allowed)
    return Receipt(
        labelled=tally["labelled"],
        failed=tally["failed"],
        corrected=tally["corrected"],
        already_known=tally["known"],
        still_pending=len(ledger.having("pending")),
        notes=(*table.notes, *notes),
        repeated=tally["repeated"],
        as_run=changed,
        noise={target: noise for target in sheet.columns if (noise := ledger.repeat_noise(target)) is not None},
    )


def record_results(
    ledger: Ledger, journal: Journal, sheet: Sheet, rows: list[Row], allowed: Allowances
) -> tuple[Counter[str], list[str]]:
    """Record each line's results for its row of the journal. Return how many had each effect, and notes for the user."""
    table, describe, notes = sheet.table, sheet.describe, []
    tally: Counter[str] = Counter()
    replaces_mean = allowed.correct and (allowed.confirms or allowed.repeats)
    take = partial(
        take_readings, journal, correct=allowed.correct, repeats=allowed.repeats, replaces_mean=replaces_mean
    )
    for target in sheet.columns:
        values, lines = readings_in(sheet.results[target]), defaultdict(list)
        is_new = pl.Series(list(map(partial(is_new_label, target), rows, values)), dtype=pl.Boolean)
        notes += take_unit(ledger, table, target, values, is_new)
        for k, row in enumerate(rows):
            if values[k] is not None:
                lines[row.position].append(k)
        for first, *others in lines.values():
            told = [values[k] for k in (first, *others)]
            if allowed.repeats:
                told = [reading for reading in told if not math.isnan(reading)] or [math.nan]
            elif (rival := next((k for k in others if not is_same(values[k], told[0])), None)) is not None:
                raise InputError(
                    f"{describe(rival)}: row {table.lines[first]} gives this ID another value. "
                    f"Keep one of them, or pass {option('repeats', True)} if both are readings."
                )
            row, readings = rows[first], told if allowed.repeats else told[:1]
            effect = take(row, target, readings, table.source, partial(describe, first))
            if effect == "known" and allowed.confirms and not (math.isnan(told[0]) or row.is_settled(target)):
                journal.record(row, target, told[0], table.source, CONFIRMED)
            tally[effect] += 1
    return tally, notes


def is_new_label(target: str, row: Row, label: float | None) -> bool:
    """Whether the row has never had this label, either as a reading or as the mean of its readings."""
    if label is None:
        return False
    earlier = [row.result(target), *(reading for version in row.versions(target) for reading in version)]
    return not any(is_same(label, each) for each in earlier if each is not None)


def _read_results(ledger: Ledger, table: Table, target: str, column: str, allowed: Allowances) -> pl.Series:
    """Read one target's column, and refuse a value that is too large, a code, or ruled out by the loss or the range."""
    loss = ledger.settings.loss_function
    labels = read_labels(table, column, yes_no=loss.name == "logistic", limits=True)
    values = numbers_in(labels)
    too_large = pl.Series(np.abs(values.to_numpy()) > MAX_LABEL)
    table.refuse_cell(column, too_large, f"is beyond the limit of {MAX_LABEL:g}. Use a larger unit, or write 'failed'.")
    if ledger.settings.loss:
        unfit = pl.Series(loss.refuses(values.to_numpy()))
        table.refuse_cell(
            column, unfit, f"is not a valid label for the {loss.name} loss, which takes {loss.takes}. Correct it."
        )
    if not allowed.codes:
        so_far = np.array([reading for row in ledger.rows.values() for reading in row.readings(target)])
        refuse_codes(table, column, values, beside=so_far[np.isfinite(so_far)])
    problems = [None if label is None else ledger.settings.objection(target, label) for label in readings_in(labels)]
    if problem := next(filter(None, problems), None):
        table.refuse_cell(column, pl.Series([bool(each) for each in problems]), problem)
    return labels


def _rows_of(
    ledger: Ledger, source: Callable[[], Source], table: Table, describe: Callable[[int], str], old: bool
) -> list[Row]:
    """Return the ledger's row for each of the table's. With `old`, rows that were never ordered are entered too."""
    assert table.ids is not None
    if table.ids.has_nulls():
        problem = (
            f"is empty, but the row has a result. Fill in its ID, or for an earlier result pass {option('old', True)}."
        )
        table.refuse_cell(table.require(ledger.settings.id_column), table.ids.is_null(), problem)
    positions = positions_of(table.ids.to_list(), ledger, source, describe)
    unasked = {position: k for k, position in reversed(list(enumerate(positions))) if position not in ledger.rows}
    if unasked and not old:
        raise InputError(
            f"{describe(min(unasked.values()))}: this row was never asked for, so its ID may be mistyped. "
            f"If it is a label that you had already, pass {option('old', True)}."
        )
    if unasked:
        entering = np.array(sorted(unasked))
        ledger.enter_old(entering, source().rows(entering))
    return [ledger.rows[position] for position in positions]
