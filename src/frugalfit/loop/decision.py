"""The one decision that `learn`, `run` and `status` share: to stop, or how many labels to buy before looking again."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from frugalfit.arguments import check_epsilon, check_error, check_probability
from frugalfit.arrays import NO_ROWS
from frugalfit.errors import InputError
from frugalfit.fitting import Model
from frugalfit.fitting.stop import Stop
from frugalfit.fitting.target import TargetFit
from frugalfit.inference.uncertainty import Reason, least_labels
from frugalfit.models.flexible import learned_prior
from frugalfit.sampling.prices import Prices, check_budget
from frugalfit.sampling.quadrature import GREEDY_LABELS, LearnedPrior
from frugalfit.scores import Survey
from frugalfit.wording import figure, percent

# With fewer labels, an estimate of the error is itself too rough to stop on.
_LEAST_LABELS_FOR_ERROR, _MOST_BEFORE_A_LOOK = 20, 60
_ROUND_ENDS = (0.4, 0.7, 1)

Errors: TypeAlias = float | Sequence[float | None] | None
"""A goal for every target, or one for each in their order."""


@dataclass(frozen=True)
class Goal:
    budget: float
    confidence: float
    epsilon: float | None = None
    error: float | None = None
    prices: Prices | None = None
    """With these, the budget and what was spent are money."""
    first_look: int = 0
    """How many labels to have before the first fit."""
    is_capped: bool = False
    """Whether the budget is the default cap, and not the user's."""
    is_automatic: bool = False
    """Whether labelling ends at the first good look, with no person to judge."""
    in_rounds: bool = False
    """Whether a plain budget is spent in rounds, each steered by the labels before it."""
    errors: tuple[float | None, ...] = ()
    """In place of `error`, one for each target."""

    @classmethod
    def to_advise(
        cls, *, epsilon: float | None, error: Errors = None, confidence: float, prices: Prices | None = None
    ) -> "Goal":
        """For `status`, which has no budget."""
        epsilon = None if epsilon is None else check_epsilon(epsilon)
        goal = cls(math.inf, check_probability("confidence", confidence), epsilon, None, prices)
        if isinstance(error, list | tuple):
            return replace(goal, errors=tuple(None if each is None else check_error(each) for each in error))
        return goal if error is None else replace(goal, error=check_error(error))

    @classmethod
    def of(
        cls,
        survey: Survey,
        budget: float | None,
        *,
        epsilon: float | None,
        error: Errors = None,
        confidence: float,
        prices: Prices | None = None,
    ) -> "Goal":
        """For `learn` and `run`."""
        goal = replace(
            cls.to_advise(epsilon=epsilon, error=error, confidence=confidence, prices=prices), is_automatic=True
        )
        if goal.has_error:
            if budget is None:
                raise InputError(
                    "error needs a budget too, since noise may put it out of reach. Say the most to spend."
                )
            goal = replace(goal, first_look=min(_LEAST_LABELS_FOR_ERROR + survey.rank, _MOST_BEFORE_A_LOOK))
        if goal.epsilon is not None:
            goal = replace(goal, first_look=max(3 * survey.rank, least_labels(survey.rank) + 10, goal.first_look))
        if budget is not None:
            return replace(goal, budget=check_budget(budget, prices))
        if goal.epsilon is None:
            raise InputError(
                "Give a budget of labels, or an epsilon to reach (0.1 is within 10% of the best loss), or both."
            )
        cap = math.ceil(10 * survey.rank / goal.epsilon) * (prices.typical if prices else 1)
        return replace(goal, budget=cap, is_capped=True)

    def for_flexible_model(self, survey: Survey) -> "Goal":
        """The same goal, in rounds where those can help the default method and the flexible model."""
        steerable = (
            not self.prices
            and not survey.has_wide_columns
            and 2 * _LEAST_LABELS_FOR_ERROR <= self.budget <= GREEDY_LABELS
        )
        return replace(self, in_rounds=steerable and not self.has_accuracy)

    def for_target(self, k: int) -> "Goal":
        return replace(self, error=self.errors[k], errors=()) if self.errors else self

    @property
    def has_error(self) -> bool:
        return self.error is not None or any(self.errors)

    @property
    def needs_model(self) -> bool:
        """Whether each look needs a fit."""
        return self.has_accuracy or self.in_rounds

    @property
    def has_accuracy(self) -> bool:
        """Whether anything but the budget can end the labelling."""
        return self.epsilon is not None or self.has_error

    @property
    def first_batch(self) -> int:
        """About how many labels the first fit will have."""
        affordable = int(self.budget / (self.prices.typical if self.prices else 1))
        return min(self.first_look, affordable) if self.has_accuracy else affordable

    @property
    def bound_confidence(self) -> float:
        """Stopping at the first good look favours lucky looks, so each is held to half the risk.

        The error's interval has two sides, so its upper limit already is.
        """
        return 1 - (1 - self.confidence) / 2 if self.is_automatic else self.confidence

    def describe(self, model: Model | None) -> str:
        """The worst target's standing, for a progress display."""
        if model and (self.has_error or (self.epsilon is None and model.kind != "linear")):
            return f"error about {figure(max(target.rmse(self.confidence).value for target in model.targets))}"
        worst = max(target.bound(self.confidence) for target in model.uncertainties) if model else math.inf
        return f"within {percent(worst)}" if math.isfinite(worst) else "no bound yet"


@dataclass(frozen=True)
class Step:
    stop: Stop | None
    batch: float
    """How much of the budget to spend now. 0 if labelling stops."""
    forecast: int | None
    """How many more the goal should take in all. None without a model and a goal, or if no number would do."""
    price: float = 1.0
    """What each of those should cost."""


def decide(goal: Goal, model: Model | None, spent: float, rows_left: int, cheapest: float = 1) -> Step:
    """`model` is None before there is one. It is not needed unless the goal `needs_model`.

    `cheapest` is the price of the cheapest row that is left.
    """
    targets = model.targets if model else ()
    if targets and goal.errors and len(goal.errors) != len(targets):
        raise InputError(f"error needs one value for each target: {len(targets)}, not {len(goal.errors)}.")
    needs = [need for k, target in enumerate(targets) for need in _needs(goal.for_target(k), target, rows_left)]
    obstacles = [need for need in needs if isinstance(need, Stop)]
    reachable = max((need for need in needs if not isinstance(need, Stop)), default=0)
    forecast = reachable if needs and not obstacles else None
    if forecast == 0:
        return Step(Stop.ERROR if goal.has_error else Stop.EPSILON, 0, 0)
    if not rows_left:
        return Step(Stop.EXHAUSTED, 0, forecast)
    if obstacles and not reachable:
        return Step(obstacles[0], 0, None)
    price = _price_per_label(goal.prices, model)
    if spent + cheapest > goal.budget * (1 + 1e-12):
        return Step(Stop.CAP if goal.is_capped else Stop.BUDGET, 0, forecast, price)
    batch = goal.budget - spent if math.isfinite(goal.budget) else rows_left * price
    if goal.has_accuracy:
        # Part of the forecast, so as not to overshoot, but at least a tenth more, so that looks stay few.
        have = max(target.drawn for target in model.uncertainties) if model else 0
        size = max(goal.first_look - have, min(reachable // 3, have // 2), have // 10, 4)
        batch = min(batch, max(size * price, cheapest))
    elif goal.in_rounds:
        ends = (max(round(share * goal.budget), _LEAST_LABELS_FOR_ERROR) for share in _ROUND_ENDS)
        batch = next(end for end in ends if end > spent) - spent
    return Step(None, batch if goal.prices else int(batch), forecast, price)


def steering_prior(model: Model | None, epsilon: float | None = None) -> LearnedPrior | None:
    """What a flexible model has learned, to choose the next rows by. Rows that are to meet `epsilon` serve the trend."""
    return learned_prior(model.targets[0].predictor) if model and len(model.targets) == 1 and epsilon is None else None


def _needs(goal: Goal, target: TargetFit, rows_left: int) -> Iterator[int | Stop]:
    """For each part of the goal, how many more labels it should take, or why no number would do."""
    if goal.epsilon is not None:
        more = target.uncertainty.more_labels(goal.epsilon, goal.bound_confidence)
        yield Stop.UNREACHABLE if more is None else more
    if goal.error is not None:
        yield _need_for_error(target, goal.error, goal.confidence, rows_left)


def _need_for_error(target: TargetFit, error: float, confidence: float, rows_left: int) -> int | Stop:
    found, uncertainty = target.error, target.uncertainty
    if found is None:
        return Stop.UNBOUNDED
    if (lacking := _LEAST_LABELS_FOR_ERROR - uncertainty.drawn) > 0 and rows_left:
        return min(lacking, rows_left)
    if uncertainty.reason == Reason.ALL_EQUAL:
        return found.labels
    if found.rmse(confidence).high <= error:
        return 0
    if error < found.noise_floor(confidence).low:
        return Stop.NOISE
    # Beside a region that gives no labels, the other rows are still worth predicting well.
    if uncertainty.is_hopeless and found.value <= error:
        return Stop.UNBOUNDED
    # An error that is neither in sight nor clearly below the noise may take every row that is left.
    total = found.labels_needed(error, confidence)
    return max(rows_left if total is None else min(total - found.labels, rows_left), 1)


def _price_per_label(prices: Prices | None, model: Model | None) -> float:
    if prices is None:
        return 1.0
    drawn = model.sample.indices[model.sample.drawn] if model else NO_ROWS
    return prices.of_order(drawn) / len(drawn) if len(drawn) else prices.typical
