"""Textbook simulators, each on a Sobol sequence of inputs."""

from functools import cache

import numpy as np
from scipy.stats import qmc

from benchmarks.data import Task
from frugalfit.datasets.simulators import oscillator_peak, surface_coverage

ROWS = 2048


def borehole(x):
    radius, reach, upper, upper_head, lower, lower_head, length, conductivity = x.T
    log_ratio = np.log(reach / radius)
    resistance = log_ratio * (1 + upper / lower) + 2 * length * upper / (radius**2 * conductivity)
    return 2 * np.pi * upper * (upper_head - lower_head) / resistance


def ishigami(x):
    return np.sin(x[:, 0]) + 7 * np.sin(x[:, 1]) ** 2 + 0.1 * x[:, 2] ** 4 * np.sin(x[:, 0])


def friedman(x):
    return 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + x[:, 3:5] @ [10, 5]


def resonance(x):
    stiffness, frequency = x.T
    return 1 / np.hypot(stiffness - frequency**2, 0.3 * frequency)


def branin(x):
    a, b = x.T
    return (b - 5.1 * (a / 2 / np.pi) ** 2 + 5 * a / np.pi - 6) ** 2 + (10 - 1.25 / np.pi) * np.cos(a) + 10


def cantilever(x):
    width, thickness, modulus, sideways, downwards = x.T
    return 4e6 / (modulus * width * thickness) * np.hypot(downwards / thickness**2, sideways / width**2)


# name: (formula, each input's range)
SIMULATORS = {
    "borehole": (
        borehole,
        [(0.05, 0.15), (100, 5e4), (63070, 115600), (990, 1110), (63.1, 116), (700, 820), (1120, 1680), (9855, 12045)],
    ),
    "Ishigami": (ishigami, [(-np.pi, np.pi)] * 3),
    "Friedman": (friedman, [(0, 1)] * 10),
    "resonance": (resonance, [(1, 3), (0, 2)]),
    "Branin": (branin, [(-5, 10), (0, 15)]),
    "cantilever": (cantilever, [(1, 4), (1, 4), (2.6e7, 3.2e7), (300, 700), (800, 1200)]),
    "oscillator": (oscillator_peak, [(1, 3), (0, 2)]),
    "surface reaction": (surface_coverage, [(-10, 10)] * 2),
}


@cache
def simulated(name):
    formula, ranges = SIMULATORS[name]
    X = qmc.scale(qmc.Sobol(len(ranges), rng=1).random(ROWS), *np.transpose(ranges))
    return Task(name, X, formula(X))
