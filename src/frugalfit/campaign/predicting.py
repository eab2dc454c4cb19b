"""Predictions as a table, a piece at a time."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from frugalfit.api.model import Model
from frugalfit.arguments import check_probability
from frugalfit.arrays import Floats, Mask
from frugalfit.campaign.by_id import from_pool, lacks, left_out
from frugalfit.campaign.new_rows import rows_to_predict
from frugalfit.campaign.snapshot import Snapshot
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.storage.settings import Settings
from frugalfit.errors import InputError
from frugalfit.factors.formulas import with_defined_anew
from frugalfit.factors.space import Space
from frugalfit.fitting.feasible import FeasibleSet
from frugalfit.fronts import option
from frugalfit.goals.answer import RowTable
from frugalfit.goals.text import parse_known_specs, parse_specs
from frugalfit.models.applying import map_rows
from frugalfit.notices import Notice
from frugalfit.pool import Pool, as_pool
from frugalfit.tables.habits import Habits, Missing
from frugalfit.tables.numbers import as_floats
from frugalfit.tables.reading import typed_table
from frugalfit.tables.readings import as_column, readings_in
from frugalfit.tables.writing import as_written
from frugalfit.wording import counted

_BEYOND = "well outside the pool. There, a prediction is an extrapolation and may be far off."
_IN_GAP = "where rows fail or are barred. That region has no labels, so a prediction there may be far off."


@dataclass(frozen=True)
class Layout:
    """What a table of predictions shows, beyond the ID and each target."""

    confidence: float | None = None
    """If this is given, each target gets an interval with this confidence, and each row gets the mark `outside`."""
    full: bool = False
    """Whether to add the row's own columns, and what was measured."""
    rounded: bool = False
    """Whether to keep only the digits that mean something, for a person to read."""

    @classmethod
    def of(cls, interval: bool, full: bool, confidence: float, rounded: bool) -> "Layout":
        """Make the layout that the options of `predict` ask for, and check the confidence."""
        confidence = check_probability("confidence", confidence)
        return cls(confidence if interval or full else None, full, rounded)


@dataclass(frozen=True)
class Predictions:
    """A model, with what it takes to read a user's table and to name the answers.

    A part is a frame with the ID first, then the pool's columns. Under a target's name it may have measured values.
    """

    model: Model
    settings: Settings
    usual: pl.DataFrame | None
    """Typical values of the pool's columns. They expose codes such as -999 in a new table, and fill its empty cells."""

    def read(
        self, rows: Any, habits: Habits | None, missing: Missing, *, full: bool, snapshot: Snapshot | None = None
    ) -> Iterator[pl.DataFrame]:
        """Read a user's table of rows to predict, and yield it in parts.

        If there is a `snapshot` of a campaign, the columns that its orders leave out are looked up in its pool.
        """
        assert self.model.encoding is not None
        try:
            yield from rows_to_predict(rows, self.settings, self.usual, self.model.encoding, habits, missing, full=full)
            return
        except InputError as error:
            if not (lacking := left_out(rows, self.settings, habits)):
                raise
            if snapshot is None:
                raise InputError(
                    f"{lacks(lacking)}, and a model file has no pool to look in. Add every column, or use the campaign."
                ) from error
        yield from from_pool(rows, lacking, snapshot, self.usual, habits, missing)

    def tables(self, parts: Iterable[pl.DataFrame], layout: Layout, *, are_new: bool) -> Iterator[pl.DataFrame]:
        """Yield the `table` of each part, and then issue a notice if any rows' predictions cannot be trusted.

        `are_new` says that the rows are the user's own, so that they may lie beyond the pool.
        """
        counts = Counter[str]()
        first_ids: dict[str, str] = {}
        wrong_total: str | None = None
        for part in parts:
            rows = as_pool(part[list(self.settings.kinds)], self.model.encoding)
            in_gap = self.model.in_gap(rows)
            outside = self.model.outside(rows) if are_new else in_gap
            is_off = ~map_rows(rows, [self._feasible.adds_up])[:, 0] if are_new else np.zeros(len(part), bool)
            marks = {"wrong_total": is_off, "outside_pool": outside & ~in_gap & ~is_off, "in_gap": in_gap}
            for code, marked in marks.items():
                if marked.any():
                    counts[code] += int(marked.sum())
                    first_ids.setdefault(code, part.to_series()[int(marked.argmax())])
            if is_off.any() and not wrong_total:
                wrong_total = self._feasible.wrong_total(rows.take(np.flatnonzero(is_off)[:1]))
            yield self.table(part, layout, None if layout.confidence is None else outside | is_off)

        hint = f" {option('interval', True)} marks such rows." if layout.confidence is None else ""
        if count := counts["wrong_total"]:
            text = (
                f"{counted(count, 'row')} {'does' if count == 1 else 'do'} not add up. "
                f"In ID {first_ids['wrong_total']!r}, {wrong_total}. No such blend was measured, so check its parts."
            )
            Notice("wrong_total", text + hint).issue()

        def rows_lie(code: str) -> str:
            verb = "lies" if counts[code] == 1 else "lie"
            return f"{counted(counts[code], 'row')}, such as ID {first_ids[code]!r}, {verb}"

        if counts["outside_pool"]:
            Notice("outside_pool", f"{rows_lie('outside_pool')} {_BEYOND}{hint}").issue()
        if counts["in_gap"]:
            Notice("in_gap", f"{rows_lie('in_gap')} {_IN_GAP}{hint}").issue()

    def table(
        self, part: pl.DataFrame, layout: Layout, outside: Mask | None = None, listed: RowTable | None = None
    ) -> pl.DataFrame:
        """Return the ID, any of the row's own columns, and NAME, NAME_low, NAME_high and NAME_measured for each target.

        With a spec there follows the chance of meeting it. If a goal has `listed` the rows, the numbers are its own.
        """
        model, settings, part = self.model, self.settings, self._with_formulas(part)
        rows = as_pool(part[list(settings.kinds)], model.encoding)
        estimates = listed.estimates if listed else self._estimates(rows, layout.confidence)
        columns = [part.to_series(), *(as_written(part[settings.sheet_columns]) if layout.full else ())]
        for k, target in enumerate(settings.targets):
            found = {target: estimates[k][:, 0]}
            if layout.confidence is not None:
                low, high = estimates[k][:, 1:].T
                found |= {self.name_of(target, "low"): low, self.name_of(target, "high"): high}
            own = [pl.Series(name, numbers).fill_nan(None) for name, numbers in found.items()]
            columns += [self._rounded(each, k) for each in own] if layout.rounded else own
            if layout.full:
                measured = _column_or_empty(part, target)
                told = (
                    as_column(target, readings_in(measured)) if measured.dtype == pl.String else measured.fill_nan(None)
                )
                columns.append(told.alias(self.name_of(target, "measured")))
        if settings.specs:
            specs = parse_specs(settings.specs, settings.targets)
            chances = listed.ranking.chances if listed else model.chance(rows, specs)
            chance = pl.Series(settings.unused_name("chance"), chances * self._meets_known_specs(part)).fill_nan(None)
            columns.append(chance.round(3) if layout.rounded else chance)
        if outside is not None:
            columns.append(pl.Series(settings.unused_name("outside"), outside))
        return pl.DataFrame(columns)

    def _meets_known_specs(self, part: pl.DataFrame) -> Floats:
        """Return 1 for a row that meets every spec on a known column, 0 if it breaks one, and NaN if it lacks a value."""
        settings, meets = self.settings, np.ones(len(part))
        for spec in parse_known_specs(settings.known_specs, settings.sheet_columns, settings.targets):
            values = as_floats(_column_or_empty(part, spec.target)).to_numpy()
            meets *= np.where(np.isnan(values), np.nan, spec.is_met(values))
        return meets

    @cached_property
    def _feasible(self) -> FeasibleSet:
        return FeasibleSet.of(self.model, Space(**self.settings.space["ranges"]) if self.settings.space else None)

    def _with_formulas(self, part: pl.DataFrame) -> pl.DataFrame:
        """Work out the defined columns from the rows' own settings, unless they need a column that the part lacks."""
        if self.settings.formulas:
            with suppress(InputError):
                return with_defined_anew(typed_table("The table", part), self.settings.formulas, ()).cells
        return part

    def name_of(self, target: str, what: str) -> str:
        """Name an added column, such as NAME_low, so that it clashes with none of the campaign's."""
        return self.settings.unused_name(f"{target}_{what}")

    def _estimates(self, rows: Pool, confidence: float | None) -> Floats:
        """Return each target's predictions, with shape (targets, rows, 1). With a `confidence`, two limits follow each."""
        found = [self.model.predict(rows).reshape(len(rows), -1, 1)]
        if confidence is not None:
            found.append(self.model.predict_interval(rows, confidence).reshape(len(rows), -1, 2))
        return np.concatenate(found, axis=2).swapaxes(0, 1)

    def _rounded(self, values: pl.Series, k: int) -> pl.Series:
        """Round target k's values to the second digit of its typical error, since later digits mean nothing."""
        summary = self.model.target_summary(k, 0.9)
        if not summary.has_error or summary.is_exact:
            return values.round_sig_figs(6)
        places = 1 - math.floor(math.log10(summary.error.value))
        return pl.Series(values.name, [value and round(value, places) for value in values], pl.Float64)


def _column_or_empty(part: pl.DataFrame, name: str) -> pl.Series:
    return part.get_column(name, default=pl.repeat(None, len(part), dtype=pl.Float64, eager=True))


def with_measured(parts: Iterable[pl.DataFrame], ledger: Ledger) -> Iterator[pl.DataFrame]:
    """Add to each part of the pool a column for each target, which holds the campaign's labels."""
    rows, settings = list(ledger.rows.values()), ledger.settings
    labels = pl.DataFrame(ledger.label_columns(rows))
    labels = labels.with_columns(pl.Series(settings.id_column, [row.id for row in rows], pl.String))
    return (part.join(labels, on=settings.id_column, how="left", maintain_order="left") for part in parts)
