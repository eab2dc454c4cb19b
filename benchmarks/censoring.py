"""Labels beyond a limit: a section of the predictions benchmark."""

import itertools

import numpy as np

import frugalfit as ff
from benchmarks.data import load, thinned
from benchmarks.pages import geomean, in_parallel, listed, table

SETS, BEYOND, LABELS, RUNS = ("concrete", "airfoil", "ccpp", "abalone"), 0.4, 80, 5
MODELS = ("linear", "flexible")


def _error_ratios(folder, name, model):
    """Median errors over that with the limit in the label's place: told as beyond it, dropped, and known exactly."""
    task, errors = thinned(load(folder, name)), []
    limit = np.quantile(task.y, 1 - BEYOND)
    for seed in range(RUNS):
        sample = ff.select(task.X, LABELS, rng=seed)
        exact = task.y[sample.indices]
        told = [f">{limit}" if label > limit else label for label in exact]
        versions = np.minimum(exact, limit), told, np.where(exact > limit, np.nan, exact), exact
        misses = (ff.fit(task.X, sample, labels, model=model).predict(task.X) - task.y for labels in versions)
        errors.append([np.sqrt(np.mean(np.delete(miss, sample.indices) ** 2)) for miss in misses])
    substituted, *others = np.median(errors, axis=0)
    return others / substituted


def censoring_section(folder):
    ratios = in_parallel(_error_ratios, itertools.product([folder], SETS, MODELS))
    rows = [[model, *map(geomean, np.transpose([ratios[folder, name, model] for name in SETS]))] for model in MODELS]
    return f"""
## Labels beyond a limit

An instrument may say only that a value is above its range. Here that happens to the highest {BEYOND:.0%} of the labels. A common
shortcut is to enter the limit as if it were the measured value. The table compares that shortcut with telling frugalfit that
the label is beyond the limit, and with marking the row as failed. The last column shows what an instrument with no limit
would give.

Each figure is the root mean square error after {LABELS} labels, divided by the shortcut's, so below 1 is better. It is the median
of {RUNS} runs, and the geometric mean over {listed(SETS)}.

{table(["model", 'told as `">limit"`', "marked as failed", "if there were no limit"], rows)}
"""
