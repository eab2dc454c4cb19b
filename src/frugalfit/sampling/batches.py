"""Joining a batch to the rows before it, so that the weights still stand for the pool."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from frugalfit.arrays import NO_ROWS, Floats, Mask, Positions
from frugalfit.errors import InputError
from frugalfit.sampling.auto import Auto
from frugalfit.sampling.offer import Offer
from frugalfit.sampling.options import Options
from frugalfit.sampling.prices import Prices
from frugalfit.sampling.sample import Batch, Sample
from frugalfit.sampling.sampler import Draw, Sampler
from frugalfit.sampling.surveys import anchored
from frugalfit.scores import Survey
from frugalfit.threads import serial_blas


def offer_after(sample: Sample, survey: Survey, failed: Positions = NO_ROWS, paid: Positions = NO_ROWS) -> Offer:
    earlier = sample.indices[sample.drawn] if _is_one_design(sample) else NO_ROWS
    return Offer(
        survey, sample.options.p, np.union1d(sample.indices, sample.excluded), earlier, failed, sample.prices, paid
    )


def require_batches(sampler: Sampler, wish: str) -> None:
    if not sampler.has_batches:
        raise InputError(
            f"Method {sampler.name!r} draws its rows all at once, so it cannot {wish}: its theory has no batches. "
            "Use method='auto', 'pivotal', 'lewis' or 'uniform'."
        )


@serial_blas
def add_batch(sample: Sample, offer: Offer, budget: float, rng: np.random.Generator, most: float = np.inf) -> Sample:
    """`offer` is `offer_after(sample, ...)`, which many independent draws may share.

    With prices, `budget` is money, and it buys at `most` so many rows.
    """
    sampler = sample.options.method
    if len(sample):
        require_batches(sampler, "add to a sample")
    if offer.count == 0:
        raise InputError("No row is left to choose: every one is in the sample or excluded. Fit the labels you have.")
    if budget * (1 + 1e-12) < offer.cheapest:
        raise InputError(
            f"A budget of {budget:g} buys nothing: the cheapest row left costs {offer.cheapest:g}. Raise it."
        )
    if offer.prices:
        draw = sampler.draw_for_money(replace(offer, most=most), budget, rng)
        return _joined(sample, offer.survey, _merged(sample, draw, len(draw.rows)), len(draw.rows) - len(offer.earlier))
    budget = int(budget)
    if sampler.takes_everything(offer, budget):
        everything = len(sample) + offer.count
        draw = Draw(rng.permutation(offer.rows), np.ones(everything), np.zeros(everything))
        return _joined(sample, offer.survey, draw, offer.count)
    if not len(sample) and not isinstance(sampler, Auto):
        sampler.check_budget(budget, offer.survey.basis.rank)

    draw = sampler.draw(offer, budget, rng)
    return _joined(
        sample, offer.survey, _merged(sample, draw if sampler.sequential else draw.shuffled(rng), budget), budget
    )


@serial_blas
def resumed(
    survey: Survey,
    options: Options,
    indices: Positions,
    drawn: Mask,
    excluded: Positions,
    strata: Sequence[range] = (),
    prices: Prices | None = None,
) -> Sample:
    """A sample of the default method, rebuilt from its rows alone.

    Each of `strata` is a stretch of the pool that was added later and is unlike the rest. Its rows stand for it alone.
    """
    weights, variances, count = np.ones(len(indices)), np.zeros(len(indices)), int(drawn.sum())
    if count:
        draw = Auto().weigh(Offer(survey, options.p, np.union1d(indices, excluded), indices[drawn], prices=prices))
        weights[drawn], variances[drawn] = draw.weights, draw.variances
    if count and strata:
        weights[drawn] = _post_stratified(indices[drawn], weights[drawn], strata, np.union1d(indices, excluded))
        variances = weights * (weights - 1)
    batches = (Batch(Auto.name, count, count),) if count else ()
    return anchored(Sample(indices, weights, variances, drawn, batches, excluded, options, prices=prices), survey)


def cut_short(sample: Sample, survey: Survey, count: int) -> Sample:
    """The first `count` rows, for when labelling stopped inside the last batch. They stand in for the rest of it."""
    *earlier, last = sample.batches
    lost, earlier_budget = len(sample) - count, sum(batch.budget for batch in earlier)
    standing = sample.drawn[:count] & (_is_one_design(sample) | (np.arange(count) >= len(sample) - last.size))
    weights, variances = sample.weights[:count].copy(), sample.variances[:count].copy()
    if standing.any():
        factor = 1 + lost / standing.sum()
        weights[standing], variances[standing] = stretched(weights[standing], variances[standing], factor)
    elif earlier_budget:
        # Nothing of the batch is left, so the earlier rows take back the share that they gave it.
        kept = earlier_budget / (earlier_budget + last.budget)
        weights, variances = (weights - 1) / kept + 1, variances / kept**2
    rest = Batch(last.method, last.size - lost, last.budget - lost if lost < last.size else 0)
    indices, drawn = sample.indices[:count], sample.drawn[:count]
    return anchored(
        replace(sample, indices=indices, weights=weights, variances=variances, drawn=drawn, batches=(*earlier, rest)),
        survey,
    )


def stretched(weights: Floats, variances: Floats, factor: float) -> tuple[Floats, Floats]:
    """Weights and variances of rows that also stand for others lost at random, `factor` times as many in all."""
    return factor * weights, factor**2 * variances + factor * max(factor - 1, 0) * weights


def _is_one_design(sample: Sample) -> bool:
    method = sample.options.method
    return method.sequential and all(batch.method == method.name for batch in sample.batches if batch.size)


def _merged(sample: Sample, draw: Draw, budget: int) -> Draw:
    """The new rows, with the weights of all."""
    return _continued(sample, draw) if _is_one_design(sample) else _pooled(sample, draw, budget)


def _continued(sample: Sample, draw: Draw) -> Draw:
    """A sequential draw begins with the earlier drawn rows, weighted anew."""
    rows = draw.rows[sample.drawn.sum() :]
    drawn = np.r_[sample.drawn, np.ones(len(rows), bool)]
    weights, variances = np.ones(len(drawn)), np.zeros(len(drawn))
    weights[drawn], variances[drawn] = draw.weights, draw.variances
    return Draw(rows, weights, variances)


def _pooled(sample: Sample, draw: Draw, budget: int) -> Draw:
    """Average two unbiased estimates of the pool's loss: the earlier one, and the known rows plus this batch."""
    share = budget / (sum(batch.budget for batch in sample.batches) + budget)
    weights = np.r_[(1 - share) * (sample.weights - 1) + 1, share * draw.weights]
    variances = np.r_[(1 - share) ** 2 * sample.variances, share**2 * draw.variances]
    return replace(draw, weights=weights, variances=variances)


def _joined(sample: Sample, survey: Survey, draw: Draw, budget: int) -> Sample:
    grown = replace(
        sample,
        indices=np.r_[sample.indices, draw.rows],
        weights=draw.weights,
        variances=draw.variances,
        drawn=np.r_[sample.drawn, np.ones(len(draw.rows), bool)],
        batches=(*sample.batches, Batch(sample.options.method.name, len(draw.rows), budget)),
        penalty=draw.penalty,
    )
    return anchored(grown, survey)


def _post_stratified(rows: Positions, weights: Floats, strata: Sequence[range], taken: Positions) -> Floats:
    """Each row stands for itself, and for a share of its own stratum's other rows. The rest form one more stratum."""
    others, rest = weights - 1, np.ones(len(rows), bool)
    remaining = others.sum()
    for stratum in strata:
        if (inside := (stratum.start <= rows) & (rows < stratum.stop)).any():
            untaken = len(stratum) - np.sum((stratum.start <= taken) & (taken < stratum.stop))
            others[inside] *= untaken / max(others[inside].sum(), 1e-300)
            rest, remaining = rest & ~inside, remaining - untaken
    others[rest] *= max(remaining, 0) / max(others[rest].sum(), 1e-300)
    return 1 + others
