"""Stopping once the trend's loss is within a factor of the loss that all labels would give."""

import math
from dataclasses import dataclass

from frugalfit.arguments import check_epsilon
from frugalfit.geometry import PoolProfile
from frugalfit.goals.stopping.rule import InterimAnalysis, Stop, StoppingRule
from frugalfit.inference.uncertainty import least_labels
from frugalfit.wording import percent


@dataclass(frozen=True)
class EpsilonRule(StoppingRule):
    """Stop once the bound on the excess loss is below `epsilon`. That bound rests on the non-adaptive rows alone."""

    reached = Stop.EPSILON
    allows_adaptive_rows = False
    epsilon: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "epsilon", check_epsilon(self.epsilon))

    def labels_remaining(self, analysis: InterimAnalysis) -> int | Stop:
        # Stopping at the first analysis that passes favours lucky ones, so each may take only half of the risk.
        confidence = (1 + analysis.confidence) / 2 if analysis.is_automatic else analysis.confidence
        more = analysis.target_fit.uncertainty.more_labels(self.epsilon, confidence)
        return Stop.UNREACHABLE if more is None else more

    def describe(self, target: int) -> str:
        return f"a trend that fits within {percent(self.epsilon)} of the best possible"

    def least_labels(self, profile: PoolProfile) -> int:
        return max(3 * profile.rank, least_labels(profile.rank) + 10)

    def default_budget(self, profile: PoolProfile) -> int:
        """Random rows leave an excess of about d / m, so ten times d / epsilon labels are ample."""
        return math.ceil(10 * profile.rank / self.epsilon)
