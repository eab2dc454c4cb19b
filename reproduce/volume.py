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

**Claim.** Under standard and leveraged volume sampling, the fit to k sampled rows is unbiased: its expected coefficients are
w\\*, those of the all-label fit. At k = d, its expected loss is (d + 1) L\\*.

The pool has five rows, with d = 2 and w\\* = ({BEST[0]}, {BEST[1]}). So at k = 2, the mean loss L should be 3 L\\*. The table gives
the means of {DRAWS:,} samples, with their standard errors. The test suite also checks both claims exactly, by going through every
possible sample.

{table(["method", "k", "mean w₁", "mean w₂", "mean L / L*"], [[*cell, *row] for cell, row in found.items()])}

**Differs from the paper.** The fit is unbiased even if the rows are not in general position, that is, if some d of them are
linearly dependent. In that case, (d + 1) L\\* is only an upper bound on the expected loss. `distinct-volume` is not in the paper,
and the paper's bound on the chance of a large loss has not been proved for it.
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

**Claim.** There is a pool on which standard volume sampling has more than a 1/4 chance of a loss of 1.5 L\\* or more, even with
half of all the labels. Leveraged volume sampling reaches a loss of (1 + ε) L\\* with about d log d + d/ε labels.

That pool is `datasets.volume_trap()`, here with d = 5. Each point of the plot is the mean of 300 runs.

{image(figure, "volume-trap", "Mean loss of both kinds of volume sampling on the trap")}

**Result.** The trap has d rows that matter far more than the others, and its argument `share` is the leverage of each. The first
table shows standard volume sampling with half of all the labels.

{table(["share", "mean L / L*", "runs at 1.5 L* or more"], half)}

The second table gives the labels that leveraged volume sampling needs to reach (1 + ε) L\\* in 90% of the runs.

{table(["d", "ε", "on the trap", "on noisy labels", "d log d + d/ε"], rows)}

**Differs from the paper.** The chance of a loss of 1.5 L\\* is above 1/4 for some values of `share`, and not for all of them. The
paper claims no more than that. On their own, the samples that miss one of the d rows raise the mean loss to about
(1 + share/2) L\\*, which only approaches 1.5 L\\*.

**Measured constant.** The theorem gives no constant factor. With a chance of failure δ of 0.5 or 0.1, the labels needed were at
most {constant:.2f} times the formula in `theory.leveraged_volume_order`. To leave a margin,
`theory.leveraged_volume_budget` uses {theory.LEVERAGED_VOLUME_CONSTANT:g}.
"""
