"""Yes-or-no labels and counts."""

import warnings

import numpy as np
from sklearn.linear_model import LogisticRegression, PoissonRegressor

import frugalfit as ff
from benchmarks.data import load
from benchmarks.pages import geomean, in_parallel, provenance, table, write_page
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

How much does frugalfit gain over random rows in a logistic regression of yes-or-no labels, or a Poisson regression of counts?

{provenance("outcomes")}

Each run gets 20 labels for each coefficient. Its *excess* is how much larger its deviance over the whole table is than that of the
*all-label fit*, which is the fit to every row. frugalfit has {RUNS} runs on each table. The peer has {PEER_RUNS}, in which it fits
random rows with scikit-learn, with a ridge penalty of C = 1. A run of the peer whose labels are all the same is left out.

- **gain** is the peer's median excess divided by frugalfit's, so above 1 is better. Its geometric mean over the tables is
  {geomean(row[3] for row in outcomes):.2f}.
- **gives a bound** is the share of the runs in which `excess_bound()` gave an upper limit on the excess. It gives none if a rare
  outcome has shown too few events. The later columns count only the runs that gave one.
- **bound holds** is the share of the runs in which the true excess was at most that 90% bound.
- **intervals cover** is the share of the all-label fit's coefficients that lie within their 90% intervals, from
  `intervals(finite_pool=True)`. The default intervals are wider, since they are for the process that made the data.

{table(["table", "loss", "labels", "gain", "gives a bound", "bound holds", "intervals cover"], outcomes)}
""",
    )
