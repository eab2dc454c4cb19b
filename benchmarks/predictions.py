"""How well each tool predicts from the same number of labels, and how well frugalfit knows its own error."""

import itertools
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.linear_model import RidgeCV

import frugalfit as ff
from benchmarks.censoring import censoring_section
from benchmarks.data import TWELVE, Task, load, thinned
from benchmarks.pages import geomean, in_parallel, provenance, table, write_page
from benchmarks.peers import CHOOSERS
from benchmarks.simulators import ROWS, SIMULATORS, simulated

BUDGETS, RUNS, PACKAGED_RUNS = (40, 100), 5, 3
PLAIN, PACKAGED = "random or Sobol", ("bmdal_reg k-means++", "scikit-activeml tree")
GROUPS = {
    "tables": TWELVE,
    "simulators": list(SIMULATORS)[:4],
    "fresh tables": ["hospital_days", "credit: Income", "credit: Price", "mortgages: pirat"],
    "fresh simulators": list(SIMULATORS)[4:],
}


@cache
def _task(folder, name):
    if name in SIMULATORS:
        return simulated(name)
    file, _, target = name.partition(": ")
    if not target:
        return thinned(load(folder, name))
    frame = pd.read_csv(Path(folder) / f"{file}.csv")
    y = frame.pop(target).to_numpy(float)
    return thinned(Task(name, pd.get_dummies(frame, drop_first=True).to_numpy(float), y))


def _squared_error(task, rows, predictions):
    return np.mean(np.delete(predictions - task.y, rows) ** 2)


def _regressors(columns, seed):
    kernel = ConstantKernel() * Matern(np.full(columns, 2.0), (0.05, 1e3), nu=2.5) + WhiteKernel(0.1, (1e-8, 10))
    return {
        "ridge": RidgeCV(np.logspace(-3, 3, 13)),
        "extra trees": ExtraTreesRegressor(random_state=seed),
        "Gaussian process": GaussianProcessRegressor(kernel, normalize_y=True),
    }


def _chosen_rows(task, chooser, seed):
    rng = np.random.default_rng(seed)
    if chooser != PLAIN:
        return CHOOSERS[chooser](task, BUDGETS, rng)
    # A simulator's pool is a Sobol sequence, and so is each stretch of it that starts at a power of two.
    order = np.arange(128 * seed, ROWS) if task.name in SIMULATORS else rng.permutation(len(task.y))
    return (order[:budget] for budget in BUDGETS)


def _peers(folder, name):
    """{(chooser, regressor): the median squared error at each budget}"""
    task, errors = _task(folder, name), {}
    for chooser in (PLAIN, *PACKAGED):
        for seed in range(RUNS if chooser == PLAIN else PACKAGED_RUNS):
            for rows in _chosen_rows(task, chooser, seed):
                for kind, regressor in _regressors(task.standardised.shape[1], seed).items():
                    with warnings.catch_warnings(action="ignore"):
                        predictions = regressor.fit(task.standardised[rows], task.y[rows]).predict(task.standardised)
                    errors.setdefault((chooser, kind), []).append(_squared_error(task, rows, predictions))
    return {peer: np.median(np.reshape(found, (-1, len(BUDGETS))), axis=0) for peer, found in errors.items()}


def _ours(folder, name, kind):
    """Shape (4, budgets, runs): squared error, interval coverage, stated over true error, and whether its limits held."""
    task, found = _task(folder, name), []
    for budget, seed in itertools.product(BUDGETS, range(RUNS)):
        model = ff.learn(task.X, task.oracle, budget, model=kind, rng=seed)
        square, stated = _squared_error(task, model.sample.indices, model.predict(task.X)), model.error()
        low, high = model.predict_interval(task.X).T
        covered = np.delete((low <= task.y) & (task.y <= high), model.sample.indices).mean()
        found.append([square, covered, stated.value / square**0.5, stated.low <= square**0.5 <= stated.high])
    return np.transpose(found).reshape(4, len(BUDGETS), RUNS)


def _ratio(value):
    return f"{value:.2f}" if 0.095 <= value < 100 else f"{value:.1g}" if value < 1 else value


def accuracy_section(ours, peers):
    errors = {
        name: {("frugalfit", kind): np.median(found[0], axis=1) for kind, found in ours[name].items()} | peers[name]
        for name in ours
    }
    plain = {name: np.min([e for (rows, _), e in peers[name].items() if rows == PLAIN], axis=0) for name in ours}
    best = {name: np.min(list(peers[name].values()), axis=0) for name in ours}
    by_tool = [
        [*tool, *(_ratio(geomean(geomean(errors[s][tool] / plain[s]) for s in sets)) for sets in GROUPS.values())]
        for tool in errors[TWELVE[0]]
    ]
    by_set = [
        [s, *map(_ratio, (*(own / plain[s]), geomean(own / best[s]))), ", ".join(winner)]
        for s in ours
        for own, winner in [
            (errors[s]["frugalfit", "flexible"], min(peers[s], key=lambda p, s=s: geomean(peers[s][p])))
        ]
    ]
    return f"""
## Squared error

Each tool chooses {BUDGETS[0]} or {BUDGETS[1]} rows of a data set, is given their labels, and predicts all the other rows. Its score
is the mean squared error of those predictions, in the median run. frugalfit and the random rows have {RUNS} runs on each
data set and budget, and the rows that other packages choose have {PACKAGED_RUNS}.

A *peer* is one of three ways to choose rows, followed by one of three regressors from scikit-learn. The regressors see
standardised columns, and the Gaussian process has a Matérn kernel with a length scale for each column. The *baseline* is
random rows, with whichever regressor did best for that data set and budget. On a simulator, the baseline has the evenly
spread points of a Sobol sequence in place of random rows.

The table gives each tool's squared error divided by the baseline's, so 0.5 means half the squared error. Each figure is a
geometric mean over the data sets and both budgets. A table has at most 3,000 rows, and a simulator has {ROWS:,}.

The flexible model was tuned on the data sets under "tables" and "simulators", among others, which flatters it there.
The *fresh* ones had no part in that tuning.

{table(["rows chosen by", "model", *GROUPS], by_tool)}

The next table shows the flexible model on each data set. Its first two figures are again divided by the baseline's. The
third is divided by the lowest error that any of the nine peers reached, and covers both budgets. That peer is picked
with hindsight, which flatters the peers. The last column names the peer that did best over both budgets.

On a simulator the ratio can be tiny, because the labels have no noise, and the model may find the formula's form. A name such
as "credit: Income" means the table credit, with its column Income as the target.

{table(["data set", *(f"{b} labels" for b in BUDGETS), "against the best peer", "best peer"], by_set)}
"""


def calibration_section(ours):
    rows = []
    for (group, sets), kind in itertools.product(GROUPS.items(), ("flexible", "linear")):
        _, covered, stated, held = np.stack([ours[name][kind] for name in sets], axis=1).reshape(4, len(sets), -1)
        coverage = [f"{share:.0%}" for share in (covered.mean(), covered.mean(axis=1).min())]
        rows.append([group, kind, *coverage, _ratio(geomean(stated.ravel())), f"{held.mean():.0%}"])
    return f"""
## What the model says of itself

A model gives an interval for each prediction, and an estimate of its own error with a low and a high limit. This table checks
both against the truth, in the same runs as above. Intervals and limits are at 90% confidence, so the percentages should be
near 90%.

- **intervals cover** is the share of the unlabelled rows whose true label lies within `predict_interval`.
- **on the worst set** is the same share, on the data set where it is lowest.
- **stated / true error** is `error().value` divided by the true error. Above 1, the model is better than it says.
- **limits hold** is the share of the runs in which the true error lies between the limits of `error()`.

{table(["data sets", "model", "intervals cover", "on the worst set", "stated / true error", "limits hold"], rows)}
"""


def run(folder):
    names = [name for sets in GROUPS.values() for name in sets]
    peers = {name: found for (_, name), found in in_parallel(_peers, itertools.product([folder], names)).items()}
    ours = {name: {} for name in names}
    for (_, name, kind), found in in_parallel(
        _ours, itertools.product([folder], names, ("flexible", "linear"))
    ).items():
        ours[name][kind] = found
    write_page(
        "benchmarks/predictions.md",
        "# Predictions",
        "How well does each tool predict from the same number of labels, and does frugalfit know how good its predictions are?",
        provenance("predictions"),
        accuracy_section(ours, peers),
        calibration_section(ours),
        censoring_section(folder),
    )
