"""Running a backtest's trials."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from frugalfit.alignment import check_row_order
from frugalfit.api import Model, fit, learn, select
from frugalfit.api.sample import Sample
from frugalfit.arguments import LinkText, LossName, ModelName, Regressor, check_count
from frugalfit.arrays import Floats
from frugalfit.backtest.outcome import STRAIGHT_ERROR, Outcome
from frugalfit.errors import InputError
from frugalfit.fitting.config import ModelConfig
from frugalfit.geometry import PoolProfile
from frugalfit.goals import Goal, as_goal
from frugalfit.goals.scoring import Trial
from frugalfit.losses import Link, norm
from frugalfit.models.applying import map_rows
from frugalfit.models.labels import as_labels, check_finite, check_outcomes, label_names
from frugalfit.models.reading import pool_and_options
from frugalfit.notices import silenced
from frugalfit.pool import Pool, as_pool
from frugalfit.progress import progress_bar
from frugalfit.sampling import Auto, Uniform
from frugalfit.sampling.methods import as_sampler
from frugalfit.sampling.options import OptionChanges, Options
from frugalfit.sampling.profiles import profile_for
from frugalfit.sampling.sampler import Sampler

# The default budgets follow from the trend's size, unless the table has many columns or there is a goal.
_LABELS_PER_COEFFICIENT = (2, 4, 8, 16)
_WIDE_BUDGETS = (10, 25, 50, 100, 200)
_GOAL_BUDGETS = (10, 25, 50, 100)


def backtest(
    X: Any,
    y: Any,
    *,
    budgets: Sequence[int] = (),
    methods: Sequence[str] = ("auto", "uniform"),
    trials: int = 20,
    goal: Any = None,
    model: ModelName | Regressor | None = None,
    loss: LossName | None = None,
    p: float | None = None,
    link: LinkText | Link = "identity",
    features: Any = None,
    seed: int = 0,
) -> list[Outcome]:
    """Hide the labels and spend each budget `trials` times, with the same `model` for every method.

    The budgets default to 2, 4, 8 and 16 labels for each coefficient, or with many columns to at most 200 labels.
    Under a `goal` they go up to 100, "auto" pursues it as `learn` does, and "uniform" takes random rows, whose total
    is that of a plain average. Only a goal that goes by several targets needs more than one in `y`, and the error
    is then that of the first.
    """
    pool, trials = as_pool(X), check_count("trials", trials)
    samplers = [as_sampler(method) for method in dict.fromkeys(methods)]
    changes = OptionChanges(p=p, loss=loss, features=features)
    pool, options = pool_and_options(pool, Options(), changes, model, is_new=True)
    profile = PoolProfile(pool, options.intercept, options.features, seed)
    aim = as_goal(goal)
    aim = aim and aim.by_position(X).resolved(pool, label_names(y))
    truth = _all_labels(X, y, len(pool), aim)
    y = truth if truth.shape[1] > 1 else truth[:, 0]
    check_outcomes("y", y, np.arange(len(pool)), options.loss)
    if not np.ptp(truth, axis=0).all():
        raise InputError("The labels are all equal, so there is nothing to compare. Is this the right target?")
    budgets = sorted({check_count("budget", m) for m in budgets}) or _usual_budgets(profile, aim)
    config = ModelConfig.of(options, link, "auto", model, aim)
    config.check_model(pool, budgets[0])
    for sampler in samplers:
        if not (aim and isinstance(sampler, Auto | Uniform)) and not _is_plain_random(sampler, profile, budgets[0]):
            sampler.check_budget(budgets[0], profile.rank)
    shared: dict[str, Any] = {"p": p, "loss": loss, "features": options.features}
    best = None if aim else _all_label_residuals(profile, y, link, shared)

    def spend(sampler: Sampler, budget: int, number: int, link: str | Link) -> Model:
        rng, fitting = np.random.default_rng([seed, number]), {"model": config.model, "link": link, **shared}
        if isinstance(sampler, Auto):
            return learn(pool, y.__getitem__, budget, goal=aim, method=sampler, rng=rng, **fitting)
        if (aim and isinstance(sampler, Uniform)) or _is_plain_random(sampler, profile, budget):
            sample = Sample.given(rng.choice(len(pool), min(budget, len(pool)), replace=False))
        else:
            sample = select(pool, budget, method=sampler, rng=rng, **shared)
        return fit(pool, sample, y[sample.indices], **fitting)

    def trial(sampler: Sampler, budget: int, number: int) -> dict[str, float]:
        fitted = spend(sampler, budget, number, link)
        found = {"labels": len(fitted.sample), "error": _error(fitted, pool, y)}
        found["excess"] = np.nan if best is None else _excess(fitted, y, y - _trend(fitted, pool), best)
        if aim:
            return found | aim.score(
                Trial(fitted, profile_for(fitted.sample, pool, fitted.options), truth, isinstance(sampler, Uniform))
            )
        if config.link.name == "auto":
            found[STRAIGHT_ERROR.key] = _error(spend(sampler, budget, number, "identity"), pool, y)
        return found

    link_measures = [STRAIGHT_ERROR] if config.link.name == "auto" else []
    measures = aim.measures if aim else link_measures
    outcomes: list[Outcome] = []
    with (
        progress_bar("Backtest", len(budgets) * len(samplers) * trials) as update,
        silenced("doubtful_label", "default_budget"),
    ):
        for budget, sampler in itertools.product(budgets, samplers):
            found = []
            for number in range(trials):
                found.append(trial(sampler, budget, number))
                update(len(outcomes) * trials + number + 1, f"{sampler.name}, {budget} labels")
            outcomes.append(Outcome.of(sampler.name, budget, found, measures))
    return outcomes


def _all_labels(X: Any, y: Any, size: int, goal: Goal | None) -> Floats:
    """Check the labels, and return them with shape (rows, targets)."""
    check_row_order(X, y=y)
    labels = as_labels("y", y, size).reshape(size, -1)
    count, needed = labels.shape[1], goal.targets if goal and not goal.covers_pool else None
    if count > 1 and not needed:
        raise InputError(f"There are {count} targets, but this backtest has only one. Try each by itself.")
    if goal and (last := max(goal.targets or {0})) >= count:
        having = "only one" if count == 1 else f"only {count}"
        raise InputError(f"The goal names target {last}, but the labels have {having}, counted from 0.")
    if labels.dtype == object or np.isnan(labels).any():
        raise InputError("A backtest needs every label as a number. Leave out rows that failed or lie beyond a limit.")
    check_finite("y", labels, np.arange(size))
    return labels


def _usual_budgets(profile: PoolProfile, goal: Goal | None) -> list[int]:
    rows = len(profile.pool)
    budgets = [k * profile.rank for k in _LABELS_PER_COEFFICIENT if k * profile.rank < rows]
    if goal:
        budgets = [m for m in _GOAL_BUDGETS if m <= 0.7 * rows][-3:]
    elif profile.has_wide_columns or not budgets:
        budgets = [m for m in _WIDE_BUDGETS if m <= 0.7 * rows][-4:]
    if not budgets:
        raise InputError(f"{rows} rows are too few to choose among. Use a longer table.")
    return budgets


def _is_plain_random(sampler: Sampler, profile: PoolProfile, budget: int) -> bool:
    """Say whether random rows are to be fitted as given rows are, with shrinkage.

    With few labels for the columns, plain least squares would be no fair peer.
    """
    return isinstance(sampler, Uniform) and (profile.is_wide(budget) or len(profile.pool) <= 2 * profile.rank)


def _all_label_residuals(profile: PoolProfile, y: Floats, link: str | Link, shared: dict[str, Any]) -> Floats | None:
    """Return the residuals of the trend that all labels give, or None if it has the columns to pass through them all."""
    if profile.rank >= len(y):
        return None
    residuals = y - _trend(fit(profile.pool, Sample.given(np.arange(len(y))), y, link=link, **shared), profile.pool)
    if norm(residuals, 2) > 1e-9 * norm(y - y.mean(), 2):
        return residuals
    if 2 * profile.rank >= len(y):  # The fit is then exact only because some rows are repeated.
        return None
    raise InputError(
        "The model fits these labels exactly, so there is no loss to compare. Is the target among the features?"
    )


def _trend(model: Model, pool: Pool) -> Floats:
    return map_rows(pool, [model.targets[0].trend.mean])[:, 0]


def _error(model: Model, pool: Pool, y: Floats) -> float:
    """Return the root mean square error of the first target on the unlabelled rows."""
    misses = np.delete((y - model.predict(pool)).reshape(len(y), -1)[:, 0], model.sample.indices)
    return norm(misses, 2) / np.sqrt(len(misses)) if len(misses) else np.nan


def _excess(model: Model, y: Floats, residuals: Floats, best: Floats) -> float:
    """Return how far the loss of these residuals lies above that of the `best` ones, as a share of the latter."""
    loss = model.options.loss.scaled_to(best, np.ones(len(y)))
    with np.errstate(over="ignore"):
        return float(min(loss.value(residuals, y - residuals).sum() / loss.value(best, y - best).sum() - 1, 1e300))
