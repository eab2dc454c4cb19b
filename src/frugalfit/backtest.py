"""How many labels a fully labelled table would have needed."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from frugalfit.alignment import check_row_order
from frugalfit.api import Model, fit, learn, select
from frugalfit.api.sample import Sample
from frugalfit.arguments import check_count
from frugalfit.arrays import Floats, Positions
from frugalfit.choices import LinkText, LossName, ModelName, Regressor
from frugalfit.errors import InputError
from frugalfit.fitting.config import ModelConfig
from frugalfit.geometry import PoolProfile
from frugalfit.goals import Boundary, Goal, Search, Total, as_goal
from frugalfit.losses import Link, norm
from frugalfit.models.applying import map_rows
from frugalfit.models.labels import as_labels, check_finite, check_outcomes, label_names
from frugalfit.pool import Pool, as_pool
from frugalfit.progress import progress_bar
from frugalfit.sampling import Auto, Uniform
from frugalfit.sampling.methods import as_sampler
from frugalfit.sampling.options import Options
from frugalfit.sampling.sampler import Sampler

_LABELS_PER_COEFFICIENT, _WIDE_BUDGETS = (2, 4, 8, 16), (10, 25, 50, 100, 200)
_GOAL_BUDGETS = (10, 25, 50, 100)
TOP_SHARE, CONFIDENCE = 0.02, 0.9


@dataclass(frozen=True)
class Outcome:
    """One method at one budget, with medians and the 10th and 90th percentiles over the trials.

    Excess is the trend's loss over the whole table, over the all-label fit's, minus 1. It is None if the table has too
    few rows for its columns to have an all-label fit. Error is the root mean square error of the predictions on the
    rows that were left unlabelled, and None if there were none. Under a goal there is no excess.

    Attributes:
        median_best: Under a search, the best value among the labelled rows that meet the spec. None if most trials
            found no such row.
        median_hits: Under a search, how many labelled rows are among the table's best 2%.
        median_wrong: Under a spec, how many unlabelled rows are put on the wrong side of it.
        median_width: Under a total, the width of its 90% interval. None if most trials gave none.
        coverage: Under a total, the share of those intervals that held it.
        median_straight_error: With `link="auto"` and no goal, the error of the same trials without a link.
    """

    method: str
    budget: int
    median_excess: float | None
    excess_10: float | None
    excess_90: float | None
    mean_labels: float
    trials: int
    median_error: float | None
    error_10: float | None
    error_90: float | None
    median_best: float | None = None
    median_hits: float | None = None
    median_wrong: float | None = None
    median_width: float | None = None
    coverage: float | None = None
    median_straight_error: float | None = None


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
    is that of a plain average.
    """
    pool, trials = as_pool(X), check_count("trials", trials)
    samplers = [as_sampler(method) for method in dict.fromkeys(methods)]
    options = Options().changed(pool, p=p, loss=loss, intercept=None, features=features)
    profile = PoolProfile(pool, options.intercept, options.features, seed)
    aim, y = _resolved(as_goal(goal), X, pool, label_names(y)), _all_labels(X, y, len(pool))
    check_outcomes("y", y, np.arange(len(pool)), options.loss)
    if not np.ptp(y):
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
            return found | _achieved(aim, fitted, pool, y, is_random=isinstance(sampler, Uniform))
        if config.link.name == "auto":
            found["straight_error"] = _error(spend(sampler, budget, number, "identity"), pool, y)
        return found

    outcomes: list[Outcome] = []
    with progress_bar("Backtest", len(budgets) * len(samplers) * trials) as update, _without_advice():
        for budget, sampler in itertools.product(budgets, samplers):
            found = []
            for number in range(trials):
                found.append(trial(sampler, budget, number))
                update(len(outcomes) * trials + number + 1, f"{sampler.name}, {budget} labels")
            outcomes.append(_outcome(sampler.name, budget, found))
    return outcomes


def _all_labels(X: Any, y: Any, size: int) -> Floats:
    check_row_order(X, y=y)
    labels = as_labels("y", y, size).reshape(size, -1)
    if labels.shape[1] > 1:
        raise InputError(f"y has {labels.shape[1]} targets, but a backtest has only one. Try each by itself.")
    if labels.dtype == object or np.isnan(labels).any():
        raise InputError("A backtest needs every label as a number. Leave out rows that failed or lie beyond a limit.")
    check_finite("y", labels, np.arange(size))
    return labels[:, 0]


def _resolved(goal: Goal | None, X: Any, pool: Pool, names: Sequence[str]) -> Goal | None:
    goal = goal and goal.resolved_for(X, pool, names)
    if isinstance(goal, Search | Boundary) and goal.targets != {0}:
        raise InputError(f"The goal names target {max(goal.targets)}, but a backtest has only one. Leave target out.")
    return goal


@contextmanager
def _without_advice() -> Iterator[None]:
    """`learn` asks for doubtful labels to be checked, which would be said again in every trial."""
    logger = logging.getLogger("frugalfit")

    def is_wanted(record: logging.LogRecord) -> bool:
        return record.funcName != learn.__name__

    logger.addFilter(is_wanted)
    try:
        yield
    finally:
        logger.removeFilter(is_wanted)


def _achieved(goal: Goal, model: Model, pool: Pool, y: Floats, *, is_random: bool) -> dict[str, float]:
    rows = model.sample.indices
    if isinstance(goal, Search):
        worth = goal.attained(y[:, None], np.arange(len(y)))
        is_top = np.isfinite(worth) & (worth >= np.quantile(worth, 1 - TOP_SHARE, method="higher"))
        return {"best": goal.sign * worth[rows].max(), "hits": is_top[rows].sum()}
    if isinstance(goal, Boundary):
        return {"wrong": np.delete((model.chance(pool, goal.spec) >= 0.5) != goal.spec[0].is_met(y), rows).sum()}
    if isinstance(goal, Total):
        _, low, high = _plain_total(y, rows) if is_random else model.total(pool, confidence=CONFIDENCE)
        rounding = 1e-12 * np.abs(y).sum()
        is_held = low - rounding <= y.sum() <= high + rounding
        return {"width": high - low, "held": is_held if np.isfinite(high - low) else np.nan}
    return {}


def _plain_total(y: Floats, rows: Positions) -> Floats:
    """Student's interval for a simple random sample, with the correction for a finite pool."""
    count, size = len(rows), len(y)
    spread = y[rows].std(ddof=1) * np.sqrt(1 / count - 1 / size) if count > 1 else np.inf
    reach = stdtrit(max(count - 1, 1), (1 + CONFIDENCE) / 2) * spread
    return size * (y[rows].mean() + np.array([0, -reach, reach]))


def _outcome(method: str, budget: int, trials: list[dict[str, float]]) -> Outcome:
    found = {key: np.array([trial[key] for trial in trials], float) for key in trials[0]}
    excesses, errors = _quantiles(found.pop("excess")), _quantiles(found.pop("error"))
    labels, held = float(found.pop("labels").mean()), found.pop("held", np.empty(0))
    medians = {f"median_{key}": float(np.median(values)) for key, values in found.items()}
    known = {key: median for key, median in medians.items() if np.isfinite(median)}
    known |= {"coverage": float(np.nanmean(held))} if np.isfinite(held).any() else {}
    return Outcome(method, budget, *excesses, labels, len(trials), *errors, **known)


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
    """With few labels for the columns, plain least squares would be no fair peer, so random rows get our shrinkage."""
    return isinstance(sampler, Uniform) and (profile.is_wide(budget) or len(profile.pool) <= 2 * profile.rank)


def _all_label_residuals(profile: PoolProfile, y: Floats, link: str | Link, shared: dict[str, Any]) -> Floats | None:
    """None if the columns are so many that the fit would pass through every label."""
    if profile.rank >= len(y):
        return None
    residuals = y - _trend(fit(profile.pool, Sample.given(np.arange(len(y))), y, link=link, **shared), profile.pool)
    if norm(residuals, 2) > 1e-9 * norm(y - y.mean(), 2):
        return residuals
    if 2 * profile.rank >= len(y):  # some rows are repeated
        return None
    raise InputError(
        "The model fits these labels exactly, so there is no loss to compare. Is the target among the features?"
    )


def _trend(model: Model, pool: Pool) -> Floats:
    return map_rows(pool, [model.targets[0].trend.mean])[:, 0]


def _error(model: Model, pool: Pool, y: Floats) -> float:
    misses = np.delete(y - model.predict(pool), model.sample.indices)
    return norm(misses, 2) / np.sqrt(len(misses)) if len(misses) else np.nan


def _excess(model: Model, y: Floats, residuals: Floats, best: Floats) -> float:
    loss = model.options.loss.scaled_to(best, np.ones(len(y)))
    with np.errstate(over="ignore"):
        return float(min(loss.value(residuals, y - residuals).sum() / loss.value(best, y - best).sum() - 1, 1e300))


def _quantiles(values: Floats) -> tuple[float | None, float | None, float | None]:
    if np.isnan(values).all():
        return None, None, None
    median, low, high = np.nanquantile(values.clip(max=1e300), [0.5, 0.1, 0.9]).tolist()
    return median, low, high
