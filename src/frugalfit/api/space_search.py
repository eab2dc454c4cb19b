"""A round of a search that may order any setting of a space, and not only the rows of its pool.

Goals choose among the rows of a pool. So the round adds many settings to the pool for a moment, lets the goal choose,
and does so again nearer to its choices. Only the rows that it chose in the end stay. No goal needs code of its own.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np
import polars as pl

from frugalfit.api.plan import Plan
from frugalfit.api.sample import Sample
from frugalfit.arrays import Block, Floats, Positions, stack
from frugalfit.factors.neighbours import Neighbours
from frugalfit.factors.space import Space
from frugalfit.factors.space_pool import SpacePool
from frugalfit.fitting import Fit
from frugalfit.geometry import PoolProfile
from frugalfit.goals import Goal
from frugalfit.goals.ranking import PoolPosterior
from frugalfit.limits import MAX_CANDIDATES
from frugalfit.pool import ArrayPool, Pool, as_pool
from frugalfit.sampling import CandidateSet
from frugalfit.sampling.design import Choice
from frugalfit.sampling.prices import Prices
from frugalfit.sampling.profiles import anchored
from frugalfit.threads import serial_blas

Terms: TypeAlias = Callable[[pl.DataFrame], tuple[Goal | None, Prices | None]]
"""From a table of settings to the goal and the prices for it. Either may hold a value for each row."""

# Each pass tries so many moves, from the shortest to the longest as shares of the ranges. The sizes are a rule of thumb.
_PASSES = ((1500, 0.02, 0.4), (700, 0.005, 0.1))
# Moves start from the rows that were chosen in the pass before, and from this many of the goal's best rows.
_BEST_ROWS = 5


def is_searched(goal: Goal | type[Goal] | None) -> bool:
    """Say whether this goal looks anywhere within a space. Any other gets a fixed pool."""
    return goal is not None and not goal.covers_pool and not goal.averages_pool()


def first_pool(space: Space, limits: list[str], goal: Goal | type[Goal] | None, rng: np.random.Generator) -> SpacePool:
    """Draw the pool that a goal starts with."""
    is_fair, size = (goal.averages_pool(), goal.pool_size) if goal else (False, None)
    return SpacePool.of(space, limits, rng, fair=is_fair, searched=is_searched(goal), size=size)


@dataclass(frozen=True)
class SpaceRound:
    """What a round starts from: a space's pool, and the plan, the sample and the candidates for that pool."""

    pool: SpacePool
    terms: Terms
    plan: Plan
    sample: Sample
    candidates: CandidateSet

    @serial_blas
    def order(
        self, budget: float, fit: Fit | None, rng: np.random.Generator, within: Space | None = None
    ) -> tuple["SpaceRound", Sample]:
        """Spend the budget. Return this round with the new settings appended, and the sample with the order added.

        New settings are taken from `within`, such as a part of the space from `Space.at`. By default it is the whole.
        """
        if not is_searched(self.plan.goal) or self.pool.ranges.has_distributions:
            return self, self.plan.order(self.sample, self.candidates, budget, fit, rng)
        space = within or self.pool.space
        start = replace(self, plan=replace(self.plan, goal=self.plan.goal.in_space()))
        return start._stocked(space, budget, rng)._search(space, budget, fit, rng)

    def _stocked(self, space: Space, budget: float, rng: np.random.Generator) -> "SpaceRound":
        """Add rows if the order would leave too few, so that the pool runs out only when the space does."""
        wanted = 2 * self.candidates.expected_labels(budget)
        if self.candidates.count >= wanted:
            return self
        drawn = space.draw(min(len(self.pool.frame) + wanted, MAX_CANDIDATES), rng, corners=False)
        return self.with_rows(self.pool.lacking(drawn).head(wanted))

    def _search(
        self, space: Space, budget: float, fit: Fit | None, rng: np.random.Generator
    ) -> tuple["SpaceRound", Sample]:
        grown = self.plan.order(self.sample, self.candidates, budget, fit, rng)
        is_aimed = len(grown.new) and grown.design.batches[-1].choice == Choice.TARGETED
        if not (fit and is_aimed):
            return self, grown
        wider, moves, best = self, Neighbours(space, rng), self._best_rows(fit)
        for count, shortest, longest in _PASSES:
            centres = space.points(wider.pool.frame[np.r_[grown.new, best]])
            nearby = space.frame(moves.around(centres, count, shortest, longest))
            chosen = wider.pool.frame[grown.new]
            wider = self.with_rows(self.pool.lacking(pl.concat([chosen, nearby], how="vertical_relaxed")))
            grown = wider.plan.order(wider.sample, wider.candidates, budget, fit, rng)
        return self.keeping_order(wider, grown)

    def keeping_order(self, wider: "SpaceRound", grown: Sample) -> tuple["SpaceRound", Sample]:
        """Append to this round only those rows of a `wider` one that were ordered, and renumber the sample to match."""
        is_new = grown.new >= len(self.pool.frame)
        kept = self.with_rows(wider.pool.frame[grown.new[is_new]])
        positions = np.where(is_new, len(self.pool.frame) + np.cumsum(is_new) - 1, grown.new)
        indices, goal, prices = np.r_[self.sample.indices, positions], kept.sample.goal, kept.sample.prices
        return kept, anchored(replace(grown, indices=indices, goal=goal, prices=prices), kept.plan.profile)

    def with_rows(self, rows: pl.DataFrame) -> "SpaceRound":
        """Return the round with these settings appended to the pool, as more candidates."""
        if rows.is_empty():
            return self
        pool, old = self.pool.extended(rows), self.plan.profile
        added = as_pool(rows, old.pool.encoding).take(np.arange(len(rows)))
        encoded = _pool_like(old.pool, stack([old.pool.take(np.arange(len(old.pool))), added]))
        profile = PoolProfile(encoded, old.intercept, old.features, old.seed)
        profile.scaled_by, profile.settings_near = old.scaled_by, partial(_settings_near, pool, encoded)
        goal, prices = self.terms(pool.frame)
        return SpaceRound(
            pool,
            self.terms,
            replace(self.plan, profile=profile, goal=(goal or self.plan.goal).in_space(), prices=prices),
            replace(self.sample, goal=goal, prices=prices),
            replace(self.candidates, profile=profile, prices=prices),
        )

    def _best_rows(self, fit: Fit) -> Positions:
        posterior = PoolPosterior(fit, self.plan.profile.pool, True, self.sample.excluded)
        return self.plan.goal.rank(posterior, _BEST_ROWS).positions


def scale_by_cover(profile: PoolProfile, pool: SpacePool) -> PoolProfile:
    """Make a profile take its scales from the rows that cover the space, so that a search's own cannot distort them."""
    profile.is_fair_draw = pool.stands_for_space
    if profile.is_fair_draw:  # Every row covers the space, and a copy of a large pool would double the memory.
        return profile
    cover = _pool_like(profile.pool, profile.pool.take(pool.cover))
    profile.scaled_by = PoolProfile(cover, profile.intercept, profile.features, profile.seed)
    profile.settings_near = partial(_settings_near, pool, profile.pool)
    return profile


def _settings_near(pool: SpacePool, encoded: Pool, position: int) -> tuple[Block, dict[str, Floats]] | None:
    """Make the moves from one row that a round would try. A fixed seed makes an answer depend on the labels alone."""
    space, moves = pool.space, Neighbours(pool.space, np.random.default_rng(0))
    centre = space.points(pool.frame[[position]])
    rows = pool.lacking(space.frame(np.vstack([moves.around(centre, *each) for each in _PASSES])))
    if rows.is_empty():
        return None
    return as_pool(rows, encoded.encoding).take(np.arange(len(rows))), {each.name: each.to_numpy() for each in rows}


def _pool_like(pool: Pool, rows: Block) -> Pool:
    made = ArrayPool(rows)
    made.encoding, made.rounding = pool.encoding, pool.rounding
    return made
