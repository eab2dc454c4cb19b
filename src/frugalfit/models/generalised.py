"""The weighted fit of a generalised linear model, with a ridge penalty that keeps separable labels finite."""

import math
from dataclasses import replace

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.models.linearisation import Linearisation
from frugalfit.models.penalty import PenaltyChoice, solve_penalised
from frugalfit.models.training import TrainingSet
from frugalfit.models.trend import Trend
from frugalfit.solvers import Problem, Solution, solve

# Prior standard deviations to try for the index over the pool. The widest still keeps a separable fit finite.
_INDEX_SPREADS = np.geomspace(0.2, 12.8, 10)


def fit_generalised(training: TrainingSet, penalty: float | None) -> Trend:
    """With all labels, or a `penalty` of 0, this is maximum likelihood."""
    problem = training.problem
    if penalty is not None or (training.is_complete and np.ptp(problem.labels)):
        solution = solve_penalised(training, problem, penalty or 0, exact=True)
        return _trend(training, problem, solution, penalty or 0.0, None if penalty else PenaltyChoice(0, math.inf))

    if np.ptp(problem.labels) == 0:
        problem = replace(problem, labels=jeffreys_mean(training) + 0 * problem.labels)
    slopes = np.eye(problem.rows.shape[1])[training.profile.basis.matrix.any(axis=0)]
    tried, start = [], None
    for spread in _INDEX_SPREADS:
        ridge = problem.weights.mean() * max(len(slopes), 1) / spread**2
        penalised = replace(problem, penalty_rows=np.sqrt(ridge) * slopes)
        solution = solve(penalised, start, tol=1e-8)
        chosen = ridge / len(training.profile.pool) / problem.link.lipschitz**2
        tried.append(_trend(training, penalised, solution, chosen, PenaltyChoice(chosen, math.inf)))
        start = solution.x
    return min(tried, key=lambda trend: _held_out_loss(problem, trend.held_out))


def jeffreys_mean(training: TrainingSet) -> float:
    """The labels' mean. Where that is a limit of the link, such as no "yes" at all, it moves in by half a label."""
    mean, count = float(np.average(training.labels, weights=training.weights)), len(training.labels)
    return mean if mean not in training.link.range else (mean * count + 0.5) / (count + 1)


def _trend(
    training: TrainingSet, problem: Problem, solution: Solution, penalty: float, validation: PenaltyChoice | None
) -> Trend:
    near = Linearisation.at(problem, solution.x)
    return Trend(solution, near, penalty, near.held_out_means(training.folds), validation)


def _held_out_loss(problem: Problem, held_out: Floats) -> float:
    return float(problem.weights @ problem.loss.value(problem.labels - held_out, held_out))
