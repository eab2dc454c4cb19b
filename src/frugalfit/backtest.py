"""How many labels a fully labelled table would have needed."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from frugalfit.arguments import check_count
from frugalfit.arrays import Floats
from frugalfit.errors import InputError
from frugalfit.fitting import Model, fit
from frugalfit.fitting.specification import Specification
from frugalfit.loop import select
from frugalfit.losses import Link, norm
from frugalfit.models.applying import map_rows
from frugalfit.models.labels import check_outcomes
from frugalfit.pool import Pool, as_pool
from frugalfit.progress import progress_bar
from frugalfit.sampling import Sample, Uniform
from frugalfit.sampling.methods import as_sampler
from frugalfit.sampling.options import Options
from frugalfit.sampling.sampler import Sampler
from frugalfit.scores import PoolProfile

_LABELS_PER_COEFFICIENT, _WIDE_BUDGETS = (2, 4, 8, 16), (10, 25, 50, 100, 200)


@dataclass(frozen=True)
class Outcome:
    """One method at one budget, with medians and the 10th and 90th percentiles over the trials.

    Excess is the trend's loss over the whole table, over the all-label fit's, minus 1. It is None if the table has too
    few rows for its columns to have an all-label fit. Error is the root mean square error of the predictions on the
    rows that were left unlabelled, and None if there were none.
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


def backtest(
    X: Any,
    y: Floats,
    *,
    budgets: Sequence[int] = (),
    methods: Sequence[str] = ("auto", "uniform"),
    trials: int = 20,
    model: Any = "linear",
    loss: str | None = None,
    p: float | None = None,
    link: str | Link = "identity",
    features: Any = None,
    seed: int = 0,
) -> list[Outcome]:
    """Hide the labels and spend each budget `trials` times, with the same `model` for every method.

    The budgets default to 2, 4, 8 and 16 labels for each coefficient, or with many columns to at most 200 labels.
    """
    pool, trials = as_pool(X), check_count("trials", trials)
    samplers = [as_sampler(method) for method in dict.fromkeys(methods)]
    options = Options().changed(pool, p=p, loss=loss, intercept=None, features=features)
    profile = PoolProfile(pool, options.intercept, options.features, seed)
    check_outcomes("y", y, np.arange(len(pool)), options.loss)
    budgets = sorted({check_count("budget", m) for m in budgets}) or _usual_budgets(profile)
    Specification.of(options, link, "auto", model).check_model(pool, budgets[0])
    for sampler in samplers:
        if not _is_plain_random(sampler, profile, budgets[0]):
            sampler.check_budget(budgets[0], profile.rank)
    shared: dict[str, Any] = {"p": p, "loss": loss, "features": options.features}
    best = _all_label_residuals(profile, y, link, shared)

    def trial(sampler: Sampler, budget: int, number: int) -> tuple[float, float, int]:
        rng = np.random.default_rng([seed, number])
        if _is_plain_random(sampler, profile, budget):
            sample = Sample.given(rng.choice(len(pool), min(budget, len(pool)), replace=False))
        else:
            sample = select(pool, budget, method=sampler, rng=rng, **shared)
        fitted = fit(pool, sample, y[sample.indices], model=model, link=link, **shared)
        trend = _trend(fitted, pool)
        misses = np.delete(y - (trend if fitted.kind == "linear" else fitted.predict(pool)), sample.indices)
        error = norm(misses, 2) / np.sqrt(len(misses)) if len(misses) else np.nan
        return np.nan if best is None else _excess(fitted, y, y - trend, best), error, len(sample)

    outcomes: list[Outcome] = []
    with progress_bar("Backtest", len(budgets) * len(samplers) * trials) as update:
        for budget, sampler in itertools.product(budgets, samplers):
            found = np.empty((trials, 3))
            for number in range(trials):
                found[number] = trial(sampler, budget, number)
                update(len(outcomes) * trials + number + 1, f"{sampler.name}, {budget} labels")
            excesses, errors, counts = found.T
            outcomes.append(
                Outcome(sampler.name, budget, *_quantiles(excesses), float(counts.mean()), trials, *_quantiles(errors))
            )
    return outcomes


def _usual_budgets(profile: PoolProfile) -> list[int]:
    rows = len(profile.pool)
    budgets = [k * profile.rank for k in _LABELS_PER_COEFFICIENT if k * profile.rank < rows]
    if profile.has_wide_columns or not budgets:
        budgets = [m for m in _WIDE_BUDGETS if m <= 0.7 * rows][-4:]
    if not budgets:
        raise InputError(f"{rows} rows are too few to choose among. Use a longer table.")
    return budgets


def _is_plain_random(sampler: Sampler, profile: PoolProfile, budget: int) -> bool:
    """With few labels for the columns, plain least squares would be no fair peer, so random rows get our shrinkage."""
    return isinstance(sampler, Uniform) and (profile.is_wide(budget) or len(profile.pool) <= 2 * profile.rank)


def _all_label_residuals(profile: PoolProfile, y: Floats, link: str | Link, shared: dict[str, Any]) -> Floats | None:
    """None if the columns are so many that the fit would pass through every label."""
    if not np.ptp(y):
        raise InputError("The labels are all equal, so there is nothing to compare. Is this the right target?")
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


def _excess(model: Model, y: Floats, residuals: Floats, best: Floats) -> float:
    loss = model.options.loss.scaled_to(best, np.ones(len(y)))
    with np.errstate(over="ignore"):
        return float(min(loss.value(residuals, y - residuals).sum() / loss.value(best, y - best).sum() - 1, 1e300))


def _quantiles(values: Floats) -> tuple[float | None, float | None, float | None]:
    if np.isnan(values).all():
        return None, None, None
    median, low, high = np.nanquantile(values.clip(max=1e300), [0.5, 0.1, 0.9]).tolist()
    return median, low, high
