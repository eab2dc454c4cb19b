"""The one decision that `learn`, `run` and `status` share: to stop, or how many labels to buy before looking again."""

import math
from dataclasses import dataclass

from frugalfit.arguments import check_count, check_epsilon, check_probability
from frugalfit.errors import InputError
from frugalfit.fitting import Model
from frugalfit.fitting.stop import Stop
from frugalfit.inference.uncertainty import least_labels
from frugalfit.scores import Survey
from frugalfit.wording import percent


@dataclass(frozen=True)
class Goal:
    budget: float
    epsilon: float | None
    confidence: float
    first_look: int
    """How many labels to have before the first fit."""
    is_capped: bool = False
    """Whether the budget is the default cap, and not the user's."""
    is_automatic: bool = True
    """Whether labelling ends at the first good look, with no person to judge."""

    @classmethod
    def of(cls, survey: Survey, budget: int | None, *, epsilon: float | None, confidence: float) -> "Goal":
        """For `learn` and `run`."""
        confidence = check_probability("confidence", confidence)
        if epsilon is None:
            if budget is None:
                raise InputError(
                    "Give a budget of labels, or an epsilon to reach (0.1 is within 10% of the best loss), or both."
                )
            return cls(check_count("budget", budget), None, confidence, 0)
        epsilon, rank = check_epsilon(epsilon), survey.basis.rank
        most = math.ceil(10 * rank / epsilon) if budget is None else check_count("budget", budget)
        return cls(most, epsilon, confidence, max(3 * rank, least_labels(rank) + 10), budget is None)

    @classmethod
    def to_advise(cls, *, epsilon: float | None, confidence: float) -> "Goal":
        """For `status`, which has no budget."""
        epsilon = None if epsilon is None else check_epsilon(epsilon)
        return cls(math.inf, epsilon, check_probability("confidence", confidence), 0, is_automatic=False)

    @property
    def has_accuracy(self) -> bool:
        """Whether anything but the budget can end the labelling, so that each look needs a fit."""
        return self.epsilon is not None

    @property
    def stopping_confidence(self) -> float:
        """Stopping at the first good look favours lucky looks, so each is held to half the risk."""
        return 1 - (1 - self.confidence) / 2 if self.is_automatic else self.confidence

    def describe(self, model: Model | None) -> str:
        """The worst target's standing, for a progress display."""
        worst = max(target.bound(self.confidence) for target in model.uncertainties) if model else math.inf
        return f"within {percent(worst)}" if math.isfinite(worst) else "no bound yet"


@dataclass(frozen=True)
class Step:
    stop: Stop | None
    batch: int
    """How many labels to buy now. 0 if labelling stops."""
    forecast: int | None
    """How many more the goal should take in all. None without a model and a goal, or if no number would do."""


def decide(goal: Goal, model: Model | None, spent: float, rows_left: int) -> Step:
    """`model` is None before there is one. It is not needed unless the goal `has_accuracy`."""
    needs: list[int | None] = []
    if model and goal.epsilon is not None:
        needs += [target.more_labels(goal.epsilon, goal.stopping_confidence) for target in model.uncertainties]
    reachable = max((need or 0 for need in needs), default=0)
    forecast = reachable if needs and None not in needs else None
    if forecast == 0:
        return Step(Stop.EPSILON, 0, 0)
    if not rows_left:
        return Step(Stop.EXHAUSTED, 0, forecast)
    if needs and not reachable:
        return Step(Stop.UNREACHABLE, 0, None)
    if spent >= goal.budget:
        return Step(Stop.CAP if goal.is_capped else Stop.BUDGET, 0, forecast)
    size: float = rows_left
    if goal.has_accuracy:
        # Part of the forecast, so as not to overshoot, but at least a tenth more, so that looks stay few.
        have = max(target.drawn for target in model.uncertainties) if model else 0
        size = max(goal.first_look - have, min(reachable // 3, have // 2), have // 10, 4)
    elif math.isfinite(goal.budget):
        size = goal.budget
    return Step(None, int(min(size, goal.budget - spent)), forecast)
