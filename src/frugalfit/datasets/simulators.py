"""Two small simulators from Shimizu, Cheng, Musco and Weare's tests. Each label solves a differential equation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Floats, Positions, Seed


@dataclass(frozen=True)
class Simulator:
    """A pool of inputs, and the means to label them. Nothing is simulated until `oracle` is called."""

    X: Floats
    names: tuple[str, ...]
    simulate: Callable[[Floats], Floats]
    """The function from inputs of shape (rows, 2) to a label for each row."""

    def oracle(self, rows: Positions) -> Floats:
        """Simulate the rows at these positions, and return their labels."""
        return self.simulate(self.X[rows])


def oscillator(n: int = 10_000, *, rng: Seed = 0) -> Simulator:
    """A driven, damped oscillator, whose label is its greatest displacement x up to t = 20.

    It follows x'' + 0.5 x' + k x = 0.5 cos(w t), from x = 0.5 at rest. The inputs are k in [1, 3] and w in [0, 2].
    """
    return Simulator(
        np.random.default_rng(rng).uniform([1, 0], [3, 2], (n, 2)), ("stiffness", "frequency"), oscillator_peak
    )


def surface_reaction(n: int = 10_000, *, rng: Seed = 0) -> Simulator:
    """A chemical reaction on a surface, whose label is the coverage r at t = 4.

    It follows r' = a (1 - r) - g r - 10 (1 - r)^2 r, from r = 0.9. The inputs x and y lie in [-10, 10], and give
    a = 0.1 + exp(0.05 x) and g = 0.001 + 0.01 exp(0.05 y).
    """
    return Simulator(
        np.random.default_rng(rng).uniform(-10, 10, (n, 2)), ("adsorption", "desorption"), surface_coverage
    )


def oscillator_peak(inputs: Floats) -> Floats:
    """Return the label that `oscillator` describes, for each row of inputs k and w."""
    k, w = np.asarray(inputs, dtype=float).T

    def rate(t: float, state: Floats) -> Floats:
        x, v = state
        return np.array([v, 0.5 * np.cos(w * t) - 0.5 * v - k * x])

    return _runge_kutta(rate, np.array([np.full(len(k), 0.5), np.zeros(len(k))]), 20, 1000)[1][0]


def surface_coverage(inputs: Floats) -> Floats:
    """Return the label that `surface_reaction` describes, for each row of inputs x and y."""
    x, y = np.asarray(inputs, dtype=float).T
    a, g = 0.1 + np.exp(0.05 * x), 0.001 + 0.01 * np.exp(0.05 * y)
    return _runge_kutta(lambda _, r: a * (1 - r) - g * r - 10 * (1 - r) ** 2 * r, np.full(len(x), 0.9), 4, 400)[0]


def _runge_kutta(
    rate: Callable[[float, Floats], Floats], state: Floats, end: float, steps: int
) -> tuple[Floats, Floats]:
    """Integrate from time 0 to `end` by the fourth-order method, and return the last state and the running maximum.

    The steps are fixed, so that a row's label does not depend on the other rows in its batch.
    """
    h, peak = end / steps, state
    for t in h * np.arange(steps):
        k1 = rate(t, state)
        k2 = rate(t + h / 2, state + h / 2 * k1)
        k3 = rate(t + h / 2, state + h / 2 * k2)
        state = state + h / 6 * (k1 + 2 * k2 + 2 * k3 + rate(t + h, state + h * k3))
        peak = np.maximum(peak, state)
    return state, peak
