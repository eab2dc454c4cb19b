"""How many labels each tool needs for the same model."""

import itertools

import numpy as np

import frugalfit as ff
from benchmarks.data import OTHER_LOSSES, TWELVE, load, loss_case, student_rows
from benchmarks.pages import geomean, image, in_parallel, panels, provenance, table, write_page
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

The *gain* is the median excess of random rows with a plain fit, divided by the method's median excess from as many labels.
It is the geometric mean of that ratio at 4d and at 12d labels. The excess falls roughly in inverse proportion to the labels,
so a gain of 3 means that random rows need about three times as many.

The table sums up the gains on {len(TWELVE)} data sets. The geometric mean is lifted by one of them, cpusmall, so the median
is the better guide.

{table(["method", "mean gain", "median gain", "lowest gain"], summary)}

The first three methods are frugalfit's. Its default, `auto`, chooses all its rows at once, before it has seen any label, and
has {RUNS["auto"]} runs on each data set and budget. The methods from other packages have {PEER_RUNS} runs. They choose among
{CANDIDATES:,} random rows, and their choice gets a plain least-squares fit. Those of scikit-activeml choose in rounds, and
see the labels of the earlier rounds.

The next table shows each data set. Its best peer is picked with hindsight, which flatters the peers. The last three columns
give the number of labels at which the median excess falls to 0.1.

{table(["data set", "d", "auto's gain", "peer's gain", "best peer", "auto needs", "peer needs", "random rows need"], by_set)}

Each data set was tried at {len(MULTIPLES)} budgets. A peer had a lower excess than `auto` in {len(losses)} of those
{len(TWELVE) * len(MULTIPLES)} cases{": " if losses else ""}{"; ".join(losses)}.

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

The loss is the sum of the misses to the power p, so p = 1 is least absolute deviations. A *link* is a curve that bends the trend.
Here it is a sigmoid from 0 to 100 for pol and cpusmall, and a ReLU for the other two. The gain is over random rows with the
same loss and link, at 12d labels. `auto` has 12 runs on each data set, and random rows have 40.

{table(["model", "mean gain", "median gain", "lowest gain", "data sets"], rows)}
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

`auto` learns from the labels how the trend misses, and has no proof that this is safe. These made-up labels are meant to mislead
it. The pool has 4,000 rows with heavy tails, d is 7, and the budget is 70. A row's *leverage* measures how extreme its
features are.

The comparison is with `leveraged-volume`, which has a guarantee for any labels. To show the bad runs, the table takes the 80th
percentile of each method's excess, and divides `auto`'s by the other's. Below 1, `auto` does better.

{table(["labels", "ratio"], [[name, ratio] for (name,), ratio in ratios.items()])}
"""


def run(folder):
    write_page(
        "benchmarks/labels.md",
        f"""
# Labels needed

How many labels does each tool need to estimate a regression's coefficients? The aim is the *all-label fit*, which is the trend
that labelling every row would give. A fit's *excess* is how much larger its loss over the whole table is than the all-label
fit's, so an excess of 0.1 means 10% larger. Budgets are multiples of d, the number of coefficients.

{provenance("labels")}
""",
        least_squares_section(folder),
        other_losses_section(folder),
        prices_section(folder),
        hostile_section(),
    )
