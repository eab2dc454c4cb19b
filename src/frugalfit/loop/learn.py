"""Choose rows, buy their labels and fit, in one call."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from frugalfit.arguments import check_count
from frugalfit.arrays import Floats, Seed
from frugalfit.errors import InputError
from frugalfit.fitting.fit import fit
from frugalfit.fitting.model import Model
from frugalfit.loop.purchase import Oracle, Purchase
from frugalfit.loop.stopping import Goal
from frugalfit.losses import Link, as_link
from frugalfit.models.labels import as_labels, check_finite, failed_rows
from frugalfit.models.penalty import check_penalty
from frugalfit.progress import progress_bar
from frugalfit.sampling import Sample, Sampler
from frugalfit.sampling.options import INHERIT
from frugalfit.sampling.selection import add_batch, offer_after, prepare, require_batches

logger = logging.getLogger("frugalfit")


def learn(
    X: Any,
    oracle: Oracle,
    budget: int | None = None,
    *,
    epsilon: float | None = None,
    confidence: float = 0.9,
    batch_size: int = 32,
    after: Sample | None = None,
    labels: ArrayLike | None = None,
    method: str | Sampler | None = None,
    p: float | None = None,
    intercept: bool | None = None,
    features: Any = INHERIT,
    exclude: ArrayLike | None = None,
    link: str | Link = "identity",
    penalty: float | str = "auto",
    rng: Seed = None,
) -> Model:
    """`select`, ask the oracle, and `fit`, until the budget is spent or the bound is within epsilon.

    The other options are those of `select` and `fit`. `Model.stop_reason` says why it stopped. Any exception,
    Ctrl-C included, carries the labels paid for as `.sample` and `.labels`.

    Args:
        X: The pool.
        oracle: Given an array of row positions, returns their labels, with NaN for any that fail.
            It is never asked twice for a row.
        budget: The most new rows to ask for, failed ones included. Without it, the cap is 10 d / epsilon.
        epsilon: Stop once the loss is within 1 + epsilon of the all-label fit's.
        confidence: How sure to be of that.
        batch_size: The most rows in one call of the oracle.
        after: A sample to go on from: an earlier model's, an exception's, or `Sample.given`.
        labels: The labels of `after`.
    """
    if not callable(oracle):
        raise InputError("oracle must be a function from row positions to labels, such as lambda rows: y[rows].")
    batch_size, link, generator = check_count("batch_size", batch_size), as_link(link), np.random.default_rng(rng)
    check_penalty(penalty)
    sample = prepare(X, method, p, intercept, features, exclude, after, generator)
    assert sample.survey is not None
    purchase = Purchase(sample, _earlier_labels(sample, labels), oracle, batch_size, link)
    goal = Goal.of(budget, epsilon, confidence, sample.survey.basis.rank)
    if goal.epsilon is not None:
        require_batches(sample.options.method, "go on until epsilon is reached")
    if goal.is_capped:
        logger.warning("frugalfit will buy at most %d labels. Pass budget to change that.", goal.budget)
    with purchase.safeguarded():
        return _pursue(goal, purchase, partial(fit, sample.survey.pool, link=link, penalty=penalty), generator)


def _earlier_labels(sample: Sample, labels: ArrayLike | None) -> Floats:
    if labels is None and len(sample):
        raise InputError("after needs its labels. Pass them as labels=, in the order of after.indices.")
    if labels is not None and not len(sample) and np.size(labels):
        raise InputError("labels needs its rows. Pass them as after=Sample.given(positions).")
    values = as_labels("labels", [] if labels is None else labels, len(sample))
    check_finite("labels", values, sample.indices)
    return values


def _pursue(
    goal: Goal, purchase: Purchase, refit: Callable[[Sample, Floats], Model], rng: np.random.Generator
) -> Model:
    start, spent = len(purchase.sample), 0
    with progress_bar("Labelling", goal.budget) as update:
        while True:
            sample, labels = purchase.sample, purchase.labels
            offer = replace(offer_after(sample), failed=failed_rows(sample, labels))
            model = refit(sample, labels) if goal.epsilon is not None and not np.isnan(labels).all() else None
            targets = model.uncertainties if model else []
            if len(sample) and (stop := goal.verdict(targets, spent, offer.count)):
                return replace(model or refit(sample, labels), stop_reason=stop)
            if spent and not model:
                raise InputError(
                    f"All of the first {spent} labels failed. Check the oracle, then go on from this exception."
                )
            batch = add_batch(sample, goal.next_batch(targets, spent), rng, offer)
            note = "" if goal.epsilon is None else goal.describe(targets)
            purchase.buy(batch, lambda labelled: update(labelled - start, note))  # noqa: B023  (called before note changes)
            # Without epsilon one batch spends the budget, even if a method that repeats draws asks for fewer rows.
            spent = goal.budget if goal.epsilon is None else len(batch) - start
