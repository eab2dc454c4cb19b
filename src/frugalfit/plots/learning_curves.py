"""Plots of what more labels buy."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from frugalfit.api.model import Model
from frugalfit.backtest.outcome import Outcome, every_measure
from frugalfit.errors import InputError
from frugalfit.fitting.error_history import ErrorHistory, label_counts
from frugalfit.plots.style import BLUE, GREY, ORANGE, axes_or_new, legend_above
from frugalfit.wording import listed, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_EXCESS, _ERROR = "trend's loss above its best", "prediction error"
_MOST_RATIO = 1e10


def backtest_measures() -> dict[str, str]:
    """Return the label for the axis of each measure that `plot_backtest` can draw, by the measure's key."""
    own = {key: measure.heading for key, measure in every_measure().items()}
    return own | {"median_error": f"{_ERROR} on unlabelled rows", "median_excess": _EXCESS}


def plot_error(
    models: Sequence[Model],
    ax: Axes | None = None,
    *,
    error: float | None = None,
    confidence: float = 0.9,
    target: int = 0,
) -> Axes:
    """Plot each model's error against its number of labels, with the last model's forecast and the goal `error`.

    The models are stages of one sample.
    """
    ax, history = axes_or_new(ax), ErrorHistory.of(models, target, confidence, error)
    value, low, high = history.errors.T
    ax.plot(history.counts, value, "o-", color=BLUE, label="so far")
    ax.fill_between(history.counts, low, high, where=np.isfinite(high).tolist(), color=BLUE, alpha=0.15, linewidth=0)
    levels = [*value, *([error] if error else [])]
    if history.spread is not None:
        ax.plot(history.ahead, history.forecast, "--", color=BLUE, label="forecast")
        ax.axhline(history.spread, color=GREY, linewidth=1, label="guessing the average")
        levels.append(history.spread)
    if error:
        ax.axhline(error, color=ORANGE, linewidth=1, label=f"goal, {error:g}")
    # An exact fit's error is only rounding, which would stretch a log scale over fifteen decades.
    if _MOST_RATIO * np.nanmin(levels) > np.nanmax(levels) > 30 * np.nanmin(levels):
        ax.set_yscale("log")
        ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    elif np.nanmax(levels) > 0:
        ax.set_ylim(0, 1.15 * np.nanmax(levels))
    ax.set(xlabel="labels", ylabel=_ERROR)
    ax.set_xlim(left=0)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    legend_above(ax, 2)
    return ax


def plot_bound(
    models: Sequence[Model],
    ax: Axes | None = None,
    *,
    epsilon: float | None = 0.1,
    confidence: float = 0.9,
    target: int = 0,
) -> Axes:
    """Plot the bound on each model's trend against its number of labels, with the last model's forecast.

    The models are stages of one sample.
    """
    ax = axes_or_new(ax)
    counts = label_counts(models, target)
    bounds = np.array([model.targets[target].uncertainty.bound(confidence) for model in models])
    shown = np.isfinite(bounds) & (bounds > 0)
    ax.plot(np.compress(shown, counts), bounds[shown], "o-", color=BLUE, label="bound")
    last = models[-1].targets[target].uncertainty
    if last.reason is None and last.drawn < last.on_offer:
        reach = max(1.3 * ((epsilon and last.more_labels(epsilon, confidence)) or 0), last.drawn)
        more = np.unique(np.linspace(0, min(reach, 0.95 * (last.on_offer - last.drawn)), 30).astype(int))
        forecast = [last.bound(confidence, last.drawn + k) for k in more]
        ax.plot(counts[-1] + more, forecast, "--", color=BLUE, label="forecast")
    if epsilon:
        ax.axhline(epsilon, color=ORANGE, linewidth=1, label=f"goal, {percent(epsilon)}")
    ax.set(yscale="log", xlabel="labels", ylabel=_EXCESS)
    ax.set_xlim(left=0)
    wide = ax.get_ylim()[1] > 300 * ax.get_ylim()[0]
    ax.yaxis.set_major_locator(LogLocator(subs=[1] if wide else [1, 2, 5]))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: percent(value)))
    ax.yaxis.set_minor_formatter(NullFormatter())
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.legend(frameon=False)
    return ax


def plot_backtest(
    outcomes: Sequence[Outcome], ax: Axes | None = None, *, error: bool = False, measure: str | None = None
) -> Axes:
    """Plot each method's median excess loss, or its `error`, against the budget, in a band from percentile 10 to 90.

    `measure` names another field to draw, such as "median_best".
    """
    measure = measure or ("median_error" if error else "median_excess")
    if measure not in (measures := backtest_measures()):
        raise InputError(f"There is no measure {measure!r}. There are {listed(list(measures))}.")
    ax, name = axes_or_new(ax), measure.removeprefix("median_")
    for method in dict.fromkeys(outcome.method for outcome in outcomes):
        own = [outcome for outcome in outcomes if outcome.method == method]
        budgets = [outcome.budget for outcome in own]
        records, keys = [outcome.to_record() for outcome in own], (f"{name}_10", measure, f"{name}_90")
        found = np.array([[record.get(key) for record in records] for key in keys], float)
        low, median, high = found.clip(1e-6) if name == "excess" else found
        (line,) = ax.plot(budgets, median, marker="o", label=method)
        ax.fill_between(budgets, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    ax.set(xscale="log", xlabel="labels", ylabel=measures[measure])
    ticks = sorted({outcome.budget for outcome in outcomes})
    ax.set_xticks(ticks, map(str, ticks))
    ax.set_xticks([], minor=True)
    if name == "error":
        ax.set_ylim(0, 1.5 * max(outcome.median_error or 0 for outcome in outcomes) or None)
    elif name == "excess":
        ax.set_yscale("log")
        ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:g}%"))
    ax.legend(frameon=False)
    return ax
