"""Plots. Each draws on the Matplotlib axes that it is given, or on a new figure, and returns the axes."""

from frugalfit.plots.diagnostics import (
    plot_calibration,
    plot_coefficients,
    plot_link,
    plot_pool,
    plot_predictions,
    plot_residuals,
)
from frugalfit.plots.effects import plot_effect, plot_importance
from frugalfit.plots.learning_curves import plot_backtest, plot_bound, plot_error
from frugalfit.plots.search import plot_search

__all__ = [
    "plot_backtest",
    "plot_bound",
    "plot_calibration",
    "plot_coefficients",
    "plot_effect",
    "plot_error",
    "plot_importance",
    "plot_link",
    "plot_pool",
    "plot_predictions",
    "plot_residuals",
    "plot_search",
]
