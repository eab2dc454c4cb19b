"""How often the bounds, limits and stops hold, and how tight the bounds are."""

import itertools

import numpy as np

import frugalfit as ff
from benchmarks.awkward import hand_picked_section, limits_section, stops_section
from benchmarks.data import OTHER_LOSSES, TWELVE, loss_case
from benchmarks.pages import geomean, in_parallel, machine, table, write_page

MULTIPLES, RUNS, FEW_RUNS = (4, 12), 25, 10
METHODS = ("auto", "distinct-volume", "uniform")
LINEAR = [(name, 2, "identity") for name in TWELVE]


def _cell(folder, case, method, multiple, runs):
    """(the share of bounds that are infinite; and of the others their coverage, tightness and intervals' coverage)"""
    case = loss_case(folder, *case)
    models = [case.learn(multiple * case.task.d, method=method, rng=seed) for seed in range(runs)]
    models = [model for model in models if model.excess_bound(0.9) < np.inf]
    if not models:
        return 1, np.nan, np.nan, np.nan
    truth, bounds = np.array([(case.excess(model), model.excess_bound(0.9)) for model in models]).T
    limits = np.array([model.intervals(0.9, finite_pool=True) for model in models])[:, case.best.coef != 0]
    inside = (limits[..., 0] <= case.best.coef[case.best.coef != 0]) & (
        case.best.coef[case.best.coef != 0] <= limits[..., 1]
    )
    return 1 - len(models) / runs, np.mean(truth <= bounds), np.median(bounds) / np.quantile(truth, 0.9), inside.mean()


def _summary(cells):
    infinite, covers, tightness, intervals = np.array(cells).T
    return [
        f"{infinite.mean():.0%}",
        f"{np.nanmean(covers):.0%}",
        geomean(tightness[np.isfinite(tightness)]),
        f"{np.nanmean(intervals):.0%}",
    ]


def _stopping(folder, name):
    case = loss_case(folder, name)
    models = [case.learn(100 * case.task.d, epsilon=0.1, rng=seed) for seed in range(FEW_RUNS)]
    return np.mean([case.excess(m) <= 0.1 for m in models]), np.median([len(m.sample) for m in models]) / case.task.d


def _in_four_batches(folder, name):
    case, excesses = loss_case(folder, name), {1: [], 4: []}
    for (batches, found), seed in itertools.product(excesses.items(), range(FEW_RUNS)):
        sample, rng = None, np.random.default_rng(seed)
        for _ in range(batches):
            sample = ff.select(case.task.X, 12 * case.task.d // batches, after=sample, rng=rng)
        found.append(case.excess(ff.fit(case.task.X, sample, case.task.y[sample.indices])))
    return geomean(excesses[4]) / geomean(excesses[1])


def run(folder):
    groups = {"p = 2": (LINEAR, RUNS)} | {name: (cases, FEW_RUNS) for name, cases in OTHER_LOSSES.items()}
    lines = [(group, m, k) for group in groups for m in METHODS[: 3 if group == "p = 2" else 2] for k in MULTIPLES]
    cells = {line: [(folder, case, *line[1:], groups[line[0]][1]) for case in groups[line[0]][0]] for line in lines}
    found = in_parallel(_cell, itertools.chain(*cells.values()))
    stops, batches = (in_parallel(f, [(folder, name) for name in TWELVE]) for f in (_stopping, _in_four_batches))
    by_model = [
        [group, method, f"{k}d", *_summary([found[cell] for cell in cells[group, method, k]])]
        for group, method, k in lines
    ]
    by_set = [
        [case[0], *_summary([found[folder, case, "auto", k, RUNS] for k in MULTIPLES]), f"{right:.0%}", f"{spent:.1f}d"]
        for case in LINEAR
        for right, spent in [stops[folder, case[0]]]
    ]
    right, spent = np.array(list(stops.values())).T
    write_page(
        "benchmarks/calibration.md",
        f"""
# Calibration

From `make benchmarks DATA=folder ONLY=calibration`, on {machine()}. Every bound and interval is at 90%.
Tightness is the median bound over the true 90th percentile of the excess; 1 is ideal. Runs with an infinite bound are
counted under "no bound", and left out of the other columns. {RUNS} runs a set at p = 2, and {FEW_RUNS} elsewhere.

## By model, method and budget

{table(["model", "method", "labels", "no bound", "bound covers", "tightness", "intervals cover"], by_model)}

## By set

`auto` at p = 2, over both budgets. The last two columns are for `learn(epsilon=0.1)`: how often it was right to stop,
and the median labels that it spent.

{table(["set", "no bound", "bound covers", "tightness", "intervals cover", "right to stop", "labels spent"], by_set)}

Over all sets it was right to stop in {right.mean():.0%} of runs, on {geomean(spent):.1f}d labels (geometric mean).

## Batches

Four batches of 3d labels had {geomean(batches.values()):.2f} times the excess of one batch of 12d.
""",
        stops_section(),
        limits_section(folder),
        hand_picked_section(folder),
    )
