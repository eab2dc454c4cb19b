"""Charts as coordinates, which `parts.html` draws as SVG. Each mark keeps its row, so that a page can show that run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from matplotlib.ticker import Locator, LogLocator, MaxNLocator

from frugalfit.arrays import Floats
from frugalfit.fitting import Fit
from frugalfit.goals.answer import Chart, Series
from frugalfit.wording import figure

_WIDTH, _HEIGHT = 520, 300
SMALL = (340, 220)
"""The size of a chart of which three stand side by side."""
_LEFT, _RIGHT, _TOP, _BOTTOM = 68, 14, 10, 46
# More marks than this only cover each other, and slow the browser.
_MOST_MARKS = 1500
_LINES = ("steps", "line", "curve", "forecast", "faint")
# A line through no more points than this shows each of them.
_FEW_POINTS = 10


@dataclass(frozen=True)
class Axis:
    """A linear or logarithmic map from the values `low` and `high` to the pixels `start` and `end`."""

    low: float
    high: float
    start: float
    end: float
    is_whole: bool = False
    is_log: bool = False
    is_date: bool = False
    """Whether the values are days since 1970."""

    @classmethod
    def around(cls, values: Floats, start: float, end: float, margin: float = 0.05) -> "Axis":
        """Make an axis that holds the finite values, with a `margin` on each side as a share of their range."""
        finite = values[np.isfinite(values)]
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
        room = margin * (high - low) if high > low else abs(high) / 10 or 1.0
        return cls(low - room, high + room, start, end, bool(len(finite) and (finite % 1 == 0).all()))

    def pixels(self, values: Floats | float) -> Floats:
        """Return where values lie. One that is far off the axis, or infinite, is placed an axis's length beyond it."""
        scale = np.log if self.is_log else np.asarray
        shares = np.clip((scale(values) - scale(self.low)) / (scale(self.high) - scale(self.low)), -1, 2)
        return np.round(self.start + shares * (self.end - self.start), 1)

    def ticks(self, most: int = 6) -> list[tuple[float, str]]:
        """Return round values along the axis, each as its pixel and its text."""
        if self.is_date:
            days = np.round(self.low + np.array([0.2, 0.8]) * (self.high - self.low))
            return list(zip(self.pixels(days).tolist(), map(str, days.astype("datetime64[D]")), strict=True))
        locator: Locator = MaxNLocator(most, steps=[1, 2, 5, 10], integer=self.is_whole)
        if self.is_log and self.high > 10 * self.low:
            locator = LogLocator(subs=(1, 3) if self.high < 300 * self.low else (1,), numticks=most + 2)
        values = np.array([each for each in locator.tick_values(self.low, self.high) if self.low <= each <= self.high])
        return list(zip(self.pixels(values).tolist(), _tick_texts(values), strict=True))


@dataclass(frozen=True)
class Mark:
    """One point of a chart, in pixels, with the text that names its values."""

    x: float
    y: float
    text: str
    position: int | None
    """Its row of the pool, if it stands for one."""
    side: int
    """This is -1 if the true value lies below the mark, 1 if above, and 0 if it is exact."""


@dataclass(frozen=True)
class Layer:
    """One series, as either marks or the points of a line."""

    name: str
    style: str
    marks: Sequence[Mark] = ()
    line: str = ""


@dataclass(frozen=True)
class Line:
    """A series that stands for no runs. Its style is a class in `parts.css`."""

    name: str
    style: str
    x: Floats
    y: Floats
    positions: None = None
    censoring: None = None


@dataclass(frozen=True)
class Plot:
    """A chart with its axes and its series in pixels, ready to draw."""

    chart: Chart
    x: Axis
    y: Axis
    layers: Sequence[Layer]
    width: int = _WIDTH
    height: int = _HEIGHT

    @property
    def legend(self) -> list[Layer]:
        """One layer for each name."""
        return list({layer.name: layer for layer in self.layers if layer.name}.values())


def plot_of(chart: Chart) -> Plot:
    """Place a chart's series on axes that hold them all."""
    x = Axis.around(np.concatenate([[], *(each.x for each in chart.series)]), _LEFT, _WIDTH - _RIGHT)
    y = Axis.around(np.concatenate([[], *(each.y for each in chart.series)]), _HEIGHT - _BOTTOM, _TOP)
    return Plot(chart, x, y, [_layer(series, chart, x, y) for series in chart.series])


def band_plot(
    caption: str,
    x_label: str,
    y_label: str,
    at: Floats,
    estimates: Floats,
    name: str,
    behind: Sequence[Line] = (),
    *,
    holds: Sequence[float] = (),
    limits: tuple[float, float] | None = None,
    size: tuple[int, int] = (_WIDTH, _HEIGHT),
    is_date: bool = False,
) -> Plot:
    """Draw a line called `name` in its band. `estimates` has a value and its two limits for each place in `at`.

    The vertical axis has the given `limits`. Or else it holds the line, those `behind` it, and the values in `holds`.
    """
    chart, (width, height) = Chart(caption, x_label, y_label, []), size
    x = Axis.around(np.concatenate([at, *(line.x for line in behind)]), _LEFT, width - _RIGHT, margin=0.02)
    ends = np.concatenate([limits or limits_of_bands(estimates), holds, *(line.y for line in behind)])
    x, y = replace(x, is_date=is_date), Axis.around(ends, height - _BOTTOM, _TOP, margin=0 if limits else 0.03)
    # A side of the band that has no limit runs to the chart's edge.
    across, (low, high) = x.pixels(at), y.pixels(estimates[:, 1:]).clip(y.end, y.start).T
    band = Layer("", "band", line=polyline(np.r_[across, across[::-1]], np.r_[low, high[::-1]]))
    lines = [*behind, Line(name, "curve", at, estimates[:, 0])]
    if len(at) <= _FEW_POINTS:
        lines.append(Line("", "points", at, estimates[:, 0]))
    return Plot(chart, x, y, [band, *(_layer(line, chart, x, y) for line in lines if len(line.x))], width, height)


def limits_of_bands(estimates: Floats) -> tuple[float, float]:
    """Choose a scale for values with their two limits. It holds every value, but cuts a band where that flares."""
    estimates = estimates[np.isfinite(estimates[:, 0])]
    if not len(estimates):
        return 0, 1
    values, sides = estimates[:, 0], np.abs(estimates[:, 1:] - estimates[:, :1])
    reach = 3 * np.median(sides[np.isfinite(sides)]) if np.isfinite(sides).any() else 0
    held = np.nan_to_num(estimates, nan=values[0]).clip(values.min() - reach, values.max() + reach)
    axis = Axis.around(held.ravel(), 0, 1, margin=0.04)
    return axis.low, axis.high


def held_out_plot(fit: Fit, target: int, name: str) -> Plot:
    """Plot each result beside what the model predicts for it from the other results alone."""
    predicted, measured = fit.target(target).held_out.mean, fit.target_values(target)
    runs = Series("results", "points", predicted, measured, fit.sample.indices, fit.target_sides(target))
    caption = "Each result is plotted against what the other results predict for it. The nearer the line, the better."
    chart, both = Chart(caption, f"predicted {name}", f"measured {name}", [runs]), np.r_[predicted, measured]
    x, y = Axis.around(both, _LEFT, _WIDTH - _RIGHT), Axis.around(both, _HEIGHT - _BOTTOM, _TOP)
    diagonal = Layer("a perfect prediction", "line", line=f"{x.start},{y.start} {x.end},{y.end}")
    return Plot(chart, x, y, [_layer(runs, chart, x, y), diagonal])


def polyline(x: Floats, y: Floats) -> str:
    """Write pixels as the `points` of an SVG line or polygon, and leave out those that are unknown."""
    kept = np.isfinite(x) & np.isfinite(y)
    return " ".join(f"{a:g},{b:g}" for a, b in zip(x[kept].tolist(), y[kept].tolist(), strict=True))


def _layer(series: Series | Line, chart: Chart, x: Axis, y: Axis) -> Layer:
    """Turn a series into pixels, without its unknown points."""
    kept = np.flatnonzero(np.isfinite(series.x) & np.isfinite(series.y))
    across, up = x.pixels(series.x), y.pixels(series.y)
    if series.style in _LINES:
        across, up = across[kept], up[kept]
        if series.style == "steps":
            across, up = across.repeat(2)[1:], up.repeat(2)[:-1]
        return Layer(series.name, series.style, line=polyline(across, up))
    if len(kept) > _MOST_MARKS:  # Even steps through the ranks of y keep the highest and the lowest.
        ranks = np.linspace(0, len(kept) - 1, _MOST_MARKS).astype(int)
        kept = np.sort(kept[np.argsort(series.y[kept])[ranks]])
    marks = [
        Mark(
            float(across[k]),
            float(up[k]),
            f"{chart.x_label} {figure(series.x[k])}, {chart.y_label} {figure(series.y[k])}",
            None if series.positions is None else int(series.positions[k]),
            0 if series.censoring is None else int(series.censoring[k]),
        )
        for k in kept.tolist()
    ]
    return Layer(series.name, series.style, marks)


def _tick_texts(values: Floats) -> list[str]:
    """Write ticks with the fewest digits that tell them apart, and with k or M where six digits would not fit."""
    size = float(np.abs(values).max(initial=0))
    unit, suffix = 1.0, ""
    if 1e5 <= size < 1e10:
        unit, suffix = (1e3, "k") if size < 1e6 else (1e6, "M")
    # Adding 0 turns -0 into 0, and rounding removes what the locator's arithmetic leaves of it.
    tidy = np.where(np.abs(values) < 1e-12 * size, 0, values) / unit + 0.0
    return [f"{value:,.8g}{suffix if value else ''}" for value in tidy.tolist()]
