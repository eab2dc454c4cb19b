"""How many labels each tool needs for the same model."""

import itertools

import numpy as np

import frugalfit as ff
from benchmarks.data import OTHER_LOSSES, TWELVE, load, loss_case, student_rows
from benchmarks.pages import geomean, image, in_parallel, machine, panels, table, write_page
from benchmarks.peers import ADAPTERS, CANDIDATES, OURS, PEERS
from benchmarks.prices import prices_section

MULTIPLES = (2, 4, 7, 12, 20)
RUNS = {"random": 200, "random + RidgeCV": 50, "auto": 20, "leveraged-volume": 50, "pivotal": 20}
PEER_RUNS = 8
DRAWN = ("auto", "random", "leveraged-volume", "bmdal_reg k-means++", "scikit-activeml tree")


def _curve(folder, name, method):
    task, adapter = load(folder, name), ADAPTERS[method]
    budgets = [k * task.d for k in MULTIPLES]
    runs = (adapter(task, budgets, np.random.default_rng(seed)) for seed in range(RUNS.get(method, PEER_RUNS)))
    return np.median([list(map(task.excess, run)) for run in runs], axis=0)


def _labels_to_reach(curve, d):
    if curve.min() > 0.1:
        return f"> {MULTIPLES[-1] * d}"
    if curve[0] <= 0.1:
        return f"≤ {MULTIPLES[0] * d}"
    return round(d * np.exp(np.interp(-np.log(0.1), -np.log(np.minimum.accumulate(curve)), np.log(MULTIPLES))))


def least_squares_section(folder):
    curves = in_parallel(_curve, itertools.product([folder], TWELVE, ADAPTERS))
    at = [MULTIPLES.index(4), MULTIPLES.index(12)]
    gain = {(s, m): geomean(curves[folder, s, "random"][at] / curves[folder, s, m][at]) for _, s, m in curves}
    summary = [
        [m, geomean(v), float(np.median(v)), min(v)] for m in (*OURS, *PEERS) for v in [[gain[s, m] for s in TWELVE]]
    ]
    best = {s: max(PEERS, key=lambda m, s=s: gain[s, m]) for s in TWELVE}
    by_set = [
        [
            s,
            d,
            gain[s, "auto"],
            gain[s, best[s]],
            best[s],
            *(_labels_to_reach(curves[folder, s, m], d) for m in ("auto", best[s], "random")),
        ]
        for s in TWELVE
        for d in [load(folder, s).d]
    ]
    losses = [
        f"{s} at {k}d ({m})"
        for s in TWELVE
        for j, k in enumerate(MULTIPLES)
        for m in [min(PEERS, key=lambda m, s=s, j=j: curves[folder, s, m][j])]
        if curves[folder, s, m][j] < curves[folder, s, "auto"][j]
    ]
    figure, axes = panels(4, 3, height=2.3)
    for ax, s in zip(axes, TWELVE, strict=True):
        for m in DRAWN:
            ax.loglog(MULTIPLES, curves[folder, s, m], label=m, linewidth=2.5 if m == "auto" else 1)
        ax.set_title(s)
        ax.set_xticks(MULTIPLES, [f"{k}d" for k in MULTIPLES])
        ax.set_xticks([], minor=True)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    return f"""
## Least squares

Gain is the median excess of random rows with a plain fit, over the method's, on the same budget: the geometric mean at
4d and 12d labels. Excess falls about as 1/labels, so a gain of 3 is roughly a third of the labels. cpusmall alone lifts
the mean, so read the median set beside it.

{table(["method", "mean gain", "median set", "worst set"], summary)}

`auto` takes one batch, chosen with no labels ({RUNS["auto"]} runs a point). The peers choose among {CANDIDATES:,} random rows
({PEER_RUNS} runs a point), and scikit-activeml's see the labels of each smaller budget. The best peer below is picked for each
set after the fact, which flatters it. The last three columns are the labels at which the median run is within 10%.

{table(["set", "d", "auto's gain", "best peer's", "best peer", "auto", "best peer", "random"], by_set)}

A peer had the lower excess in {len(losses)} of the {len(TWELVE) * len(MULTIPLES)} cells{": " if losses else ""}{"; ".join(losses)}.

{image(figure, "learning-curves", "Median excess against labels on twelve sets")}
"""


def _other_gain(folder, name, p, link):
    case = loss_case(folder, name, p, link)
    ours, random = (
        np.median(
            [case.excess(case.learn(12 * case.task.d, method=method, penalty=penalty, rng=s)) for s in range(runs)]
        )
        for method, penalty, runs in (("auto", "auto", 12), ("uniform", 0, 40))
    )
    return random / ours


def other_losses_section(folder):
    gains = in_parallel(_other_gain, [(folder, *case) for cases in OTHER_LOSSES.values() for case in cases])
    rows = [
        [group, geomean(v), float(np.median(v)), min(v), ", ".join(case[0] for case in cases)]
        for group, cases in OTHER_LOSSES.items()
        for v in [[gains[folder, *case] for case in cases]]
    ]
    return f"""
## Other losses and links

No peer fits these. Gain at 12d labels, from 12 runs against 40 of random rows.

{table(["model", "mean gain", "median set", "worst set", "sets"], rows)}
"""


def hostile_labels():
    X = student_rows(4000, 6)
    trend, noise = X.sum(axis=1), np.random.default_rng(1).standard_normal(4000)
    extremity = ff.leverage_scores(np.c_[np.ones(4000), X]) * 4000 / 7
    return X, {
        "pure noise": noise,
        "noise that grows with leverage": trend + noise * np.sqrt(extremity),
        "noise that shrinks with leverage": trend + noise / np.sqrt(extremity),
        "the most extreme 2% flip sign": trend * np.where(extremity > np.quantile(extremity, 0.98), -1, 1) + noise,
        "the most ordinary 30% are shifted": trend + noise / 3 + 3 * (extremity < np.quantile(extremity, 0.3)),
        "one wild label on the most extreme row": trend + noise + 100 * (extremity == extremity.max()),
        "a wiggle too fast to learn": trend + 3 * np.sin(40 * X[:, 0]),
    }


def _hostile_ratio(name):
    X, labels = hostile_labels()
    y = labels[name]
    best = ff.fit(X, ff.Sample.given(np.arange(len(y))), y).predict(X)
    ours, theirs = (
        np.quantile(
            [np.sum((ff.learn(X, y.__getitem__, 70, method=m, rng=s).predict(X) - best) ** 2) for s in range(runs)], 0.8
        )
        for m, runs in (("auto", 40), ("leveraged-volume", 200))
    )
    return ours / theirs


def hostile_section():
    ratios = in_parallel(_hostile_ratio, [(name,) for name in hostile_labels()[1]])
    return f"""
## Hostile labels

Labels made to mislead a surrogate, on 4,000 heavy-tailed rows with d = 7 and a budget of 70. The figure is the 80th
percentile of `auto`'s excess over that of `leveraged-volume`, which has a worst-case guarantee. Below 1 is better.

{table(["labels", "ratio"], [[name, ratio] for (name,), ratio in ratios.items()])}
"""


def run(folder):
    write_page(
        "benchmarks/labels.md",
        "# Labels needed",
        f"From `make benchmarks DATA=folder ONLY=labels`, on {machine()}.",
        least_squares_section(folder),
        other_losses_section(folder),
        prices_section(folder),
        hostile_section(),
    )
