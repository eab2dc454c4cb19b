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

**Claim.** With probability 0.9, Algorithms 2 and 3 return x with loss at most OPT + ε (OPT + Lᵖ ‖Ax\\*‖ₚᵖ).

3,000 heavy-tailed rows, d = 5, noise 0.25, ε = {EPSILON}, a budget of {BUDGET}, {TRIALS} runs a cell. Loss/OPT is the median.

{table(header, rows)}

**Result.** The guarantee held in {held.mean():.0%} of all runs, and in {held.min():.0%} of the worst cell's.

**Beyond the paper.** The guarantee is weak when the signal is strong, because its second term dominates. The paper's
penalty raised the loss to as much as {penalised.max():.1f} OPT, where no penalty gave at most {plain.max():.2f} OPT.
That is why `penalty="auto"` cross-validates it.
"""
