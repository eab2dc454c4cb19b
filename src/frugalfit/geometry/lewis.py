"""Leverage scores and l_p Lewis weights."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from frugalfit.arguments import check_p
from frugalfit.arrays import Block, Floats, squared_norms
from frugalfit.errors import ConvergenceWarning, InputError
from frugalfit.geometry.basis import Basis
from frugalfit.geometry.gram import find_basis
from frugalfit.pool import Pool, as_pool
from frugalfit.threads import serial_blas

# The iteration gives up, with a warning, after this many passes over the pool.
_MAX_PASSES = 300
# Above this p the first pass from a cold start can be singular, so a smaller p is solved first.
_COLD_START_P = 10


@serial_blas
def leverage_scores(X: Any) -> Floats:
    """Return the diagonal of X's hat matrix, shape (rows,). The scores sum to X's rank. No intercept is added."""
    return lewis_weights(X, 2)


@serial_blas
def lewis_weights(X: Any, p: float, *, tol: float = 1e-8) -> Floats:
    """Return the l_p Lewis weights of X's rows, shape (rows,). No intercept is added.

    Weight w_i equals the leverage of row i of diag(w)^(1/2 - 1/p) X, to the relative tolerance `tol`.
    Each iteration is one pass over X; sampling needs no more than `tol=0.1`.
    """
    p, pool = check_p(p), as_pool(X)
    if not tol > 0:
        raise InputError(f"tol must be positive, not {tol!r}. The default is 1e-8.")
    return score_rows(pool, lewis_basis(pool, find_basis(pool, intercept=False), p, tol=tol), p)


def score_rows(pool: Pool, lewis: Basis, p: float) -> Floats:
    """Return every row's Lewis weight |z|^p, in one pass. `lewis` must come from `lewis_basis`."""
    scores = np.empty(len(pool))
    for start, values in pool.map(partial(_powers, basis=lewis, p=p)):
        scores[start : start + len(values)] = values
    return scores


def _powers(block: Block, start: int, *, basis: Basis, p: float) -> tuple[int, Floats]:
    squares = basis.squared_norms(block)
    return start, squares if p == 2 else squares ** (p / 2)


def lewis_basis(pool: Pool, basis: Basis, p: float, *, tol: float, counts: Floats | None = None) -> Basis:
    """Find coordinates z in which row i's Lewis weight is |z_i|^p. Row i stands for `counts[i]` copies of itself.

    The state is one d x d matrix F, and the fixed point is C = sum |z|^(p-2) z z' = I. The step is
    F <- F expm(G / 2) with G = -4 / (p + 2) logm(C), the best fixed damping, plus Chebyshev momentum.
    """
    if p > _COLD_START_P:
        basis = lewis_basis(pool, basis, p / 2, tol=0.1, counts=counts)
    else:
        basis = basis.then(np.eye(basis.rank) / np.sqrt(len(pool) if counts is None else counts.sum()))
    if p == 2 and counts is None:
        return basis
    tol = max(tol, 100 * p * np.finfo(float).eps * basis.condition)
    rate = abs(p - 2) / (p + 2)
    F = previous = np.eye(basis.rank)
    momentum, least_error, steps, damping = 1.0, np.inf, 0, 1.0
    for _ in range(_MAX_PASSES):
        values, vectors = np.linalg.eigh(pool.sum(partial(_moment, basis=basis.then(F), p=p, counts=counts)))
        scale = basis.rank / values.sum()
        F, values = F * scale ** (1 / p), np.maximum(values * scale, 1e-14)
        error = np.abs(1 / values - 1).max()
        if error <= tol:
            return basis.then(F)
        if error > 30 * least_error:
            # The convergence proof is local. Away from the solution, forget the momentum and step more gently.
            steps, damping, least_error = 0, damping / 2, error
        least_error = min(least_error, error)
        G = (vectors * (-4 * damping / (p + 2) * np.log(values))) @ vectors.T
        if steps:
            momentum = 1 / (1 - rate**2 / 2) if steps == 1 else 1 / (1 - rate**2 * momentum / 4)
            back = np.linalg.solve(F, previous)
            G = momentum * G + (1 - momentum) * _of_symmetric(back @ back.T, np.log)
        previous, F, steps = F, F @ _of_symmetric(G / 2, np.exp), steps + 1
    message = f"Lewis weights at p = {p:g} reached a relative error of {error:.1e}, not {tol:.1e}."
    warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return basis.then(previous)


def _moment(block: Block, start: int, *, basis: Basis, p: float, counts: Floats | None) -> Floats:
    total = np.zeros((basis.rank, basis.rank))
    for z in basis.tiles(block):
        factors = np.maximum(squared_norms(z), 1e-300) ** ((p - 2) / 4)
        if counts is not None:
            factors *= np.sqrt(counts[start : start + len(z)])
        z *= factors[:, None]
        total += z.T @ z
        start += len(z)
    return total


def _of_symmetric(matrix: Floats, function: Callable[[Floats], Floats]) -> Floats:
    """Apply a function to a symmetric matrix, by applying it to the eigenvalues."""
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * function(values)) @ vectors.T
