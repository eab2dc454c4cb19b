"""A generalised linear model with a ridge penalty that keeps separable labels finite."""

from dataclasses import replace

import numpy as np

from frugalfit.arrays import Positions
from frugalfit.models.linearisation import Linearisation
from frugalfit.models.training import TrainingSet
from frugalfit.solvers import Problem, Solution, solve

# These prior standard deviations of the index over the pool are tried. They double from a nearly flat fit to one that
# all but separates the labels.
_INDEX_SPREADS = np.geomspace(0.2, 12.8, 7)


def best_ridge_fit(
    training: TrainingSet, problem: Problem, folds: Positions | None
) -> tuple[Solution, Linearisation, float]:
    """Try several ridge penalties, and keep the fit with the least held-out loss.

    Returns the solution, the loss's linearisation there, and the penalty on the scale of Li and Tai's eps.
    """
    if np.ptp(problem.labels) == 0 and problem.labels[0] in training.link.range:
        # With no "yes" at all, the mean moves in by half a label, as under Jeffreys' prior.
        problem = replace(problem, labels=(problem.labels * len(problem.labels) + 0.5) / (len(problem.labels) + 1))
    slopes = np.eye(problem.rows.shape[1])[training.profile.basis.matrix.any(axis=0)]
    tried, losses, start = [], [], None
    for spread in _INDEX_SPREADS:
        ridge = problem.weights.mean() * max(len(slopes), 1) / spread**2
        penalised = replace(problem, penalty_rows=np.sqrt(ridge) * slopes)
        solution = solve(penalised, start, tol=1e-9)
        near, start = Linearisation.at(penalised, solution.x), solution.x
        held_out = near.held_out_means(folds)
        tried.append((solution, near, ridge / len(training.profile.pool) / problem.link.lipschitz**2))
        losses.append(problem.weights @ problem.loss.value(problem.labels - held_out, held_out))
    return tried[int(np.argmin(losses))]
