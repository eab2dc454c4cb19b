"""Choosing a batch of rows, and joining it to the batches before."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from frugalfit.arguments import check_count, check_positions
from frugalfit.arrays import NO_ROWS, Floats, Mask, Positions, Seed
from frugalfit.errors import InputError
from frugalfit.sampling.auto import Auto
from frugalfit.sampling.offer import Offer
from frugalfit.sampling.options import INHERIT, Options
from frugalfit.sampling.sample import Origin, Sample
from frugalfit.sampling.sampler import Draw, Sampler
from frugalfit.scores import Survey
from frugalfit.threads import serial_blas


def select(
    X: Any,
    budget: int,
    *,
    method: str | Sampler | None = None,
    p: float | None = None,
    intercept: bool | None = None,
    features: Any = INHERIT,
    exclude: ArrayLike | None = None,
    after: Sample | None = None,
    rng: Seed = None,
) -> Sample:
    """Choose which rows to label. No label is seen.

    `method`, `p`, `intercept` and `features` default to those of `after`, else to "auto", 2, True and none.

    Args:
        X: The pool: an array, a sparse matrix, a data frame, a Dask collection or the result of `open_pool`.
        budget: The most rows to choose. If it covers every row on offer, all are chosen.
        method: A name, or an object from `frugalfit.sampling`.
        p: The loss will be the sum of |residual|^p.
        intercept: Whether the model will have a constant term.
        features: `Polynomial(degree)`, or a scikit-learn transformer, of which a copy is fitted on X.
        exclude: Positions that cannot be labelled. Later batches remember them. The model is still for all of X.
        after: A sample to add `budget` more rows to.
        rng: A seed or a NumPy Generator.
    """
    budget, generator = check_count("budget", budget), np.random.default_rng(rng)
    return add_batch(prepare(X, method, p, intercept, features, exclude, after, generator), budget, generator)


@serial_blas
def prepare(
    X: Any,
    method: str | Sampler | None,
    p: float | None,
    intercept: bool | None,
    features: Any,
    exclude: ArrayLike | None,
    after: Sample | None,
    rng: np.random.Generator,
) -> Sample:
    """Check the arguments and survey the pool: the sample so far, ready for its next batch."""
    if after is not None and not isinstance(after, Sample):
        raise InputError("after must be a Sample. For rows that you labelled beforehand, pass Sample.given(positions).")
    sample = Sample.given([]) if after is None else after
    pool = sample.pool_of(X)
    options = sample.options.changed(pool, method, p, intercept, features)
    excluded = np.union1d(
        sample.excluded, NO_ROWS if exclude is None else check_positions("exclude", exclude, len(pool))
    )
    seed = int(rng.integers(2**53)) if sample.seed is None else sample.seed
    survey = sample.survey_of(pool, options, seed)
    origin = sample.origin or Origin.of(survey, sample.indices)
    return replace(sample, excluded=excluded, options=options, seed=seed, origin=origin, survey=survey)


@serial_blas
def resumed(survey: Survey, options: Options, indices: Positions, drawn: Mask, excluded: Positions) -> Sample:
    """A prepared sample of the default method, rebuilt from its rows alone."""
    weights, variances = np.ones(len(indices)), np.zeros(len(indices))
    if drawn.any():
        draw = Auto().weigh(Offer(survey, options.p, np.union1d(indices, excluded), indices[drawn]))
        weights[drawn], variances[drawn] = draw.weights, draw.variances
    return Sample(
        indices,
        weights,
        variances,
        drawn,
        spent=int(drawn.sum()),
        sequential=True,
        excluded=excluded,
        options=options,
        seed=survey.seed,
        origin=Origin.of(survey, indices),
        survey=survey,
    )


def offer_after(sample: Sample) -> Offer:
    assert sample.survey is not None
    earlier = sample.indices[sample.drawn] if _continues(sample) else NO_ROWS
    return Offer(sample.survey, sample.options.p, np.union1d(sample.indices, sample.excluded), earlier)


def require_batches(sampler: Sampler, wish: str) -> None:
    if not sampler.has_batches:
        raise InputError(
            f"Method {sampler.name!r} draws its rows all at once, so it cannot {wish}: its theory has no batches. "
            "Use method='auto', 'pivotal', 'lewis' or 'uniform'."
        )


@serial_blas
def add_batch(sample: Sample, budget: int, rng: np.random.Generator, offer: Offer | None = None) -> Sample:
    """Add to a prepared sample. Pass `offer_after(sample)` to share its scores among many independent draws."""
    sampler, offer = sample.options.method, offer or offer_after(sample)
    if len(sample):
        require_batches(sampler, "add to a sample")
    if offer.count == 0:
        raise InputError("No row is left to choose: every one is in the sample or excluded. Fit the labels you have.")
    if sampler.takes_everything(offer, budget):
        everything = len(sample) + offer.count
        return _joined(sample, rng.permutation(offer.rows), np.ones(everything), np.zeros(everything), offer.count)
    if not len(sample):
        sampler.check_budget(budget, offer.survey.basis.rank)

    draw = sampler.draw(offer, budget, rng)
    draw = draw if sampler.sequential else draw.shuffled(rng)
    if _continues(sample):
        drawn = np.r_[sample.drawn, np.ones(len(draw.rows) - len(offer.earlier), bool)]
        weights, variances = np.ones(len(drawn)), np.zeros(len(drawn))
        weights[drawn], variances[drawn] = draw.weights, draw.variances
        return _joined(sample, draw.rows[len(offer.earlier) :], weights, variances, budget)
    return replace(_joined(sample, draw.rows, *_pooled(sample, draw, budget), budget), penalty=draw.penalty)


def _continues(sample: Sample) -> bool:
    return sample.options.method.sequential and (sample.sequential or not sample.drawn.any())


def _pooled(sample: Sample, draw: Draw, budget: int) -> tuple[Floats, Floats]:
    """Average two unbiased estimates of the pool's loss: the earlier one, and the known rows plus this batch."""
    share = budget / (sample.spent + budget)
    weights = np.r_[(1 - share) * (sample.weights - 1) + 1, share * draw.weights]
    return weights, np.r_[(1 - share) ** 2 * sample.variances, share**2 * draw.variances]


def _joined(sample: Sample, rows: Positions, weights: Floats, variances: Floats, budget: int) -> Sample:
    assert sample.survey is not None
    indices = np.r_[sample.indices, rows]
    return replace(
        sample,
        indices=indices,
        weights=weights,
        variances=variances,
        drawn=np.r_[sample.drawn, np.ones(len(rows), bool)],
        last_batch=len(rows),
        spent=sample.spent + budget,
        sequential=_continues(sample),
        origin=Origin.of(sample.survey, indices),
        penalty=None,
    )
