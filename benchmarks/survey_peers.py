"""Rival estimators for the totals benchmark. Each draws its own rows, and gives the two limits of a 90% interval."""

import numpy as np
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import KFold

ROWS_A_STRATUM = 5


def _random_rows(task, budget, seed):
    return np.random.default_rng(seed).choice(len(task.y), budget, replace=False)


def _interval(centre, variance, freedom):
    half = stats.t.ppf(0.95, freedom) * np.sqrt(variance)
    return centre - half, centre + half


def _variance_of_average(labels, size):
    return labels.var(ddof=1) * (1 / len(labels) - 1 / size) if len(labels) < size else 0


def plain_average(task, budget, seed):
    labels = task.y[_random_rows(task, budget, seed)]
    return _interval(labels.mean(), _variance_of_average(labels, len(task.y)), budget - 1)


def regression_estimator(task, budget, seed):
    rows = _random_rows(task, budget, seed)
    design, freedom = np.c_[np.ones(budget), task.standardised[rows]], budget - task.d
    coef = np.linalg.lstsq(design, task.y[rows], rcond=1e-7)[0]
    variance = np.sum((task.y[rows] - design @ coef) ** 2) / freedom * (1 / budget - 1 / len(task.y))
    return _interval(coef[0], variance, freedom)


def stratified_sample(task, budget, seed):
    """Strata are k-means clusters. Each gets two rows, and then shares in the rest by its size."""
    rng = np.random.default_rng(seed)
    strata = KMeans(budget // ROWS_A_STRATUM, n_init=1, random_state=seed).fit_predict(task.standardised)
    members = [task.y[strata == stratum] for stratum in np.unique(strata)]
    sizes = np.array(list(map(len, members)))
    counts, shares = np.minimum(sizes, 2), sizes / sizes.sum()
    while counts.sum() < budget:
        counts[np.argmax(sizes / (counts + 0.5))] += 1
    drawn = [rng.choice(labels, count, replace=False) for labels, count in zip(members, counts, strict=True)]
    variance = shares**2 @ list(map(_variance_of_average, drawn, sizes))
    return _interval(shares @ list(map(np.mean, drawn)), variance, budget - len(members))


def cross_ppi(task, budget, seed):
    from ppi_py import crossppi_mean_ci

    rows = _random_rows(task, budget, seed)
    held_out, unlabelled, others = np.empty(budget), [], np.delete(task.X, rows, axis=0)
    for kept, left in KFold(5).split(rows):
        trees = ExtraTreesRegressor(30, random_state=seed).fit(task.X[rows[kept]], task.y[rows[kept]])
        held_out[left] = trees.predict(task.X[rows[left]])
        unlabelled.append(trees.predict(others))
    return np.ravel(crossppi_mean_ci(task.y[rows], held_out, np.transpose(unlabelled), alpha=0.1))


def ppi_with_judge(task, budget, seed):
    """PPI++. Its weight on the judge is held to [0, 1], so the scores are first put on the labels' scale."""
    from ppi_py import ppi_mean_ci

    rows, scores = _random_rows(task, budget, seed), task.standardised[:, 0]
    scores = scores * task.y[rows].std()
    return np.ravel(ppi_mean_ci(task.y[rows], scores[rows], np.delete(scores, rows), alpha=0.1))


def order_statistics(task, budget, seed, level):
    return stats.quantile_test(task.y[_random_rows(task, budget, seed)], p=level).confidence_interval(0.9)


def stringer_bound(book, true, budget, seed):
    """The 95% upper limit on overstatement from a systematic monetary-unit sample, with items over the step taken whole."""
    rng, by_size = np.random.default_rng(seed), np.argsort(-book)
    remaining = np.cumsum(book[by_size][::-1])[::-1]
    whole = next(k for k in range(budget) if book[by_size[k]] < remaining[k] / (budget - k))
    rest, draws = rng.permutation(by_size[whole:]), budget - whole
    units = (np.arange(draws) + rng.random()) * remaining[whole] / draws
    drawn = rest[np.cumsum(book[rest]).searchsorted(units)]
    # Stringer's sum, by parts: the k-th binomial limit times the drop from the k-th largest taint to the next.
    drops = -np.diff(np.r_[1, np.sort((1 - true[drawn] / book[drawn]).clip(0))[::-1], 0])
    rates = np.r_[stats.beta.ppf(0.95, np.arange(1, draws + 1), np.arange(draws, 0, -1)), 1]
    return np.sum((book - true)[by_size[:whole]]) + remaining[whole] * (rates @ drops)
