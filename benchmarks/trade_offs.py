"""Searching for a trade-off: how much of the front is missed, and a round's time and memory as the pool grows."""

import itertools
import time
from pathlib import Path

import moocore
import numpy as np
import pandas as pd

import frugalfit as ff
from benchmarks.pages import geomean, in_parallel, machine, table, write_page
from benchmarks.timing import Cost, measure

BUDGET, ROUND_SIZE, RUNS, RANDOM_RUNS = 40, 8, 12, 200
POOL_ROWS, COLUMNS = (10_000, 100_000), 6
# Each screen's last columns are its targets. A sign is 1 where more is better, and -1 where less is.
SIGNS = {"nanoparticles": (1, 1, -1), "selectivity": (1, 1)}
# BayBE 0.15.0 with its ParetoObjective and defaults: the mean of five runs of the same size. These were recorded once.
BAYBE_MISSED = {"nanoparticles": 0.123, "selectivity": 0.023}


def load(folder, name):
    """Return a screen's settings and its results."""
    screen, count = pd.read_csv(Path(folder) / f"{name}.csv"), len(SIGNS[name])
    return screen.iloc[:, :-count], screen.iloc[:, -count:]


def missed(merits, rows):
    """Return the share of the screen's hypervolume that these rows lack. More merit is better."""
    found, whole = (
        moocore.hypervolume(part, ref=np.median(merits, axis=0), maximise=True) for part in (merits[rows], merits)
    )
    return 1 - found / whole


def search(folder, name, seed):
    """Return the positions of the rows that one search orders, and its CPU time."""
    (settings, results), start = load(folder, name), time.process_time()
    goals = [(ff.Maximize if sign > 0 else ff.Minimize)(key) for key, sign in zip(results, SIGNS[name], strict=True)]
    options = {"goal": ff.Pareto(*goals), "round_size": ROUND_SIZE, "rng": seed}
    model = ff.learn(settings, lambda rows: results.iloc[rows], BUDGET, **options)
    return model.sample.indices, time.process_time() - start


def front_section(folder):
    found, lines, ratios = in_parallel(search, itertools.product([folder], SIGNS, range(RUNS))), [], []
    for name, signs in SIGNS.items():
        merits, rng = load(folder, name)[1].to_numpy(float) * signs, np.random.default_rng(0)
        orders, seconds = zip(*(found[folder, name, seed] for seed in range(RUNS)), strict=True)
        ours = [missed(merits, rows) for rows in orders]
        random = [missed(merits, rng.permutation(len(merits))[:BUDGET]) for _ in range(RANDOM_RUNS)]
        own = f"{np.mean(ours):.1%} ± {np.std(ours, ddof=1) / np.sqrt(RUNS):.1%}"
        lines.append([name, len(signs), own, f"{BAYBE_MISSED[name]:.1%}", f"{np.mean(random):.1%}", np.mean(seconds)])
        ratios.append(np.mean(ours) / BAYBE_MISSED[name])
    return f"""
## How much of the front is missed

The *front* is the set of rows that cannot be improved on one goal without losing on another. Its *hypervolume* is the size of the
region of results that it beats, counted from each target's median. The table gives the share of a screen's hypervolume that is
still missing after {BUDGET} results in rounds of {ROUND_SIZE}, so less is better.

{table(["screen", "goals", "frugalfit", "BayBE", "random rows", "frugalfit's CPU time for a search, s"], lines)}

frugalfit misses {geomean(ratios):.2f} times as much as BayBE does, as a geometric mean over the screens. Its figures are means
of {RUNS} runs, with their standard errors, and those of random rows are means of {RANDOM_RUNS}. BayBE's are means of five runs
of version 0.15.0 with its `ParetoObjective` and its defaults. They were recorded once, and this benchmark does not repeat them.
With so few runs they are rough. frugalfit's method was chosen on these two screens, which flatters it.
"""


def one_round(size):
    """Label the first rows of a pool under three goals that conflict, and return the job of choosing the next round."""
    X = np.random.default_rng(0).uniform(size=(size, COLUMNS))
    distances = np.column_stack([np.linalg.norm(X - centre, axis=1) for centre in np.eye(3, COLUMNS)])
    sample = ff.select(X, BUDGET, goal=ff.Pareto(*map(ff.Minimize, range(3))), rng=0)
    return lambda: ff.select(X, ROUND_SIZE, after=sample, labels=distances[sample.indices], rng=0)


def scale_section():
    lines = []
    for size in POOL_ROWS:
        cost = measure(one_round, size)
        cells = [f"{cost.seconds:.1f}", f"{cost.mebibytes:.0f}"] if isinstance(cost, Cost) else [cost, cost]
        lines.append([f"{size:,}", *cells])
    return f"""
## Time and memory

This is the cost of choosing one round of {ROUND_SIZE} rows under three goals, on one thread. It includes fitting the three
models to {BUDGET} results. The pool has {COLUMNS} columns of random numbers, and each target is a row's distance from a
different corner.

{table(["rows in the pool", "CPU time, s", "added peak memory, MiB"], lines)}
"""


def run(folder):
    write_page(
        "benchmarks/trade-offs.md",
        "# Trade-offs between goals",
        f"This page was written by `make benchmarks DATA=folder ONLY=trade_offs`, on {machine()}.",
        front_section(folder),
        scale_section(),
    )
