"""Plots of what a model's predictions depend on."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator, PercentFormatter

from frugalfit.api.model import Model
from frugalfit.arguments import check_probability
from frugalfit.arrays import Floats
from frugalfit.errors import InputError
from frugalfit.fitting.effects import Curve, Effects
from frugalfit.fitting.inputs import Input
from frugalfit.fitting.sensitivity import Sensitivity
from frugalfit.plots.style import BLUE, GREY, axes_or_new, legend_above, plain, plain_names
from frugalfit.wording import listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis


def plot_importance(model: Model, X: Any, ax: Axes | None = None, *, target: int = 0, most: int = 12) -> Axes:
    """Plot the Sobol indices of the `most` important columns of X: the total with its limits, and the first-order."""
    ax, shown = axes_or_new(ax), Sensitivity(model.population(X)).indices(target, 0.9).ranked[:most]
    places, (total, low, high) = -np.arange(len(shown)), np.array([tuple(effect.total) for effect in shown]).T
    ax.barh(places, total, height=0.65, color=BLUE, alpha=0.5, xerr=[total - low, high - total], label="total")
    ax.plot([effect.first.value for effect in shown], places, "o", color=BLUE, label="first-order")
    ax.set_yticks(places, plain_names([effect.input.name for effect in shown], 26))
    ax.set_xlabel("share of the predictions' variance")
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.legend(frameon=False)
    return ax


def plot_effect(
    model: Model, X: Any, column: str, ax: Axes | None = None, *, confidence: float = 0.9, target: int = 0
) -> Axes:
    """Plot the mean prediction over the pool X as one column is varied, in the band where single labels would fall.

    For the logistic loss, the band holds the predicted chances of the pool's rows instead.
    """
    effects = Effects(model.population(X), target)
    parts = {part.name: part for part in effects.population.inputs if not part.is_block}
    if column not in parts:
        raise InputError(f"{column!r} is no column of numbers, dates or categories. There are {listed(list(parts))}.")
    return _draw_curve(effects.curve(parts[column], check_probability("confidence", confidence)), ax)


def _draw_curve(curve: Curve, ax: Axes | None = None) -> Axes:
    """Draw one column's effect with its band, which is left out where it has no limit."""
    ax = axes_or_new(ax)
    low, high = np.where(np.isfinite(curve.band), curve.band, np.nan).T
    if curve.input.kind == "category":
        ax.bar(curve.values, high - low, 0.5, low, color=BLUE, alpha=0.15)
        ax.plot(curve.values, curve.mean, "o", color=BLUE)
    else:
        ax.fill_between(curve.values, low, high, color=BLUE, alpha=0.15, linewidth=0)
        ax.plot(curve.values, curve.mean, "o-" if len(curve.values) <= 10 else "-", color=BLUE, markersize=4)
        seen = np.unique(curve.labelled[(curve.values[0] <= curve.labelled) & (curve.labelled <= curve.values[-1])])
        seen = seen[:: 1 + len(seen) // 200]
        ax.plot(seen, np.full(len(seen), 0.02), "|", color=GREY, alpha=0.6, transform=ax.get_xaxis_transform())
    mark_axis(ax.xaxis, curve.input, curve.values)
    others = ", the rest in proportion" if curve.is_part else ""
    ax.set(xlabel=plain(curve.input.name, 48 - len(others)) + others, ylabel="prediction")
    if curve.is_chance:
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return ax


def mark_axis(axis: Axis, part: Input, values: Floats) -> None:
    """Put ticks on an axis as levels, dates or numbers, to suit its input."""
    if part.kind == "category":
        levels = plain_names([part.levels[int(value)] for value in values], 16)
        is_crowded = axis is axis.axes.xaxis and len("".join(levels)) > 20
        slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        axis.set_ticks(values, levels, **slant)
    elif part.kind == "date":
        axis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=5))  # type: ignore[no-untyped-call]
        axis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    else:
        axis.set_major_locator(MaxNLocator(4))


def draw_spectrum(effects: Effects, block: Input, ax: Axes | None = None) -> Axes:
    """Draw the trend's coefficients along a spectrum, over the shape of the pool's mean spectrum."""
    ax, places, names = axes_or_new(ax), np.arange(len(block.features)), effects.model.feature_names
    ax.plot(places, effects.fit.coef[block.features], color=BLUE, label="coefficient")
    ax.axhline(0, color=GREY, linewidth=1)
    shape = effects.rows[:, block.features].mean(axis=0)
    heights = 0.9 * (shape - shape.min()) / (np.ptp(shape) or 1)
    shading = {"color": GREY, "alpha": 0.15, "linewidth": 0, "label": "average spectrum"}
    ax.fill_between(places, heights, transform=ax.get_xaxis_transform(), **shading)  # type: ignore[arg-type]
    ticks = np.linspace(0, places[-1], 5).round().astype(int)
    ax.set_xticks(ticks, [plain(names[block.features[k]], 14) for k in ticks])
    legend_above(ax, 2)
    return ax
