"""Plots of a search, and of the rows that meet a spec."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from frugalfit.api.model import Model
from frugalfit.errors import InputError
from frugalfit.fitting.effects import Slice
from frugalfit.inference.spec import SURE
from frugalfit.plots.diagnostics import scatter_labels
from frugalfit.plots.effects import mark_axis
from frugalfit.plots.style import GREY, ORANGE, axes_or_new, legend_above, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_search(model: Model, ax: Axes | None = None, *, name: str = "value") -> Axes:
    """Plot each labelled row's value in the order asked, and the best so far of those that meet the spec."""
    if not (chart := model.sample.goal and model.sample.goal.progress_chart(model, name)):
        raise InputError(
            "This model is from no search for one goal. Pass goal=Maximize(), Minimize() or Match(value) to learn or select. "
            "A trade-off's front is drawn by write_report."
        )
    ax = axes_or_new(ax)
    for series in chart.series:
        if series.style == "points":
            sides = np.zeros(len(series.x)) if series.censoring is None else series.censoring
            scatter_labels(ax, series.x, series.y, sides, label=series.name)
        elif series.style == "crosses":
            ax.plot(series.x, series.y, "x", color=GREY, markersize=4, label=series.name)
        else:
            ax.step(series.x, series.y, where="post", color=ORANGE, label=series.name)
    ax.set(xlabel=plain(chart.x_label), ylabel=plain(chart.y_label, 32))
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=all((series.x % 1 == 0).all() for series in chart.series)))
    legend_above(ax, 2, fontsize="small")
    return ax


def draw_map(found: Slice, ax: Axes | None = None, name: str = "prediction") -> Axes:
    """Draw the predictions over two numbers as contours, with the measured rows, the best row and any region that passes."""
    ax, grid, dots = axes_or_new(ax), found.values, found.labelled
    for axis, part, values in zip((ax.xaxis, ax.yaxis), found.inputs, grid, strict=True):
        mark_axis(axis, part, values)
        axis.set_label_text(plain(part.name, 40))
    shading = ax.contourf(*grid, found.mean, levels=8, cmap="Blues", alpha=0.75)
    ax.figure.colorbar(shading, ax=ax, label=f"predicted {plain(name, 20)}")
    handles: list[Patch] = []
    if found.chance is not None and (found.chance > SURE).any():
        region = ax.contourf(*grid, found.chance, levels=[SURE, 2], colors="none", hatches=["//"])
        region.set(edgecolor=ORANGE, linewidth=1)
        handles.append(Patch(facecolor="none", edgecolor=ORANGE, hatch="///", label="passes"))
    ax.set(xlim=grid[0][[0, -1]], ylim=grid[1][[0, -1]])
    # Chosen rows often lie on the edge, where clipping would halve them.
    inside = np.all([(ends[0] <= each) & (each <= ends[-1]) for each, ends in zip(dots, grid, strict=True)], axis=0)
    dot: dict[str, Any] = {"color": "black", "markeredgecolor": "white", "markeredgewidth": 0.5, "ms": 4}
    marks = ax.plot(dots[0][inside], dots[1][inside], "o", clip_on=False, zorder=3, label="measured", **dot)
    marks += ax.plot(
        *found.centre, "*", color=ORANGE, markeredgecolor="black", ms=14, clip_on=False, zorder=3, label="best"
    )
    spacing = {"borderaxespad": 0.9, "handletextpad": 0.3, "columnspacing": 1}
    legend_above(ax, 3, handles=[*handles, *marks], fontsize="small", **spacing)
    return ax
