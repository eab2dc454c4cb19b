"""Plates in a campaign on ranges. Its pool may have no two rows at one temperature, so the rows are made to order."""

from dataclasses import replace

import numpy as np
import polars as pl

from frugalfit.api.sample import Sample
from frugalfit.api.space_search import SpaceRound
from frugalfit.campaign.plates import PlateRule
from frugalfit.factors.neighbours import Neighbours
from frugalfit.factors.space import Space
from frugalfit.fitting import Fit
from frugalfit.sampling.design import Choice

# These limit the cost. So many settings are compared, each on so many rows for every one that the order needs.
_SETTINGS, _ROWS_PER_LABEL = 6, 20
# An order's own rows are carried to each setting with moves of these lengths, as shares of the ranges.
_SHORTEST, _LONGEST = 0.003, 0.2


def order_on_plate(
    start: SpaceRound, rule: PlateRule, budget: float, fit: Fit | None, rng: np.random.Generator
) -> tuple[SpaceRound, Sample]:
    """Do what `SpaceRound.order` does, within one plate.

    The settings to compare are those of the rows that the goal would order if they did not have to be the same.
    """
    space, count = start.pool.space.at(rule.at), _ROWS_PER_LABEL * start.candidates.expected_labels(budget)
    same = [space.factor(name).name for name in rule.same]
    wider = _with_rows(start, [space.draw(count, rng)]) if rule.at else start
    if same:
        free = _confined(wider, replace(rule, same=()), budget, fit, rng) if rule.at else wider
        after, grown = free.order(budget, fit, rng, space)
        preferred = after.pool.frame[grown.new]
        settings = preferred[same].unique(maintain_order=True).head(_SETTINGS).to_dicts()
        wider = _with_rows(start, [_rows_within(space.at(each), preferred, count, rng) for each in settings])
    wider = _confined(wider, rule, budget, fit, rng)
    chosen = wider.pool.frame[wider.candidates.rows[:1]]
    after, grown = wider.order(budget, fit, rng, space.at({name: chosen[name][0] for name in same}))
    kept, grown = start.keeping_order(after, grown)
    *earlier, last = grown.design.batches
    if last.choice == Choice.DRAWN and len(grown.new):
        # Most of the rows that the order was drawn from are gone. It now stands for those of its plate that stay.
        plates = rule.plates(kept.pool.frame.get_column)
        share = last.size / np.sum(plates[kept.candidates.rows] == plates[grown.new[0]])
        batches = (*earlier, replace(last, chances=np.full(last.size, share)))
        grown = replace(grown, design=replace(grown.design, batches=batches))
    return kept, grown


def _rows_within(space: Space, preferred: pl.DataFrame, count: int, rng: np.random.Generator) -> pl.DataFrame:
    """Return rows that span the space, and as many that are as near to the `preferred` ones as it allows."""
    near = Neighbours(space, rng).around(space.points(preferred), count, _SHORTEST, _LONGEST)
    return pl.concat([space.draw(count, rng), space.frame(near)], how="vertical_relaxed")


def _with_rows(start: SpaceRound, frames: list[pl.DataFrame]) -> SpaceRound:
    return start.with_rows(start.pool.lacking(pl.concat(frames, how="vertical_relaxed")))


def _confined(
    round_: SpaceRound, rule: PlateRule, budget: float, fit: Fit | None, rng: np.random.Generator
) -> SpaceRound:
    plates = rule.plates(round_.pool.frame.get_column)
    return replace(
        round_, candidates=rule.confined(plates, round_.plan, round_.sample, round_.candidates, budget, fit, rng)
    )
