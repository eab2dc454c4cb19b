"""What knowing the prices saves: a section of the label benchmark."""

import numpy as np
from sklearn.cluster import KMeans

import frugalfit as ff
from benchmarks.data import load, thinned
from benchmarks.pages import geomean, in_parallel, listed, table
from frugalfit.sampling.prices import Prices

SETS = ("concrete", "airfoil", "abalone", "ccpp", "wine_white", "cadata", "kin8nm", "casp")
RUNS = 12


def _row_prices(task, rng):
    cost = np.exp(0.5 * task.standardised[:, -1].clip(-2, 2) + 0.8 * rng.standard_normal(len(task.y)))
    return {"cost": cost}, 5 * task.d * cost.mean()


def _sites(task, rng):
    blurred = task.standardised + rng.standard_normal(task.standardised.shape)
    return {"groups": KMeans(50, n_init=1, random_state=0).fit_predict(blurred), "group_cost": 8}, 25 * task.d


SCHEMES = {"a price for each row": _row_prices, "sites with an opening price": _sites}


def _cell(folder, name, scheme):
    """(gain, the share of runs with a finite bound that holds)"""
    task = thinned(load(folder, name))
    options, money = SCHEMES[scheme](task, np.random.default_rng(1))
    prices, blind, priced, held = Prices.of(len(task.y), **options), [], [], []
    for seed in range(RUNS):
        order = ff.select(task.X, 15 * task.d, rng=seed).indices
        affordable = sum(prices.of_order(order[: k + 1]) <= money for k in range(len(order)))
        blind.append(task.excess(ff.learn(task.X, task.oracle, affordable, rng=seed).predict(task.X)))
        model = ff.learn(task.X, task.oracle, money, rng=seed, **options)
        priced.append(task.excess(model.predict(task.X)))
        held.append(priced[-1] <= model.excess_bound() < np.inf)
    return np.median(blind) / np.median(priced), np.mean(held)


def prices_section(folder):
    cells, rows = in_parallel(_cell, [(folder, name, scheme) for scheme in SCHEMES for name in SETS]), []
    for scheme in SCHEMES:
        gains, held = np.transpose([cells[folder, name, scheme] for name in SETS])
        rows.append([scheme, geomean(gains), float(np.median(gains)), float(gains.min()), f"{held.mean():.0%}"])
    return f"""
## Prices

What does it save to tell frugalfit the prices? `auto` spends the same money twice. The first time it knows the prices. The
second time it ignores them, and takes as many rows as it can afford. The gain is the second median excess divided by the first.
The last column is the share of the runs with known prices that gave a 90% bound on the excess, and in which that bound held.

The prices are made up, in two ways:

- **A price for each row.** Prices are log-normal, typically differ from the median by a factor of 2.5, and depend partly on one
  column. The money buys 5d rows at the mean price.
- **Sites with an opening price.** The rows lie at 50 sites, which are rough clusters of the features. Opening a site costs as
  much as 8 rows, and the money is the price of 25d rows.

Each data set is cut to at most 3,000 rows, and has {RUNS} runs. They are
{listed(SETS)}.

{table(["prices", "mean gain", "median gain", "lowest gain", "bound holds"], rows)}
"""
