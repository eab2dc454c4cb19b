"""Yes-or-no labels and counts."""

import warnings

import numpy as np
from sklearn.linear_model import LogisticRegression, PoissonRegressor

import frugalfit as ff
from benchmarks.data import load
from benchmarks.pages import geomean, in_parallel, machine, table, write_page
from frugalfit.losses import NAMED_LOSSES

OUTCOMES = {
    **dict.fromkeys(("mortgages", "credit", "card_default", "wells"), "logistic"),
    **dict.fromkeys(("visits", "hospital_days"), "poisson"),
}
RUNS, PEER_RUNS = 30, 100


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
    finite, (low, high) = (
        np.isfinite(bounds),
        np.array([model.intervals(finite_pool=True) for model in models]).transpose(2, 0, 1),
    )
    inside = ((low <= best.coef) & (best.coef <= high))[finite]
    covers = [f"{part.mean():.0%}" if finite.any() else "-" for part in ((ours <= bounds)[finite], inside)]
    return [name, loss, budget, float(np.median(random) / np.median(ours)), f"{finite.mean():.0%}", *covers]


def run(folder):
    outcomes = list(in_parallel(_outcome_row, [(folder, name) for name in OUTCOMES]).values())
    write_page(
        "benchmarks/outcomes.md",
        f"""
# Yes-or-no labels and counts

From `make benchmarks DATA=folder ONLY=outcomes`, on {machine()}. Every bound and interval is at 90%.

Gain is the median excess deviance of random rows with scikit-learn's fit ({PEER_RUNS} runs, C = 1), over that of `auto`
({RUNS} runs), at 20d labels. Its geometric mean is {geomean(row[3] for row in outcomes):.2f}. Coverage counts only the runs
that gave a bound: a rare outcome shows too few events for one.

{table(["set", "loss", "labels", "gain", "gives a bound", "bound covers", "intervals cover"], outcomes)}
""",
    )
