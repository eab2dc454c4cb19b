"""What the model predicts as one factor after another is moved from a row of the pool, as in a prediction profiler."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from frugalfit.arrays import Block, Floats, Mask, dense
from frugalfit.campaign.browsing import cells_of
from frugalfit.campaign.effects import population_of
from frugalfit.campaign.snapshot import Snapshot
from frugalfit.errors import InputError
from frugalfit.factors.factor import Factor
from frugalfit.factors.formulas import defined_name, with_defined
from frugalfit.fitting.feasible import FeasibleSet
from frugalfit.fitting.inputs import Input, inputs_of
from frugalfit.fitting.sensitivity import Sensitivity
from frugalfit.goals.text import parse_known_specs, parse_specs
from frugalfit.tables.numbers import as_floats
from frugalfit.tables.reading import typed_table
from frugalfit.threads import serial_blas
from frugalfit.wording import listed

# A curve of this many points looks smooth at a profiler's size.
_POINTS = 31
# A curve shows this many of a category's levels: the commonest, and the present one.
_MOST_LEVELS = 12
# Of more factors than this, those that matter most get sliders, and the others stay as they are in the starting row.
_MOST_SLIDERS = 24
# An arrow key takes at most about this many presses to cross a range.
_MOST_PRESSES = 100
# A typed value may lie outside its range, but by no more than this many times the range's width.
_FARTHEST = 100


@dataclass(frozen=True, eq=False)
class Slider:
    """A factor that can be moved. Its value is a number: for a category the place of a level, and for a date its day."""

    input: Input
    factor: Factor
    """Its range and its steps, which are the user's in a space, and otherwise follow from the pool."""
    measured: Floats
    """The different values that it has in the labelled rows, sorted."""
    is_duration: bool = False

    @property
    def name(self) -> str:
        return self.input.name

    @property
    def levels(self) -> tuple[str, ...]:
        return self.input.levels

    @property
    def is_plain(self) -> bool:
        """Whether its values are numbers to the user too."""
        return self.input.kind == "number" and not self.is_duration

    def cell(self, value: float) -> Any:
        """Return a value as a table has it."""
        if self.levels:
            return self.levels[int(value)]
        if self.input.kind == "date":
            moment = datetime(1970, 1, 1) + timedelta(days=value)
            return moment if value % 1 else moment.date()
        return timedelta(days=value) if self.is_duration else float(value)

    def takes(self, value: float) -> bool:
        """Whether the model can be asked about this value."""
        factor, reach = self.factor, _FARTHEST * (self.factor.high - self.factor.low)
        if self.levels:
            return value in range(len(self.levels))
        return factor.low - reach <= value <= factor.high + reach and (value > 0 or not factor.log)

    def at_share(self, share: float) -> float:
        """Return the allowed value that is nearest to a share of the way along the range."""
        value = self._along(np.clip([share], 0, 1), self.factor.low, self.factor.high)
        return float(self.factor.snap(value)[0])

    def share_of(self, value: float) -> float:
        """Return how far along the range a value lies, from 0 to 1."""
        ends = [value, self.factor.low, self.factor.high]
        at, low, high = np.log(ends) if self.factor.log else ends
        return float(np.clip((at - low) / (high - low), 0, 1))

    def stepped(self, value: float, steps: int) -> float:
        """Return the allowed value that lies so many presses of an arrow key away."""
        if self.factor.count > _MOST_PRESSES:
            return self.at_share(self.share_of(value) + steps / _MOST_PRESSES)
        grid = self.factor.grid()
        return float(grid[np.clip(np.abs(grid - value).argmin() + steps, 0, len(grid) - 1)])

    def is_untried(self, values: Floats) -> Mask:
        """Return whether each value is a level that no labelled row has, or a number beyond all of theirs."""
        if self.levels:
            return ~np.isin(values, self.measured)
        return (values < self.measured[0]) | (values > self.measured[-1])

    def grid(self, present: float) -> Floats:
        """Return the values at which its curve is drawn. The present one is among them."""
        if self.levels:
            shown = {*range(min(len(self.levels), _MOST_LEVELS)), int(present)}
            return np.array(sorted(shown, key=self.levels.__getitem__), float)
        low, high = min(self.factor.low, present), max(self.factor.high, present)
        evenly = self._along(np.linspace(0, 1, _POINTS)[1:-1], low, high)
        return np.union1d(evenly, [low, high, present, *self.measured[[0, -1]].clip(low, high)])

    def _along(self, shares: Floats, low: float, high: float) -> Floats:
        return low * (high / low) ** shares if self.factor.log else low + shares * (high - low)


@dataclass(frozen=True, eq=False)
class Trace:
    """The predictions as one slider moves."""

    values: Floats
    estimates: Floats
    """Shape (targets, values, 3): each prediction, with the low and the high limit on a new label."""
    is_unknown: Mask
    """Where no labels speak for the setting."""


@dataclass(frozen=True, eq=False)
class Profile:
    """The predictions at one setting, and a trace through it for each slider."""

    values: Floats
    estimates: Floats
    """Shape (targets, 3), as in a `Trace`."""
    known: dict[str, float]
    """The defined columns, such as a price."""
    chance: float | None
    """The chance of meeting the goal's specs, if it has any."""
    cautions: list[str]
    traces: list[Trace]


class Profiler:
    """A campaign's sliders and its model. A setting is a starting row of the pool, and a value for each slider.

    Attributes:
        held: The names of the inputs that have no slider, such as molecules and spectra.
    """

    def __init__(self, snapshot: Snapshot, confidence: float = 0.9) -> None:
        self.model, self.pool, self.confidence = snapshot.required_model(), snapshot.profile, confidence
        self.settings = settings = snapshot.ledger.settings
        self.specs = parse_specs(settings.specs, settings.targets)
        self.space = snapshot.space_pool.ranges if snapshot.space_pool else None
        self._snapshot, self._defined = snapshot, [defined_name(text) for text in settings.formulas]
        self._known_specs = parse_known_specs(settings.known_specs, settings.sheet_columns, settings.targets)
        self.feasible, inputs = FeasibleSet.of(self.model, self.space), inputs_of(self.model, self.pool)
        movable = [part for part in inputs if not part.is_block and part.name in self.settings.sheet_columns]
        if len(movable) > _MOST_SLIDERS:
            ranked = [part.name for part in Sensitivity(population_of(snapshot)).ranked_inputs(0)]
            movable = [part for part in movable if part.name in ranked[:_MOST_SLIDERS]]
        labelled = self.pool.rows(self.model.sample.indices[self.model.has_label])
        sliders = [self._slider(part, ends, labelled) for part, ends in zip(movable, self._ends(movable), strict=True)]
        self.sliders = [slider for slider in sliders if slider.factor.low < slider.factor.high]
        moving = {slider.name for slider in self.sliders}
        self.held = [name for name in self.settings.sheet_columns if name not in (*moving, *self._defined)]

    def values_at(self, position: int) -> Floats:
        """Return each slider's value in one row of the pool."""
        row = self._row(position)
        return np.array([slider.input.read(row)[0] for slider in self.sliders])

    def checked(self, values: Sequence[float]) -> Floats:
        """Refuse values that no slider could have given."""
        if len(values) != len(self.sliders):
            raise InputError("The campaign's factors have changed meanwhile. Load the page again.")
        for slider, value in zip(self.sliders, values, strict=True):
            if not slider.takes(value):
                raise InputError(f"{value:g} is far beyond any value of {slider.name}. Choose one nearer its range.")
        return np.array(values, float)

    def moved(self, values: Floats, slider: int, to: Floats, locked: Collection[int] = ()) -> Floats:
        """Return the settings that follow when one slider moves to each of some values, with shape (values, sliders).

        A part of a mixture goes only as far as the parts that are not `locked` can make up for. They stay on their steps.
        """
        return self._path(values, slider, to, locked, on_steps=True)

    def is_part(self, slider: int) -> bool:
        """Whether a slider is a part of a mixture, so that it makes sense to lock it."""
        return bool(self.feasible.partners(int(self.sliders[slider].input.features[0])))

    def _path(self, values: Floats, slider: int, to: Floats, locked: Collection[int], *, on_steps: bool) -> Floats:
        settings = np.tile(values, (len(to), 1))
        if not self.is_part(slider):
            settings[:, slider] = to
            return settings
        columns = [int(each.input.features[0]) for each in self.sliders]
        own, rows = columns[slider], np.zeros((len(to), self.pool.pool.shape[1]))
        rows[:, columns] = settings
        still = [j for j in self.feasible.partners(own) if j not in columns or columns.index(j) in locked]
        rows = self.feasible.towards(rows, own, to, still)
        if on_steps:
            rows = np.array([self.feasible.on_steps(row, own, still) for row in rows])
        return rows[:, columns]

    @serial_blas
    def profile(self, position: int, values: Floats, locked: Collection[int] = ()) -> Profile:
        """Predict at a setting and along every slider from it, all in one pass through the model."""
        grids = [slider.grid(value) for slider, value in zip(self.sliders, values, strict=True)]
        paths = [self._path(values, j, grid, locked, on_steps=False) for j, grid in enumerate(grids)]
        settings = np.vstack([values[None], *paths])
        rows = self._rows(position, settings)
        estimates = np.array([self._estimates(k, rows) for k in range(len(self.model.targets))])
        is_outside = self.model.outside(rows)
        is_unknown = is_outside | ~self.feasible.keeps_rules(rows)
        ends = np.cumsum([1, *map(len, paths)])
        traces = [
            Trace(path[:, j], estimates[:, start:end], is_unknown[start:end] | slider.is_untried(path[:, j]))
            for j, (slider, path, start, end) in enumerate(zip(self.sliders, paths, ends, ends[1:], strict=False))
        ]
        chance = float(self.model.pass_chance(self.specs, rows[:1])[0]) if self.specs else None
        known = self._known(cells := self.cells(position, values))
        cells = cells.with_columns(pl.Series(name, [value]) for name, value in known.items())
        cautions = self._cautions(values, cells, rows[:1], is_outside[0])
        return Profile(values, estimates[:, 0], known, chance, cautions, traces)

    def cells(self, position: int, values: Floats) -> pl.DataFrame:
        """Return a setting as a table of one row, without the defined columns."""
        row = cells_of(self._snapshot, np.array([position])).drop(self._defined)
        pairs = zip(self.sliders, values.tolist(), strict=True)
        return row.with_columns(pl.Series(slider.name, [slider.cell(value)]) for slider, value in pairs)

    def _estimates(self, target: int, rows: Floats) -> Floats:
        """Return each row's prediction and the limits on a new label. For yes or no, they are the limits of its chance."""
        if np.isnan(self.model.target_values(target)).all():
            return np.full((len(rows), 3), np.nan)
        distribution = self.model.target(target).distribution
        found = distribution.values(rows) if self.model.options.loss.is_binary else distribution.labels(rows)
        return np.c_[found.mean, found.interval(self.confidence)]

    def _known(self, cells: pl.DataFrame) -> dict[str, float]:
        """Work out the defined columns at one setting."""
        table = with_defined(typed_table("The setting", cells), self.settings.formulas, self.settings.targets)
        return {name: table.cells[name].fill_null(math.nan).item() for name in self._defined}

    def _cautions(self, values: Floats, cells: pl.DataFrame, row: Floats, is_outside: bool) -> list[str]:
        """Write a sentence for each rule that a setting breaks, and one if no labels speak for it."""
        cautions = [
            f"This setting breaks {spec.in_words(spec.target)}."
            for spec in self._known_specs
            if not spec.is_met(as_floats(cells[spec.target]).to_numpy())[0]
        ]
        if self.space:
            point = np.nan_to_num(self.space.points(cells))
            cautions += [
                f"It breaks the rule {each.text}." for each in self.space.constraints if not each.holds(point)[0]
            ]
        pairs = zip(self.sliders, values, strict=True)
        untried = [slider.name for slider, value in pairs if slider.is_untried(np.array([value]))[0]]
        if is_outside and self.model.in_gap(row)[0]:
            cautions.append(
                "This setting lies where rows fail or are barred, and that region has no labels, so the prediction "
                "may be far off."
            )
        elif is_outside:
            cautions.append("This setting is well outside the pool, so the prediction may be far off.")
        elif untried:
            cautions.append(f"No row has been labelled with such a value of {listed(untried)}.")
        return cautions

    def _row(self, position: int) -> Floats:
        return dense(self.pool.rows(np.array([position]))).astype(float)

    def _rows(self, position: int, settings: Floats) -> Floats:
        rows = self._row(position).repeat(len(settings), axis=0)
        for slider, values in zip(self.sliders, settings.T, strict=True):
            rows[:, slider.input.features] = slider.input.encode(values)
        return rows

    def _ends(self, inputs: list[Input]) -> Floats:
        """Return each input's least and greatest value in the pool, and 1 if all are whole, with shape (inputs, 3)."""

        def of_block(block: Block, _: int) -> Floats:
            own = dense(block[:, [part.features[0] for part in inputs]])
            return np.array([own.min(axis=0), own.max(axis=0), (own % 1 == 0).all(axis=0)], float)

        found = np.array(list(self.pool.pool.map(of_block)))
        return np.c_[found[:, 0].min(axis=0), found[:, 1].max(axis=0), found[:, 2].min(axis=0)]

    def _slider(self, part: Input, ends: Floats, labelled: Block) -> Slider:
        low, high, is_whole = ends.tolist()
        if part.levels:
            factor = Factor.of_levels(part.name, list(part.levels))
        elif self.space:
            factor = self.space.factor(part.name)
        else:
            factor = Factor.of_range(part.name, low, high, 1 if is_whole else None)
        return Slider(part, factor, np.unique(part.read(labelled)), self.settings.kinds[part.name] == "duration")
