"""How often the bounds, limits and stops hold, and how tight the bounds are."""

import itertools

import numpy as np

import frugalfit as ff
from benchmarks.awkward import hand_picked_section, limits_section, stops_section
from benchmarks.data import OTHER_LOSSES, TWELVE, loss_case
from benchmarks.pages import geomean, in_parallel, provenance, table, write_page

MULTIPLES, RUNS, FEW_RUNS = (4, 12), 25, 10
METHODS = ("auto", "distinct-volume", "uniform")
BOUND_COLUMNS = ("no bound", "bound holds", "bound / ideal", "intervals cover")
LINEAR = [(name, 2, "identity") for name in TWELVE]


def _cell(folder, case, method, multiple, runs):
    """Return the figures of BOUND_COLUMNS, which the page defines, for one table, method and budget."""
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

frugalfit gives limits with its answers, and says when you can stop. This page measures how often it is right. Every bound and
interval here is at 90% confidence, so it should hold in about 90% of the runs or more.

{provenance("calibration")}

## The bound on the excess

The *all-label fit* is the trend that labelling every row would give. A trend's *excess* is how much larger its loss is than that
fit's, so an excess of 0.1 means 10% larger. `excess_bound()` estimates an upper limit on the excess. These tables have all
their labels, so the true excess can be worked out and compared with the bound.

Budgets are multiples of d, the number of coefficients. The loss is the sum of the misses to the power p, so p = 2 is least
squares. That case has {RUNS} runs on each of {len(LINEAR)} tables. The others have {FEW_RUNS} runs on each of the tables that
[Labels needed](labels.md#other-losses-and-links) lists for them.

- **no bound** is the share of the runs in which frugalfit declined to give a bound. The later columns leave those runs out.
- **bound holds** is the share of the runs in which the true excess was at most the bound.
- **bound / ideal** is the median bound, divided by the 90th percentile of the true excess. At 2, the bound is twice as
  large as it needs to be.
- **intervals cover** is the share of the all-label fit's coefficients that lie within `intervals(finite_pool=True)`.
  The default intervals are wider, since they are for the process that made the data. A real table does not reveal that
  process, so they are not measured here.

{table(["model", "method", "labels", *BOUND_COLUMNS], by_model)}

## Stopping at a bound

This table shows the default method, `auto`, with least squares on each data set. Its first four figures are those above, over
both budgets. The last two come from {FEW_RUNS} runs of `learn(epsilon=0.1)`, which buys labels until the bound falls to 0.1, or
until it has 100d of them. It was right to stop if the true excess was then at most 0.1.

{table(["data set", *BOUND_COLUMNS, "right to stop", "median labels"], by_set)}

Over all the data sets, it was right to stop in {right.mean():.0%} of the runs.
The geometric mean of the last column is {geomean(spent):.1f}d.

## Ordering in several rounds

Does it cost anything to split an order? Four orders of 3d labels each gave {geomean(batches.values()):.2f} times the excess
of one order of 12d labels. That is the geometric mean of {FEW_RUNS} runs on each of the same data sets.
""",
        stops_section(),
        limits_section(folder),
        hand_picked_section(folder),
    )
