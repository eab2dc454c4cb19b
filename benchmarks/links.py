"""Labels that do follow f(Ax), with the link f named or learned."""

import itertools
import time
import warnings
from functools import cache

import numpy as np
from scipy.stats import gennorm
from sklearn.datasets import load_digits
from sklearn.neural_network import MLPClassifier

import frugalfit as ff
from benchmarks.data import Task, load, student_rows
from benchmarks.pages import geomean, in_parallel, provenance, table, write_page
from frugalfit.losses.links import as_link

LINKS, POWERS = ("identity", "relu", "leaky_relu", "softplus", "sigmoid", "clip:-1:1"), (1, 2, 3)
POOLS, RUNS, MULTIPLE, NOISE = ("network", "concrete", "heavy-tailed"), 3, 6, 0.15
PAPERS = ("lewis", "two-stage", "leveraged-volume")


@cache
def _pool(folder, name):
    if name == "concrete":
        return load(folder, name).X
    if name == "heavy-tailed":
        return student_rows(2000, 10)
    pixels, digits = load_digits(return_X_y=True)
    with warnings.catch_warnings(action="ignore"):
        network = MLPClassifier([16], max_iter=40, random_state=0).fit(pixels / 16, digits)
    return np.maximum(pixels / 16 @ network.coefs_[0] + network.intercepts_[0], 0)


class RightModel:
    """A pool with made-up labels: the link of a random index, plus the noise for which the p-th power is the best loss."""

    def __init__(self, folder, pool, link, p, seed):
        X, rng = _pool(folder, pool), np.random.default_rng([seed, 1])
        shape = Task(pool, X, np.zeros(len(X)))
        index = shape.standardised @ rng.standard_normal(shape.standardised.shape[1])
        self.X, self.p, self.seed, self.budget = X, p, seed, MULTIPLE * shape.d
        self.noiseless = as_link(link)(2 * index / index.std())
        noise = gennorm.rvs(p, size=len(X), random_state=rng) / gennorm.std(p)
        self.y = self.noiseless + NOISE * self.noiseless.std() * noise

    def learn(self, **options):
        return ff.learn(self.X, self.y.__getitem__, self.budget, **{"p": self.p, "rng": self.seed, **options})

    def fit(self, sample, link):
        return ff.fit(self.X, sample, self.y[sample.indices], link=link)

    def error(self, model):
        return np.mean((model.predict(self.X) - self.noiseless) ** 2)

    def error_of_random_rows(self, link):
        """The median of three draws, so that one failed fit does not flatter the others."""
        draws = (self.learn(link=link, method="uniform", penalty=0, rng=3 * self.seed + k) for k in range(3))
        return np.median(list(map(self.error, draws)))


def _named_gains(folder, link, p, pool, seed):
    case = RightModel(folder, pool, link, p, seed)
    models = [case.learn(link=link), case.fit(ff.select(case.X, case.budget, p=p, rng=seed), link)]
    models += [case.learn(link=link, method=method) for method in PAPERS if p == 2 or method != "leveraged-volume"]
    return case.error_of_random_rows(link) / np.array(list(map(case.error, models)))


def _fit_seconds(case, sample, link):
    start = time.process_time()
    case.fit(sample, link)
    return time.process_time() - start


def _learned_ratios(folder, link, pool, seed):
    case = RightModel(folder, pool, link, 2, seed)
    random, learned = case.error_of_random_rows(link), case.learn(link="auto")
    errors = [case.error(model) / random for model in (learned, case.learn(model="flexible"))]
    return [*errors, _fit_seconds(case, learned.sample, "auto") / _fit_seconds(case, learned.sample, link)]


def _over_runs(function, folder, cases):
    """{case: the geometric mean of each of the function's figures, over pools and seeds}"""
    runs = list(itertools.product(POOLS, range(RUNS)))
    found = in_parallel(function, [(folder, *case, *run) for case in cases for run in runs])
    return {case: list(map(geomean, np.transpose([found[folder, *case, *run] for run in runs]))) for case in cases}


def named_section(folder):
    gains, methods = _over_runs(_named_gains, folder, list(itertools.product(LINKS, POWERS))), 2 + len(PAPERS)
    rows = [[link, p, *each, *[""] * (methods - len(each))] for (link, p), each in gains.items()]
    overall, worst = geomean(each[0] for each in gains.values()), min(each[0] for each in gains.values())
    return f"""
## A named link

Here every method is told the true link. The *gain* is the baseline's error divided by the method's, so above 1 is better.
The default method, `auto`, has a gain of {overall:.2f} over the whole table, and of {worst:.2f} on its worst line.

With a link, `auto` orders in rounds, and uses the labels so far to choose the next rows. The column "auto, one order" shows it
choosing all its rows at once. The last three columns are
[the papers' methods](../methods/sampling.md), of which `leveraged-volume` is only for p = 2.

{table(["link", "p", "auto", "auto, one order", *PAPERS], rows)}
"""


def learned_section(folder):
    ratios = _over_runs(_learned_ratios, folder, [(link,) for link in LINKS[1:]])
    rows = [[link, *each] for (link,), each in ratios.items()]
    rows.append(["all", *map(geomean, np.transpose(list(ratios.values())))])
    return f"""
## A learned link

Here frugalfit is not told the link, although the baseline still is. It either learns the link from the labels, or uses the
flexible model. The noise is normal, with p = 2. Both figures are frugalfit's error divided by the baseline's, so here below 1
is better. The last column is the CPU time of a fit that learns the link, divided by that of a fit that is told it.

{table(["true link", '`link="auto"`', "flexible model", "time to fit"], rows)}
"""


def run(folder):
    write_page(
        "benchmarks/links.md",
        f"""
# When the model is right

A *link* is a curve that bends the trend, so that it can level off. How much does frugalfit gain when the labels really do follow
such a curve?

{provenance("links")}

The labels are made up. Each is the link applied to a weighted sum of the features, with random weights, plus noise. The noise has
{NOISE} times the standard deviation of the noiseless labels. Its density is proportional to exp(-|e|^p), for which the best loss
is the sum of the misses to the power p. There are three pools: the hidden layer of a network that reads digits, the mixes of
the table concrete, and made-up rows with heavy tails.

Each method gets {MULTIPLE} labels for each coefficient. Its error is the mean squared distance of its predictions from the
noiseless labels. The *baseline* takes random rows, and fits them with the true link and no penalty. Each figure is a geometric
mean of {len(POOLS) * RUNS} runs, {RUNS} on each pool, so only large differences mean anything.
""",
        named_section(folder),
        learned_section(folder),
    )
