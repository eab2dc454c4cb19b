"""What the goals that aim at one part of the pool share: a round is chosen as a whole, from a shortlist."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from frugalfit.arrays import Block, Floats, Positions
from frugalfit.errors import InputError
from frugalfit.fitting import Fit
from frugalfit.fitting.config import ModelConfig
from frugalfit.geometry import PoolProfile
from frugalfit.goals.goal import Goal
from frugalfit.gp.posterior_covariance import PivotedCholesky
from frugalfit.inference.regions import failure_chance
from frugalfit.inference.spec import Spec
from frugalfit.models.applying import map_rows
from frugalfit.models.predictor import Prediction, Predictor
from frugalfit.sampling import CandidateSet
from frugalfit.sampling.batches import add_batch, add_chosen, require_batches
from frugalfit.sampling.design import Choice
from frugalfit.sampling.prices import Spending
from frugalfit.sampling.selection import AnySelection, Selection

# Labels must be this many, and differ, before they say where to look.
LEAST_TO_AIM = 8
_ROUNDS, _SHORTLIST_ROWS = 8, 1000
# Allowing for awaited rows, or the rest of a round, costs the square of their number. Any more are drawn by their own worth.
_GREEDY_ROWS = 300


class Belief(PivotedCholesky):
    """One target's predictions for a shortlist, whose spreads shrink as rows are taken (the kriging believer)."""

    def __init__(self, predictor: Predictor, rows: Block) -> None:
        super().__init__(predictor.posterior_covariance(rows), 2 * _GREEDY_ROWS)
        self._before = predictor.predict(rows)

    @property
    def prediction(self) -> Prediction:
        left = self.label_variances / (self.posterior_covariance.variances + self.posterior_covariance.noise)
        return Prediction(self._before.mean, self._before.spread * np.sqrt(left))


Merit: TypeAlias = Callable[[int | None], Floats]
"""From the place of the row that was just taken, or None at first, to what each row of the shortlist is now worth."""


class Aimed(Goal, ABC):
    """A fair first round, and then the rows that are worth most for their price and their chance of giving a label."""

    kind = "aimed"
    spec: tuple[Spec, ...]

    @abstractmethod
    def promise(self, model: Fit, profile: PoolProfile) -> Floats:
        """What each row of the pool is worth by itself, from 0 up."""

    @abstractmethod
    def merit(self, model: Fit, positions: Positions, rows: Block) -> Merit: ...

    def fair_rows(
        self, sample: AnySelection, candidates: CandidateSet, budget: float, rng: np.random.Generator
    ) -> AnySelection:
        """A round while the labels do not yet say where to look."""
        return add_batch(sample, candidates, budget, rng, self.kind)

    def steers(self, config: ModelConfig, candidates: CandidateSet) -> bool:
        require_batches(config.options.method, "go on in rounds for this goal")
        if not isinstance(config.model, str):
            raise InputError(
                "This goal needs a model that knows where it is unsure, which a regressor does not. Leave out model."
            )
        return True

    def round_size(self, profile: PoolProfile, spent: float, budget: float) -> float:
        size = max(budget // _ROUNDS, 1)
        return size if spent else max(size, min(LEAST_TO_AIM + 2, budget))

    def next_rows(
        self, sample: AnySelection, candidates: CandidateSet, budget: float, model: Fit | None, rng: np.random.Generator
    ) -> AnySelection:
        if model is None or not self._can_aim(model) or (not candidates.prices and budget >= candidates.count):
            return self.fair_rows(sample, candidates, budget, rng)
        profile, prices, awaited = (
            candidates.profile,
            candidates.prices,
            awaited_rows(sample, model, candidates)[:_GREEDY_ROWS],
        )
        spending = Spending(prices, budget, candidates.paid, candidates.most) if prices else None
        # The jitter settles ties at random, and leaves every open row some worth.
        luck = rng.uniform(0.999, 1, len(profile.pool)) * _success(model, candidates)
        luck[candidates.barred] = 0

        def for_money(worth: Floats, positions: Positions | slice) -> Floats:
            # Nothing checks a prediction where rows fail, so it may promise any amount. Such rows come last.
            worth = (np.nan_to_num(worth) * (luck[positions] > 0.5) + 1e-200) * luck[positions]
            if spending is None:
                return worth
            price = spending.price(positions)
            return worth * (price <= spending.money) / (price + 1e-2 * spending.prices.typical)

        # In a dense pool the very best rows all lie on one spot, so half of the shortlist is drawn in proportion to worth.
        own = for_money(self.promise(model, profile), slice(None))
        drawn = _largest(
            own / rng.standard_exponential(len(own)), _SHORTLIST_ROWS + 2 * candidates.expected_labels(budget)
        )
        positions = np.r_[awaited, np.union1d(_largest(own, _SHORTLIST_ROWS // 2), drawn[: _SHORTLIST_ROWS // 2])]
        merit = self.merit(model, positions, profile.rows(positions))
        chosen: list[int] = []
        worth = merit(None)
        for place in range(len(awaited)):
            worth = merit(place)
        most = _GREEDY_ROWS if spending else min(_GREEDY_ROWS, budget)
        while len(chosen) < most and (worth := for_money(worth, positions)).any():
            chosen.append(positions[place := int(worth.argmax())])
            luck[chosen[-1]], worth = 0, merit(place)
            if spending:
                spending.buy(chosen[-1])
        rest = drawn[luck[drawn] > 0]
        chosen += (spending.buy_in_order(rest) if spending else rest[: int(budget) - len(chosen)]).tolist()
        return add_chosen(sample, profile, np.array(chosen, np.intp), Choice.TARGETED, self.kind)

    @property
    @abstractmethod
    def targets(self) -> set[int]:
        """Those whose labels it goes by."""

    def reads(self, target: int) -> bool:
        return target in self.targets

    def _can_aim(self, model: Fit) -> bool:
        labels = [model.target_labels(k) for k in self.targets]
        return all(np.isfinite(own).sum() >= LEAST_TO_AIM and np.nanmin(own) < np.nanmax(own) for own in labels)


def awaited_rows(sample: Selection, model: Fit, candidates: CandidateSet) -> Positions:
    return np.setdiff1d(sample.indices, np.r_[model.sample.indices[model.has_label], candidates.failed])


def _largest(values: Floats, count: int) -> Positions:
    """The places of the largest positive values, in falling order."""
    places = np.argpartition(-values, min(count, len(values)) - 1)[:count]
    return places[np.argsort(-values[places], kind="stable")][: np.count_nonzero(values)]


def _success(model: Fit, candidates: CandidateSet) -> Floats | float:
    """Each row's chance of giving a label."""
    indices, labelled = model.sample.indices, model.has_label
    settled = labelled | np.isin(indices, candidates.failed)
    chance = failure_chance(candidates.profile, indices[settled], ~labelled[settled])
    return 1.0 if chance is None else np.maximum(1 - map_rows(candidates.profile.pool, [chance.mean])[:, 0], 1e-9)
