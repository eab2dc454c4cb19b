"""What knowing the prices saves: a section of the label benchmark."""

import numpy as np
from sklearn.cluster import KMeans

import frugalfit as ff
from benchmarks.data import load, thinned
from benchmarks.pages import geomean, in_parallel, table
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

Gain is the median excess of `auto` when it is blind to prices and buys what it can afford, over its excess when it knows
them, for the same money ({RUNS} runs a set). The prices are made up. Row prices are log-normal, spread about 2.5-fold and
partly set by one column, and the money buys 5d rows at the mean price. The 50 sites are blurred clusters of the features;
one costs 8 rows to open, and the money is 25d rows. The sets, cut to 3,000 rows, are
{", ".join(SETS)}.

{table(["prices", "mean gain", "median set", "worst set", "a finite 90% bound holds"], rows)}
"""
