"""Labels bought for a mean, a quantile or an audit."""

import itertools
from functools import cache
from pathlib import Path

import numpy as np
from scipy.stats import norm

import frugalfit as ff
from benchmarks import survey_peers
from benchmarks.data import Task, load, thinned
from benchmarks.pages import geomean, in_parallel, listed, provenance, table, write_page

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
    header = [
        "estimator",
        "gain",
        "lowest gain",
        "limits hold",
        "on the worst table",
        "judge: gain",
        "judge: limits hold",
    ]
    return f"""
## The pool's mean

Each estimator buys {LABELS} labels, and gives limits for the mean of all the rows. Narrower limits are better, as long as they
hold. The *gain* says how many times as many labels a plain average of random rows would need for limits as narrow. It is the
square of the ratio of the two widths, where the plain average is told the pool's true variance. A gain is worth nothing if
the limits hold much less often than 90% of the time.

- **`Mean`** is frugalfit with `goal=ff.Mean()`, and **no goal** is frugalfit with its default settings.
- **ppi_py** is prediction-powered inference from random rows. It cross-fits extra trees, or uses PPI++ where there is a judge.
  Its limits are for the population behind the pool, which widens them a little.
- **stratified sample** splits the pool into k-means clusters, and samples each in proportion to its size.
- **regression estimator** corrects the average of random rows by a least-squares fit.

The first three estimators have {RUNS} runs on each data set, and the others have {QUICK_RUNS}. Gains are geometric means over the
data sets. The first four figures come from {len(TABLES)} tables, each cut to at most 3,000 rows:
{listed(TABLES)}.
The last two come from the rated sentences of {listed(JUDGED)}. Their only feature is the score of a cheap automatic
*judge*, the sentiment scorer VADER.

{table(header, rows)}
"""


def quantiles_section(quantiles):
    rows, used = [], [each for each in quantiles.values() if each]
    for level in LEVELS:
        (width, covers), (random_width, random_covers) = np.transpose([each[level] for each in used], (1, 2, 0))
        rows.append([str(level), geomean(width / random_width), f"{covers.mean():.0%}", f"{random_covers.mean():.0%}"])
    return f"""
## Quantiles

The same runs of `Mean` also give limits for the median and the 90th percentile. The peer takes its limits from the sorted labels
of {LABELS} random rows, with SciPy's `quantile_test`. The width is that of frugalfit's limits divided by the peer's, so below 1
is better. Only the {len(used)} tables whose labels take more than {LABELS} different values are used.

{table(["quantile", "width / the peer's", "frugalfit's limits hold", "the peer's limits hold"], rows)}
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

With `ff.Mean(margin=...)`, frugalfit buys labels until its limits lie within the margin of its estimate. Here the margin is
{MARGIN} times the standard deviation of the labels. For comparison, the table gives the number of random labels that a plain
average would need, if it were told the true variance. The last column counts the runs that stopped by themselves, with an
estimate that was truly within the margin.

{table(["table", "frugalfit's median labels", "a plain average's labels", "stopped within the margin"], rows)}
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

An auditor wants an upper limit on how much a ledger overstates its total. The usual way is to sample items in proportion to their
book values, which is called monetary-unit sampling, and to apply Stringer's bound. The table compares that bound with the
limit from `ff.Audit`. Both are 95% upper limits. The first figure divides the mean of frugalfit's limits by the mean of
Stringer's, so below 1 is better, as long as the limit holds.

Each made-up ledger has {ITEMS:,} items with log-normal book values, of which {AUDITED} are examined. In the last ledger, nearly all
the errors are in one branch. A column marks that branch, and only frugalfit uses it. frugalfit has {RUNS} runs on each ledger,
and Stringer's bound has {QUICK_RUNS}.

{table(["ledger", "limit / Stringer's", "frugalfit's limit holds", "Stringer's holds"], rows)}
"""


def run(folder):
    found = in_parallel(_measure, itertools.product([folder], TABLES + JUDGED))
    means, quantiles = ({name: each[part] for (_, name), each in found.items()} for part in (0, 1))
    write_page(
        "benchmarks/totals.md",
        "# Totals, quantiles and audits",
        "How narrow are the limits on a mean, a quantile or an audit's misstatement, and how often do they hold? The limits\n"
        "are at 90% confidence, except those of the audits.",
        provenance("totals"),
        means_section(means),
        quantiles_section(quantiles),
        margin_section(folder),
        audit_section(),
    )
