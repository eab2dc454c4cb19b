"""Backtests: hide a fully labelled table's labels, and see what a few of them would have given."""

from frugalfit.backtest.outcome import Outcome
from frugalfit.backtest.tables import Section, sections_of
from frugalfit.backtest.trials import backtest

__all__ = ["Outcome", "Section", "backtest", "sections_of"]
