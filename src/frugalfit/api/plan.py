"""What `learn`, `select`, `ask`, `run` and `status` share: the goal and the budget, when to stop, and what to buy next."""

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias, TypeVar

import numpy as np

from frugalfit.api.sample import Sample
from frugalfit.arguments import check_count, check_probability
from frugalfit.arrays import NO_ROWS, WithGaps
from frugalfit.errors import InputError
from frugalfit.fitting import Fit
from frugalfit.fitting.config import ModelConfig
from frugalfit.fitting.refits import earlier_fit, fresh_error
from frugalfit.fitting.target import TargetFit, regions_of
from frugalfit.fronts import option
from frugalfit.geometry import PoolProfile
from frugalfit.goals import Goal, Predict
from frugalfit.goals.goal import Round
from frugalfit.goals.stopping import EpsilonRule, ErrorRule, InterimAnalysis, Stop, StoppingRule, UserJudgement
from frugalfit.inference.regions import in_any
from frugalfit.models.sharing import moving_together
from frugalfit.sampling import CandidateSet
from frugalfit.sampling.batches import check_affordable
from frugalfit.sampling.prices import Prices, check_budget
from frugalfit.sampling.profiles import anchored
from frugalfit.threads import serial_blas
from frugalfit.wording import figure, percent

Rule = TypeVar("Rule", bound=StoppingRule)
Errors: TypeAlias = float | Sequence[float | None] | None
"""The error to stop at: one for every target, or one for each in their order."""


@dataclass(frozen=True)
class Step:
    """What a plan has decided to do next."""

    stop: Stop | None
    """Why to stop, or None to go on."""
    batch: float
    """How much of the budget to spend now. It is 0 if labelling stops."""
    forecast: int | None
    """How many more labels the rules should take in all. It is None without a fit and a rule, or if none would do."""
    price: float = 1.0
    """What each of those labels should cost."""


@dataclass(frozen=True)
class Plan:
    """A goal, the rules for stopping, and a budget. `decide` says whether to go on, and `order` says with which rows."""

    profile: PoolProfile
    config: ModelConfig
    prices: Prices | None
    """If there are prices, the budget and what was spent are money. Otherwise they count labels."""
    goal: Goal
    rules: tuple[StoppingRule, ...] = ()
    """Labelling stops once none of these needs more labels. With no rule, only the budget ends it."""
    confidence: float = 0.9
    budget: float = math.inf
    is_capped: bool = False
    """Whether the budget is the default cap, and not the user's."""
    is_automatic: bool = False
    """Whether labelling goes on with no person to judge between rounds, as in `learn` and `run`."""
    round_size: int | None = None
    """The number of labels that the user wants between two fits."""

    @classmethod
    def of(
        cls,
        profile: PoolProfile,
        config: ModelConfig,
        prices: Prices | None,
        goal: Goal | None,
        epsilon: float | None = None,
        error: Errors = None,
        confidence: float = 0.9,
    ) -> "Plan":
        """Make a plan from the user's arguments."""
        check_probability("confidence", confidence)
        goal = goal or Predict()
        rules = (
            goal.stopping_rule(profile),
            None if epsilon is None else EpsilonRule(epsilon),
            None if error is None else ErrorRule.of(error, confidence),
        )
        return cls(profile, config, prices, goal, tuple(filter(None, rules)), confidence)

    def within(self, budget: float | None, round_size: int | None = None) -> "Plan":
        """Return the plan for labelling with nobody to judge, within the user's budget or else the rules' own cap."""
        size = None if round_size is None else check_count("round_size", round_size)
        plan = replace(self, is_automatic=True, round_size=size)
        if budget is not None:
            return replace(plan, budget=check_budget(budget, self.prices))
        if self.goal.later_size and not self.rules:
            raise InputError(
                "This goal needs a budget, since it has no point at which it is finished. "
                f"Give the most that you will spend as {option('budget')}."
            )
        if not self.rules:
            raise InputError(
                "Give a budget of labels, or an epsilon to reach (0.1 stops when the fit is within 10% of the fit "
                "that labelling every row would give), or both."
            )
        cap = max(rule.default_budget(self.profile) for rule in self.rules)
        return replace(plan, budget=cap * self._typical_price, is_capped=True)

    def rule(self, kind: type[Rule]) -> Rule | None:
        """Return the plan's stopping rule of this class, if it has one."""
        return next((rule for rule in self.rules if isinstance(rule, kind)), None)

    def conditions(self, target: int) -> str:
        """Say what the rules ask of a target, in words that follow "your goal of". It is empty if they ask nothing."""
        return " and ".join(filter(None, (rule.describe(target) for rule in reversed(self.rules))))

    @property
    def least_labels(self) -> int:
        """How many labels to have before the first fit. It is 0 if only the budget ends the labelling."""
        return max((rule.least_labels(self.profile) for rule in self.rules), default=0)

    @property
    def first_batch(self) -> int:
        """About how many labels the first fit will have."""
        return int(min(self.least_labels or math.inf, self.budget / self._typical_price))

    def is_adaptive(self, candidates: CandidateSet) -> bool:
        """Say whether the labels so far can bear on which of the candidates come next."""
        return self.goal.is_adaptive(self.config, candidates, self.rules)

    def needs_fit(self, candidates: CandidateSet) -> bool:
        """Say whether the next step depends on a fit: for a rule, for the choice of rows, or to avoid where rows fail."""
        return bool(self.rules or len(candidates.failed)) or self.is_adaptive(candidates)

    def reads(self, target: int) -> bool:
        """Say whether the next step depends on this target's fit. To save time, the others are not fitted."""
        return self.goal.targets is None or target in self.goal.targets or bool(self.conditions(target))

    def reads_all(self, targets: int) -> bool:
        return all(map(self.reads, range(targets)))

    def read_between_rounds(self, labels: WithGaps) -> set[int]:
        """Return the targets to fit when nobody will see the fit. `labels` has a column for each target.

        A goal that serves all targets alike goes by those that lead the groups which move together, and by the one that
        fails most often, since it shows where not to go.
        """
        if self.rules or self.goal.targets is not None or len(labels) == 0:
            return set(filter(self.reads, range(labels.shape[1])))
        failures = np.isnan(labels).sum(axis=0)
        read = {group[0] for group in moving_together(labels)}
        if np.ptp(failures):
            # A target that has failed on every row shows no region.
            read.add(int(np.argmax(np.where(failures < len(labels), failures, 0))))
        return read

    def decide(
        self,
        fit: Fit | None,
        spent: float,
        candidates: CandidateSet,
        unsettled: Container[int] = (),
        targets: Sequence[int] = (),
    ) -> Step:
        """Decide whether to stop, and if not, how much to spend before the next decision.

        Args:
            fit: The fit of the labels so far, or None before there is one.
            spent: How much of the budget is gone.
            candidates: The rows that are left.
            unsettled: The targets with an outlier that the user has yet to judge. No rule is met for those.
            targets: The targets to look at. By default, all.
        """
        needs: list[int | Stop] = []
        for k in targets or range(len(fit.targets) if fit else 0):
            assert fit is not None
            own = self._needs(fit, k, candidates)
            needs += [Stop.DOUBTFUL] if own and k in unsettled else own
        obstacles = [need for need in needs if isinstance(need, Stop)]
        reachable = max((need for need in needs if not isinstance(need, Stop)), default=0)
        forecast, price = reachable if needs and not obstacles else None, self.price_per_label(fit)
        if forecast == 0:
            return Step(self.rules[-1].reached, 0, 0, price)
        if not candidates.count:
            return Step(Stop.EXHAUSTED, 0, forecast, price)
        if obstacles and not reachable:
            return Step(obstacles[0], 0, None, price)
        if spent >= self.budget or spent + candidates.cheapest > self.budget * (1 + 1e-12):
            return Step(Stop.CAP if self.is_capped else Stop.BUDGET, 0, forecast, price)
        left = self.budget - spent if math.isfinite(self.budget) else candidates.count * price
        labels = self._round_labels(fit, reachable, spent / price, self.budget / price, candidates)
        batch = min(left, max(labels * price, candidates.cheapest))
        return Step(None, batch if self.prices else int(batch), forecast, price)

    @serial_blas
    def order(
        self, sample: Sample, candidates: CandidateSet, budget: float, fit: Fit | None, rng: np.random.Generator
    ) -> Sample:
        """Return the sample with `budget` more spent, away from any region where the fit has seen rows fail."""
        check_affordable(candidates, budget)
        if fit and (regions := regions_of(self._read_fits(fit))):
            positions, rows, _ = self.profile.reference(len(self.profile.pool), NO_ROWS, rng)
            avoiding = replace(candidates, avoided=positions[in_any(regions, rows)])
            if len(np.setdiff1d(positions, avoiding.closed)) >= candidates.expected_labels(budget):
                candidates = avoiding
        rules = self.rules if self.rules or self.is_automatic else (UserJudgement(self.confidence),)
        grown = self.goal.acquire(
            Round(sample, candidates, budget, fit if self.is_adaptive(candidates) else None, rng, rules)
        )
        assert isinstance(grown, Sample)
        return anchored(replace(grown, earlier=len(sample)), self.profile)

    def price_per_label(self, fit: Fit | None) -> float:
        """Return what a label has cost so far on average, or before there is any, what a typical one costs."""
        drawn = fit.sample.indices[fit.sample.drawn] if fit else NO_ROWS
        return self.prices.of_order(drawn) / len(drawn) if self.prices and len(drawn) else self._typical_price

    def describe(self, fit: Fit | None) -> str:
        """Say in a few words how the worst target stands, for a progress display."""
        fits = self._read_fits(fit) if fit else []
        if fit and (self.rule(ErrorRule) or (not self.rule(EpsilonRule) and fit.kind != "linear")):
            return f"error about {figure(max(each.rmse(self.confidence).value for each in fits))}"
        worst = max((each.uncertainty.bound(self.confidence) for each in fits), default=math.inf)
        return f"within {percent(worst)}" if math.isfinite(worst) else "no bound yet"

    def _needs(self, fit: Fit, target: int, candidates: CandidateSet) -> list[int | Stop]:
        """Ask each rule how many more labels it needs for one target."""
        will_check = self.is_automatic and self.goal.orders_checks and self.is_adaptive(candidates)
        analysis = InterimAnalysis(
            fit,
            self.profile,
            target,
            candidates.count,
            self.confidence,
            self.is_automatic,
            partial(fresh_error, fit, self.profile, self.config, target),
            partial(earlier_fit, fit, self.profile, self.config),
            candidates if will_check else None,
        )
        return [need for rule in self.rules if (need := rule.labels_remaining(analysis)) is not None]

    def _round_labels(
        self, fit: Fit | None, forecast: int, spent: float, budget: float, candidates: CandidateSet
    ) -> float:
        """Say how many labels to buy before the next fit. `spent` and `budget` are in labels here."""
        if not self.rules and not self.is_adaptive(candidates):
            return math.inf
        if self.round_size:
            return self.round_size
        if not self.rules:
            return self.goal.round_size(self.config, candidates, spent, budget)
        # A round takes part of the forecast, so as not to overshoot, but at least a tenth more, so that fits stay few.
        have = int(np.sum(fit.sample.drawn & np.isfinite(fit.target_labels(0)))) if fit else 0
        return max(self.least_labels - have, min(forecast // 3, have // 2), have // 10, 4)

    def _read_fits(self, fit: Fit) -> list[TargetFit]:
        return [each for k, each in enumerate(fit.targets) if self.reads(k) and each.error] or list(fit.targets)

    @property
    def _typical_price(self) -> float:
        return self.prices.typical if self.prices else 1
