"""Choosing a batch of rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from frugalfit.alignment import check_row_order, row_index
from frugalfit.api.model import Model
from frugalfit.api.plan import Plan
from frugalfit.api.sample import Sample
from frugalfit.arguments import LossName, MethodName, check_positions
from frugalfit.arrays import NO_ROWS, Seed
from frugalfit.errors import InputError
from frugalfit.factors import is_space
from frugalfit.fitting.config import ModelConfig
from frugalfit.fitting.estimation import fit_sample
from frugalfit.geometry import PoolProfile
from frugalfit.goals import as_goal
from frugalfit.goals.known_specs import breaks_known_specs, none_meets, split_known_specs
from frugalfit.models.labels import earlier_labels, failed_rows, label_names, numbers_of
from frugalfit.models.reading import pool_and_options
from frugalfit.sampling.batches import candidates_after
from frugalfit.sampling.options import INHERIT, OptionChanges
from frugalfit.sampling.prices import PriceArguments, Prices, check_budget
from frugalfit.sampling.profiles import anchored, pool_for, profile_for
from frugalfit.sampling.sampler import Sampler
from frugalfit.threads import serial_blas


def select(
    X: Any,
    budget: float,
    *,
    method: MethodName | Sampler | None = None,
    p: float | None = None,
    loss: LossName | None = None,
    intercept: bool | None = None,
    features: Any = INHERIT,
    exclude: ArrayLike | None = None,
    cost: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    group_cost: float | None = None,
    goal: Any = None,
    after: Sample | None = None,
    labels: ArrayLike | None = None,
    rng: Seed = None,
) -> Sample:
    """Choose which rows to label.

    `method`, `p`, `loss`, `intercept` and `features` default to those of `after`, else to "auto", least squares,
    True and none.

    Args:
        X: The pool: an array, a sparse matrix, a data frame, a Dask collection or the result of `open_pool`.
        budget: The most rows to choose, or with `cost` or `groups` the most money to spend.
            If it covers every row on offer, all are chosen.
        method: A name, or an object from `frugalfit.sampling`.
        p: The loss will be the sum of |residual|^p.
        loss: "logistic" or "poisson", in place of `p`.
        intercept: Whether the model will have a constant term.
        features: `Polynomial(degree)`, or a scikit-learn transformer, of which a copy is fitted on X.
        exclude: Positions that cannot be labelled. Later batches remember them. The model is still for all of X.
        cost: Each row's price. By default 1. Later batches remember the prices.
        groups: Each row's group, such as its site. The labels of a group may share an effect.
        group_cost: The price of touching a group, paid once in each call.
        goal: What the labels are for, as in `learn`. The sample keeps it.
        after: A sample to add `budget` more to.
        labels: The labels of `after`, by which the new rows are then chosen. NaN is a label that failed.
        rng: A seed or a NumPy Generator.
    """
    generator = np.random.default_rng(rng)
    prices, changes = PriceArguments(cost, groups, group_cost), OptionChanges(method, p, loss, intercept, features)
    sample, profile = prepare(X, after, exclude, prices, changes, generator, goal=goal, names=label_names(labels))
    config = ModelConfig.of(sample.options, "identity", "auto", goal=sample.goal)
    plan = Plan.of(profile, config, sample.prices, sample.goal)
    budget, model, failed = check_budget(budget, sample.prices), None, NO_ROWS
    profile.check(0 if sample.prices else len(sample) + budget)
    if labels is not None or (len(sample) and not plan.goal.covers_pool):
        values = earlier_labels(sample, labels, row_index(X))
        if not np.isnan(numbers_of(values)).all():
            model = Model.of(fit_sample(sample, profile, values, config, is_read=plan.reads))
        failed = failed_rows(sample, values)
    return plan.order(sample, candidates_after(sample, profile, failed), budget, model, generator)


@serial_blas
def prepare(
    X: Any,
    after: Sample | None,
    exclude: ArrayLike | None,
    prices: PriceArguments,
    changes: OptionChanges,
    rng: np.random.Generator,
    *,
    goal: Any,
    names: tuple[str, ...],
    model: Any = INHERIT,
) -> tuple[Sample, PoolProfile]:
    """Check the arguments that `select` and `learn` share, and return the sample so far and the pool's profile.

    The sample has the `changes` to its options. The caller must still `check` the profile. `names` are the targets'
    names.
    """
    if after is not None and not isinstance(after, Sample):
        raise InputError("after must be a Sample. For rows that you labelled beforehand, pass Sample.given(positions).")
    if is_space(X):
        raise InputError("A space is for learn and Campaign.create. For a pool of its rows, pass space.draw(n).")
    sample = Sample.given([]) if after is None else after
    mask = exclude if np.asarray(exclude).dtype == bool else None
    check_row_order(X, cost=prices.cost, groups=prices.groups, exclude=mask)
    pool, options = pool_and_options(pool_for(sample, X), sample.options, changes, model, is_new=not sample.origin)
    asked_out = NO_ROWS if exclude is None else check_positions("exclude", exclude, len(pool))
    excluded = np.union1d(sample.excluded, asked_out)
    priced = Prices.of(len(pool), *prices.after(sample.prices))
    if goal is None:
        goal = sample.goal
    else:
        goal, known_specs = split_known_specs(as_goal(goal), pool, names)
        if (breaks := breaks_known_specs(known_specs, pool)).all():
            raise none_meets(known_specs)
        if sample.known_specs not in ((), known_specs):
            raise InputError(
                "The rows that broke the earlier specs on known columns are excluded for good. "
                "Keep those specs, or go on from after=Sample.given(sample.indices)."
            )
        excluded, sample = np.union1d(excluded, np.flatnonzero(breaks)), replace(sample, known_specs=known_specs)
    goal = goal and goal.by_position(X).resolved(pool, names)
    profile = profile_for(sample, pool, options, 0 if sample.origin else int(rng.integers(2**53)))
    return anchored(replace(sample, excluded=excluded, options=options, prices=priced, goal=goal), profile), profile
