"""Fisher scoring, which is Newton's method with the expected curvature, for a smooth loss that is convex in x."""

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.solvers.least_squares import normal_matrix
from frugalfit.solvers.problem import Problem, Solution


def fisher_scoring(problem: Problem, x: Floats, *, tol: float = 1e-10, max_iterations: int = 200) -> Solution:
    """Take damped Newton steps from x until the Newton decrement is below `tol` for each label. Any penalty must be
    quadratic.
    """
    loss, rows, labels, weights = problem.loss, problem.rows, problem.labels, problem.weights
    penalty = np.empty((0, len(x))) if problem.penalty_rows is None else problem.penalty_rows
    ridge, size = penalty.T @ penalty, weights @ (1 + np.abs(labels))

    def objective(at: Floats) -> float:
        return float(weights @ loss.in_index(labels, rows @ at, problem.link)[0] + at @ ridge @ at / 2)

    # A start that suits most rows can have a huge loss on the extreme ones, and then 0 is the better start.
    x = min(x, np.zeros(len(x)), key=objective)
    value = objective(x)
    for iteration in range(max_iterations):
        _, scores, curvatures = loss.in_index(labels, rows @ x, problem.link)
        descent = rows.T @ (weights * scores) - ridge @ x
        hessian = normal_matrix(rows, weights * curvatures) + ridge
        step = np.linalg.solve(hessian + 1e-300 * np.eye(len(x)), descent)
        if (decrement := descent @ step) <= tol * size:
            return Solution(x + step if objective(x + step) <= value + 1e-12 * abs(value) else x, True, iteration)
        # The step is halved until it meets Armijo's condition, with the customary constant of 1e-4.
        length = 1.0
        while not (trial := objective(x + length * step)) <= value - 1e-4 * length * decrement:
            if (length := length / 2) < 1e-12:
                return Solution(x, bool(decrement <= 1e-7 * size), iteration)
        x, value = x + length * step, trial
    return Solution(x, False, max_iterations)
