"""Fully labelled tables to measure on. Each is NAME.csv in a data folder, with its target in the last column."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import frugalfit as ff

TWELVE = [
    "cpusmall", "abalone", "mg_scale", "cadata", "concrete", "airfoil",
    "ccpp", "kin8nm", "wine_white", "elevators", "casp", "kc_house",
]  # fmt: skip


@dataclass
class Task:
    name: str
    X: np.ndarray
    y: np.ndarray

    def __post_init__(self):
        varying = self.X[:, np.ptp(self.X, axis=0) > 0]
        self.standardised = (varying - varying.mean(axis=0)) / varying.std(axis=0)
        left, singular, _ = np.linalg.svd(self.standardised, full_matrices=False)
        left = left[:, singular > 1e-9 * singular[0]]
        self.d = left.shape[1] + 1
        centred = self.y - self.y.mean()
        self.least_loss = np.sum((centred - left @ (left.T @ centred)) ** 2)

    def oracle(self, rows):
        return self.y[rows]

    def excess(self, predictions):
        return np.sum((predictions - self.y) ** 2) / self.least_loss - 1


@cache
def load(folder, name):
    table = pd.read_csv(Path(folder) / f"{name}.csv")
    y = table.pop(table.columns[-1]).to_numpy(float)
    return Task(name, pd.get_dummies(table, drop_first=True).to_numpy(float), y)


def thinned(task, rows=3000):
    kept = np.sort(np.random.default_rng(1).permutation(len(task.y))[:rows])
    return Task(task.name, task.X[kept], task.y[kept])


def student_rows(n, d, seed=0):
    """Multivariate t rows with 3 degrees of freedom, so that leverage is uneven."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d))
    X *= np.sqrt(3 / rng.chisquare(3, n))[:, None]
    return X


_SEVEN = ("cpusmall", "abalone", "concrete", "airfoil", "wine_white", "ccpp", "kin8nm")
# group: [(set, p, link)]
OTHER_LOSSES = {
    "p = 1": [(name, 1, "identity") for name in _SEVEN],
    "p = 3": [(name, 3, "identity") for name in _SEVEN],
    "a link": [
        ("pol", 2, "sigmoid:0:100"),
        ("cpusmall", 2, "sigmoid:0:100"),
        ("concrete", 2, "relu"),
        ("kc_house", 2, "relu"),
    ],
}


@dataclass
class LossCase:
    """A table with a choice of p and link, scored against the all-label fit."""

    task: Task
    p: float
    link: str

    def __post_init__(self):
        everything = ff.Sample.given(np.arange(len(self.task.y)))
        self.best = ff.fit(self.task.X, everything, self.task.y, p=self.p, link=self.link)
        self.least_loss = self._loss(self.best)

    def _loss(self, model):
        return np.sum(np.abs(model.predict(self.task.X) - self.task.y) ** self.p)

    def learn(self, budget=None, **options):
        return ff.learn(self.task.X, self.task.oracle, budget, p=self.p, link=self.link, **options)

    def excess(self, model):
        return self._loss(model) / self.least_loss - 1


@cache
def loss_case(folder, name, p=2, link="identity"):
    return LossCase(load(folder, name), p, link)
