"""How quickly the page answers. `python -m benchmarks.page` rewrites its docs page, and needs no data."""

import json
import re
import tempfile
import time
from html import unescape
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.gaussian_process import GaussianProcessRegressor
from threadpoolctl import threadpool_limits

import frugalfit as ff
from benchmarks.pages import machine, table, write_page
from frugalfit.page.app import create_app
from frugalfit.page.folder import Folder

MOVES, CURVE_POINTS = 30, 33
# Each case is its name, and then its results, factors, targets, parts of a mixture, and rows if it is a list.
CASES = [
    ("100 results, 7 factors", 100, 7, 1, 0, None),
    ("3 targets", 100, 7, 3, 0, None),
    ("5 of the factors a mixture", 100, 7, 1, 5, None),
    ("1,000 results", 1000, 7, 1, 0, None),
    ("20 factors", 100, 20, 1, 0, None),
    ("a list of 1,000,000 runs", 100, 7, 1, 0, 10**6),
]


def _study(path, results, factors, targets, parts, rows):
    rng, names = np.random.default_rng(0), [f"x{j}" for j in range(factors)]
    mixture = f"{' + '.join(names[:parts])} = 1" if parts else None
    pool = ff.Space(dict.fromkeys(names, (0, 1)), mixture=mixture)
    if rows:
        pool = pl.DataFrame(rng.uniform(size=(rows, factors)).round(3), names)
    campaign = ff.Campaign.create(path, pool, [f"y{k}" for k in range(targets)], seed=0)
    order = campaign.ask(results)
    X = order[names].to_numpy()
    Y = np.sin(3 * X[:, :targets]) + X[:, [3]] * X[:, [4]] + 0.05 * rng.standard_normal((results, targets))
    campaign.tell(order.with_columns(pl.Series(f"y{k}", Y[:, k]) for k in range(targets)))
    return X, Y


def _milliseconds(call):
    start = time.process_time()
    call()
    return 1000 * (time.process_time() - start)


def _measured(name, *case):
    with tempfile.TemporaryDirectory() as folder:
        X, Y = _study(Path(folder, "study"), *case)
        client, rng = create_app(Folder(Path(folder))).test_client(), np.random.default_rng(1)
        values = json.loads(
            unescape(re.search('data-values="(.*?)"', client.get("/study/study/what-if/body?run=0").text)[1])
        )

        def move():
            form = {"run": 0, "value": values, "slider": rng.integers(len(values)), "share": rng.uniform(0, 0.6)}
            assert client.post("/study/study/what-if/move", data=form).status_code == 200

        def last_page():
            assert client.get("/study/study/list/table?state=all&page=1000000").status_code == 200

        moves, pages = ([_milliseconds(call) for _ in range(MOVES)] for call in (move, last_page))
    peer = GaussianProcessRegressor(alpha=0.01, optimizer=None).fit(X, Y)
    grid = rng.uniform(size=(CURVE_POINTS * X.shape[1], X.shape[1]))
    bare = np.median([_milliseconds(lambda: peer.predict(grid, return_std=True)) for _ in range(MOVES)])
    line = [name, np.median(moves), max(moves), bare, np.median(moves) / bare, np.median(pages)]
    print(*line, flush=True)
    return line


def run(_folder=None):
    with threadpool_limits(1):
        lines = [_measured(*case) for case in CASES]
    header = ["study", "a slider, median", "slowest", "scikit-learn", "ratio", "a page of 50 runs"]
    write_page(
        "benchmarks/page.md",
        f"""
# The page's sliders

How soon does the page answer when you move a slider? The aim is 200 ms, for a study with 100 results and seven factors.

`python -m benchmarks.page` wrote this page, on {machine()}.

Each time is in milliseconds of the server's CPU, and comes from {MOVES} requests on made-up data. A slider's time includes
checking the study's file for changes, predicting, and drawing every curve. It leaves out the first fit, and the browser's own
drawing. Each line of the table after the first changes one thing about the study.

For scale, the column "scikit-learn" is the time that its Gaussian process takes only to predict as many points, with their
errors. The ratio is the slider's median time divided by that. The last column is the median time to show the last page of the
list of runs.

{table(header, lines)}
""",
    )


if __name__ == "__main__":
    run()
