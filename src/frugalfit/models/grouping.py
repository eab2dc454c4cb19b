"""Allowing for labels that were bought in groups: a label held out alone is still helped by the rest of its group."""

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.gp.posterior import Posterior
from frugalfit.models.training import TrainingSet

_MOST_LABELS = 1000


def group_optimism(alone: Floats, with_group: Floats, unvisited_share: float) -> float:
    """The factor by which the errors of labels held out alone fall short, from those of whole groups held out."""
    ratio = np.sum(with_group**2) / max(np.sum(alone**2), 1e-300)
    return float(np.sqrt(1 + unvisited_share * max(ratio - 1, 0)))


def linear_group_optimism(training: TrainingSet, x: Floats) -> float:
    """The same for the trend x. Least squares is a Gaussian process with a linear kernel and a vague prior."""
    if training.groups is None or not training.unvisited_share:
        return 1.0
    z, residuals = training.problem.rows[:_MOST_LABELS], training.problem.residuals(x)[:_MOST_LABELS]
    posterior = Posterior(z @ z.T, 0.1, residuals)
    with_group = posterior.held_out_group_errors(training.groups[:_MOST_LABELS])
    return group_optimism(posterior.held_out_errors, with_group, training.unvisited_share)
