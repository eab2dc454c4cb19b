"""What `learn`, `select`, `ask`, `run` and `status` share: the goals and the budget, when to stop, and what to buy next."""

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias, TypeVar

import numpy as np

from frugalfit.api.model import Model
from frugalfit.api.sample import Sample
from frugalfit.arguments import check_probability
from frugalfit.arrays import NO_ROWS
from frugalfit.errors import InputError
from frugalfit.fitting.config import ModelConfig
from frugalfit.fitting.estimation import fresh_error
from frugalfit.fitting.target import TargetFit, regions_of
from frugalfit.geometry import PoolProfile
from frugalfit.goals import Epsilon, Error, Goal, Look, Predict, Stop, Total
from frugalfit.goals.predict import PredictByHand
from frugalfit.goals.rounds import Aimed
from frugalfit.inference.regions import in_any
from frugalfit.sampling import CandidateSet
from frugalfit.sampling.batches import check_affordable
from frugalfit.sampling.prices import Prices, check_budget
from frugalfit.sampling.profiles import anchored
from frugalfit.threads import serial_blas
from frugalfit.wording import figure, percent

G = TypeVar("G", bound=Goal)
Errors: TypeAlias = float | Sequence[float | None] | None
"""A goal for every target, or one for each in their order."""


def goals_of(epsilon: float | None, error: Errors, confidence: float, goal: Goal | None = None) -> tuple[Goal, ...]:
    """From the user's arguments. The one that chooses the rows comes first."""
    check_probability("confidence", confidence)
    goals: list[Goal] = [] if goal is None else [goal]
    goals += [] if epsilon is None else [Epsilon(epsilon)]
    goals += [] if error is None else [Error.of(error, confidence)]
    return tuple(goals) or (Predict(),)


@dataclass(frozen=True)
class Step:
    stop: Stop | None
    batch: float
    """How much of the budget to spend now. 0 if labelling stops."""
    forecast: int | None
    """How many more the goals should take in all. None without a model and a goal, or if no number would do."""
    price: float = 1.0
    """What each of those should cost."""


@dataclass(frozen=True)
class Plan:
    profile: PoolProfile
    config: ModelConfig
    prices: Prices | None
    """With these, the budget and what was spent are money."""
    goals: tuple[Goal, ...] = (Predict(),)
    """The first chooses the rows. Labelling stops once none needs more."""
    confidence: float = 0.9
    budget: float = math.inf
    is_capped: bool = False
    """Whether the budget is the default cap, and not the user's."""
    is_automatic: bool = False
    round_size: int | None = None
    """The user's number of labels between two looks."""

    def within(self, budget: float | None) -> "Plan":
        """For `learn` and `run`."""
        if budget is not None:
            return replace(self, budget=check_budget(budget, self.prices), is_automatic=True)
        if isinstance(self.goals[0], Aimed):
            raise InputError(
                "This goal needs a budget, since no label can show that it is done. Say the most to spend."
            )
        if isinstance(self.goals[0], Total) and self.goals[0].margin is not None:
            raise InputError(
                "margin needs a budget too, since a narrow one may take most of the pool. Say the most to spend."
            )
        if self.find(Error):
            raise InputError("error needs a budget too, since noise may put it out of reach. Say the most to spend.")
        if not (goal := self.find(Epsilon)):
            raise InputError(
                "Give a budget of labels, or an epsilon to reach (0.1 is within 10% of the best loss), or both."
            )
        cap = math.ceil(10 * self.profile.rank / goal.epsilon) * self._typical_price
        return replace(self, budget=cap, is_capped=True, is_automatic=True)

    def find(self, kind: type[G]) -> G | None:
        return next((goal for goal in self.goals if isinstance(goal, kind)), None)

    @property
    def first_look(self) -> int:
        """How many labels to have before the first fit. 0 if only the budget ends the labelling."""
        return max(goal.first_look(self.profile, self.confidence) for goal in self.goals)

    @property
    def first_batch(self) -> int:
        """About how many labels the first fit will have."""
        return int(min(self.first_look or math.inf, self.budget / self._typical_price))

    def steers(self, candidates: CandidateSet) -> bool:
        return self.goals[0].steers(self.config, candidates)

    def reads(self, target: int) -> bool:
        return any(goal.reads(target) for goal in self.goals)

    def reads_all(self, targets: int) -> bool:
        return all(map(self.reads, range(targets)))

    def decide(
        self,
        model: Model | None,
        spent: float,
        candidates: CandidateSet,
        unsettled: Container[int] = (),
        targets: Sequence[int] = (),
    ) -> Step:
        """`model` is None before there is one. `unsettled` has the targets with a doubtful label that the user must judge.

        With `targets`, only those are looked at.
        """
        needs: list[int | Stop] = []
        rows_left = candidates.count
        for k in targets or range(len(model.targets) if model else 0):
            assert model is not None
            confirm = partial(fresh_error, model, self.profile, self.config, k)
            look = Look(model, self.profile, k, rows_left, self.confidence, self.is_automatic, confirm)
            first = replace(look, candidates=candidates) if self.is_automatic and self.steers(candidates) else look
            asked = [self.goals[0].need(first), *(goal.need(look) for goal in self.goals[1:])]
            own = [need for need in asked if need is not None]
            needs += [Stop.DOUBTFUL] if own and k in unsettled else own
        obstacles = [need for need in needs if isinstance(need, Stop)]
        reachable = max((need for need in needs if not isinstance(need, Stop)), default=0)
        forecast, price = reachable if needs and not obstacles else None, self.price_per_label(model)
        if forecast == 0:
            last = next(goal for goal in reversed(self.goals) if goal.first_look(self.profile, self.confidence))
            return Step(last.reached, 0, 0, price)
        if not rows_left:
            return Step(Stop.EXHAUSTED, 0, forecast, price)
        if obstacles and not reachable:
            return Step(obstacles[0], 0, None, price)
        if spent >= self.budget or spent + (cheapest := candidates.cheapest) > self.budget * (1 + 1e-12):
            return Step(Stop.CAP if self.is_capped else Stop.BUDGET, 0, forecast, price)
        batch = self.budget - spent if math.isfinite(self.budget) else rows_left * price
        if self.round_size and (self.first_look or self.steers(candidates)):
            batch = min(batch, max(self.round_size * price, cheapest))
        elif self.first_look:
            # Part of the forecast, so as not to overshoot, but at least a tenth more, so that looks stay few.
            have = int(np.sum(model.sample.drawn & np.isfinite(model.target_labels(0)))) if model else 0
            size = max(self.first_look - have, min(reachable // 3, have // 2), have // 10, 4)
            batch = min(batch, max(size * price, cheapest))
        elif self.steers(candidates):
            labels = self.goals[0].round_size(self.profile, spent / price, self.budget / price)
            batch = min(batch, max(labels * price, cheapest))
        return Step(None, batch if self.prices else int(batch), forecast, price)

    @serial_blas
    def order(
        self, sample: Sample, candidates: CandidateSet, budget: float, model: Model | None, rng: np.random.Generator
    ) -> Sample:
        """The sample with `budget` more spent, away from any region where the `model` has seen rows fail."""
        check_affordable(candidates, budget)
        if model and (regions := regions_of(self._read_fits(model))):
            positions, rows, _ = self.profile.reference(len(self.profile.pool), NO_ROWS, rng)
            avoiding = replace(candidates, avoided=positions[in_any(regions, rows)])
            if len(np.setdiff1d(positions, avoiding.closed)) >= candidates.expected_labels(budget):
                candidates = avoiding
        goal = PredictByHand(self.confidence) if self.goals == (Predict(),) and not self.is_automatic else self.goals[0]
        grown = goal.next_rows(sample, candidates, budget, model if self.steers(candidates) else None, rng)
        return anchored(replace(grown, earlier=len(sample)), self.profile)

    def price_per_label(self, model: Model | None) -> float:
        drawn = model.sample.indices[model.sample.drawn] if model else NO_ROWS
        return self.prices.of_order(drawn) / len(drawn) if self.prices and len(drawn) else self._typical_price

    def describe(self, model: Model | None) -> str:
        """The worst target's standing, for a progress display."""
        fits = self._read_fits(model) if model else []
        if model and (self.find(Error) or (not self.find(Epsilon) and model.kind != "linear")):
            return f"error about {figure(max(fit.rmse(self.confidence).value for fit in fits))}"
        worst = max((fit.uncertainty.bound(self.confidence) for fit in fits), default=math.inf)
        return f"within {percent(worst)}" if math.isfinite(worst) else "no bound yet"

    def _read_fits(self, model: Model) -> list[TargetFit]:
        return [fit for k, fit in enumerate(model.targets) if self.reads(k)] or list(model.targets)

    @property
    def _typical_price(self) -> float:
        return self.prices.typical if self.prices else 1
