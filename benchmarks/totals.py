"""Labels bought for a mean, a quantile or an audit."""

import itertools
from functools import cache
from pathlib import Path

import numpy as np
from scipy.stats import norm

import frugalfit as ff
from benchmarks import survey_peers
from benchmarks.data import Task, load, thinned
from benchmarks.pages import geomean, in_parallel, machine, table, write_page

TABLES = ("cpusmall", "abalone", "concrete", "airfoil", "cadata", "wine_white", "casp", "kc_house")
JUDGED = ("reviews", "emobank")
LABELS, RUNS, QUICK_RUNS = 80, 20, 100
LEVELS = (0.5, 0.9)
MARGIN, MARGIN_TABLES, MARGIN_RUNS, MARGIN_BUDGET = 0.1, ("concrete", "abalone", "cadata"), 8, 600
ITEMS, AUDITED = 4000, 120
# ledger: the chance that an item is overstated, in an ordinary branch and in the one branch of ten that is flagged
LEDGERS = {"no errors": (0, 0), "2% wrong": (0.02, 0.02), "15% wrong": (0.15, 0.15), "one bad branch": (0.005, 0.5)}
Z = norm.ppf(0.95)


@cache
def _task(folder, name):
    if name not in JUDGED:
        return thinned(load(folder, name))
    stored = np.load(Path(folder) / f"{name}.npz")
    return Task(name, stored["proxy"][:, None].astype(float), stored["y"].astype(float))


def _limits(estimate):
    return estimate.low, estimate.high


def _with_no_goal(task, budget, seed):
    return _limits(ff.learn(task.X, task.oracle, budget, rng=seed).mean(task.X))


def _ppi(task, budget, seed):
    return (survey_peers.ppi_with_judge if task.name in JUDGED else survey_peers.cross_ppi)(task, budget, seed)


# name: (estimator, runs)
RIVALS = {
    "no goal": (_with_no_goal, RUNS),
    "ppi_py": (_ppi, RUNS),
    "stratified sample": (survey_peers.stratified_sample, QUICK_RUNS),
    "regression estimator": (survey_peers.regression_estimator, QUICK_RUNS),
    "plain average": (survey_peers.plain_average, QUICK_RUNS),
}


def _width_and_coverage(intervals, truth):
    low, high = np.transpose(intervals)
    return np.median(high - low), np.mean((low <= truth) & (truth <= high))


def _measure(folder, name):
    """({estimator: (gain, coverage)}, {level: the width and coverage of ours, and of random rows})"""
    task = _task(folder, name)
    models = [ff.learn(task.X, task.oracle, LABELS, goal=ff.Mean(), rng=seed) for seed in range(RUNS)]
    intervals = {"`Mean`": [_limits(model.mean(task.X)) for model in models]}
    intervals |= {rival: [f(task, LABELS, seed) for seed in range(runs)] for rival, (f, runs) in RIVALS.items()}
    plain_width, means, quantiles = 2 * Z * task.y.std() * np.sqrt(1 / LABELS - 1 / len(task.y)), {}, {}
    for estimator, found in intervals.items():
        width, coverage = _width_and_coverage(found, task.y.mean())
        means[estimator] = (plain_width / width) ** 2, coverage
    # A quantile of labels with few values has intervals of no width, which make no ratio.
    for level in LEVELS if name in TABLES and len(np.unique(task.y)) > LABELS else ():
        ours = [_limits(model.quantile(task.X, level)) for model in models]
        theirs = [survey_peers.order_statistics(task, LABELS, seed, level) for seed in range(QUICK_RUNS)]
        quantiles[level] = [_width_and_coverage(each, np.quantile(task.y, level)) for each in (ours, theirs)]
    return means, quantiles


def means_section(means):
    rows = []
    for estimator in means[TABLES[0]]:
        (gains, covers), (judged, judged_covers) = (
            np.transpose([means[name][estimator] for name in names]) for names in (TABLES, JUDGED)
        )
        on_tables = [geomean(gains), float(gains.min()), f"{covers.mean():.0%}", f"{covers.min():.0%}"]
        rows.append([estimator, *on_tables, geomean(judged), f"{judged_covers.mean():.0%}"])
    return f"""
## The pool's mean

Gain is how many times more random labels a plain average needs for an interval as narrow, if it knew the pool's variance.
With low coverage it is no gain. Each set gets {LABELS} labels, in {RUNS} runs ({QUICK_RUNS} for the last three estimators).
The tables, cut to 3,000 rows, are {", ".join(TABLES)}. With a judge, the one feature is VADER's score of {" or ".join(JUDGED)}.

{table(["estimator", "gain", "worst table", "covers", "worst table", "gain with a judge", "covers"], rows)}

ppi_py cross-fits extra trees, or uses PPI++ with the judge. Its interval is for the population behind the pool, which widens
it a little. The strata are k-means clusters, sampled in proportion.
"""


def quantiles_section(quantiles):
    rows, used = [], [each for each in quantiles.values() if each]
    for level in LEVELS:
        (width, covers), (random_width, random_covers) = np.transpose([each[level] for each in used], (1, 2, 0))
        rows.append([str(level), geomean(width / random_width), f"{covers.mean():.0%}", f"{random_covers.mean():.0%}"])
    return f"""
## Quantiles

The same `Mean` runs, beside order statistics of random rows, on the {len(used)} tables whose labels take many values.

{table(["level", "width over theirs", "covers", "theirs covers"], rows)}
"""


def _margin_line(folder, name):
    task = _task(folder, name)
    margin, held, spent = MARGIN * task.y.std(), [], []
    for seed in range(MARGIN_RUNS):
        model = ff.learn(task.X, task.oracle, MARGIN_BUDGET, goal=ff.Mean(margin=margin), rng=seed)
        held.append(model.stop_reason == "margin reached" and abs(model.mean(task.X).value - task.y.mean()) <= margin)
        spent.append(len(model.sample))
    plain = 1 / ((MARGIN / Z) ** 2 + 1 / len(task.y))
    return [name, round(np.median(spent)), round(plain), f"{sum(held)} of {MARGIN_RUNS}"]


def margin_section(folder):
    rows = in_parallel(_margin_line, itertools.product([folder], MARGIN_TABLES)).values()
    return f"""
## Stopping at a margin

The margin is {MARGIN} standard deviations. The plain average is told the variance.

{table(["table", "median labels", "a plain average needs", "stopped within the margin"], rows)}
"""


def _audit_line(name):
    rng = np.random.default_rng(list(LEDGERS).index(name))
    book, flagged = rng.lognormal(5, 1.6, ITEMS), rng.random(ITEMS) < 0.1
    wrong = rng.random(ITEMS) < np.take(LEDGERS[name], flagged.astype(int))
    true, X = book * (1 - wrong * rng.uniform(0, 1.25, ITEMS).clip(max=1)), np.c_[book, flagged]
    models = (ff.learn(X, true.__getitem__, AUDITED, goal=ff.Audit(book), rng=seed) for seed in range(RUNS))
    ours = np.array([book.sum() - model.total(X).low for model in models])
    theirs = np.array([survey_peers.stringer_bound(book, true, AUDITED, seed) for seed in range(QUICK_RUNS)])
    held = (f"{np.mean(limits >= np.sum(book - true)):.0%}" for limits in (ours, theirs))
    return [name, float(ours.mean() / theirs.mean()), *held]


def audit_section():
    rows = in_parallel(_audit_line, [(name,) for name in LEDGERS]).values()
    return f"""
## Audits

The 95% upper limit on overstatement from `Audit` ({RUNS} runs), beside Stringer's bound from monetary-unit sampling ({QUICK_RUNS}).
Each examines {AUDITED} of {ITEMS:,} made-up, log-normal items.
In the last ledger a column marks the bad branch; only `Audit` uses it.

{table(["ledger", "limit over Stringer's", "holds", "Stringer's holds"], rows)}
"""


def run(folder):
    found = in_parallel(_measure, itertools.product([folder], TABLES + JUDGED))
    means, quantiles = ({name: each[part] for (_, name), each in found.items()} for part in (0, 1))
    write_page(
        "benchmarks/totals.md",
        "# Totals, quantiles and audits",
        f"From `make benchmarks DATA=folder ONLY=totals`, on {machine()}. Intervals are at 90%, and seeds count from 0.",
        means_section(means),
        quantiles_section(quantiles),
        margin_section(folder),
        audit_section(),
    )
