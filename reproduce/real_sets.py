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
        return "## Real data\n\nThis part needs a [data folder](benchmarks/index.md): `make reproduce DATA=folder`."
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

**Claim.** Independent leverage sampling (`lewis`) is poor near k = d. Standard volume sampling is good there but can lag
later. Leveraged volume sampling is about as good as the better of the two.

Medians of 100 runs. The table has their geometric mean over the four sets.

{image(figure, "real-sets", "Loss against labels on four real sets")}

{table(["method", *(f"k = {k}d" for k in MULTIPLES)], rows)}

**Differs from the paper.** These are public copies of four of its sets, with an intercept added. Its own curves were not
at hand, so only the order of the methods can be compared.
"""
