"""How predictions change along one factor or across two. Levels stand in tables, where each has room for its whole name."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.fitting.effects import Curve, Slice
from frugalfit.fitting.inputs import Input
from frugalfit.inference.spec import SURE
from frugalfit.inference.stating import chance_in_words
from frugalfit.views.charts import SMALL, Axis, Line, Plot, band_plot, limits_of_bands
from frugalfit.views.runs import Figure, Setting, prediction_figure
from frugalfit.wording import rounded_to

# A table of predictions fits a printed page with this many columns. A number is shown at no more values than that.
_MOST_COLUMNS = 7


@dataclass(frozen=True)
class Level:
    """One level of a category, with its prediction."""

    setting: Setting
    figure: Figure
    results: int
    """How many runs with this level were measured."""
    places: Sequence[float]
    """Where the prediction and its low and high limits lie along the bar, in percent."""


@dataclass(frozen=True)
class EffectView:
    """One factor's effect: a `plot` for a number or a date, or the `levels` of a category from the highest down."""

    name: str
    plot: Plot | None = None
    levels: Sequence[Level] = ()


@dataclass(frozen=True)
class Cell:
    """One prediction in a `Grid`. The centre is the setting of the run that the map goes through."""

    text: str
    shade: float
    """From 0 for the lowest prediction to 1 for the highest."""
    is_sure_to_pass: bool
    is_centre: bool


@dataclass(frozen=True)
class Grid:
    """Predictions for the pairs of two factors' values. A cell is None where the setting cannot be made."""

    columns: Sequence[Setting]
    lines: Sequence[tuple[Setting, Sequence[Cell | None]]]


def effect_views(curves: Sequence[Curve], target: str, smiles: Collection[str]) -> list[EffectView]:
    """Lay out some effects on one target. They share a scale, so that their sizes can be compared."""
    if not curves:
        return []
    limits = limits_of_bands(np.vstack([np.c_[curve.mean, curve.band] for curve in curves]))
    return [
        EffectView(curve.input.name, levels=_levels(curve, target, limits, smiles))
        if curve.input.kind == "category"
        else EffectView(curve.input.name, _plot(curve, target, limits))
        for curve in curves
    ]


def grid_of(found: Slice, error: float, is_chance: bool, smiles: Collection[str]) -> Grid | None:
    """Tabulate a map, with its predictions rounded to their `error`.

    Return None if the table would be too wide, or would lack some levels.
    """
    shown = [_shown(*each) for each in zip(found.inputs, found.values, found.centre, strict=True)]
    across, down = (0, 1) if len(shown[0]) <= len(shown[1]) else (1, 0)
    lacks_levels = any(len(part.levels) > len(places) for part, places in zip(found.inputs, shown, strict=True))
    if len(shown[across]) > _MOST_COLUMNS or lacks_levels:
        return None
    low, span = np.nanmin(found.mean), np.nanmax(found.mean) - np.nanmin(found.mean) or 1

    def cell(column: int, line: int) -> Cell | None:
        first, second = (line, column) if across else (column, line)
        if np.isnan(mean := found.mean[second, first]):
            return None
        return Cell(
            chance_in_words(mean) if is_chance else rounded_to(mean, 2 * error),
            round((mean - low) / span, 2),
            found.chance is not None and found.chance[second, first] >= SURE,
            [found.values[0][first], found.values[1][second]] == found.centre,
        )

    def setting(axis: int, place: int) -> Setting:
        return setting_at(found.inputs[axis], found.values[axis][place], smiles, digits=4)

    if found.inputs[down].kind == "category":
        shown[down].sort(key=lambda line: -np.nan_to_num(found.mean.take(line, axis=across), nan=low).max())
    return Grid(
        [setting(across, column) for column in shown[across]],
        [(setting(down, line), [cell(column, line) for column in shown[across]]) for line in shown[down]],
    )


def setting_at(part: Input, value: float, smiles: Collection[str] = (), digits: int = 6) -> Setting:
    """Turn an input's value, as the model reads it, back into a level, a date or a number."""
    if part.kind == "category":
        return Setting.of(part.name, part.levels[int(value)], part.name in smiles)
    if part.kind == "date":
        return Setting.of(part.name, np.datetime64(int(value // 1), "D"))
    return Setting.of(part.name, float(f"{value:.{digits}g}"))


def _shown(part: Input, values: Floats, centre: float) -> list[int]:
    """Return the places of every level of a category, or of a few of a number's values with the centre among them."""
    if part.kind == "category" or len(values) <= _MOST_COLUMNS:
        return list(range(len(values)))
    places, own = np.linspace(0, len(values) - 1, _MOST_COLUMNS).round().astype(int), np.searchsorted(values, centre)
    places[np.abs(places - own).argmin()] = own
    return places.tolist()


def _levels(curve: Curve, target: str, limits: tuple[float, float], smiles: Collection[str]) -> list[Level]:
    axis, estimates = Axis(*limits, 0, 100), np.c_[curve.mean, curve.band]
    return [
        Level(
            setting_at(curve.input, curve.values[j], smiles),
            prediction_figure(target, estimates[j].tolist(), curve.is_chance),
            int(np.sum(curve.labelled == curve.values[j])),
            axis.pixels(estimates[j]).clip(0, 100).tolist(),
        )
        for j in np.argsort(-curve.mean, kind="stable")
    ]


def _plot(curve: Curve, target: str, limits: tuple[float, float]) -> Plot:
    seen = np.unique(curve.labelled[(curve.values[0] <= curve.labelled) & (curve.labelled <= curve.values[-1])])
    seen, scale = seen[:: 1 + len(seen) // 100], 100 if curve.is_chance else 1
    return band_plot(
        "",
        curve.input.name,
        f"chance of {target}, in %" if curve.is_chance else target,
        curve.values,
        scale * np.c_[curve.mean, curve.band],
        "",
        [Line("", "ticks", seen, np.full(len(seen), scale * limits[0]))],
        limits=(scale * limits[0], scale * limits[1]),
        size=SMALL,
        is_date=curve.input.kind == "date",
    )
