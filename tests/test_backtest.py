import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import curved_labels, heavy_rows, run_program


@pytest.fixture
def table(tmp_path):
    X = heavy_rows(400, 2)
    kind = np.array(["clay", "sand", "silt"])[np.arange(400) % 3]
    frame = pd.DataFrame({"name": [f"plot {i}" for i in range(400)], "a": X[:, 0], "b": X[:, 1], "soil": kind})
    frame.assign(crop=curved_labels(X) + 5 * (kind == "sand")).to_csv(tmp_path / "plots.csv", index=False)
    return "plots.csv"


def test_json_compares_auto_with_uniform(cli, table):
    done = cli(
        "backtest", table, "--target", "crop", "--id", "name", "--budget", 30, "--budget", 400, "--trials", 9, "--json"
    )
    excess = {(row["method"], row["budget"]): row["median_excess"] for row in json.loads(done.out)}
    assert 0 < excess["auto", 30] < excess["uniform", 30]
    assert excess["auto", 400] == pytest.approx(0, abs=1e-9)


def test_table_and_plot(cli, table):
    options = ["--method", "pivotal", "--trials", 2, "--p", 1, "--plot", "curves.png"]
    done = cli("backtest", table, "--target", "crop", "--drop", "name", *options)
    assert done.out.count("pivotal") == 4
    assert Path("curves.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--target", "crop"], ["'name'", "--id", "--drop"]),
        (["--target", "crops", "--id", "name"], ["Did you mean 'crop'"]),
        (["--target", "crop", "--id", "name", "--method", "magic"], ["magic"]),
        (["--target", "crop", "--id", "name", "--budget", 2], ["too small"]),
        (["--target", "crop", "--id", "name", "--plot", "plots.csv"], [".png"]),
    ],
)
def test_mistakes_get_one_message(cli, table, arguments, words):
    done = cli("backtest", table, *arguments)
    assert (done.code, done.out, done.err.count("\n")) == (1, "", 1)
    assert all(word in done.err for word in words)


def test_demo_says_that_it_is_a_simulation_and_what_to_try_next(tmp_path):
    done = run_program("demo", cwd=tmp_path)
    assert done.returncode == 0
    assert done.stdout.startswith("A simulation")
    assert "frugalfit backtest" in done.stdout.splitlines()[-1]
