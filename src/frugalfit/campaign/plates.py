"""Orders whose rows share some settings, as the wells of one plate share an oven."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from frugalfit.api.plan import Plan
from frugalfit.api.sample import Sample
from frugalfit.arrays import Positions
from frugalfit.campaign.results.by_settings import comparable
from frugalfit.campaign.storage.settings import Settings
from frugalfit.errors import InputError
from frugalfit.fitting import Fit
from frugalfit.fronts import option
from frugalfit.goals.goal import Round
from frugalfit.pool.series import as_text
from frugalfit.sampling import CandidateSet
from frugalfit.sampling.design import Choice
from frugalfit.tables import ColumnKind
from frugalfit.tables.columns import read_feature
from frugalfit.tables.habits import Decimal, Habits, as_texts
from frugalfit.tables.reading import read_table
from frugalfit.threads import serial_blas
from frugalfit.wording import listed

Fixed: TypeAlias = Mapping[str, Any] | Sequence[str] | str | None
"""Settings by their columns' names, or as texts such as "temperature=105"."""
Columns: TypeAlias = Callable[[str], pl.Series]
"""From a column's name to its value in every row of a pool."""


@dataclass(frozen=True)
class PlateRule:
    """What the rows of one order must share. A plate is a set of rows that could be ordered together under it."""

    same: tuple[str, ...]
    """The columns that must be equal within the order, at whichever values are best."""
    at: dict[str, str]
    """The settings that every row must have, as the user wrote them."""
    kinds: Mapping[str, ColumnKind]

    @classmethod
    def of(cls, settings: Settings, same: Sequence[str], at: Fixed) -> "PlateRule | None":
        """Check the user's options against the campaign's columns. Return None if they ask for nothing."""
        fixed: dict[str, str] = {}
        for name, value in at.items() if isinstance(at, Mapping) else map(_split, as_texts(at)):
            column = _column_named(settings, str(name), "at")
            if fixed.setdefault(column, text := str(value).strip()) != text:
                raise InputError(
                    f"{option('at')} gives {column!r} two values. Give it one, and order again for the other."
                )
        equal = dict.fromkeys(_column_named(settings, name, "same") for name in same)
        return (
            cls(tuple(name for name in equal if name not in fixed), fixed, settings.kinds) if equal or fixed else None
        )

    def plates(self, column: Columns) -> Positions:
        """Number each row's plate from 0, with -1 for a row that lacks the given settings."""
        has_settings: Any = True
        for name, text in self.at.items():
            values = column(name)
            has_value = (self._comparable(values, values) == self._given(values, text)).fill_null(False).to_numpy()
            if not has_value.any():
                known = listed(as_text(values.unique().sort().drop_nulls()).to_list(), 12)
                raise InputError(f"No row has {name} = {text}. The pool has {known}. Give {option('at')} one of those.")
            has_settings = has_settings & has_value
        if not np.any(has_settings):
            raise InputError(f"No row has {self._in_words} together. Give {option('at')} fewer settings, or others.")
        shared = pl.DataFrame([self._comparable(values, values) for values in map(column, self.same)])
        numbers = shared.to_struct().rank("dense").to_numpy().astype(np.intp) - 1 if self.same else 0
        return np.where(has_settings, numbers, -1)

    def order(
        self,
        column: Columns,
        plan: Plan,
        sample: Sample,
        candidates: CandidateSet,
        budget: float,
        fit: Fit | None,
        rng: np.random.Generator,
    ) -> Sample:
        """Do what `Plan.order` does, within one plate."""
        plates = self.plates(column)
        candidates = self.confined(plates, plan, sample, candidates, budget, fit, rng)
        is_new = plates[candidates.rows[0]] not in plates[sample.indices[sample.design.non_adaptive]]
        # Rows that a model picks stand only for themselves, so a plate's first order does without one.
        grown = plan.order(sample, candidates, budget, None if is_new and plan.goal.covers_pool else fit, rng)
        is_survey = plan.goal.averages_pool() or sample.design.rows(Choice.DRAWN).any()
        return _as_census(grown, candidates) if is_survey else grown

    @serial_blas
    def confined(
        self,
        plates: Positions,
        plan: Plan,
        sample: Sample,
        candidates: CandidateSet,
        budget: float,
        fit: Fit | None,
        rng: np.random.Generator,
    ) -> CandidateSet:
        """Return the candidates of the one plate that serves the goal best, among those that can fill the order."""
        rows = candidates.rows[plates[candidates.rows] >= 0]
        if not len(rows):
            raise InputError(
                f"Every row with {self._in_words} is labelled, pending, failed or barred. "
                f"Give {option('at')} other settings."
            )
        is_affordable = candidates.row_prices[plates[candidates.rows] >= 0] <= budget * (1 + 1e-12)
        sizes = np.bincount(plates[rows[is_affordable] if is_affordable.any() else rows], minlength=plates.max() + 1)
        wanted = candidates.most if math.isfinite(candidates.most) else candidates.expected_labels(budget)
        full = np.flatnonzero(sizes >= min(wanted, sizes.max()))
        best: int | None = int(full[0])
        if len(full) > 1:
            round_ = Round(sample, candidates, budget, fit if plan.is_adaptive(candidates) else None, rng)
            best = plan.goal.best_plate(round_, np.where(np.isin(plates, full), plates, -1))
        if best is None:
            asked = plates[sample.indices[sample.design.non_adaptive]]
            counts = np.bincount(asked[asked >= 0], minlength=len(sizes))
            best = int(full[_least_represented(sizes[full] + counts[full], counts[full], wanted, rng)])
        return candidates.after(np.flatnonzero(plates != best))

    @property
    def _in_words(self) -> str:
        return listed([f"{name} = {text}" for name, text in self.at.items()])

    def _kind(self, values: pl.Series) -> ColumnKind:
        return self.kinds.get(values.name, "number" if values.dtype.is_numeric() else "category")

    def _comparable(self, values: pl.Series, own: pl.Series) -> pl.Series:
        return comparable(values, self._kind(own), own.dtype)

    def _given(self, own: pl.Series, text: str) -> pl.Series:
        """Read the user's text as a value of the pool's column. It is null if it can be none."""
        table = read_table(pl.DataFrame({own.name: [text]}), habits=Habits(decimal=Decimal.POINT))
        try:
            return self._comparable(read_feature(table, own.name, self._kind(own)), own)
        except InputError:
            return pl.Series([None])


def _as_census(grown: Sample, candidates: CandidateSet) -> Sample:
    """Record an order that took every row left on its plate as a draw in which each of them was certain.

    Otherwise it would pass for the rest of the whole pool, and spoil the weights of the probability samples beside it.
    """
    *earlier, last = grown.design.batches
    if last.choice != Choice.BALANCED or last.size < candidates.count:
        return grown
    batch = replace(last, choice=Choice.DRAWN, chances=np.ones(last.size))
    return replace(grown, design=replace(grown.design, batches=(*earlier, batch)))


def _least_represented(sizes: Positions, counts: Positions, wanted: float, rng: np.random.Generator) -> int:
    """Pick a plate without a look at any label, so that over the orders each gets its share of the rows.

    Plates with no row yet come first, drawn by their sizes. After that it is Sainte-Laguë's rule of apportionment.
    """
    if counts.all():
        return int(np.argmax(sizes / (counts + wanted / 2)))
    untried = sizes * (counts == 0)
    return int(rng.choice(len(sizes), p=untried / untried.sum()))


def _split(text: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not (sign and name.strip() and value.strip()):
        raise InputError(
            f"{option('at', text, quoted=True)} is not a column with a value. Write it as in temperature=105."
        )
    return name.strip(), value


def _column_named(settings: Settings, name: str, keyword: str) -> str:
    if (column := settings.column_named(name)) is None:
        raise InputError(
            f"Orders have no column {name!r}. In {option(keyword)}, name one of {listed(settings.sheet_columns, 12)}."
        )
    return column
