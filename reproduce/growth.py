"""How the labels that Li and Tai's algorithms need grow with d, 1/epsilon and n."""

import numpy as np

from benchmarks.pages import image, in_parallel, panels, table
from frugalfit import theory
from frugalfit.sampling import TwoStage
from reproduce.guarantee import noisy_instance, solve

POWERS, WIDTHS, EPSILONS, SIZES = (1, 2, 3), (2, 4, 8, 16), (0.2, 0.1, 0.05, 0.025), (2000, 20_000, 200_000)
N, D, EPSILON, TRIALS = 8000, 4, 0.05, 30


def labels_needed(achieved, target, quantile, start, least, trials):
    """The budget at which `achieved(budget, seed)` has `target` as its quantile, by a damped fixed-point search."""
    budgets = [max(start, least)]
    for step in range(5):
        found = np.quantile([achieved(round(budgets[-1]), [step, seed]) for seed in range(trials)], quantile)
        budgets.append(max(least, budgets[-1] * np.clip(found / target, 0.2, 5) ** 0.7))
    return float(np.exp(np.mean(np.log(budgets[-3:]))))


def _cell(p, n, d, epsilon, method="two-stage"):
    instance = noisy_instance(n, d, p, "relu", 0.3, 1.0)
    slack = instance.guarantee(1) - instance.optimum

    def achieved(budget, seed):
        return (instance.loss(solve(instance, budget, method, epsilon, seed)) - instance.optimum) / slack

    return labels_needed(achieved, epsilon, 0.9, p * d / epsilon, TwoStage().least_budget(d), TRIALS)


def exponent(x, y):
    return float(np.polyfit(np.log(x), np.log(y), 1)[0])


def section():
    sweeps = {
        "d": {p: {d: (p, N, d, EPSILON) for d in WIDTHS} for p in POWERS},
        "1/ε": {p: {1 / e: (p, N, D, e) for e in EPSILONS} for p in POWERS},
        "n": {2: {n: (2, n, D, EPSILON) for n in SIZES}},
    }
    cells = {cell for sweep in sweeps.values() for line in sweep.values() for cell in line.values()}
    one_stage = [(p, N, D, EPSILONS[0], "one-stage") for p in POWERS]
    found = in_parallel(_cell, sorted(cells, key=lambda cell: -cell[1]) + one_stage)

    figure, axes = panels(1, 3)
    rows = []
    for ax, (name, sweep) in zip(axes, sweeps.items(), strict=True):
        for p, line in sweep.items():
            labels = [found[cell] for cell in line.values()]
            ax.loglog(list(line), labels, marker="o", color=f"C{p - 1}", label=f"p = {p}")
            rows.append([name, p, exponent(list(line), labels), {"d": max(1, p / 2), "1/ε": max(2, p), "n": 0}[name]])
        ax.set(xlabel=name, ylim=(5, 2000))
        ax.set_xticks(list(line), [f"{x:,.0f}" for x in line])
        ax.set_xticks([], minor=True)
    axes[0].set_ylabel("labels needed")
    axes[0].legend(frameon=False)
    constant = max(
        labels / theory.li_tai_order(d, e, p, n if method else None) for (p, n, d, e, *method), labels in found.items()
    )
    return f"""
## Labels against d, 1/ε and n

**Claim.** Algorithm 2 needs about d^max(1, p/2) / ε^max(2, p) labels, apart from logarithms of d/ε, however large n is.

Each point of the plot is the budget at which the guarantee holds in 90% of the runs. It is found by a search of {5 * TRIALS} runs.
The link is a ReLU, and the rows have heavy tails. The signal is weaker than the noise, so that the guarantee comes close to
asking for a loss of (1 + ε) OPT. Each panel varies one quantity, and keeps the others at n = {N:,}, d = {D} and ε = {EPSILON}.

{image(figure, "growth", "Labels needed against d, 1/epsilon and n")}

The table gives the slope of each line, which is the power with which the labels grow.

{table(["against", "p", "fitted exponent", "the theorem allows"], [[*row[:3], f"{row[3]:g}"] for row in rows])}

**Differs from the paper.** The theorem is about the worst case, and this noise is milder. So the labels grow only about as 1/ε
here. The higher powers appear on the hard instances of the next section.

**Measured constant.** The theorem gives no constant factor. In these runs and a few of Algorithm 3, the labels needed were at most
{constant:.2f} times the formula in `theory.li_tai_order`. To leave a margin,
`theory.li_tai_budget` uses {theory.LI_TAI_CONSTANT:g}.
"""
