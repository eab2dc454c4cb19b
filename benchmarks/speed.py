"""Time and memory, as ratios to a peer in the same run. It needs an idle machine, 8 GB of memory and 2 GB of disk."""

import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import scipy.linalg
from scipy import sparse
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.linear_model import QuantileRegressor

import frugalfit as ff
from benchmarks.data import student_rows
from benchmarks.pages import machine, table, write_page
from benchmarks.wide import speed_section


def seconds(call, repeats=3):
    time.sleep(0.3)  # BLAS threads spin for a while after their last call
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_bytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def labels_of(X):
    return X[:, :3].sum(axis=1) + np.tanh(X[:, 3]) + np.random.default_rng(1).standard_normal(len(X))


def passes_section():
    rows = []
    for n, d in ((2_000_000, 20), (4_000_000, 50), (500_000, 100), (100_000, 384)):
        X = student_rows(n, d)
        unit, leverage = seconds(partial(np.matmul, X.T, X)), seconds(partial(ff.leverage_scores, X))
        qr = seconds(partial(scipy.linalg.qr, X, mode="economic", check_finite=False), 1)
        choosing = [seconds(partial(ff.select, X, 500, p=p, rng=0), 2) / unit for p in (2, 1, 3)]
        lewis = seconds(partial(ff.lewis_weights, X, 1, tol=0.01), 1)
        rows.append([f"{n:,} x {d}", leverage / unit, qr / unit, lewis / unit, *choosing])
    header = ["pool", "leverage", "SciPy's QR", "Lewis, p = 1, to 1%", "choose 500: p = 2", "p = 1", "p = 3"]
    return f"""
## Passes

Time over that of one `X.T @ X`. Choosing includes the design, whose cost does not depend on the number of rows.

{table(header, rows)}
"""


def peers_section():
    from dppy.finite_dpps import FiniteDPP
    from skactiveml.pool import GreedySamplingX

    def dppy_draw(X):
        basis = np.linalg.qr(X)[0]
        FiniteDPP("correlation", projection=True, K_eig_dec=(np.ones(X.shape[1]), basis)).sample_exact(random_state=0)

    small, large, tall = (
        student_rows(10_000, 20),
        student_rows(200_000, 50),
        np.random.default_rng(0).normal(size=(5000, 30)),
    )
    y = tall.sum(axis=1) + np.random.default_rng(1).standard_t(2, 5000)
    pairs = {
        "choose 200 of 10,000 x 20, against scikit-activeml's greedy sampling": (
            lambda: ff.select(small, 200, rng=0),
            lambda: GreedySamplingX().query(small, np.full(len(small), np.nan), batch_size=200),
        ),
        "a projection DPP on 200,000 x 50, against QR and DPPy": (
            lambda: ff.select(large, 50, method="volume", intercept=False, rng=0),
            lambda: dppy_draw(large),
        ),
        "the p = 1 fit on 5,000 x 30, against QuantileRegressor": (
            lambda: ff.SingleIndexRegressor(p=1).fit(tall, y),
            lambda: QuantileRegressor(alpha=0).fit(tall, y),
        ),
    }
    with warnings.catch_warnings(action="ignore"):
        rows = [[name, seconds(theirs, 1) / seconds(ours)] for name, (ours, theirs) in pairs.items()]
    return f"## Peers\n\n{table(['task', 'times faster'], rows)}"


def growth_section():
    X = student_rows(2_000_000, 20)
    y = labels_of(X)

    def cost(n, budget):
        return seconds(lambda: ff.learn(X[:n], y.__getitem__, budget, rng=0), 2)

    rows = [
        ["ten times the rows: 200,000 to 2,000,000, 500 labels", cost(2_000_000, 500) / cost(200_000, 500)],
        ["ten times the budget: 2,000 to 20,000, 200,000 rows", cost(200_000, 20_000) / cost(200_000, 2000)],
    ]
    return f"""
## Growth

`learn`, with 20 columns. For scale, 200 labels from 50,000 rows took {cost(50_000, 200):.2f} s.

{table(["change", "times the time"], rows)}
"""


FROM_DISK = """
import re, sys, frugalfit as ff
ff.learn(ff.open_pool(sys.argv[1]), lambda rows: rows % 7, 400, rng=0)
print(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
"""


def memory_section():
    X = student_rows(2_000_000, 50)
    y, single = labels_of(X), X.astype(np.float32)
    thin = sparse.random_array((1_000_000, 500), density=0.01, format="csr", rng=0)
    rows = [
        [name, size / 2**30, peak_bytes(partial(ff.learn, pool, y.__getitem__, budget, rng=0)) / 2**30]
        for name, pool, size, budget in [
            ("2,000,000 x 50, 500 labels", X, X.nbytes, 500),
            ("the same in float32", single, single.nbytes, 500),
            ("sparse 1,000,000 x 500 (size if dense), 3,000 labels", thin, 8 * 5 * 10**8, 3000),
        ]
    ]
    with tempfile.TemporaryDirectory() as folder:
        for part in range(4):
            pl.DataFrame(X[:1_250_000]).write_parquet(Path(folder) / f"{part}.parquet", row_group_size=125_000)
            if part in (0, 3) and sys.platform == "linux":
                kilobytes = int(subprocess.check_output([sys.executable, "-c", FROM_DISK, folder]))
                size = (part + 1) * X[:1_250_000].nbytes / 2**30
                rows.append([f"Parquet, {(part + 1) * 1_250_000:,} x 50, whole process", size, kilobytes / 2**20])
    return f"## Memory\n\nThe most that `learn` allocates.\n\n{table(['pool', 'size, GiB', 'peak, GiB'], rows)}"


def flexible_section():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(10_000_000, 10)).astype(np.float32)
    pool = X[:5000].astype(float)
    y = (
        10 * np.sin(np.pi * pool[:, 0] * pool[:, 1])
        + 20 * (pool[:, 2] - 0.5) ** 2
        + 10 * pool[:, 3]
        + rng.normal(size=5000)
    )
    sample = ff.select(pool, 300, rng=0)
    kernel = ConstantKernel() * Matern(np.ones(10), nu=2.5) + WhiteKernel(0.1)
    peer, labels = GaussianProcessRegressor(kernel, normalize_y=True), y[sample.indices]
    with warnings.catch_warnings(action="ignore"):
        theirs = seconds(partial(peer.fit, pool[sample.indices], labels))
    ratio = seconds(partial(ff.fit, pool, sample, labels, model="flexible")) / theirs
    model = ff.learn(pool, y.__getitem__, 60, model="flexible", rng=0)
    rows = [[f"{n:,}", (peak_bytes(partial(model.predict, X[:n])) - 8 * n) / 2**20] for n in (10**6, 10**7)]
    return f"""
## The flexible model

A fit to 300 labels of 10 columns, with its trend and its errors, takes {ratio:.2f} times as long as scikit-learn's Gaussian
process with a length scale for each column. Memory to predict, beside the result, for a model of 60 labels:

{table(["rows", "peak, MiB"], rows)}
"""


def workers_section():
    import dask.array as da
    from distributed import Client, LocalCluster, wait

    def cost(workers):
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None, "memory_limit": None}
        with LocalCluster(n_workers=workers, **options) as cluster, Client(cluster):
            pool = da.random.default_rng(0).standard_normal((3_000_000, 100), chunks=(250_000, 100)).persist()
            wait(pool)
            return seconds(lambda: ff.select(pool, 200, rng=0))

    gain = cost(1) / cost(2)
    return f"## Dask\n\nChoosing 200 of 3,000,000 x 100 on a local cluster, two workers were {gain:.2f} times as fast as one."


def run(_folder):
    sections = [
        passes_section(),
        peers_section(),
        flexible_section(),
        speed_section(seconds),
        growth_section(),
        memory_section(),
        workers_section(),
    ]
    opening = f"From `make benchmarks DATA=folder ONLY=speed`, on {machine()}. Each time is the best of up to three."
    write_page("benchmarks/speed.md", "# Speed and memory", opening, *sections)
