"""A local minimum of the single-index objective, by damped Gauss-Newton steps."""

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.losses import PowerLoss, norm
from frugalfit.solvers.problem import Problem, Solution

# A residual below this share of the largest label counts as 0. It is about the square root of a float's precision.
_NEGLIGIBLE = 1e-7


def stacked_residuals(problem: Problem, x: Floats) -> Floats:
    """Return the weighted residuals and then the penalty's terms. The objective is the sum of |term|^p / p."""
    with np.errstate(over="ignore", invalid="ignore"):
        fitted = -problem.residuals(x) * problem.weights ** (1 / problem.p)
    return fitted if problem.penalty_rows is None else np.concatenate([fitted, problem.penalty_rows @ x])


def objective_norm(problem: Problem, x: Floats) -> float:
    """Return the l_p norm of the stacked residuals, which orders fits as the objective does and cannot overflow."""
    r = stacked_residuals(problem, x)
    return norm(r, problem.p) if np.isfinite(r).all() else np.inf


def descend(problem: Problem, x: Floats, *, tol: float = 1e-10, max_iterations: int = 500) -> Solution:
    """Run Levenberg-Marquardt from x, until a step lowers the objective by less than the share `tol`.

    A loss with a kink at 0 is smoothed, and the smoothing shrinks each time the steps stall.
    """
    loss, damping = PowerLoss(problem.p), 1e-6
    r = stacked_residuals(problem, x)
    if not np.isfinite(r).all():
        return Solution(x, False, 0)
    largest = np.abs(problem.labels * problem.weights ** (1 / loss.p)).max() or np.abs(r).max()
    smoothing = 0.1 * float(np.abs(r).mean())
    for iteration in range(max_iterations):
        scale = np.abs(r).max()
        if scale <= 1e-14 * largest:
            return Solution(x, True, iteration)
        smooth = loss.smoothed(max(smoothing / scale, 1e-15))
        value = _total(smooth, r / scale)
        gradient, hessian = _derivatives(problem, x, r / scale, smooth)
        size, gain = np.trace(hessian) / len(x), 0.0
        while size > 1e-200 and damping < 1e8:
            trial = x - scale * np.linalg.solve(hessian + damping * size * np.eye(len(x)), gradient)
            moved = stacked_residuals(problem, trial)
            if (drop := value - _total(smooth, moved / scale)) > 0:
                x, r, gain, damping = trial, moved, drop / value, max(damping / 8, 1e-13)
                break
            damping *= 8
        # A label on the link's asymptote is met only at infinity, so the steps slow down and never end.
        if scale <= _NEGLIGIBLE * largest and gain < 0.9 and loss.p == 2:
            return Solution(x, True, iteration + 1)
        smoothing_error = 0.0
        if loss.has_kink and r.any():
            smoothing_error = 1 - _total(loss, r / scale) / (_total(smooth, r / scale) or np.inf)
        if gain <= max(tol, 1e-3 * smoothing_error):
            if smoothing_error <= 100 * tol:
                return Solution(x, True, iteration + 1)
            smoothing, damping = smoothing / 10, min(damping, 1e-3)
    return Solution(x, False, max_iterations)


def _total(loss: PowerLoss, r: Floats) -> float:
    with np.errstate(over="ignore", invalid="ignore"):
        return float(loss.value(r).sum())


def _derivatives(problem: Problem, x: Floats, r: Floats, loss: PowerLoss) -> tuple[Floats, Floats]:
    """Return the objective's gradient and its Gauss-Newton Hessian at x, given the stacked residuals r there."""
    slopes = problem.link.derivative(problem.rows @ x) * problem.weights ** (1 / problem.p)
    jacobian = problem.rows * slopes[:, None]
    if problem.penalty_rows is not None:
        jacobian = np.vstack([jacobian, problem.penalty_rows])
    gradient = jacobian.T @ loss.gradient(r)
    jacobian *= np.sqrt(loss.curvature(r))[:, None]
    return gradient, jacobian.T @ jacobian
