"""What `learn` does differently when it is given a space in place of a pool."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from frugalfit.api.plan import Plan
from frugalfit.api.sample import Sample
from frugalfit.api.space_search import SpaceRound, first_pool, is_searched
from frugalfit.errors import InputError
from frugalfit.factors.space import Space
from frugalfit.fitting import Fit
from frugalfit.geometry.profile import fingerprint
from frugalfit.goals import Goal, as_goal
from frugalfit.goals.known_specs import as_rules, split_known_specs
from frugalfit.inference.spec import Spec
from frugalfit.pool import as_pool
from frugalfit.sampling import CandidateSet
from frugalfit.sampling.prices import PriceArguments, Prices
from frugalfit.sampling.profiles import anchored


@dataclass(frozen=True)
class SpaceArguments:
    """The arguments of `learn` that go with a space. They name its columns, so they hold for any of its rows."""

    space: Space
    goal: Goal | None
    known_specs: tuple[Spec, ...]
    prices: PriceArguments
    target_names: Sequence[str]

    @classmethod
    def of(
        cls, space: Space, goal: Any, after: Any, exclude: Any, prices: PriceArguments, names: Sequence[str]
    ) -> "SpaceArguments":
        """Check the user's arguments."""
        if exclude is not None:
            raise InputError("A space has no positions to exclude. Give it a rule instead, with where=.")
        for option, given in (("cost", prices.cost), ("groups", prices.groups)):
            if np.ndim(given) or (isinstance(given, str) and given not in space.columns):
                raise InputError(f"With a space, {option} is the name of a column: {', '.join(space.columns)}.")
        if after is not None and not (isinstance(after, Sample) and (after.space_pool or not len(after))):
            raise InputError("after must be the sample of an earlier call of learn on a space. Or start a campaign.")
        if after and (
            (goal is None and after.goal and after.goal.has_row_values) or (after.prices and not any(prices))
        ):
            raise InputError(
                "Going on in a space makes new rows, and their known values must be worked out anew. "
                "Pass the goal and any prices again."
            )
        if after and goal is None:
            return cls(space, after.goal, after.known_specs, prices, names)
        corner = space.frame(np.array([[factor.low for factor in space.factors]]))
        return cls(space, *split_known_specs(as_goal(goal), as_pool(corner), names), prices, names)

    def start(self, after: Sample | None, rng: np.random.Generator) -> Sample:
        """Return the sample so far, with a pool that covers the space, and with the goal and prices for that pool."""
        sample, limits = after or Sample.given([]), as_rules(self.known_specs)
        if sample.space_pool is None:
            pool = first_pool(self.space, limits, self.goal, rng)
        else:
            pool = sample.space_pool.changed(self.space, limits, rng, searched=is_searched(self.goal))
        if self.goal and self.goal.averages_pool():
            pool.require_fair()
        if origin := sample.origin:
            # Changed ranges add rows, and may add levels.
            encoded = as_pool(pool.frame[self.space.names])
            digest = fingerprint(encoded.take(sample.indices))
            origin = replace(origin, shape=encoded.shape, encoding=encoded.encoding, fingerprint=digest)
        goal, prices = self.terms(pool.frame)
        excluded = pool.ruled_out(sample.indices)
        return replace(
            sample,
            space_pool=pool,
            known_specs=self.known_specs,
            origin=origin,
            goal=goal,
            prices=prices,
            excluded=excluded,
        )

    def terms(self, frame: pl.DataFrame) -> tuple[Goal | None, Prices | None]:
        """Return the goal and the prices for a table of settings."""
        cost, groups = (frame[each].to_numpy() if isinstance(each, str) else each for each in self.prices[:2])
        goal = self.goal and self.goal.resolved(as_pool(frame), self.target_names)
        return goal, Prices.of(len(frame), cost, groups, self.prices.group_cost)

    def order(
        self,
        plan: Plan,
        sample: Sample,
        candidates: CandidateSet,
        budget: float,
        fit: Fit | None,
        rng: np.random.Generator,
    ) -> tuple[Plan, Sample]:
        """Spend the budget as `Plan.order` does. Return the plan for the grown pool too."""
        assert sample.space_pool is not None
        kept, grown = SpaceRound(sample.space_pool, self.terms, plan, sample, candidates).order(budget, fit, rng)
        return kept.plan, anchored(replace(grown, space_pool=kept.pool), kept.plan.profile)
