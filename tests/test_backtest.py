import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import curved_labels, heavy_rows, run_program
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import frugalfit as ff
from frugalfit.backtest import backtest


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
    assert [row["median_error"] is None for row in json.loads(done.out)] == [False, False, True, True]


def test_the_model_changes_the_error_and_not_the_excess():
    X = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    y = X[:, 0] ** 2 + X[:, 1]
    (linear,), (flexible,) = (
        backtest(X, y, budgets=[30], methods=["auto"], trials=1, model=m) for m in ("linear", "flexible")
    )
    assert linear.median_error == pytest.approx((4 / 45) ** 0.5, rel=0.15)
    assert flexible.median_error < linear.median_error / 10
    assert flexible.median_excess == linear.median_excess


def test_the_excess_of_a_logistic_fit_is_of_the_deviance():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 2))
    y = 1.0 * (rng.random(400) < 1 / (1 + np.exp(-X[:, 0])))
    (outcome,) = backtest(X, y, budgets=[60], methods=["auto"], trials=1, loss="logistic")
    sample = ff.select(X, 60, loss="logistic", rng=np.random.default_rng([0, 0]))
    ours, best = ff.fit(X, sample, y[sample.indices]).predict(X), LogisticRegression(C=1e9).fit(X, y).predict_proba(X)
    assert outcome.median_excess == pytest.approx(log_loss(y, ours) / log_loss(y, best) - 1, abs=1e-4)


@pytest.mark.parametrize("shape", [(50, 80), (20, 25)])
def test_more_columns_than_rows_give_an_error_and_no_excess(cli, shape):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((shape[0], 2)) @ rng.standard_normal((2, shape[1])) + rng.normal(0, 0.05, shape)
    y = X[:, :5].sum(axis=1)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv("wide.csv", index=False)
    done = cli("backtest", "wide.csv", "--target", "y", "--budget", 12, "--trials", 2, "--json", "--plot", "c.svg")
    assert [(row["median_excess"], row["median_error"] < y.std() / 2) for row in json.loads(done.out)] == [
        (None, True)
    ] * 2


def test_a_target_among_the_features_is_still_refused():
    X = heavy_rows(100, 3)
    with pytest.raises(ff.InputError, match="target among the features"):
        backtest(X, X[:, 0])


def test_table_and_plot(cli, table):
    options = ["--method", "pivotal", "--trials", 2, "--p", 1, "--plot", "curves.png"]
    done = cli("backtest", table, "--target", "crop", "--drop", "name", *options)
    assert done.out.count("pivotal") == 8
    assert Path("curves.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--target", "crop"], ["'name'", "--id", "--drop"]),
        (["--target", "crops", "--id", "name"], ["Did you mean 'crop'"]),
        (["--target", "crop", "--id", "name", "--method", "magic"], ["magic"]),
        (["--target", "crop", "--id", "name", "--model", "magic"], ["magic", "flexible"]),
        (["--target", "crop", "--id", "name", "--loss", "logistic"], ["crop"]),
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
