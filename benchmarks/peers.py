"""One adapter for each rival. An adapter yields the pool's predictions at each of the rising budgets.

The peers' costs grow too fast for whole tables, so they choose among CANDIDATES random rows. They see standardised
columns, and their rows get a plain least-squares fit.
"""

import logging
import warnings

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.tree import DecisionTreeRegressor

import frugalfit as ff

CANDIDATES = 2000


def _predict(task, rows, regressor=None):
    return (regressor or LinearRegression()).fit(task.standardised[rows], task.y[rows]).predict(task.standardised)


def _shortlist(task, rng):
    return rng.permutation(len(task.y))[:CANDIDATES]


def ours(method):
    def adapter(task, budgets, rng):
        return (ff.learn(task.X, task.oracle, m, method=method, rng=rng).predict(task.X) for m in budgets)

    return adapter


def random_rows(task, budgets, rng):
    order = _shortlist(task, rng)
    return (_predict(task, order[:m]) for m in budgets)


def random_rows_with_ridge(task, budgets, rng):
    order = _shortlist(task, rng)
    return (_predict(task, order[:m], RidgeCV(np.logspace(-4, 3, 15))) for m in budgets)


def kennard_stone(task, budgets, rng):
    from kennard_stone import train_test_split

    rows = _shortlist(task, rng)
    logging.disable(logging.INFO)
    order = train_test_split(task.standardised[rows], rows, train_size=budgets[-1])[2]
    return (_predict(task, order[:m]) for m in budgets)


def with_plain_fit(chooser):
    """A chooser yields the rows to label at each budget."""
    return lambda task, budgets, rng: (_predict(task, rows) for rows in chooser(task, budgets, rng))


def bmdal_kmeans(task, budgets, rng):
    import torch
    from bmdal_reg.bmdal.algorithms import select_batch
    from bmdal_reg.bmdal.feature_data import TensorFeatureData

    vars(np).setdefault("Inf", np.inf)  # bmdal_reg still uses this name, which NumPy 2 dropped
    rows = _shortlist(task, rng)
    torch.manual_seed(int(rng.integers(2**31)))
    points = torch.tensor(task.standardised[rows], dtype=torch.float32)
    data = {"train": TensorFeatureData(points[:1]), "pool": TensorFeatureData(points[1:])}
    picks, _ = select_batch(
        budgets[-1] - 1, [torch.nn.Identity()], data, None, "linear", [], "kmeanspp", sel_with_train=True
    )
    order = rows[np.r_[0, 1 + picks.numpy()]]
    return (order[:m] for m in budgets)


def _query(strategy, *arguments, **options):
    with warnings.catch_warnings(action="ignore"):
        try:
            return strategy.query(*arguments, **options)
        except ValueError:
            # The tree strategy fails when it allots a leaf more picks than it has rows. Its random variant does not.
            return clone(strategy).set_params(method="random").query(*arguments, **options)


def activeml(strategy_name, regressor=None, **settings):
    """Starts from d random labels, then asks for one batch for each budget, seeing the labels so far."""

    def chooser(task, budgets, rng):
        from skactiveml import pool
        from skactiveml.regressor import SklearnRegressor

        rows = _shortlist(task, rng)
        known = np.where(np.arange(len(rows)) < task.d, task.y[rows], np.nan)
        strategy = getattr(pool, strategy_name)(random_state=int(rng.integers(2**31)), **settings)
        extra = {} if regressor is None else {"reg": SklearnRegressor(regressor)}
        for m in budgets:
            while (lacking := m - np.isfinite(known).sum()) > 0:
                picks = _query(strategy, task.standardised[rows], known, batch_size=int(lacking), **extra)
                known[picks] = task.y[rows[picks]]
            yield rows[np.isfinite(known)]

    return chooser


OURS = {"auto": ours("auto"), "leveraged-volume": ours("leveraged-volume"), "pivotal": ours("pivotal")}
CHOOSERS = {
    "bmdal_reg k-means++": bmdal_kmeans,
    "scikit-activeml tree": activeml(
        "RegressionTreeBasedAL", DecisionTreeRegressor(min_samples_leaf=5, random_state=0), method="representativity"
    ),
    "scikit-activeml greedy X": activeml("GreedySamplingX"),
    "scikit-activeml greedy X, y": activeml("GreedySamplingTarget", LinearRegression()),
    "scikit-activeml model change": activeml("ExpectedModelChangeMaximization", LinearRegression()),
}
PEERS = {
    "random + RidgeCV": random_rows_with_ridge,
    "Kennard-Stone": kennard_stone,
    **{name: with_plain_fit(chooser) for name, chooser in CHOOSERS.items()},
}
ADAPTERS = {"random": random_rows, **OURS, **PEERS}
