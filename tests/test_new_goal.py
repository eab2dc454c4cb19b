"""A goal is defined in one place, and every front then shows it."""

import json
from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import frugalfit as ff
from frugalfit.cli import app
from frugalfit.goals import GOALS
from frugalfit.goals.acquisition import AcquisitionGoal
from frugalfit.goals.scoring import Measure


@dataclass(frozen=True)
class NearZero(AcquisitionGoal):
    kind = usage = "zero"
    first_size, spec, targets = 12, (), frozenset({0})
    measures = (Measure("least_size", "nearest to zero"),)

    def log_acquisition(self, posterior, rows, known):
        return -np.abs(posterior.distribution(0).labels(rows).mean)

    def utility(self, posterior):
        return -np.abs(posterior.values(0))

    def score(self, trial):
        return {"least_size": np.abs(trial.fit.target_values(0)).min()}


X = pl.DataFrame(np.random.default_rng(0).uniform(size=(200, 2)), ["a", "b"])
Y = (X["a"] + 2 * X["b"] - 1).to_numpy()
NEAREST = int(np.abs(Y).argmin())


@pytest.fixture(autouse=True)
def _listed(monkeypatch, tmp_path):
    monkeypatch.setitem(GOALS, NearZero.kind, NearZero)
    monkeypatch.chdir(tmp_path)


def command(*words):
    done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def test_in_python_and_in_a_saved_model():
    model = ff.learn(X, Y.__getitem__, 16, goal=NearZero(), round_size=8, rng=0)
    assert NEAREST in model.sample.indices[8:]
    model.save("model.json")
    assert ff.Model.load("model.json").best(X, 1)[0] == NEAREST


def test_in_a_campaign_its_status_and_its_report(tmp_path):
    X.write_csv("pool.csv")
    assert "-n 12" in command("init", "c", "--pool", "pool.csv", "--target", "y", "--goal", "zero", "--seed", 0).stderr
    campaign = ff.Campaign("c")
    campaign.run(lambda row: row["a"] + 2 * row["b"] - 1, 16, round_size=8)
    id_ = str(NEAREST + 1)
    assert command("best", "c", "-n", 1).stdout.splitlines()[1].startswith(f"{id_},")
    assert command("status", "c").stdout.startswith(f"The best row so far is ID {id_}:")
    assert json.loads(command("status", "c", "--json").stdout)["best"]["id"] == id_
    command("report", "c", "--out", "r.html")
    assert f"The best row so far is ID {id_}:" in (tmp_path / "r.html").read_text()


def test_in_a_backtest():
    X.with_columns(y=Y).write_csv("table.csv")
    words = ("backtest", "table.csv", "--target", "y", "--goal", "zero", "--budget", 12, "--trials", 1)
    assert "nearest to zero" in command(*words, "--method", "uniform").stdout
    ours, random = json.loads(command(*words, "--json").stdout)
    assert ours["least_size"] == pytest.approx(np.abs(Y).min())
    assert ours["least_size"] < random["least_size"]


def test_a_users_subclass_does_not_take_over_saved_goals():
    class Mine(ff.Maximize):
        pass

    ff.select(X, 9, goal=Mine(), rng=0).save("sample.json")
    assert type(ff.Sample.load("sample.json").goal) is ff.Maximize
