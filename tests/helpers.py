"""Data and plain reference computations that the tests share."""

import subprocess
import sys

import numpy as np

import frugalfit as ff


def heavy_rows(n, d, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_t(3, (n, 1)) * 0.5 * rng.standard_normal((n, d)) + 0.5 * rng.standard_normal((n, d))


def curved_labels(X, noise=0.3, seed=1):
    """A linear trend, a smooth bend and noise."""
    bend = np.sin(1.5 * X[:, 0]) + np.tanh(X[:, 0] * X[:, -1])
    return 3 + X @ np.linspace(1, 2, X.shape[1]) + bend + noise * np.random.default_rng(seed).standard_normal(len(X))


def hat_diagonal(X):
    return np.sum(np.linalg.qr(X)[0] ** 2, axis=1)


def least_squares(X, y):
    """(intercept, coefficients...)"""
    return np.linalg.lstsq(np.c_[np.ones(len(X)), X], y)[0]


def excess(model, X, y):
    best = np.c_[np.ones(len(X)), X] @ least_squares(X, y)
    return np.sum((model.predict(X) - y) ** 2) / np.sum((best - y) ** 2) - 1


def fit_all(X, y, **options):
    return ff.fit(X, ff.Sample.given(np.arange(len(y))), y, **options)


def command(*args):
    return [sys.executable, "-m", "frugalfit", *map(str, args)]


def run_program(*args, **options):
    return subprocess.run(command(*args), capture_output=True, encoding="utf-8", timeout=120, **options)
