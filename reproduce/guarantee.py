"""Li and Tai's Theorem 1: guarantee (4) holds with probability 0.9."""

import itertools
from functools import cache

import numpy as np

import frugalfit as ff
from benchmarks.data import student_rows
from benchmarks.pages import in_parallel, table
from frugalfit.datasets import Instance
from frugalfit.losses import as_link

EPSILON, BUDGET, TRIALS = 0.1, 200, 20
METHODS = ("two-stage", "one-stage")


@cache
def noisy_instance(n, d, p, link, signal, noise):
    """Labels link(X x) plus normal noise, with the all-label fit as the optimum."""
    X, link = student_rows(n, d), as_link(link)
    y = link(X.sum(axis=1) * signal / np.sqrt(d)) + noise * np.random.default_rng(1).standard_normal(n)
    best = ff.fit(X, ff.Sample.given(np.arange(n)), y, p=p, link=link, intercept=False)
    return Instance(X, y, link, p, best.coef, float(np.sum(np.abs(best.predict(X) - y) ** p)))


def solve(instance, budget, method, penalty, seed):
    options = {"p": instance.p, "link": instance.link, "intercept": False}
    return ff.learn(instance.X, instance.oracle, budget, method=method, penalty=penalty, rng=seed, **options).coef


def _cell(link, p, method):
    instance = noisy_instance(3000, 5, p, link, 1.0, 0.25)
    losses = {
        penalty: np.array([instance.loss(solve(instance, BUDGET, method, penalty, seed)) for seed in range(TRIALS)])
        for penalty in (EPSILON, 0)
    }
    held = np.mean(losses[EPSILON] <= instance.guarantee(EPSILON))
    return held, *(np.median(found) / instance.optimum for found in losses.values())


def section():
    links, powers = ("relu", "sigmoid", "clip"), (1, 1.5, 2, 3)
    found = in_parallel(_cell, itertools.product(links, powers, METHODS))
    header = ["link", "p"] + [f"Alg. {k}: {what}" for k in (2, 3) for what in ("holds", "loss/OPT", "no penalty")]
    rows = [
        [link, str(p), *(x for m in METHODS for x in (f"{found[link, p, m][0]:.0%}", *found[link, p, m][1:]))]
        for link, p in itertools.product(links, powers)
    ]
    held, penalised, plain = np.array(list(found.values())).T
    return f"""
## Guarantee (4)

**Claim.** With probability 0.9, Algorithms 2 and 3 return coefficients whose loss is at most OPT + ε (OPT + Lᵖ ‖Ax\\*‖ₚᵖ). This is
the paper's inequality (4). A is the pool, x\\* is the all-label fit, and L is the link's Lipschitz constant.

The pool has 3,000 rows with heavy tails, and d = 5. The labels have normal noise with a standard deviation of 0.25. Each algorithm
has {TRIALS} runs on each line, with ε = {EPSILON} and a budget of {BUDGET} labels. The table gives the share of the runs in which
the guarantee holds, the median loss divided by OPT, and the same ratio when the paper's penalty is left out of the fit.

{table(header, rows)}

**Result.** The guarantee held in {held.mean():.0%} of all the runs. Its lowest share in the table is {held.min():.0%}.

**Beyond the paper.** When the signal is strong, the guarantee says little, because the term in ‖Ax\\*‖ is then much larger than
OPT. The paper's penalty raised the median loss to as much as {penalised.max():.1f} times OPT. With no penalty, it was
at most {plain.max():.2f} times OPT. That is why the default, `penalty="auto"`, chooses the penalty by cross-validation.
"""
