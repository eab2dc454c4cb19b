"""Laws that hold for every model, tried on random combinations of the options.

Each seed gives one study. To try others, run `FRUGALFIT_LAW_SEEDS=100:200 pytest tests/test_laws.py`.
"""

import os
from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import frugalfit as ff

ROWS = 120
SEEDS = range(*map(int, os.environ.get("FRUGALFIT_LAW_SEEDS", "0:16").split(":")))
CHOICES = {
    "model": ["linear", "flexible", "flexible", "regressor"],
    "loss": ["squares"] * 5 + ["p=1", "p=3", "logistic", "poisson"],
    "link": ["identity"] * 5 + ["relu", "softplus", "sigmoid", "clip", "auto"],
    "goal": [None, None, "maximize", "minimize", "match", "spec", "share", "mean", "pareto"],
    "range": [False, False, True],
    "limits": [None, None, "<", ">"],
    "groups": [False, False, False, True],
    "prices": [False, False, True],
    "failures": [None, None, "random", "region"],
    "targets": [1, 1, 1, 1, 2, 2, 9],
    "labels": [8, 14, 24, 42],
    "noise": [0, 0.05, 0.3],
}


@dataclass(frozen=True)
class Study:
    """A pool, its labels and the options of `learn`. The units multiply the labels and the columns."""

    seed: int
    choices: dict
    unit: float = 1.0
    column_units: tuple = (1.0, 1.0, 1.0)

    @classmethod
    def of(cls, seed):
        rng = np.random.default_rng([seed, 0])
        choices = {name: values[rng.integers(len(values))] for name, values in CHOICES.items()}
        # What follows leaves out the combinations that the manual says are refused.
        if choices["loss"] in ("logistic", "poisson"):
            choices |= {"link": "identity", "range": False}
        if choices["model"] == "regressor" and choices["goal"] not in (None, "mean"):
            choices["model"] = "linear"
        if choices["loss"] != "squares" or choices["model"] == "regressor":
            choices["limits"] = None
        if choices["goal"] == "pareto":
            choices["targets"] = 2
        return cls(seed, choices)

    def __getitem__(self, name):
        return self.choices[name]

    def in_other_units(self):
        """Powers of two change no digit, so that any change in an answer comes from a unit, and none from rounding."""
        has_unit = self["loss"] not in ("logistic", "poisson") and self["link"] != "softplus"
        sign = (-1) ** self.seed
        return replace(self, unit=2.0 ** (30 * sign * has_unit), column_units=(2.0**20, 1.0, 2.0**-20)[::sign])

    def rng(self, stream):
        return np.random.default_rng([self.seed, stream])

    @property
    def X(self):
        return self.rng(1).uniform(size=(ROWS, 3)) * self.column_units

    @property
    def truth(self):
        """The labels, with shape (rows, targets). Those that have a unit lie between 0 and 10 of it."""
        a, b, c = (self.X / self.column_units).T[:, :, None]
        rng, turn = self.rng(2), np.linspace(0, 1, self["targets"])
        index = 2 * a - 1 + np.sin(3 * b + turn) * c + self["noise"] * rng.standard_normal((ROWS, len(turn)))
        if self["loss"] == "logistic":
            return 1.0 * (rng.random(index.shape) < expit(3 * index))
        if self["loss"] == "poisson":
            return 1.0 * rng.poisson(np.exp(1 + index))
        return self.unit * (np.clip(3 + 5 * index, 0, 10) if self.seed % 3 else 10 * expit(2 * index - 1))

    @property
    def told(self):
        told = self.truth
        if self["limits"]:
            limit = self.unit * (2 if self["limits"] == "<" else 8)
            is_beyond = told < limit if self["limits"] == "<" else told > limit
            told = np.where(is_beyond, f"{self['limits']}{limit!r}", told.astype(object))
        if self["failures"] == "random":
            told[self.rng(3).random(told.shape) < 0.12] = np.nan
        if self["failures"] == "region":
            told[self.X[:, 1] > 0.8] = np.nan
        return told[:, 0] if self["targets"] == 1 else told

    @property
    def prices(self):
        options = {"cost": self.rng(4).uniform(0.5, 2, ROWS)} if self["prices"] else {}
        return options | ({"groups": self.rng(5).integers(15, size=ROWS), "group_cost": 2.0} if self["groups"] else {})

    @property
    def budget(self):
        return self["labels"] * (2 if self["groups"] else 1)

    @property
    def goal(self):
        level = 0.5 if self["loss"] == "logistic" else 4.5 * self.unit
        spec = ff.Spec(low=level, target=self["targets"] - 1)
        return {
            None: None,
            "maximize": ff.Maximize(),
            "minimize": ff.Minimize(spec=spec),
            "match": ff.Match(level),
            "spec": spec,
            "share": ff.Share(spec),
            "mean": ff.Mean(),
            "pareto": ff.Pareto(ff.Maximize(0), ff.Minimize(1)),
        }[self["goal"]]

    def learn(self, oracle):
        top, loss = 10 * self.unit, self["loss"]
        return ff.learn(
            self.X,
            oracle,
            self.budget,
            goal=self.goal,
            round_size=self["labels"] // 2 if self["goal"] else None,
            model=make_pipeline(StandardScaler(), LinearRegression())
            if self["model"] == "regressor"
            else self["model"],
            link=f"{self['link']}:0:{top!r}" if self["link"] in ("sigmoid", "clip") else self["link"],
            label_range=(0, top) if self["range"] else None,
            rng=self.seed,
            **({"p": int(loss[-1])} if "=" in loss else {} if loss == "squares" else {"loss": loss}),
            **self.prices,
        )


def answers(study, model):
    """Return what a user might ask of the model, in the labels' first unit."""
    X, spec = study.X, ff.Spec(low=0.6 * study.unit)
    in_units = {
        "predictions": model.predict(X),
        "intervals": model.predict_interval(X),
        "error": tuple(model.error()),
        "mean": tuple(model.mean(X)),
    }
    found = {name: np.array(value) / study.unit for name, value in in_units.items()}
    found |= {"chances": model.chance(X, spec), "share": tuple(model.share(X, spec))}
    return found | ({} if study["goal"] in (None, "mean") else {"best": model.best(X, 1)})


def check_spending(study, model, asked):
    assert len(set(asked)) == len(asked)
    assert sorted(asked) == sorted(model.sample.indices)
    spent = study.prices.get("cost", np.ones(ROWS))[asked].sum()
    if study["groups"]:
        spent += study.prices["group_cost"] * len(set(study.prices["groups"][asked]))
    assert spent <= study.budget + 1e-9


def check_one_distribution(study, model, found):
    """A row's interval holds its prediction, and is what its chances say. A mean misses by no more than the rows do."""
    values = found["predictions"].reshape(ROWS, -1)
    low, high = np.moveaxis(found["intervals"].reshape(ROWS, -1, 2), -1, 0)
    assert np.isfinite(values).all()
    if study["loss"] != "logistic":  # There, a prediction is a chance and an interval holds outcomes.
        assert np.all((low <= values) & (values <= high))
    if study["range"]:
        assert 0 <= low.min() <= high.max() <= 10
    is_continuous = not (study["range"] or study["limits"] or study["loss"] in ("logistic", "poisson"))
    for row in np.delete(np.arange(ROWS), model.sample.indices)[:4]:
        if -np.inf < low[row, -1] < high[row, -1] < np.inf:
            spec = ff.Spec(low[row, -1], high[row, -1], target=study["targets"] - 1)
            assert 0.88 <= model.chance(study.X[[row]], spec)[0] <= (0.92 if is_continuous else 1)
    mean, below, above = found["mean"]
    assert np.all((below <= mean) & (mean <= above))
    assert np.all(np.isinf(above - below) | (np.maximum(above - mean, mean - below) <= 1.001 * found["error"][2]))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_laws_hold(seed, tmp_path):
    study, asked = Study.of(seed), []
    print(study)  # pytest shows it if the test fails
    model = study.learn(lambda rows: asked.extend(rows) or study.told[rows])
    found = answers(study, model)
    check_spending(study, model, asked)
    check_one_distribution(study, model, found)

    model.save(tmp_path / "model.json")
    loaded = ff.Model.load(tmp_path / "model.json", model=model.regressor)
    assert str(loaded.summary()) == str(model.summary())
    for name, value in answers(study, loaded).items():
        np.testing.assert_allclose(value, found[name], rtol=1e-9, atol=1e-12, err_msg=f"{name}, after saving")

    other = study.in_other_units()
    twin = other.learn(other.told.__getitem__)
    np.testing.assert_array_equal(twin.sample.indices, model.sample.indices, "the rows, in other units")
    for name, value in answers(other, twin).items():
        np.testing.assert_allclose(value, found[name], rtol=0.01, atol=0.01, err_msg=f"{name}, in other units")
