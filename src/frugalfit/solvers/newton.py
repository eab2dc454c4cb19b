"""l_p regression for p > 1 by Newton's method, stopping on the duality gap."""

import numpy as np
from scipy.optimize import brentq

from frugalfit.arrays import Floats
from frugalfit.solvers.least_squares import normal_matrix
from frugalfit.solvers.solution import Solution


def loss_slope(r: Floats, smoothing: float, p: float) -> Floats:
    """Derivative of (r^2 + smoothing^2)^(p/2) / p. The smoothing may be 0 only for p >= 2."""
    return r if p == 2 else r * (r * r + smoothing**2) ** (p / 2 - 1)


def loss_curvature(r: Floats, smoothing: float, p: float) -> Floats:
    if p >= 2:
        curvature = (p - 1) * np.abs(r) ** (p - 2)
        return curvature + 1e-14 * curvature.max()
    return (r * r + smoothing**2) ** (p / 2 - 2) * ((p - 1) * r * r + smoothing**2)


def norm(values: Floats, p: float) -> float:
    """||values||_p, without overflow."""
    peak = np.abs(values).max(initial=0)
    return float(peak * np.sum(np.abs(values / peak) ** p) ** (1 / p)) if peak else 0.0


def solve_newton(q: Floats, y: Floats, p: float, *, tol: float = 1e-10, max_iterations: int = 300) -> Solution:
    """Minimise ||q x - y||_p, for q with orthonormal columns and y orthogonal to them.

    Below p = 2 the loss has no second derivative at 0, so it is smoothed, less and less.
    """
    x = np.zeros(q.shape[1])
    smoothing = float(np.abs(y).mean()) if p < 2 else 0.0
    for iteration in range(max_iterations):
        r = q @ x - y
        scale = np.abs(r).max()
        r, mu = r / scale, smoothing / scale
        slope, curvature = loss_slope(r, mu, p), loss_curvature(r, mu, p)
        dx = -np.linalg.solve(normal_matrix(q, curvature), q.T @ slope)
        change = q @ dx
        # Any v orthogonal to q proves that the least norm is at least |v.r| / ||v||_p', by Hoelder's inequality.
        v = slope + curvature * change
        v -= q @ (q.T @ v)
        gap = 1 - abs(v @ r) / (norm(v, p / (p - 1)) * norm(r, p))
        x = x + scale * _step_length(r, change, mu, p) * dx
        if gap <= tol:
            return Solution(x, True, iteration + 1)
        if p < 2 and -(slope @ change) < 0.1 * np.sum((r * r + mu * mu) ** (p / 2) - np.abs(r) ** p):
            smoothing = max(smoothing / 10, 1e-14 * scale)
    return Solution(x, bool(gap <= 1e-7), max_iterations)


def _step_length(r: Floats, change: Floats, smoothing: float, p: float) -> float:
    """The root of the directional derivative. It can lie well beyond 1."""

    def derivative(length: float) -> float:
        moved = r + length * change
        peak = max(np.abs(moved).max(), 1.0)
        return float(loss_slope(moved / peak, smoothing / peak, p) @ change)

    if derivative(0) >= 0:
        return 0.0
    far = 1.0
    while derivative(far) < 0:
        far *= 2
    return brentq(derivative, 0, far, xtol=1e-12, rtol=1e-4)
