"""Joining a batch to the rows before it, so that the weights still stand for the pool."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from frugalfit.arrays import NO_ROWS, Mask, Positions
from frugalfit.errors import InputError
from frugalfit.sampling.auto import Auto
from frugalfit.sampling.design import Batch, Choice, Design
from frugalfit.sampling.offer import Offer
from frugalfit.sampling.profiles import anchored
from frugalfit.sampling.sample import Sample
from frugalfit.sampling.sampler import Draw, Sampler
from frugalfit.scores import PoolProfile
from frugalfit.threads import serial_blas


def offer_after(sample: Sample, profile: PoolProfile, failed: Positions = NO_ROWS, paid: Positions = NO_ROWS) -> Offer:
    earlier = sample.indices[sample.design.fair] if _is_one_design(sample) else NO_ROWS
    return Offer(
        profile, sample.options.p, np.union1d(sample.indices, sample.excluded), earlier, failed, sample.prices, paid
    )


def require_batches(sampler: Sampler, wish: str) -> None:
    if not sampler.has_batches:
        raise InputError(
            f"Method {sampler.name!r} draws its rows all at once, so it cannot {wish}: its theory has no batches. "
            "Use method='auto', 'pivotal', 'lewis' or 'uniform'."
        )


def check_affordable(offer: Offer, budget: float) -> None:
    if offer.count == 0:
        raise InputError("No row is left to choose: every one is in the sample or excluded. Fit the labels you have.")
    if budget * (1 + 1e-12) < offer.cheapest:
        raise InputError(
            f"A budget of {budget:g} buys nothing: the cheapest row left costs {offer.cheapest:g}. Raise it."
        )


@serial_blas
def add_batch(sample: Sample, offer: Offer, budget: float, rng: np.random.Generator, goal: str) -> Sample:
    """A fair batch by the sample's own method. With prices, `budget` is money."""
    sampler, design = sample.options.method, sample.design
    if len(sample):
        require_batches(sampler, "add to a sample")
    choice = Choice.BALANCED if sampler.sequential else Choice.DRAWN
    if not offer.prices and sampler.takes_everything(offer, int(budget)):
        batch, size = Batch(choice, offer.count, sampler.name, goal, offer.count), len(sample) + offer.count
        whole = Design((*design.batches, batch), np.ones(size), np.zeros(size))
        return grown(replace(sample, penalty=None), offer.profile, rng.permutation(offer.rows), whole)
    if offer.prices:
        draw = sampler.draw_for_money(offer, budget, rng)
    else:
        if not len(sample) and not sampler.sequential:
            sampler.check_budget(int(budget), offer.profile.basis.rank)
        draw = sampler.draw(offer, int(budget), rng)
        draw = draw if sampler.sequential else draw.shuffled(rng)
    rows = draw.rows[len(offer.earlier) :]
    chances = 1 / draw.weights if draw.is_by_inclusion and choice is Choice.DRAWN else None
    batch = Batch(choice, len(rows), sampler.name, goal, len(rows) if offer.prices else int(budget), chances)
    if _is_one_design(sample):
        design = balanced((*design.batches, batch), np.r_[design.fair, np.ones(len(rows), bool)], draw)
    else:
        design = design.pooled(batch, draw.weights, draw.variances)
    return grown(replace(sample, penalty=draw.penalty), offer.profile, rows, design)


def add_survey(
    sample: Sample, offer: Offer, budget: float, drawing: Callable[[], Draw], rng: np.random.Generator, goal: str
) -> Sample:
    """A batch that a goal draws with known chances, unless the user has named a method."""
    if not isinstance(sample.options.method, Auto) or (not offer.prices and budget >= offer.count):
        return add_batch(sample, offer, budget, rng, goal)
    draw, profile = drawing(), offer.profile
    if not len(draw.rows):
        # The money did not reach the row that was drawn. What it does reach is no fair sample.
        return add_chosen(sample, profile, offer.rows[[offer.row_prices.argmin()]], Choice.TARGETED, goal)
    batch = Batch(Choice.DRAWN, len(draw.rows), Auto.name, goal, len(draw.rows), 1 / draw.weights)
    return grown(sample, profile, draw.rows, sample.design.pooled(batch, draw.weights, draw.variances))


def add_chosen(sample: Sample, profile: PoolProfile, rows: Positions, choice: Choice, goal: str) -> Sample:
    """A batch that the labels so far have chosen."""
    design = sample.design.with_certain(Batch(choice, len(rows), Auto.name, goal))
    return grown(sample, profile, rows, design) if len(rows) else sample


def grown(sample: Sample, profile: PoolProfile, rows: Positions, design: Design) -> Sample:
    return anchored(replace(sample, indices=np.r_[sample.indices, rows], design=design), profile)


def cut_short(sample: Sample, profile: PoolProfile, count: int) -> Sample:
    return anchored(replace(sample, indices=sample.indices[:count], design=sample.design.cut_short(count)), profile)


def _is_one_design(sample: Sample) -> bool:
    method, design = sample.options.method, sample.design
    return method.sequential and design.methods <= {method.name} and not design.rows(Choice.DRAWN).any()


def balanced(batches: tuple[Batch, ...], fair: Mask, draw: Draw) -> Design:
    """A sequential draw weighs all the fair rows anew."""
    weights, variances = np.ones(len(fair)), np.zeros(len(fair))
    weights[fair], variances[fair] = draw.weights, draw.variances
    return Design(batches, weights, variances)
