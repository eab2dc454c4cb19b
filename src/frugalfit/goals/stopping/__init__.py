"""Stopping rules. Each says how many more labels it needs, whatever goal chooses the rows."""

from frugalfit.goals.stopping.epsilon import EpsilonRule
from frugalfit.goals.stopping.error import ErrorRule, UserJudgement
from frugalfit.goals.stopping.margin import MarginRule
from frugalfit.goals.stopping.rule import InterimAnalysis, Stop, StoppingRule

__all__ = ["EpsilonRule", "ErrorRule", "InterimAnalysis", "MarginRule", "Stop", "StoppingRule", "UserJudgement"]
