"""Weighted l_p, single-index and generalised linear solvers on small arrays. They know nothing of sampling.

Throughout, x is the vector of coefficients and rows @ x is the index.
"""

from frugalfit.arrays import Floats
from frugalfit.losses import PowerLoss
from frugalfit.solvers.gauss_newton import descend
from frugalfit.solvers.linear import solve_linear
from frugalfit.solvers.newton import fisher_scoring
from frugalfit.solvers.problem import Problem, Solution
from frugalfit.solvers.single_index import linearised_start, solve_single_index

__all__ = ["Problem", "Solution", "solve"]


def solve(problem: Problem, start: Floats | None = None, *, tol: float = 1e-10) -> Solution:
    """Minimise the problem's objective by the method that suits its loss and link.

    An l_p loss with a link is not convex. It is searched from several starts, or from `start` alone if that is given.
    """
    if not isinstance(problem.loss, PowerLoss):
        return fisher_scoring(problem, linearised_start(problem) if start is None else start, tol=tol)
    if problem.link.is_identity:
        return solve_linear(problem, tol=tol)
    return solve_single_index(problem, tol=tol) if start is None else descend(problem, start, tol=tol)
