"""Any smooth loss that is convex in x, by Fisher scoring: Newton's method with the expected curvature."""

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.solvers.least_squares import normal_matrix
from frugalfit.solvers.problem import Problem
from frugalfit.solvers.solution import Solution


def fisher_scoring(problem: Problem, x: Floats, *, tol: float = 1e-10, max_iterations: int = 200) -> Solution:
    """From x, until a step promises less than `tol` of the objective. The penalty must be quadratic."""
    loss, rows = problem.loss, problem.rows
    ridge = (
        np.zeros((len(x), len(x))) if problem.penalty_rows is None else problem.penalty_rows.T @ problem.penalty_rows
    )

    def objective(at: Floats) -> float:
        means = problem.means(at)
        return float(problem.weights @ loss.value(problem.labels - means, means) + at @ ridge @ at / 2)

    value = objective(x)
    for iteration in range(max_iterations):
        means, slopes = problem.means(x), problem.link.derivative(rows @ x)
        residuals = problem.labels - means
        descent = rows.T @ (problem.weights * slopes * loss.gradient(residuals, means)) - ridge @ x
        hessian = normal_matrix(rows, problem.weights * slopes * (slopes * loss.curvature(residuals, means))) + ridge
        step = np.linalg.solve(hessian + 1e-300 * np.eye(len(x)), descent)
        if (decrement := descent @ step) <= tol * value + 1e-13 * problem.weights.sum():
            return Solution(x + step if objective(x + step) <= value else x, True, iteration)
        length = 1.0
        while not (trial := objective(x + length * step)) <= value - 1e-4 * length * decrement:
            if (length := length / 2) < 1e-12:
                return Solution(x, bool(decrement <= 1e-7 * value), iteration)
        x, value = x + length * step, trial
    return Solution(x, False, max_iterations)
