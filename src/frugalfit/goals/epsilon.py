"""A trend that is within a factor of the all-label fit's loss."""

from dataclasses import dataclass

from frugalfit.arguments import check_epsilon
from frugalfit.geometry import PoolProfile
from frugalfit.goals.goal import Goal, Look
from frugalfit.goals.stop import Stop
from frugalfit.inference.uncertainty import least_labels
from frugalfit.wording import percent


@dataclass(frozen=True)
class Epsilon(Goal):
    """Its rows are never steered, since the bound rests on the fair ones."""

    kind = "epsilon"
    reached = Stop.EPSILON
    epsilon: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "epsilon", check_epsilon(self.epsilon))

    def first_look(self, profile: PoolProfile, confidence: float) -> int:
        return max(3 * profile.rank, least_labels(profile.rank) + 10)

    def need(self, look: Look) -> int | Stop:
        # Stopping at the first good look favours lucky looks, so each is held to half the risk.
        confidence = (1 + look.confidence) / 2 if look.is_automatic else look.confidence
        more = look.fit.uncertainty.more_labels(self.epsilon, confidence)
        return Stop.UNREACHABLE if more is None else more

    def wish(self, target: int) -> str:
        return f"a trend within {percent(self.epsilon)} of its best fit"
