"""Plots. Each draws on the Matplotlib axes that it is given, or on a new figure, and returns the axes."""

from frugalfit.plots.diagnostics import (
    plot_bound,
    plot_coefficients,
    plot_link,
    plot_pool,
    plot_predictions,
    plot_residuals,
)
from frugalfit.plots.learning_curves import plot_backtest

__all__ = [
    "plot_backtest",
    "plot_bound",
    "plot_coefficients",
    "plot_link",
    "plot_pool",
    "plot_predictions",
    "plot_residuals",
]
