"""Plots. Each draws on the Matplotlib axes that it is given, or on a new figure, and returns the axes."""

from frugalfit.plots.learning_curves import plot_backtest

__all__ = ["plot_backtest"]
