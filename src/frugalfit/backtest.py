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
from frugalfit.losses import Link, norm
from frugalfit.pool import as_pool
from frugalfit.progress import progress_bar
from frugalfit.sampling import Sample, select
from frugalfit.sampling.methods import as_sampler


@dataclass(frozen=True)
class Outcome:
    """One method at one budget. Excess is the loss over the whole table, over the all-label fit's, minus 1."""

    method: str
    budget: int
    median_excess: float
    excess_10: float
    excess_90: float
    mean_labels: float
    trials: int


def backtest(
    X: Any,
    y: Floats,
    *,
    budgets: Sequence[int] = (),
    methods: Sequence[str] = ("auto", "uniform"),
    trials: int = 20,
    p: float = 2,
    link: str | Link = "identity",
    features: Any = None,
    seed: int = 0,
) -> list[Outcome]:
    """Hide the labels and spend each budget `trials` times. By default, 2, 4, 8 and 16 labels for each coefficient."""
    pool, trials = as_pool(X), check_count("trials", trials)
    samplers = [as_sampler(method) for method in dict.fromkeys(methods)]
    best = fit(pool, Sample.given(np.arange(len(pool))), y, p=p, link=link, features=features)
    rank = best.uncertainties[0].rank

    def error(model: Model) -> float:
        return norm(model.predict(pool) - y, p)

    if (least := error(best)) <= 1e-9 * norm(y - y.mean(), p) or np.ptp(y) == 0:
        raise InputError(
            "The model fits these labels exactly, so there is no loss to compare. Is the target among the features?"
        )
    budgets = sorted({check_count("budget", m) for m in budgets}) or [
        k * rank for k in (2, 4, 8, 16) if k * rank < len(pool)
    ]
    if not budgets:
        raise InputError(f"{len(pool)} rows are too few to choose among for {rank} coefficients. Use a longer table.")
    for sampler in samplers:
        sampler.check_budget(budgets[0], rank)

    outcomes: list[Outcome] = []
    with progress_bar("Backtest", len(budgets) * len(samplers) * trials) as update:
        for budget, sampler in itertools.product(budgets, samplers):
            excesses, counts = [], []
            for trial in range(trials):
                rng = np.random.default_rng([seed, trial])
                sample = select(pool, budget, method=sampler, p=p, features=best.options.features, rng=rng)
                with np.errstate(over="ignore"):
                    ratio = np.float64(error(fit(pool, sample, y[sample.indices], link=link)) / least) ** p
                excesses.append(min(ratio - 1, 1e300))
                counts.append(len(sample))
                update(len(outcomes) * trials + trial + 1, f"{sampler.name}, {budget} labels")
            median, low, high = np.quantile(excesses, [0.5, 0.1, 0.9]).tolist()
            outcomes.append(Outcome(sampler.name, budget, median, low, high, float(np.mean(counts)), trials))
    return outcomes
