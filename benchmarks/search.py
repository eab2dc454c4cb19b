"""Finding the best rows, and the rows that meet a specification."""

import itertools
import time

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

import frugalfit as ff
from benchmarks.baybe_runs import work
from benchmarks.pages import geomean, in_parallel, machine, table, write_page
from benchmarks.peer_cache import PeerCache
from benchmarks.screens import BUDGET, ROUND_SIZE, SCREENS, load_screen

TOP_SHARE, PASSING_SHARE, SPEC_BUDGET = 0.02, 0.15, 80
RUNS, SPEC_RUNS = {"frugalfit": 12, "greedy forest": 12, "random rows": 200}, 4


def frugalfit(settings, merits, seed):
    model = ff.learn(settings, merits.__getitem__, BUDGET, goal=ff.Maximize(), round_size=ROUND_SIZE, rng=seed)
    return model.sample.indices


def random_rows(_, merits, seed):
    return np.random.default_rng(seed).permutation(len(merits))[:BUDGET]


def greedy_forest(settings, merits, seed):
    X, shuffled = pd.get_dummies(settings).to_numpy(float), np.random.default_rng(seed).permutation(len(merits))
    rows = shuffled[:ROUND_SIZE]
    while len(rows) < BUDGET:
        left = shuffled[~np.isin(shuffled, rows)]
        predicted = RandomForestRegressor(random_state=seed).fit(X[rows], merits[rows]).predict(X[left])
        rows = np.r_[rows, left[np.argsort(-predicted, kind="stable")[:ROUND_SIZE]]]
    return rows


SEARCHES = {"frugalfit": frugalfit, "greedy forest": greedy_forest, "random rows": random_rows}


def _searches(folder, name, method):
    runs = []
    for seed in range(RUNS[method]):
        start = time.process_time()
        rows = SEARCHES[method](*load_screen(folder, name), seed)
        runs.append({"rows": rows, "seconds": time.process_time() - start})
    return runs


def _scores(merits, runs):
    """Shape (3, runs): hits, shortfall and seconds."""
    found = np.array([merits[run["rows"]] for run in runs])
    hits = np.sum(found >= np.quantile(merits, 1 - TOP_SHARE), axis=1)
    return np.array([hits, (merits.max() - found.max(axis=1)) / merits.std(), [run["seconds"] for run in runs]])


def _method_line(method, scores):
    hits, shortfall, seconds = np.mean([each.mean(axis=1) for each in scores], axis=0)
    counts = [each.shape[1] for each in scores]
    runs = min(counts) if min(counts) == max(counts) else f"{min(counts)} to {max(counts)}"
    error = np.sqrt(sum(each[0].var(ddof=1) / each.shape[1] for each in scores)) / len(scores)
    by_screen = (f"{each[0].mean():.1f}" for each in scores)
    return [method, runs, *by_screen, f"{hits:.1f}±{error:.1f}", f"{shortfall:.2f}", f"{seconds:.2f}"]


def best_rows_section(folder):
    cache = PeerCache("baybe")
    runs = {(folder, name, "BayBE"): cache.runs(work(folder, name)) for name in SCREENS}
    if min(map(len, runs.values())) < 2:
        raise SystemExit(f"{cache.path} needs two of BayBE's runs on each screen. Run `make baybe DATA=folder`.")
    runs |= in_parallel(_searches, itertools.product([folder], SCREENS, SEARCHES))
    scores = {
        method: [_scores(load_screen(folder, name)[1], runs[folder, name, method]) for name in SCREENS]
        for method in ("frugalfit", "BayBE", "greedy forest", "random rows")
    }
    ours, theirs = (np.array([each.mean(axis=1) for each in scores[method]]) for method in ("frugalfit", "BayBE"))
    hits, seconds = ours[:, 0] / theirs[:, 0], ours[:, 2] / theirs[:, 2]
    header = ["method", "runs a screen", *SCREENS, "mean hits", "shortfall", "CPU, s"]
    return f"""
## The best rows

A *screen* is a table of experiments that have all been run. Each method orders {BUDGET} of its rows, in rounds of {ROUND_SIZE},
and sees only their results. A *hit* is an ordered row that is among the screen's best {TOP_SHARE:.0%}. The table gives the mean
number of hits on each screen, and then their mean over the screens with its standard error. The *shortfall* is how far the best
result found lies from the screen's best, in standard deviations. On airfoil the lowest result is the best, and on the others
the highest is.

{table(header, itertools.starmap(_method_line, scores.items()))}

frugalfit has {geomean(hits):.2f} times BayBE's hits, as a geometric mean, and {hits.min():.2f} times on its worst screen. It
takes {geomean(seconds):.1%} of BayBE's CPU time. BayBE {cache.version} runs with its default recommender. The greedy forest is
a random forest that starts from random rows, and then orders the rows with its highest predictions. No method is told any
chemistry. frugalfit's method was chosen on these screens, which flatters it.
BayBE's runs are stored from an earlier time, so the times compare only roughly.
"""


def _wrong_side(folder, name, seed):
    """The unlabelled rows on the wrong side: with the spec as the goal, with no goal, and for a forest on random rows."""
    settings, merits = load_screen(folder, name)
    limit = float(np.quantile(merits, 1 - PASSING_SHARE))
    spec, passes, counts = ff.Spec(low=limit), merits >= limit, []
    for goal in (spec, None):
        options = {"goal": goal, "model": "flexible", "round_size": ROUND_SIZE, "rng": seed}
        model = ff.learn(settings, merits.__getitem__, SPEC_BUDGET, **options)
        counts.append(np.delete((model.chance(settings, spec) > 0.5) != passes, model.sample.indices).sum())
    X, rows = (
        pd.get_dummies(settings).to_numpy(float),
        np.random.default_rng(seed).permutation(len(merits))[:SPEC_BUDGET],
    )
    predicted = RandomForestRegressor(random_state=seed).fit(X[rows], merits[rows]).predict(X)
    return [*counts, np.delete((predicted >= limit) != passes, rows).sum()]


def specification_section(folder):
    found = in_parallel(_wrong_side, itertools.product([folder], SCREENS, range(SPEC_RUNS)))
    counts = np.reshape(list(found.values()), (len(SCREENS), SPEC_RUNS, -1)).mean(axis=1).T
    rows = [
        [method, *(f"{count:.0f}" for count in each), f"{geomean(each / counts[1]):.2f}"]
        for method, each in zip(("`Spec`", "no goal", "forest on random rows"), counts, strict=True)
    ]
    return f"""
## A specification

Here the job is to say which rows meet a limit, which is set so that {PASSING_SHARE:.0%} of them do. The table counts the
unlabelled rows that are put on the wrong side of it after {SPEC_BUDGET} labels, as a mean of {SPEC_RUNS} runs. The first line
is frugalfit with the limit as its goal, and the second is frugalfit with no goal. The last column divides each line's counts by
the second line's, and takes their geometric mean.

{table(["method", *SCREENS, "over no goal"], rows)}
"""


def run(folder):
    write_page(
        "benchmarks/search.md",
        "# Searches and specifications",
        f"This page was written by `make baybe benchmarks DATA=folder ONLY=search`, on {machine()}.",
        best_rows_section(folder),
        specification_section(folder),
    )
