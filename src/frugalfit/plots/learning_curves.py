"""The plot of a backtest."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from frugalfit.backtest import Outcome
from frugalfit.plots.style import axes_or_new


def plot_backtest(outcomes: Sequence[Outcome], ax: Axes | None = None) -> Axes:
    """Each method's median excess loss against the budget, in a band from the 10th to the 90th percentile."""
    ax = axes_or_new(ax)
    for method in dict.fromkeys(outcome.method for outcome in outcomes):
        own = [outcome for outcome in outcomes if outcome.method == method]
        budgets = [outcome.budget for outcome in own]
        low, median, high = np.maximum([(o.excess_10, o.median_excess, o.excess_90) for o in own], 1e-6).T
        (line,) = ax.plot(budgets, median, marker="o", label=method)
        ax.fill_between(budgets, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    ax.set(xscale="log", yscale="log", xlabel="labels", ylabel="loss above the all-label fit")
    ticks = sorted({outcome.budget for outcome in outcomes})
    ax.set_xticks(ticks, map(str, ticks))
    ax.set_xticks([], minor=True)
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:g}%"))
    ax.legend(frameon=False)
    return ax
