"""Yes-or-no labels, counts, and the pool's mean."""

import warnings

import numpy as np
from scipy.stats import t as student
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.model_selection import KFold

import frugalfit as ff
from benchmarks.data import load, thinned
from benchmarks.pages import geomean, in_parallel, machine, table, write_page
from frugalfit.losses import NAMED_LOSSES

OUTCOMES = {
    **dict.fromkeys(("mortgages", "credit", "card_default", "wells"), "logistic"),
    **dict.fromkeys(("visits", "hospital_days"), "poisson"),
}
MEANS = (
    "cpusmall",
    "abalone",
    "concrete",
    "airfoil",
    "ccpp",
    "cadata",
    "wine_white",
    "casp",
    "kc_house",
    "kin8nm",
    "diamonds",
)
RUNS, PEER_RUNS, LABELS = 30, 100, 80


def _scikit_learn_means(task, loss, rows):
    """With the default penalty of its logistic regression, for both losses."""
    peer = (
        LogisticRegression(max_iter=1000)
        if loss == "logistic"
        else PoissonRegressor(alpha=1 / len(rows), max_iter=1000)
    )
    with warnings.catch_warnings(action="ignore"):
        peer.fit(task.standardised[rows], task.y[rows])
    return peer.predict_proba(task.standardised)[:, 1] if loss == "logistic" else peer.predict(task.standardised)


def _outcome_row(folder, name):
    task, loss = load(folder, name), OUTCOMES[name]
    best = ff.fit(task.X, ff.Sample.given(np.arange(len(task.y))), task.y, loss=loss)

    def deviance(means):
        return NAMED_LOSSES[loss].value(task.y - means, means).sum()

    least, budget = deviance(best.predict(task.X)), 20 * task.d
    draws = (np.random.default_rng(seed).choice(len(task.y), budget, replace=False) for seed in range(PEER_RUNS))
    random = [deviance(_scikit_learn_means(task, loss, rows)) / least - 1 for rows in draws if np.ptp(task.y[rows])]
    models = [ff.learn(task.X, task.oracle, budget, loss=loss, rng=seed) for seed in range(RUNS)]
    ours, bounds = np.array([(deviance(model.predict(task.X)) / least - 1, model.excess_bound()) for model in models]).T
    finite, (low, high) = np.isfinite(bounds), np.array([model.intervals() for model in models]).transpose(2, 0, 1)
    inside = ((low <= best.coef) & (best.coef <= high))[finite]
    covers = [f"{part.mean():.0%}" if finite.any() else "-" for part in ((ours <= bounds)[finite], inside)]
    return [name, loss, budget, float(np.median(random) / np.median(ours)), f"{finite.mean():.0%}", *covers]


def _interval(centre, errors, size, freedom):
    half = student.ppf(0.95, freedom) * np.sqrt(errors @ errors / freedom * (1 / len(errors) - 1 / size))
    return centre - half, centre + half


def plain_average(task, rows, _):
    labels = task.y[rows]
    return _interval(labels.mean(), labels - labels.mean(), len(task.y), len(rows) - 1)


def regression_estimator(task, rows, _):
    design = np.c_[np.ones(len(rows)), task.standardised[rows]]
    coef = np.linalg.lstsq(design, task.y[rows], rcond=1e-7)[0]
    return _interval(coef[0], task.y[rows] - design @ coef, len(task.y), len(rows) - task.d)


def cross_ppi(task, rows, seed):
    from ppi_py import crossppi_mean_ci

    held_out, unlabelled, others = np.empty(len(rows)), [], np.delete(task.X, rows, axis=0)
    for kept, left in KFold(5).split(rows):
        trees = ExtraTreesRegressor(30, random_state=seed).fit(task.X[rows[kept]], task.y[rows[kept]])
        held_out[left] = trees.predict(task.X[rows[left]])
        unlabelled.append(trees.predict(others))
    return np.ravel(crossppi_mean_ci(task.y[rows], held_out, np.transpose(unlabelled), alpha=0.1))


def frugalfit(task, _, seed):
    found = ff.learn(task.X, task.oracle, LABELS, rng=seed).mean(task.X)
    return found.low, found.high


ESTIMATORS = {
    "frugalfit": frugalfit,
    "plain average": plain_average,
    "regression estimator": regression_estimator,
    "ppi_py": cross_ppi,
}


def _mean_cell(folder, name, estimator):
    """(gain, coverage)"""
    task, runs = thinned(load(folder, name)), RUNS if estimator in ("frugalfit", "ppi_py") else PEER_RUNS
    size, truth = len(task.y), task.y.mean()
    draws = (np.random.default_rng(seed).choice(size, LABELS, replace=False) for seed in range(runs))
    low, high = np.transpose([ESTIMATORS[estimator](task, rows, seed) for seed, rows in enumerate(draws)])
    plain = 2 * 1.645 * task.y.std() * np.sqrt(1 / LABELS - 1 / size)
    return float((plain / np.median(high - low)) ** 2), np.mean((low <= truth) & (truth <= high))


def run(folder):
    outcomes = list(in_parallel(_outcome_row, [(folder, name) for name in OUTCOMES]).values())
    cells = in_parallel(_mean_cell, [(folder, name, estimator) for estimator in ESTIMATORS for name in MEANS])
    by_estimator = []
    for estimator in ESTIMATORS:
        gains, covers = np.transpose([cells[folder, name, estimator] for name in MEANS])
        by_estimator.append(
            [estimator, geomean(gains), float(gains.min()), f"{covers.mean():.0%}", f"{covers.min():.0%}"]
        )
    by_set = [[name, *("{:.3g} ({:.0%})".format(*cells[folder, name, e]) for e in ESTIMATORS)] for name in MEANS]
    write_page(
        "benchmarks/outcomes.md",
        f"""
# Yes-or-no labels, counts and means

From `make benchmarks DATA=folder ONLY=outcomes`, on {machine()}. Every bound and interval is at 90%.

## Logistic and Poisson fits

Gain is the median excess deviance of random rows with scikit-learn's fit ({PEER_RUNS} runs, C = 1), over that of `auto`
({RUNS} runs), at 20d labels. Its geometric mean is {geomean(row[3] for row in outcomes):.2f}. Coverage counts only the runs
that gave a bound: a rare outcome shows too few events for one.

{table(["set", "loss", "labels", "gain", "gives a bound", "bound covers", "intervals cover"], outcomes)}

## The pool's mean

{LABELS} labels from up to 3,000 rows. Gain is how many times more random labels a plain average needs for an interval as
narrow, if it knew the pool's variance. A gain that comes with low coverage is no gain. The peers label random rows;
ppi_py is its cross-fitted interval, with extra trees. frugalfit and ppi_py have {RUNS} runs a set, and the others {PEER_RUNS}.

{table(["estimator", "mean gain", "worst set", "covers", "worst set"], by_estimator)}

Gain and coverage for each set:

{table(["set", *ESTIMATORS], by_set)}
""",
    )
