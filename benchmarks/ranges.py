"""Searching within ranges: how near the best it gets, a round's time, and the size of a campaign's file."""

import itertools
import tempfile
import time
from pathlib import Path

import numpy as np

import frugalfit as ff
from benchmarks.lab_problems import PROBLEMS
from benchmarks.pages import geomean, in_parallel, machine, table, write_page

BUDGET, ROUND_SIZE, RUNS, LIST_ROWS = 48, 8, 12, 2000
# BayBE 0.15.0 with its defaults: the median shortfall of six runs of the same size, and the range of a run's seconds.
# These were recorded once. This benchmark does not run BayBE.
BAYBE_SHORTFALLS, BAYBE_SECONDS = {"hartmann": 0.004, "flow": 3.216, "coating": 0.34}, (24, 150)
# Shortfalls far below this share of the best value make no odds to a user, so it is added to both sides of a ratio.
INDIFFERENCE = 0.02
WITHIN, LISTED = "within the ranges", f"on a list of {LIST_ROWS:,}"


def search(name, method, seed):
    """Return by how much the truly best setting that was tried falls short, and the CPU time."""
    problem, rng, start = PROBLEMS[name], np.random.default_rng(seed), time.process_time()
    listed, options = problem.space.draw(LIST_ROWS, seed) if method == LISTED else None, {"rng": seed}

    def measure(settings):
        return problem.truth(settings) + rng.normal(0, problem.noise, len(settings))

    options |= {"goal": ff.Maximize(), "round_size": ROUND_SIZE}
    if listed is None:
        model = ff.learn(problem.space, measure, BUDGET, **options)
    else:
        model = ff.learn(listed, lambda rows: measure(listed[rows]), BUDGET, **options)
    tried = (model.pool if listed is None else listed)[model.sample.indices]
    return problem.best - problem.truth(tried).max(), time.process_time() - start


def shortfall_section():
    found = in_parallel(search, itertools.product(PROBLEMS, (WITHIN, LISTED), range(RUNS)))
    shortfalls, seconds = np.reshape(list(found.values()), (len(PROBLEMS), 2, RUNS, 2)).transpose(3, 0, 1, 2)
    rows, ratios = [], []
    for (name, problem), (within, listed), times in zip(PROBLEMS.items(), shortfalls, seconds, strict=True):
        theirs, margin = BAYBE_SHORTFALLS.get(name), INDIFFERENCE * problem.best
        rows.append(
            [
                name,
                f"{problem.best:g}",
                np.median(within),
                within.max(),
                np.median(listed),
                theirs or "",
                times[0].mean(),
            ]
        )
        ratios += [(np.median(within) + margin) / (theirs + margin)] if theirs else []
    return f"""
## How near the best

Each search has {BUDGET} results in rounds of {ROUND_SIZE}. Its *shortfall* is how far the best setting that it tried lies below
the best that the ranges allow, without noise, so less is better. The problems are formulas with four to seven factors, and are
in `benchmarks/lab_problems.py`. The table gives frugalfit's median shortfall over {RUNS} runs, and its worst. It also gives the
median when the search may choose only from a fixed list of settings, which was drawn from the same ranges.

{table(["problem", "best value", WITHIN, "the worst run", LISTED, "BayBE", "CPU time of a search, s"], rows)}

A shortfall far below {INDIFFERENCE:.0%} of the best value makes no difference to a user, so that much is added to both sides of
a comparison. frugalfit's shortfall is then {geomean(ratios):.2f} times BayBE's, as a geometric mean, and {max(ratios):.2f}
times on its worst problem.

BayBE's figures are medians of six runs of version 0.15.0 with its defaults, which took {BAYBE_SECONDS[0]} to {BAYBE_SECONDS[1]}
s each. They were recorded once, and this benchmark does not repeat them, so the times compare only roughly. The medians are
rough too. Hartmann's function has a second peak that is 0.12 lower than the first, and a median depends on how many runs climb
that one. These five problems were among those on which frugalfit's method was chosen, which flatters it.
"""


def campaign_section(shown=(1, 2, 6, 12)):
    problem, rng, rows = PROBLEMS["coating"], np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as folder:
        campaign = ff.Campaign.create(Path(folder) / "c.frugal", problem.space, "y", goal="maximize", seed=0)
        for number in range(1, max(shown) + 1):
            start = time.process_time()
            order = campaign.ask(ROUND_SIZE)
            seconds = time.process_time() - start
            campaign.tell(order.with_columns(y=problem.truth(order) + rng.normal(0, problem.noise, ROUND_SIZE)))
            if number in shown:
                rows.append([number, f"{seconds:.2f}", campaign.settings.size, campaign.path.stat().st_size // 1024])
    return f"""
## A round's time, and the file's size

This is a campaign on the coating's seven factors. The time is that of one `ask` for {ROUND_SIZE} rows, with the model's fit.
Each round after the first looks at thousands of settings, and the file keeps only those that it orders.

{table(["round", "CPU time, s", "rows in the pool", "file, KiB"], rows)}
"""


def run(_):
    write_page(
        "benchmarks/ranges.md",
        "# Searches within ranges",
        f"This page was written by `make benchmarks DATA=folder ONLY=ranges`, on {machine()}.",
        shortfall_section(),
        campaign_section(),
    )
