"""Weighted l_p regression with the identity link."""

from dataclasses import replace

import numpy as np

from frugalfit.losses import PowerLoss
from frugalfit.solvers.interior_point import solve_l1
from frugalfit.solvers.least_squares import orthonormalise
from frugalfit.solvers.newton import solve_newton
from frugalfit.solvers.problem import Problem, Solution


def solve_linear(problem: Problem, *, tol: float = 1e-10) -> Solution:
    """Find the global minimum. If the rows do not determine it, take the one nearest to predicting the labels' mean.

    Least squares is solved first. For any other p, an iterative solver then works on its residual, in orthonormal
    columns.
    """
    p, centre = problem.p, np.zeros(problem.rows.shape[1])
    if problem.has_intercept:
        centre[0] = np.average(problem.labels, weights=problem.weights)
    scale = problem.weights ** (1 / p)
    rows, y = problem.rows * scale[:, None], problem.residuals(centre) * scale
    if problem.penalty_rows is not None:
        rows, y = np.vstack([rows, problem.penalty_rows]), np.r_[y, -problem.penalty_rows @ centre]

    q, back = orthonormalise(rows)
    start = q.T @ y
    residual = y - q @ start
    size = np.abs(residual).max()
    if p == 2 or not q.size or size <= 1e-13 * np.abs(y).max():
        return Solution(centre + back @ start, True, 0)
    residual /= size
    found = solve_l1(q, residual, tol=tol) if p == 1 else solve_newton(q, residual, PowerLoss(p), tol=tol)
    return replace(found, x=centre + back @ (start + size * found.x))
