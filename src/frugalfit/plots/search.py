"""Plots of a search, and of the rows that meet a spec."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from frugalfit.api.model import Model
from frugalfit.arrays import Floats
from frugalfit.errors import InputError
from frugalfit.fitting.effects import Slice
from frugalfit.goals.answer import Chart
from frugalfit.inference.spec import SURE
from frugalfit.plots.diagnostics import scatter_labels
from frugalfit.plots.effects import mark_axis
from frugalfit.plots.style import GREY, ORANGE, axes_or_new, plain

_LEGEND: dict[str, Any] = {
    "frameon": False,
    "ncols": 3,
    "loc": "lower center",
    "bbox_to_anchor": (0.5, 1),
    "fontsize": "small",
}
_MARKS: dict[str, dict[str, Any]] = {
    "crosses": {"marker": "x", "color": GREY, "markersize": 4},
    "discs": {"marker": "o", "color": ORANGE, "markersize": 6, "zorder": 3},
    "rings": {"marker": "o", "color": ORANGE, "markersize": 5, "markerfacecolor": "none"},
    "halos": {"marker": "o", "color": "black", "markersize": 13, "markerfacecolor": "none", "zorder": 4},
}


def plot_search(model: Model, ax: Axes | None = None, *, name: str = "value") -> Axes:
    """Plot each labelled row's value in the order asked, and the best so far of those that meet the spec."""
    if not (chart := model.sample.goal and model.sample.goal.progress_chart(model, name)):
        raise InputError(
            "This model is from no search for one goal. Pass goal=Maximize(), Minimize() or Match(value) to learn or select. "
            "A trade-off's front is drawn by write_report."
        )
    return draw_chart(chart, ax)


def draw_chart(chart: Chart, ax: Axes | None = None) -> Axes:
    """Draw one of the charts in a goal's answer."""
    ax = axes_or_new(ax)
    for series in chart.series:
        if series.style == "points":
            sides = np.zeros(len(series.x)) if series.censoring is None else series.censoring
            scatter_labels(ax, series.x, series.y, sides, label=series.name)
        elif series.style in _MARKS:
            ax.plot(series.x, series.y, linestyle="none", label=series.name, **_MARKS[series.style])
        else:
            ax.step(series.x, series.y, where="post", color=ORANGE, label=series.name)
    ax.set(xlabel=plain(chart.x_label), ylabel=plain(chart.y_label, 32))
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=all((series.x % 1 == 0).all() for series in chart.series)))
    ax.legend(**_LEGEND | {"ncols": 2})
    return ax


def draw_map(found: Slice, ax: Axes | None = None, name: str = "prediction") -> Axes:
    """Draw the predictions over two inputs as contours, with the labelled rows, the best row and any region that passes."""
    ax, cells, grid, dots, star = axes_or_new(ax), [], [], [], []
    for axis, part, values, labelled, centre in zip(
        (ax.xaxis, ax.yaxis), found.inputs, found.values, found.labelled, found.centre, strict=True
    ):
        places = np.arange(len(values), dtype=float)
        is_category = part.kind == "category"
        # A level is a flat band, so that nothing is drawn between two of them.
        cells.append(places.astype(int).repeat(1 + is_category))
        grid.append((places[:, None] + [-0.499, 0.499]).ravel() if is_category else values)
        dots.append(_places(labelled, values) if is_category else labelled)
        star.append(np.searchsorted(values, centre) if is_category else centre)
        mark_axis(axis, part, values, places)
        axis.set_label_text(plain(part.name, 28))
    shown = np.ix_(cells[1], cells[0])
    shading = ax.contourf(*grid, found.mean[shown], levels=8, cmap="Blues", alpha=0.75)
    ax.figure.colorbar(shading, ax=ax, label=f"predicted {plain(name, 20)}")
    handles: list[Patch] = []
    if found.chance is not None and (found.chance > SURE).any():
        region = ax.contourf(*grid, found.chance[shown], levels=[SURE, 2], colors="none", hatches=["//"])
        region.set(edgecolor=ORANGE, linewidth=1)
        handles.append(Patch(facecolor="none", edgecolor=ORANGE, hatch="///", label="passes"))
    ax.set(xlim=grid[0][[0, -1]], ylim=grid[1][[0, -1]])
    # Chosen rows often lie on the edge, where clipping would halve them.
    inside = np.all([(ends[0] <= each) & (each <= ends[-1]) for each, ends in zip(dots, grid, strict=True)], axis=0)
    dot: dict[str, Any] = {"color": "black", "markeredgecolor": "white", "markeredgewidth": 0.5, "ms": 4}
    marks = ax.plot(dots[0][inside], dots[1][inside], "o", clip_on=False, zorder=3, label="labelled", **dot)
    marks += ax.plot(
        *star, "*", color=ORANGE, markeredgecolor="black", ms=14, clip_on=False, zorder=3, label="first row"
    )
    ax.legend(handles=[*handles, *marks], **_LEGEND, borderaxespad=0.9, handletextpad=0.3, columnspacing=1)
    return ax


def _places(levels: Floats, shown: Floats) -> Floats:
    """Return each level's place among the levels `shown`, or NaN if it is not shown."""
    return np.where(np.isin(levels, shown), np.searchsorted(shown, levels), np.nan)
