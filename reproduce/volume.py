"""The claims about standard and leveraged volume sampling."""

import itertools

import numpy as np

import frugalfit as ff
from benchmarks.pages import image, in_parallel, panels, table
from frugalfit import theory
from frugalfit.datasets import volume_trap
from reproduce.growth import labels_needed
from reproduce.guarantee import noisy_instance, solve

X = np.array([[1.0, 0], [0, 1], [1, 1], [1, -2], [3, 1]])
Y = np.array([1.0, -2, 4, 0, 3])
BEST, LEAST_LOSS, DRAWS = np.array([1.1, 0.4]), 12.6, 4000


def _unbiased_cell(method, k):
    rng = np.random.default_rng(k)
    samples = (ff.select(X, k, method=method, intercept=False, rng=rng) for _ in range(DRAWS))
    fits = np.array([ff.fit(X, sample, Y[sample.indices]).coef for sample in samples])
    ratios = np.sum((fits @ X.T - Y) ** 2, axis=1) / LEAST_LOSS
    return [f"{values.mean():.3f} ± {values.std() / np.sqrt(DRAWS):.3f}" for values in (*fits.T, ratios)]


def unbiased_section():
    found = in_parallel(_unbiased_cell, itertools.product(("volume", "leveraged-volume", "distinct-volume"), (2, 3)))
    return f"""
## Volume sampling is unbiased

**Claim.** E[w_S] = w\\* for standard and leveraged volume sampling, and E L = (d + 1) L\\* at k = d.

Five rows with d = 2 and w\\* = ({BEST[0]}, {BEST[1]}), so at k = 2 the mean loss should be 3 L\\*.
Means of {DRAWS:,} draws, with their standard errors.
The tests also check both identities exactly, by enumeration.

{table(["method", "k", "mean w₁", "mean w₂", "mean L / L*"], [[*cell, *row] for cell, row in found.items()])}

**Differs from the paper.** Unbiasedness does not need the rows to be in general position. The loss identity does:
otherwise it is an upper bound. `distinct-volume` is not in the paper, and its tail bound is not proved.
"""


def _trap_cell(method, k, share=0.5):
    trap = volume_trap(share=share)
    return np.array([trap.loss(solve(trap, k, method, 0, seed)) for seed in range(300)]) / trap.optimum


def _budget_cell(kind, d, epsilon, delta):
    instance = volume_trap(400 * d, d) if kind == "trap" else noisy_instance(400 * d, d, 2, "identity", 1.0, 1.0)

    def excess(budget, seed):
        return instance.loss(solve(instance, budget, "leveraged-volume", 0, seed)) / instance.optimum - 1

    return labels_needed(excess, epsilon, 1 - delta, d / epsilon, d, 60)


def trap_section():
    methods, budgets = ("volume", "leveraged-volume"), (10, 25, 50, 100, 250, 500)
    ratios = in_parallel(_trap_cell, itertools.product(methods, budgets))
    figure, (ax,) = panels(1, 1)
    for method in methods:
        ax.semilogx(budgets, [ratios[method, k].mean() for k in budgets], marker="o", label=method)
    ax.set(xlabel="labels, of 1,000 rows", ylabel="mean L / L*")
    ax.set_xticks(budgets, map(str, budgets))
    ax.legend(frameon=False)

    sizes = list(itertools.product((3, 10, 30), (0.4, 0.1)))
    needed = in_parallel(
        _budget_cell, [(kind, *size, delta) for kind in ("trap", "noise") for size in sizes for delta in (0.5, 0.1)]
    )
    constant = max(labels / theory.leveraged_volume_order(*cell[1:]) for cell, labels in needed.items())
    rows = [
        [d, str(e), *(round(needed[kind, d, e, 0.1]) for kind in ("trap", "noise")), round(d * np.log(d) + d / e)]
        for d, e in sizes
    ]
    stuck = in_parallel(_trap_cell, [("volume", 500, share) for share in (0.5, 0.75, 0.95)])
    half = [[str(cell[2]), found.mean(), f"{np.mean(found >= 1.5):.0%}"] for cell, found in stuck.items()]
    return f"""
## Standard volume sampling gets stuck

**Claim.** On some instance, standard volume sampling with up to half of all labels has a loss of 1.5 L\\* or more with
probability over 1/4. Leveraged volume sampling reaches (1 + ε) L\\* with about d log d + d/ε labels.

`datasets.volume_trap()`, with d = 5 and 300 runs a point.

{image(figure, "volume-trap", "Mean loss of both kinds of volume sampling on the trap")}

**Result.** Standard volume sampling with half of all labels, by the leverage of the d rows that matter (`share`):

{table(["share", "mean L / L*", "runs at 1.5 L* or more"], half)}

Leveraged volume sampling needs these budgets to be within 1 + ε in 90% of runs:

{table(["d", "ε", "on the trap", "on noisy labels", "d log d + d/ε"], rows)}

**Differs from the paper.** The mean is 1 + share/2, so it only nears 1.5. The claim on the probability holds for some
shares, which is all that the paper says, and not for every share.

**Measured constant.** The largest ratio of labels needed to `theory.leveraged_volume_order`, at δ = 0.5 and 0.1, is
{constant:.2f}. `theory.leveraged_volume_budget` uses {theory.LEVERAGED_VOLUME_CONSTANT:g}.
"""
