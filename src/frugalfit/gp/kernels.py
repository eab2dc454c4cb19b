"""Stationary kernels, as functions of r^2. Each may overwrite its argument, and returns k and its slope -2 dk/d(r^2)."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from frugalfit.arrays import Floats

Stationary: TypeAlias = Callable[[Floats], tuple[Floats, Floats]]


def matern32(squares: Floats) -> tuple[Floats, Floats]:
    """Matérn's kernel (1 + r) exp(-r) is for functions with one derivative."""
    r = np.sqrt(squares, out=squares)
    decay = np.negative(r)
    np.exp(decay, out=decay)
    r += 1
    r *= decay
    return r, decay


def matern52(squares: Floats) -> tuple[Floats, Floats]:
    """Matérn's kernel (1 + r + r^2 / 3) exp(-r) is for functions with two derivatives."""
    rougher, decay = matern32(squares.copy())
    return rougher + squares * decay / 3, rougher / 3


def squared_exponential(squares: Floats) -> tuple[Floats, Floats]:
    """The kernel exp(-r^2 / 2) is for analytic functions."""
    squares *= -0.5
    # The floor keeps clear of subnormal numbers, on which arithmetic is very slow.
    values = np.exp(np.maximum(squares, -40, out=squares), out=squares)
    return values, values


STATIONARY: dict[str, Stationary] = {
    "matern32": matern32,
    "matern52": matern52,
    "squared_exponential": squared_exponential,
}
