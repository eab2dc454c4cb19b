"""When to stop buying labels, and how many to buy before looking again."""

import math
from dataclasses import dataclass

from frugalfit.arguments import check_count, check_epsilon, check_probability
from frugalfit.errors import InputError
from frugalfit.fitting.stop import Stop
from frugalfit.inference.uncertainty import Uncertainty, least_labels
from frugalfit.wording import percent


@dataclass(frozen=True)
class Goal:
    budget: int
    epsilon: float | None
    confidence: float
    rank: int
    is_capped: bool
    """Whether the budget is the default cap, and not the user's."""

    @classmethod
    def of(cls, budget: int | None, epsilon: float | None, confidence: float, rank: int) -> "Goal":
        confidence = check_probability("confidence", confidence)
        epsilon = None if epsilon is None else check_epsilon(epsilon)
        if budget is not None:
            return cls(check_count("budget", budget), epsilon, confidence, rank, False)
        if epsilon is None:
            raise InputError(
                "Give a budget of labels, or an epsilon to reach (0.1 is within 10% of the best loss), or both."
            )
        return cls(math.ceil(10 * rank / epsilon), epsilon, confidence, rank, True)

    @property
    def strict_confidence(self) -> float:
        """Stopping at the first good look favours lucky looks, so each is held to half the risk."""
        return 1 - (1 - self.confidence) / 2

    def verdict(self, targets: list[Uncertainty], spent: int, rows_left: int) -> Stop | None:
        """`targets` is empty before there is a model."""
        if self.epsilon is not None and targets:
            more = [target.more_labels(self.epsilon, self.strict_confidence) for target in targets]
            if all(count == 0 for count in more):
                return Stop.EPSILON
            if rows_left and not any(more):
                return Stop.UNREACHABLE
        if not rows_left:
            return Stop.EXHAUSTED
        if spent >= self.budget:
            return Stop.CAP if self.is_capped else Stop.BUDGET
        return None

    def forecast(self, targets: list[Uncertainty]) -> int:
        """How many more labels epsilon should take."""
        assert self.epsilon is not None
        return max((target.more_labels(self.epsilon, self.strict_confidence) or 0 for target in targets), default=0)

    def describe(self, targets: list[Uncertainty]) -> str:
        """The worst bound, for a progress display."""
        worst = max((target.bound(self.confidence) for target in targets), default=math.inf)
        return f"within {percent(worst)}" if math.isfinite(worst) else "no bound yet"

    def next_batch(self, targets: list[Uncertainty], spent: int) -> int:
        """Part of the forecast, so as not to overshoot, but at least a tenth more, so that looks stay few."""
        if self.epsilon is None:
            return self.budget - spent
        have = max((target.drawn for target in targets), default=0)
        first_look = max(3 * self.rank, least_labels(self.rank) + 10)
        size = max(first_look - have, min(self.forecast(targets) // 3, have // 2), have // 10, 4)
        return min(size, self.budget - spent)
