"""Newton's method for smooth convex losses: l_p regression for p > 1, and generalised linear models."""

import numpy as np
import scipy

from frugalfit.arrays import Floats
from frugalfit.losses import PowerLoss, norm
from frugalfit.solvers.least_squares import normal_matrix
from frugalfit.solvers.problem import Problem, Solution


def solve_newton(q: Floats, y: Floats, loss: PowerLoss, *, tol: float = 1e-10, max_iterations: int = 300) -> Solution:
    """Minimise ||q x - y||_p, for q with orthonormal columns and y orthogonal to them.

    A loss with a kink at 0 is smoothed. The smoothing shrinks whenever its own error outweighs what a step can gain.
    """
    x, p, smoothing = np.zeros(q.shape[1]), loss.p, float(np.abs(y).mean())
    for iteration in range(max_iterations):
        r = q @ x - y
        scale = np.abs(r).max()
        r, smooth = r / scale, loss.smoothed(smoothing / scale)
        slope, curvature = smooth.gradient(r), smooth.curvature(r)
        dx = -np.linalg.solve(normal_matrix(q, curvature), q.T @ slope)
        change = q @ dx
        # Any v orthogonal to q proves that the least norm is at least |v.r| / ||v||_p', by Hoelder's inequality.
        v = slope + curvature * change
        v -= q @ (q.T @ v)
        gap = 1 - abs(v @ r) / (norm(v, p / (p - 1)) * norm(r, p))
        x = x + scale * _step_length(r, change, smooth) * dx
        if gap <= tol:
            return Solution(x, True, iteration + 1)
        if loss.has_kink and -(slope @ change) < 0.1 * p * np.sum(smooth.value(r) - loss.value(r)):
            smoothing = max(smoothing / 10, 1e-14 * scale)
    return Solution(x, bool(gap <= 1e-7), max_iterations)


def _step_length(r: Floats, change: Floats, loss: PowerLoss) -> float:
    """Find the step length that minimises the loss of r + length * change. It can lie well beyond 1."""

    def derivative(length: float) -> float:
        moved = r + length * change
        peak = max(np.abs(moved).max(), 1.0)
        return float(loss.smoothed(loss.smoothing / peak).gradient(moved / peak) @ change)

    if derivative(0) >= 0:
        return 0.0
    far = 1.0
    while derivative(far) < 0:
        far *= 2
    return scipy.optimize.brentq(derivative, 0, far, xtol=1e-12, rtol=1e-4)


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
