"""The leveraged volume sampling paper's experiment on real data."""

import itertools

import numpy as np

import frugalfit as ff
from benchmarks.data import TWELVE, load
from benchmarks.pages import geomean, image, in_parallel, panels, table

SETS, MULTIPLES = TWELVE[:4], (1, 1.5, 2, 3, 5, 8)
METHODS = ("uniform", "lewis", "volume", "leveraged-volume")


def _cell(folder, name, method, multiple):
    task = load(folder, name)
    models = (ff.learn(task.X, task.oracle, round(multiple * task.d), method=method, rng=seed) for seed in range(100))
    return 1 + np.median([task.excess(model.predict(task.X)) for model in models])


def section(folder):
    if folder is None:
        return "## Real data\n\nThis part needs a [data folder](../benchmarks/index.md), given as `DATA=folder`."
    found = in_parallel(_cell, itertools.product([folder], SETS, METHODS, MULTIPLES))
    figure, axes = panels(2, 2, height=2.8)
    for ax, name in zip(axes, SETS, strict=True):
        for method in METHODS:
            ax.semilogy(MULTIPLES, [found[folder, name, method, k] for k in MULTIPLES], marker="o", label=method)
        ax.set(title=name, xlabel="k / d", ylabel="median L / L*")
    axes[0].legend(frameon=False)
    rows = [[m, *(geomean(found[folder, name, m, k] for name in SETS) for k in MULTIPLES)] for m in METHODS]
    return f"""
## Real data

**Claim.** Drawing rows independently by leverage (`lewis`) does poorly when the number of labels, k, is near d. Standard volume
sampling does well there, but can fall behind with more labels. Leveraged volume sampling is about as good as the better of the two.

The plots show the loss divided by L\\*, as the median of 100 runs. The table gives its geometric mean over the four data sets.

{image(figure, "real-sets", "Loss against labels on four real sets")}

{table(["method", *(f"k = {k}d" for k in MULTIPLES)], rows)}

**Differs from the paper.** These are public copies of four of the paper's data sets, and the fits have an intercept. The figures
behind the paper's own curves were not available, so only the ranking of the methods can be compared.
"""
