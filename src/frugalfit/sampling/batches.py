"""Joining a batch to the rows before it, so that the weights still stand for the pool."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from frugalfit.arrays import NO_ROWS, Mask, Positions
from frugalfit.errors import InputError
from frugalfit.geometry import PoolProfile
from frugalfit.sampling.auto import Auto
from frugalfit.sampling.candidate_set import CandidateSet
from frugalfit.sampling.design import Batch, Choice, Design
from frugalfit.sampling.profiles import anchored
from frugalfit.sampling.sampler import Draw, Sampler
from frugalfit.sampling.selection import AnySelection, Selection
from frugalfit.threads import serial_blas


def candidates_after(
    sample: Selection, profile: PoolProfile, failed: Positions = NO_ROWS, paid: Positions = NO_ROWS
) -> CandidateSet:
    """Return the candidates for the sample's next batch. `failed` and `paid` are as in `CandidateSet`."""
    earlier = sample.indices[sample.design.non_adaptive] if _is_one_design(sample) else NO_ROWS
    return CandidateSet(
        profile, sample.options.p, np.union1d(sample.indices, sample.excluded), earlier, failed, sample.prices, paid
    )


def require_batches(sampler: Sampler, action: str) -> None:
    """Refuse a method that cannot draw in batches. `action` says in the message what needed them."""
    if not sampler.has_batches:
        raise InputError(
            f"Method {sampler.name!r} draws its rows all at once, so it cannot {action}. "
            "Use method='auto', 'pivotal', 'lewis' or 'uniform'."
        )


def check_affordable(candidates: CandidateSet, budget: float) -> None:
    """Refuse a batch if no candidate is left, or if the budget cannot buy even the cheapest."""
    if candidates.count == 0:
        raise InputError("No row is left to choose: every one is in the sample or excluded. Fit the labels you have.")
    if budget * (1 + 1e-12) < candidates.cheapest:
        raise InputError(
            f"A budget of {budget:g} buys nothing: the cheapest row left costs {candidates.cheapest:g}. Raise it."
        )


@serial_blas
def add_batch(
    sample: AnySelection, candidates: CandidateSet, budget: float, rng: np.random.Generator, goal: str
) -> AnySelection:
    """Append a non-adaptive batch that the sample's own method draws. With prices, `budget` is money."""
    sampler, design = sample.options.method, sample.design
    if len(sample):
        require_batches(sampler, "add to a sample")
    choice = Choice.BALANCED if sampler.sequential else Choice.DRAWN
    if not candidates.prices and sampler.takes_everything(candidates, int(budget)):
        size = len(sample) + candidates.count
        batch = Batch(choice, candidates.count, sampler.name, goal, candidates.count)
        whole = Design((*design.batches, batch), np.ones(size), np.zeros(size))
        return grown(replace(sample, penalty=None), candidates.profile, rng.permutation(candidates.rows), whole)
    if candidates.prices:
        draw = sampler.draw_for_money(candidates, budget, rng)
    else:
        if not len(sample) and not sampler.sequential:
            sampler.check_budget(int(budget), candidates.profile.basis.rank)
        draw = sampler.draw(candidates, int(budget), rng)
        draw = draw if sampler.sequential else draw.shuffled(rng)
    rows = draw.rows[len(candidates.earlier) :]
    probabilities = 1 / draw.weights if draw.is_by_inclusion and choice is Choice.DRAWN else None
    batch = Batch(choice, len(rows), sampler.name, goal, len(rows) if candidates.prices else int(budget), probabilities)
    if _is_one_design(sample):
        design = balanced((*design.batches, batch), np.r_[design.non_adaptive, np.ones(len(rows), bool)], draw)
    else:
        design = design.pooled(batch, draw.weights, draw.variances)
    return grown(replace(sample, penalty=draw.penalty), candidates.profile, rows, design)


def add_survey(
    sample: AnySelection,
    candidates: CandidateSet,
    budget: float,
    drawing: Callable[[], Draw],
    rng: np.random.Generator,
    goal: str,
) -> AnySelection:
    """Append the probability sample that a goal's `drawing` function makes.

    If the user has named a method, or the budget covers every candidate, the batch is that of `add_batch` instead.
    """
    if not isinstance(sample.options.method, Auto) or (not candidates.prices and budget >= candidates.count):
        return add_batch(sample, candidates, budget, rng, goal)
    draw, profile = drawing(), candidates.profile
    if not len(draw.rows):
        # The money did not reach the row that was drawn. The cheapest row is bought, and stands only for itself.
        return add_chosen(sample, profile, candidates.rows[[candidates.row_prices.argmin()]], Choice.TARGETED, goal)
    batch = Batch(Choice.DRAWN, len(draw.rows), Auto.name, goal, len(draw.rows), 1 / draw.weights)
    return grown(sample, profile, draw.rows, sample.design.pooled(batch, draw.weights, draw.variances))


def add_chosen(sample: AnySelection, profile: PoolProfile, rows: Positions, choice: Choice, goal: str) -> AnySelection:
    """Append rows that were picked in the light of earlier labels. Each has weight 1."""
    design = sample.design.with_certain(Batch(choice, len(rows), Auto.name, goal))
    return grown(sample, profile, rows, design) if len(rows) else sample


def grown(sample: AnySelection, profile: PoolProfile, rows: Positions, design: Design) -> AnySelection:
    """Append rows to the sample. `design` must cover both the old rows and the new."""
    return anchored(replace(sample, indices=np.r_[sample.indices, rows], design=design), profile)


def cut_short(sample: AnySelection, profile: PoolProfile, count: int) -> AnySelection:
    """Keep only the sample's first `count` rows, for when labelling stopped inside a batch."""
    return anchored(replace(sample, indices=sample.indices[:count], design=sample.design.cut_short(count)), profile)


def _is_one_design(sample: Selection) -> bool:
    """Say whether all the non-adaptive rows came from one sequential method, whose design the next batch can continue."""
    method, design = sample.options.method, sample.design
    return method.sequential and design.methods <= {method.name} and not design.rows(Choice.DRAWN).any()


def balanced(batches: tuple[Batch, ...], non_adaptive: Mask, draw: Draw) -> Design:
    """Return the design in which the non-adaptive rows have the weights of a sequential `draw`, and all others have
    weight 1.
    """
    weights, variances = np.ones(len(non_adaptive)), np.zeros(len(non_adaptive))
    weights[non_adaptive], variances[non_adaptive] = draw.weights, draw.variances
    return Design(batches, weights, variances)
