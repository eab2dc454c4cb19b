"""Small shares: the miss after so many runs beside AK-MCS, and how the limits and the stop hold."""

import itertools
import time
from importlib.metadata import version

import numpy as np
import openturns as ot

import frugalfit as ff
from benchmarks.pages import in_parallel, provenance, table, write_page

ROWS, RUNS, CHECKPOINTS, ROUND_SIZE, MARGIN, BUDGET = 10_000, 4, (15, 30, 60), 5, 0.1, 100
# These are Echard, Gayton and Lemaire's choices: the first design's size, and the least U at which AK-MCS stops.
FIRST_ROWS, LEAST_U = 12, 2


def four_branches(Z, rng):
    along, across = (Z[:, 0] + Z[:, 1]) / np.sqrt(2), Z[:, 0] - Z[:, 1]
    return np.maximum(np.abs(along) - 3 - 0.1 * across**2, np.abs(across) - 7 / np.sqrt(2))


def oscillator(Z, rng):
    """How far a spring that is struck by a pulse travels past its limit."""
    mass, stiff, soft, limit, force, pulse = ([1, 1, 0.1, 0.5, 1, 1] + Z * [0.05, 0.1, 0.01, 0.05, 0.2, 0.2]).T
    stiffness = stiff + soft
    return np.abs(2 * force / stiffness * np.sin(np.sqrt(stiffness / mass) * pulse / 2)) - 3 * limit


def two_regions(Z, rng):
    return np.exp(-np.sum((Z - 1.2) ** 2, axis=1) / 3) + np.exp(-np.sum((Z - [-1.5, -1, 0.5]) ** 2, axis=1) / 2)


def jump(Z, rng):
    return Z[:, 0] + 0.5 * Z[:, 1] + 2 * (Z[:, 2] > 1.5)


def noise(Z, rng):
    return Z[:, 0] + 0.3 * Z[:, 1] ** 2 + rng.normal(0, 0.3, len(Z))


def hidden_island(Z, rng):
    """A smooth slope, and a small region that fails with no sign of it outside."""
    return Z[:, 0] + 0.2 * Z[:, 1] ** 2 + 9 * (np.sum((Z - [-1, 1, 0]) ** 2, axis=1) < 0.3)


# Each has its function, its number of standard normal inputs, and the share that fails.
PROBLEMS = {
    "four branches": (four_branches, 2, 0.004),
    "oscillator": (oscillator, 6, 0.01),
    "two regions": (two_regions, 3, 0.02),
    "a jump": (jump, 3, 0.01),
    "noise": (noise, 3, 0.02),
    "a hidden island": (hidden_island, 3, 0.03),
}
COMPARED = ("four branches", "oscillator", "two regions")


def problem(name, seed):
    """Return a pool, and labels that are at least 0 where a row fails."""
    (function, columns, share), rng = PROBLEMS[name], np.random.default_rng(seed)
    X = rng.normal(size=(ROWS, columns))
    y = function(X, rng)
    return X, y - np.quantile(y, 1 - share)


def ak_mcs(X, y, seed):
    """Return the estimate at each checkpoint, and the runs and the estimate when its own rule first said to stop."""
    rows, pool = np.random.default_rng(seed).choice(len(X), FIRST_ROWS, replace=False).tolist(), ot.Sample(X)
    kernel, trend = ot.SquaredExponential([2.0] * X.shape[1]), ot.ConstantBasisFactory(X.shape[1]).build()
    kernel.setNuggetFactor(1e-8)
    estimates, stop = [], None
    ot.Log.Show(ot.Log.NONE)
    while len(rows) <= max(CHECKPOINTS):
        fitter = ot.GaussianProcessFitter(X[rows], y[rows, None], kernel, trend)
        fitter.setOptimizationBounds(ot.Interval([0.1] * X.shape[1], [50.0] * X.shape[1]))
        fitter.run()
        regression = ot.GaussianProcessRegression(fitter.getResult())
        regression.run()
        result = regression.getResult()
        kernel.setScale(result.getCovarianceModel().getScale())
        mean = np.array(result.getMetaModel()(pool))[:, 0]
        variance = np.ravel(ot.GaussianProcessConditionalCovariance(result).getConditionalMarginalVariance(pool))
        u = np.abs(mean) / np.sqrt(np.maximum(variance, 1e-300))
        u[rows], mean[rows] = np.inf, y[rows]
        estimates += [np.mean(mean >= 0)] * (len(rows) in CHECKPOINTS)
        stop = stop or ((len(rows), np.mean(mean >= 0)) if u.min() >= LEAST_U else None)
        rows.append(int(u.argmin()))
    return estimates, stop


def frugal(X, y, seed):
    spec, estimates, before, spent = ff.Spec(low=0), [], {}, 0
    for runs in CHECKPOINTS:
        model = ff.learn(X, y.__getitem__, runs - spent, goal=ff.Share(spec), round_size=ROUND_SIZE, rng=seed, **before)
        estimates.append(model.share(X, spec).value)
        before, spent = {"after": model.sample, "labels": model.labels}, runs
    return estimates, None


def misses(name, method, seed):
    """Return the relative miss at each checkpoint, the CPU time, and whether the method stopped far from the truth."""
    (X, y), start = problem(name, seed), time.process_time()
    (estimates, stop), truth = method(X, y, seed), np.mean(y >= 0)
    is_wrong = stop is not None and abs(stop[1] / truth - 1) > MARGIN
    return [*np.abs(np.array(estimates) / truth - 1), time.process_time() - start, is_wrong]


def stopped(name, seed):
    (X, y), spec = problem(name, seed), ff.Spec(low=0)
    model = ff.learn(X, y.__getitem__, BUDGET, goal=ff.Share(spec, relative_margin=MARGIN), rng=seed)
    (value, low, high), truth = model.share(X, spec), np.mean(y >= 0)
    return model.stop_reason == "margin reached", len(model.labels), abs(value / truth - 1), low <= truth <= high


def comparison_section():
    found, rows, wrong = in_parallel(misses, itertools.product(COMPARED, (frugal, ak_mcs), range(RUNS))), [], 0
    for name, (method, title) in itertools.product(COMPARED, ((frugal, "frugalfit"), (ak_mcs, "AK-MCS"))):
        *missed, seconds, is_wrong = np.mean([found[name, method, seed] for seed in range(RUNS)], axis=0)
        rows.append([name, title, *(f"{miss:.1%}" for miss in missed), f"{seconds:.1f}"])
        wrong += round(is_wrong * RUNS)
    return f"""
## Beside AK-MCS

AK-MCS is the usual method for this job, and is built here on OpenTURNS {version("openturns")}. It starts from
{FIRST_ROWS} random rows. After every run it fits a Gaussian process with a squared exponential kernel, and takes the row whose
failure is most in doubt. frugalfit orders {ROUND_SIZE} rows at a time.

The table gives the mean *miss* of each method's estimate after so many runs of the simulator. A miss is relative to the true
share, so if 1% of the rows fail, an estimate of 1.1% misses by 10%. The last column is the CPU time of a whole trial.

{table(["problem", "method", *(f"{runs} runs" for runs in CHECKPOINTS), "CPU seconds"], rows)}

AK-MCS has a rule for when to stop, which was ignored here. Following it would have left a miss of more than {MARGIN:.0%} in
{wrong} of the {RUNS * len(COMPARED)} trials.
"""


def stopping_section():
    found, rows = in_parallel(stopped, itertools.product(PROBLEMS, range(RUNS))), []
    for name, (_, _, share) in PROBLEMS.items():
        is_stopped, runs, missed, is_held = np.array([found[name, seed] for seed in range(RUNS)]).T
        counts = [f"{int(each.sum())} of {RUNS}" for each in (is_stopped, is_held)]
        rows.append([name, f"{share:.1%}", counts[0], f"{np.median(runs):.0f}", f"{missed.max():.1%}", counts[1]])
    return f"""
## Stopping at a margin of {MARGIN:.0%}

With `relative_margin={MARGIN}`, frugalfit stops by itself when its limits lie within {MARGIN:.0%} of its estimate. Otherwise
it goes on to the budget of {BUDGET} runs.

The limits rest on a smooth model, and the last three problems try that model hard. In "a jump" the result has a step, and in
"noise" it is partly random. The "hidden island" is a small region that fails, with no sign of it outside. The limits cannot
allow for such a region, and the last line shows how wrong the answer can then be.

{table(["problem", "true share", "stopped by itself", "median runs", "worst miss", "90% limits held"], rows)}
"""


def run(_):
    write_page(
        "benchmarks/shares.md",
        f"""
# Small shares

How well can the chance of a rare failure be estimated from a few runs of a simulator? Each problem has a pool of {ROWS:,} rows,
and the answer is the share of those rows that fail. The problems are defined in `benchmarks/shares.py`. Each figure is from
{RUNS} trials, and so few trials show only large differences.

{provenance("shares")}
""",
        comparison_section(),
        stopping_section(),
    )
