"""Pools with more columns than labels: embeddings, fingerprints and spectra."""

import itertools
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GridSearchCV

import frugalfit as ff
from benchmarks.pages import geomean, in_parallel, provenance, table, write_page
from benchmarks.peers import CANDIDATES
from frugalfit import datasets

VECTORS = {
    "reviews": (100, 300),
    "emobank": (100, 300),
    "lipophilicity": (100, 300),
    "made-up fingerprints": (100, 300),
    "digits": (40, 120),
}
SPECTRA, SPECTRA_BUDGETS = ("water", "protein", "fat", "made-up spectra"), (20, 40)
RUNS, RANDOM_RUNS, SPLITS = 4, 20, 8
CROSSING = (200, 385, 600, 1100, 1200)


@cache
def load(folder, name):
    if name == "digits":
        return load_digits(return_X_y=True)
    if name.startswith("made-up"):
        return getattr(datasets, name.split()[1])(rng=1)
    if name in SPECTRA:
        meat = pd.read_csv(Path(folder) / "tecator.csv")
        return meat.iloc[:, :100].to_numpy(), meat[name].to_numpy()
    stored = np.load(Path(folder) / f"{name}.npz")
    return stored["X"].astype(np.float32), stored["y"]


def random_rows(X, budget, rng):
    return rng.permutation(len(X))[:budget]


def k_means(X, budget, rng):
    """The row nearest each centre."""
    apart = KMeans(budget, n_init=1, max_iter=20, random_state=int(rng.integers(2**31))).fit_transform(X)
    rows = []
    for column in apart.T:
        column[rows] = np.inf
        rows.append(column.argmin())
    return np.array(rows)


def kennard_stone(X, budget, rng):
    apart = cdist(X, X)
    rows = list(divmod(apart.argmax(), len(X)))
    nearest = np.minimum(*apart[rows])
    for _ in range(budget - 2):
        rows.append(nearest.argmax())
        nearest = np.minimum(nearest, apart[rows[-1]])
    return np.array(rows)


def bmdal(method, X, budget, rng):
    import torch
    from bmdal_reg.bmdal.algorithms import select_batch
    from bmdal_reg.bmdal.feature_data import TensorFeatureData

    vars(np).setdefault("Inf", np.inf)  # bmdal_reg still uses this name, which NumPy 2 dropped
    torch.manual_seed(int(rng.integers(2**31)))
    centred = X - X.mean(axis=0)
    points = torch.tensor(centred / np.linalg.norm(centred, axis=1).mean(), dtype=torch.float32)
    data = {"train": TensorFeatureData(points[:1]), "pool": TensorFeatureData(points[1:])}
    options = {"sel_with_train": True, "maxdet_sigma": 1.0, "verbosity": 0}
    picks, _ = select_batch(budget - 1, [torch.nn.Identity()], data, None, "linear", [], method, **options)
    return np.r_[0, 1 + picks.numpy()]


def ridge(X, y):
    return RidgeCV(np.logspace(-2, 5, 15)).fit(X, y)


def pls(X, y):
    grid = {"n_components": range(1, min(15, len(y) * 3 // 4))}
    return GridSearchCV(PLSRegression(scale=False), grid, scoring="neg_mean_squared_error").fit(X, y)


def snv(X):
    return (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)


RANDOM_PEERS = {
    "random + RidgeCV": random_rows,
    "random + RidgeCV, with 50% more labels": lambda X, budget, rng: random_rows(X, budget * 3 // 2, rng),
}
VECTOR_PEERS = {
    **RANDOM_PEERS,
    "k-means + RidgeCV": k_means,
    "bmdal_reg k-means++ + RidgeCV": partial(bmdal, "kmeanspp"),
    "bmdal_reg LCMD + RidgeCV": partial(bmdal, "lcmd"),
    "bmdal_reg MaxDet + RidgeCV": partial(bmdal, "maxdet"),
}
SPECTRA_PEERS = {
    "Kennard-Stone + PLS": (kennard_stone, np.asarray),
    "Kennard-Stone + SNV + PLS": (kennard_stone, snv),
    "k-means + PLS": (k_means, np.asarray),
}


def _errors(model, X, y):
    """The mean squared error of the trend, which is the linear model, and of the flexible one."""
    return [np.mean((values - y) ** 2) for values in (X @ model.coef + model.intercept, model.predict(X))]


def _calibration(model, X, y, squared_error):
    low, high = model.predict_interval(X, 0.9).T
    return [model.error().value / np.sqrt(squared_error), np.mean((low <= y) & (y <= high))]


def _ours(folder, name, budget, method, runs=RUNS):
    """Means over the runs: both models' squared errors, then the flexible one's said over true error, and coverage."""
    X, y = load(folder, name)
    found = []
    for seed in range(runs):
        given = ff.Sample.given(random_rows(X, budget, np.random.default_rng(seed)))
        sample = ff.select(X, budget, rng=seed) if method == "auto" else given
        model = ff.fit(X, sample, y[sample.indices], model="flexible")
        rest = np.delete(np.arange(len(y)), sample.indices)
        errors = _errors(model, X[rest], y[rest])
        found.append(errors + _calibration(model, X[rest], y[rest], errors[1]))
    return np.mean(found, axis=0)


def _peer(folder, name, budget, peer):
    X, y = load(folder, name)
    errors = []
    for seed in range(RANDOM_RUNS if peer in RANDOM_PEERS else RUNS):
        rng = np.random.default_rng(seed)
        shortlist = rng.permutation(len(y))[:CANDIDATES]
        rows = shortlist[VECTOR_PEERS[peer](X[shortlist], budget, rng)]
        errors.append(np.mean(np.delete(ridge(X[rows], y[rows]).predict(X) - y, rows) ** 2))
    return np.mean(errors)


def _ratio_table(errors, baseline, columns):
    """`errors` has a list for each method, with an entry for each column."""
    ratios = {method: np.divide(values, errors[baseline]) for method, values in errors.items() if method != baseline}
    return table(
        ["method", "mean", *columns], [[m, *(f"{v:.2f}" for v in (geomean(r), *r))] for m, r in ratios.items()]
    )


def _calibration_line(found):
    said, covered = np.transpose(found)
    return (
        f"Across the table's columns, the flexible model's `error()` was {said.min():.2f} to {said.max():.2f} times its true "
        f"error.\nIts 90% intervals covered {covered.min():.0%} to {covered.max():.0%} of the labels that it had not seen."
    )


def vectors_section(folder):
    cells = [(folder, name, budget) for name, budgets in VECTORS.items() for budget in budgets]
    ours = in_parallel(_ours, [(*cell, method) for cell in cells for method in ("auto", "random")])
    peers = in_parallel(_peer, [(*cell, peer) for cell in cells for peer in VECTOR_PEERS])
    errors = {
        "frugalfit, flexible": [ours[*cell, "auto"][1] for cell in cells],
        "frugalfit, linear": [ours[*cell, "auto"][0] for cell in cells],
        "random rows + frugalfit's flexible fit": [ours[*cell, "random"][1] for cell in cells],
        **{peer: [peers[*cell, peer] for cell in cells] for peer in VECTOR_PEERS},
    }
    return f"""
## Embeddings and fingerprints

Each method chooses rows, is given their labels, and predicts all the other rows. The table gives its mean squared error, divided
by that of random rows with scikit-learn's `RidgeCV`, so below 1 is better. A column's title is a data set and a number of
labels. The column "mean" is the geometric mean of the others.

Each figure is from {RUNS} runs, or {RANDOM_RUNS} for random rows with `RidgeCV`, so a difference of a few hundredths is noise. The
peers choose among {CANDIDATES:,} random rows of the pool. They see the columns on their common scale, and not standardised.

{_ratio_table(errors, "random + RidgeCV", [f"{name} {budget}" for _, name, budget in cells])}

{_calibration_line([ours[*cell, "auto"][2:] for cell in cells])}
"""


def _on_new_spectra(folder, name, budget):
    X, y = load(folder, name)
    errors, calibration = [], []
    for seed in range(SPLITS):
        rng = np.random.default_rng(seed)
        order = rng.permutation(len(y))
        new, pool = order[: len(y) // 4], order[len(y) // 4 :]
        model = ff.learn(X[pool], y[pool].__getitem__, budget, model="flexible", rng=seed)
        errors.append(_errors(model, X[new], y[new]))
        calibration.append(_calibration(model, X[new], y[new], errors[-1][1]))
        for choose, correct in SPECTRA_PEERS.values():
            Z = correct(X)
            rows = pool[choose(Z[pool], budget, rng)]
            errors[-1].append(np.mean((pls(Z[rows], y[rows]).predict(Z[new]) - y[new]) ** 2))
    return np.sqrt(np.median(errors, axis=0)), np.mean(calibration, axis=0)


def spectra_section(folder):
    found = in_parallel(_on_new_spectra, itertools.product([folder], SPECTRA, SPECTRA_BUDGETS))
    methods = ["frugalfit, linear", "frugalfit, flexible", *SPECTRA_PEERS]
    errors = dict(zip(methods, np.transpose([values for values, _ in found.values()]), strict=True))
    return f"""
## Spectra

A quarter of the spectra are set aside. Each method chooses 20 or 40 of the others to label, and predicts those that were set aside.
The table gives its root mean square error divided by the baseline's, so below 1 is better. Each error is the median over
{SPLITS} random splits. Water, protein and fat are the three targets of the table tecator.

The baseline is the usual practice in chemometrics. It chooses rows that lie far apart, by Kennard and Stone's rule, and fits
partial least squares (PLS), with the number of components chosen by five-fold cross-validation. SNV, the standard normal
variate, is a correction for scatter that standardises each spectrum first.

{_ratio_table(errors, "Kennard-Stone + PLS", [f"{name} {budget}" for _, name, budget in found])}

{_calibration_line([calibration for _, calibration in found.values()])}
"""


def crossing_section(folder):
    ours = in_parallel(_ours, [(folder, "reviews", budget, "auto", 1) for budget in CROSSING]).values()
    peer = in_parallel(_peer, [(folder, "reviews", budget, "random + RidgeCV") for budget in CROSSING]).values()
    rows = [["linear", *(v[0] for v in ours)], ["flexible", *(v[1] for v in ours)], ["random + RidgeCV", *peer]]
    return f"""
## As the labels come to outnumber the columns

A regression can break down when it has about as many labels as coefficients. This table follows the mean squared error on
reviews, which has 385 coefficients, through that point. It also passes three labels for each coefficient, where frugalfit
changes to the design and the linear model that it uses for narrow pools. frugalfit has one run at each size, and the peer's
figure is the mean of {RANDOM_RUNS}.

{table(["labels", *CROSSING], rows)}
"""


def run(folder):
    write_page(
        "benchmarks/wide.md",
        "# Wide pools",
        "A pool is *wide* when it has many columns for the number of labels, as embeddings, molecular fingerprints and spectra\n"
        "do. How well does each tool predict on such pools?",
        provenance("wide"),
        "frugalfit was tuned on reviews, emobank, lipophilicity, tecator and scikit-learn's digits, which flatters it there.\n"
        "The made-up data sets come from `frugalfit.datasets`.",
        vectors_section(folder),
        spectra_section(folder),
        crossing_section(folder),
    )
