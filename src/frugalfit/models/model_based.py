"""The model-based fit, which takes the user's model to be right. Every label then counts alike, however it was chosen."""

from dataclasses import replace

import numpy as np

from frugalfit.arrays import Floats, Mask
from frugalfit.models.linearisation import Linearisation
from frugalfit.models.penalty import best_ridge_fit
from frugalfit.models.training import TrainingSet
from frugalfit.solvers import Problem, Solution, solve
from frugalfit.solvers.gauss_newton import objective_norm
from frugalfit.solvers.single_index import linearised_start


def model_based_fit(training: TrainingSet, usable: Mask, start: Floats, noise: float = 0.0) -> Linearisation:
    """Fit the user's model to the `usable` labels with no weights, and return the loss's linearisation there.

    `start` is near the solution. `noise` is the size of a typical error, from an estimate that does not rest on this
    model. If it is given, the slopes get a weak prior.
    """
    problem = replace(training.problem.subset(usable), weights=np.ones(usable.sum()))
    if training.loss.link:
        return best_ridge_fit(training, problem, None)[1]
    if not noise:
        return Linearisation.at(problem, solve_near(problem, start).x)
    # A link that saturates would let a steep enough index pass through every label. So the index has a normal prior.
    # It is wide beside the labels, taken back through the link, and beside `start`, which was cross-validated.
    slopes = np.eye(problem.rows.shape[1])[problem.has_intercept :]
    width = max(np.ptp(problem.link.rough_inverse(problem.labels)) / 2, 4 * np.linalg.norm(slopes @ start)) or 1.0
    ridge = replace(problem, penalty_rows=slopes * noise * np.sqrt(len(slopes)) / width)
    return Linearisation.at(problem, solve_near(ridge, start).x)


def solve_near(problem: Problem, start: Floats) -> Solution:
    """Solve the problem from `start`. That comes from a search among many starts, so only one other is tried."""
    if problem.link.is_identity or problem.loss.link:
        return solve(problem, start, tol=1e-9 if problem.loss.link else 1e-7)
    rough = (solve(problem, x, tol=1e-4).x for x in (start, linearised_start(problem)))
    return solve(problem, min(rough, key=lambda x: objective_norm(problem, x)), tol=1e-7)
