"""Fully labelled tables to measure on. Each is NAME.csv in a data folder, with its target in the last column."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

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


def student_rows(n, d, seed=0):
    """Multivariate t rows with 3 degrees of freedom, so that leverage is uneven."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d))
    X *= np.sqrt(3 / rng.chisquare(3, n))[:, None]
    return X
