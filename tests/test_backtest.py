import json
import re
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
    ours = ff.learn(X, y.__getitem__, 60, loss="logistic", rng=np.random.default_rng([0, 0])).predict(X)
    best = LogisticRegression(C=1e9).fit(X, y).predict_proba(X)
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


@pytest.fixture(scope="module")
def hill():
    X = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    return X, -((X - 0.3) ** 2).sum(axis=1)


@pytest.mark.parametrize(("goal", "sign"), [(ff.Maximize(), 1), (ff.Minimize(), -1)])
def test_a_search_finds_more_than_random_rows(hill, goal, sign):
    X, y = hill
    ours, random = backtest(X, sign * y, goal=goal, budgets=[30], trials=1)
    assert ours.scores["median_best"] == sign * y.max()
    rows = ff.learn(X, (sign * y).__getitem__, 30, goal=goal, rng=np.random.default_rng([0, 0])).sample.indices
    assert random.scores["median_hits"] < ours.scores["median_hits"] == np.isin(rows, np.argsort(y)[-8:]).sum()


def test_a_spec_counts_the_rows_on_the_wrong_side(hill):
    X, y = hill
    options = {"goal": ff.Spec(low=-0.3), "budgets": [30], "trials": 1}
    assert backtest(X, y, methods=["auto"], **options)[0].scores["median_wrong"] <= 4
    assert backtest(X, y, methods=["uniform"], model="linear", **options)[0].scores["median_wrong"] > 20
    with pytest.raises(ff.InputError, match="only one"):
        backtest(X, y, goal=ff.Spec(low=0, target=1))


def test_a_total_is_set_beside_a_plain_average(hill):
    X, y = hill
    ours, plain, *whole = backtest(X, y, goal=ff.Mean(), budgets=[30, 400], trials=1, model="linear")
    drawn = y[np.random.default_rng([0, 0]).choice(400, 30, replace=False)]
    assert plain.scores["median_width"] == pytest.approx(
        2 * 1.6991 * 400 * drawn.std(ddof=1) * (1 / 30 - 1 / 400) ** 0.5, 1e-4
    )
    assert ours.scores["median_width"] < plain.scores["median_width"]
    assert [(each.scores["median_width"], each.scores["coverage"]) for each in whole] == [(0, 1)] * 2


def test_a_learned_link_runs_in_rounds_and_is_set_beside_a_straight_line(hill):
    X, _ = hill
    y = np.tanh(3 * X.sum(axis=1)) + np.random.default_rng(1).normal(0, 0.02, 400)
    (outcome,) = backtest(X, y, link="auto", budgets=[50], methods=["auto"], trials=1)
    model = ff.learn(X, y.__getitem__, 50, link="auto", rng=np.random.default_rng([0, 0]))
    assert outcome.median_error == pytest.approx(
        np.mean(np.delete(y - model.predict(X), model.sample.indices) ** 2) ** 0.5
    )
    assert outcome.median_error < outcome.scores["median_straight_error"] / 3


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--goal", "minimize a", "--spec", "crop >= 3"], "best row that meets the spec"),
        (["--goal", "maximize", "--spec", "crop >= 1e9"], "nothing to find"),
        (["--spec", "crop >= 3"], "rows wrong"),
        (["--goal", "total"], "median width"),
        (["--link", "auto"], "Does it help to learn a curve"),
        (["--goal", "minimize soil", "--spec", "crop >= 3"], "needs a number for every row"),
    ],
)
def test_each_goal_gets_its_own_table(cli, table, options, words):
    quick = ["--budget", 15, "--trials", 1, "--plot", "c.svg"]
    done = cli("backtest", table, "--target", "crop", "--id", "name", *quick, *options)
    assert words in done.out + done.err


def test_a_refusal_advises_only_options_that_the_command_has(table, cli):
    refusal = cli("backtest", "plots.csv", "--target", "crop").err
    assert re.findall(r"--\w+", refusal) == ["--id", "--smiles", "--drop"]
    assert "--text" in cli("init", "c", "--pool", "plots.csv", "--target", "crop").err


@pytest.mark.parametrize(("sign", "wrong", "right"), [("%", "y >= 30", "y >= 30%"), ("", "y >= 30%", "y >= 30")])
def test_a_spec_on_another_scale_than_the_labels_is_refused(cli, sign, wrong, right):
    Path("t.csv").write_text("a,y\n" + "".join(f"{k / 7},{k + k % 2}{sign}\n" for k in range(40)))
    arguments = ("backtest", "t.csv", "--target", "y", "--budget", 8, "--trials", 1, "--method", "uniform", "--spec")
    assert "% sign" in cli(*arguments, wrong).err
    assert "Of 40 rows, 11 meet" in cli(*arguments, right).out


def test_a_dropped_column_can_still_limit_the_rows(cli):
    Path("t.csv").write_text("a,price,y\n" + "".join(f"{k / 7},{2 * k},{k + k % 2}\n" for k in range(40)))
    goal = ("--drop", "price", "--spec", "price <= 59", "--spec", "y >= 20")
    done = cli("backtest", "t.csv", "--target", "y", "--budget", 8, "--trials", 1, "--method", "uniform", *goal)
    assert "Of 30 rows, 11 meet" in done.out
