"""Made-up pools on which a stop or a limit is easily wrong: sections of the calibration benchmark."""

import itertools
import logging
from functools import cache

import numpy as np

import frugalfit as ff
from benchmarks.data import Task, load, thinned
from benchmarks.pages import in_parallel, listed, table

ROWS, RUNS, STOP_BUDGET, BUDGETS, PICKED = 2000, 10, 150, (40, 100), 60
MODELS = ("flexible", "linear")
PUBLIC = ("diamonds", "visits", "hospital_days")
PICKED_FROM = ("abalone", "cadata", "kin8nm")

# name: what is added to a plane with noise of 0.2, from the four columns and a uniform number that no column shows
SHAPES = {
    "nothing hidden": lambda x, hidden: 0,
    "a cliff": lambda x, hidden: 25 * (x[:, 0] + x[:, 3] > 1.65),
    "a pocket": lambda x, hidden: -25 * (np.hypot(x[:, 1] - 0.6, x[:, 2] - 0.35) < 0.14),
    "a thin ridge": lambda x, hidden: 25 * np.exp(-(((x[:, 0] - x[:, 1]) / 0.03) ** 2)),
    "a blow-up": lambda x, hidden: 2 / (1.02 - x[:, 0] * x[:, 1]) - 2,
    "bad batches": lambda x, hidden: 15 * (hidden < 0.06),
}
STOP_GOAL = 1.0

# name: the label, from a linear index, normal noise and a generator
TABLES = {
    "log-normal": lambda index, noise, rng: np.exp(index + 0.7 * noise),
    "mostly zero": lambda index, noise, rng: np.maximum(index + noise - 1, 0) ** 2,
    "heavy-tailed noise": lambda index, noise, rng: index + rng.standard_t(3, ROWS),
    "a ceiling": lambda index, noise, rng: np.minimum(90 + 10 * (index + noise), 100),
    "uneven noise": lambda index, noise, rng: index + noise * np.exp(0.6 * index),
    "nearly all noise": lambda index, noise, rng: 0.2 * index + noise,
}


@cache
def _shape(name):
    rng = np.random.default_rng(7)
    X, hidden = rng.random((ROWS, 4)), rng.random(ROWS)
    return Task(name, X, X @ [4, -2, 1, 0] + rng.normal(0, 0.2, ROWS) + SHAPES[name](X, hidden))


@cache
def _table(folder, name):
    if name not in TABLES:
        return thinned(load(folder, name))
    rng = np.random.default_rng(8)
    X = np.c_[rng.normal(size=(ROWS, 3)), rng.lognormal(0, 0.6, (ROWS, 2)), rng.random(ROWS) < 0.1]
    index = (X - X.mean(axis=0)) @ [0.7, -0.4, 0, 0.4, 0, 0.8]
    return Task(name, X, TABLES[name](index, rng.normal(size=ROWS), rng))


def _learn(task, budget, **options):
    logging.getLogger("frugalfit").setLevel(logging.ERROR)  # doubtful labels are the point of these pools
    return ff.learn(task.X, task.oracle, budget, **options)


def _true_error(task, model):
    return np.sqrt(np.mean(np.delete(model.predict(task.X) - task.y, model.sample.indices) ** 2))


def _stop(name, seed):
    """(it stopped at the goal, it did so falsely, its labels, the trend's bound was finite and held)"""
    task = _shape(name)
    model = _learn(task, STOP_BUDGET, model="flexible", error=STOP_GOAL, rng=seed)
    stopped, excess = model.stop_reason == "error reached", task.excess(task.X @ model.coef + model.intercept)
    is_false = stopped and _true_error(task, model) > STOP_GOAL
    return stopped, is_false, len(model.sample), excess <= model.excess_bound() < np.inf


def _limits(folder, name, kind, budget, seed):
    """(both limits of the error held, the high one held)"""
    task = _table(folder, name)
    model = _learn(task, budget, model=kind, rng=seed)
    stated, true = model.error(), _true_error(task, model)
    return stated.low <= true <= stated.high, true <= stated.high


def _hand_picked(folder, name, is_top):
    """Of the other rows, the share that get finite limits with no mark, and the share that those limits miss."""
    task = thinned(load(folder, name))
    rows = (np.argsort(-task.y) if is_top else np.random.default_rng(0).permutation(len(task.y)))[:PICKED]
    model = ff.fit(task.X, ff.Sample.given(rows), task.y[rows], model="flexible")
    X, y = np.delete(task.X, rows, axis=0), np.delete(task.y, rows)
    low, high = model.predict_interval(X).T
    is_given = np.isfinite(high) & ~model.outside(X)
    return is_given.mean(), np.mean(is_given & ((y < low) | (y > high)))


def _percents(shares):
    return [f"{share:.0%}" for share in shares]


def stops_section():
    found, rows = in_parallel(_stop, itertools.product(SHAPES, range(RUNS))), []
    for name in SHAPES:
        stopped, false, labels, held = np.transpose([found[name, seed] for seed in range(RUNS)])
        rows.append([name, *_percents([stopped.mean(), false.mean()]), int(np.median(labels)), f"{held.mean():.0%}"])
    return f"""
## Stopping at an error

A stop is most easily wrong when a few rows behave unlike the rest, and no label has shown them yet. Each made-up pool here has
{ROWS:,} rows, whose labels lie on a plane with noise of 0.2. In all but the first pool, a few rows lie far from that plane.

Each pool has {RUNS} runs of `learn(model="flexible", error={STOP_GOAL:g})`, with a budget of {STOP_BUDGET} labels. A run *stops* if
it says that it has reached that error. The stop is *false* if the true error is larger. Both are given as shares of all the
runs. The last column is the share of the runs that gave a bound on the trend's excess, and in which that bound held.

{table(["what the pool hides", "stops", "false stops", "median labels", "bound holds"], rows)}
"""


def limits_section(folder):
    names, runs = [*TABLES, *PUBLIC], list(itertools.product(BUDGETS, range(RUNS)))
    found = in_parallel(_limits, [(folder, name, kind, *run) for name in names for kind in MODELS for run in runs])
    held = np.array([[[found[folder, name, kind, *run] for run in runs] for kind in MODELS] for name in names])
    shares = held.mean(axis=2).reshape(len(names), -1)
    rows = [[name, *_percents(own)] for name, own in zip([*names, "all"], [*shares, shares.mean(axis=0)], strict=True)]
    return f"""
## The error's limits on awkward tables

`error()` estimates how far the predictions typically miss, and gives a low and a high limit. Skewed labels and uneven noise
make that hard. For each model, the table gives the share of the runs in which the true error lay between *both* limits, and
the share in which it lay under the *high* one. Each table has {RUNS} runs with {BUDGETS[0]} labels, and {RUNS} with {BUDGETS[1]}.
The first {len(TABLES)} tables are made up.

{table(["table", *(f"{kind}: {limit}" for kind in MODELS for limit in ("both", "high"))], rows)}
"""


def hand_picked_section(folder):
    found = in_parallel(_hand_picked, itertools.product([folder], PICKED_FROM, (True, False)))
    rows = [
        [name, *_percents(np.mean([found[folder, each, is_top] for each in PICKED_FROM], axis=0))]
        for name, is_top in (("the highest", True), ("random", False))
    ]
    return f"""
## Hand-picked labels

Rows that a user picked may be unlike the rest, and then their labels cannot say how well the rest are predicted. Here the
flexible model is given {PICKED} labels, and is not told how they were picked. They are either the highest labels of the table, or
random ones. It should withhold its intervals in the first case, and give them in the second.

Both figures are shares of all the other rows. They are averages over {listed(PICKED_FROM)}, with one run on each.

{table(["labels", "rows that get an interval", "rows whose interval misses"], rows)}
"""
