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

{BUDGET} labels in rounds of {ROUND_SIZE}. The figures for each screen are hits: labelled rows in its best {TOP_SHARE:.0%}. ± is a
standard error. Shortfall is the best label's distance from the screen's best, in standard deviations. Airfoil is minimised.

{table(header, itertools.starmap(_method_line, scores.items()))}

frugalfit has {geomean(hits):.2f} times BayBE's hits (geometric mean; worst screen {hits.min():.2f}), in {geomean(seconds):.2f} of
its CPU time. BayBE {cache.version} has its default recommender. The forest starts from random rows, then takes its highest
predictions. No method is told any chemistry. frugalfit's rule was chosen on these screens, which flatters it.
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

Unlabelled rows put on the wrong side of a limit that {PASSING_SHARE:.0%} meet, after {SPEC_BUDGET} labels.
Each count is the mean of {SPEC_RUNS} runs.

{table(["method", *SCREENS, "over no goal"], rows)}
"""


def run(folder):
    write_page(
        "benchmarks/search.md",
        "# Searches and specifications",
        f"From `make baybe benchmarks DATA=folder ONLY=search`, on {machine()}. Seeds count from 0.",
        best_rows_section(folder),
        specification_section(folder),
    )
