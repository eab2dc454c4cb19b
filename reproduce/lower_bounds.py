"""Li and Tai's Theorems 2 and 3: on the hard instances, success turns near d/eps^2 and d/eps^p labels."""

import itertools

import numpy as np

from benchmarks.pages import image, in_parallel, panels, table
from frugalfit.datasets import hard_instance_one, hard_instance_two
from reproduce.guarantee import solve

BLOCKS = 160
# name: (instance, p, the power of 1/eps, values of eps, budgets in units of d / eps^power)
CASES = {
    "I": (hard_instance_one, 2, 2, (0.1, 0.05), (0.04, 0.1, 0.25, 0.6, 1.5, 3.5)),
    "II": (hard_instance_two, 3, 3, (1 / 4, 1 / 6), (0.1, 0.25, 0.6, 1.0, 1.5, 1.9)),
}
WIDTHS = (4, 8)


def _cell(name, d, epsilon, multiple):
    build, p, power = CASES[name][:3]
    right = []
    for seed in range(BLOCKS // d):
        instance = build(d, epsilon, p=p, rng=seed)
        x = solve(instance, round(multiple * d / epsilon**power), "uniform", 0, seed)
        right.extend(np.sign(x) == np.sign(instance.solution))
    return np.mean(right)


def section():
    lines = [(name, d, e) for name, case in CASES.items() for d, e in itertools.product(WIDTHS, case[3])]
    found = in_parallel(_cell, [(*line, multiple) for line in lines for multiple in CASES[line[0]][4]])
    figure, axes = panels(1, 2)
    rows = []
    for name, d, epsilon in lines:
        _, p, power, _, multiples = CASES[name]
        success = [found[name, d, epsilon, multiple] for multiple in multiples]
        ax = axes[list(CASES).index(name)]
        ax.semilogx(multiples, success, marker="o", label=f"d = {d}, ε = {epsilon:.2g}")
        ax.set(title=f"Instance {name}, p = {p}", xlabel=f"labels / (d / ε^{power})", ylabel="share of signs right")
        ax.legend(frameon=False)
        turn = float(np.exp(np.interp(0.8, np.maximum.accumulate(success), np.log(multiples))))
        rows.append([name, d, f"{epsilon:.2g}", round(turn * d / epsilon**power), turn])
    return f"""
## The lower bounds

**Claim.** No algorithm can meet the guarantee with fewer than about d/ε² labels (Theorem 2), or d/εᵖ if p > 2 (Theorem 3).

The proofs build two hard instances. Each has d blocks of rows, and hides the sign of one coefficient in each block. A good
solution must find most of those signs, and guessing finds half. All the rows have the same Lewis weight, so the paper's sampling
is uniform here. Each point of the plot is from {BLOCKS} blocks, which are fitted with no penalty.

{image(figure, "lower-bounds", "Share of signs found against labels, on both hard instances")}

The table gives the labels that it takes to find 80% of the signs. Its last column divides them by the theorem's formula.

{table(["instance", "d", "ε", "labels for 80%", "labels / formula"], rows)}

**Result.** Once the labels are divided by the formula, each instance's curves lie close together, so the labels grow as the
theorem says. An experiment can show this for only one algorithm. The proofs cover all the others.

**Differs from the paper.** Here ε is the parameter with which the instance is built. On instance I, the guarantee forces the right
signs only if the guarantee's own ε is about 6ᵖ/2 times smaller than that. So the constant in the lower bound is tiny.
"""
