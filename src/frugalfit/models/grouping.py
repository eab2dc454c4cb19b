"""Allowing for labels that were bought in groups: a label held out alone is still helped by the rest of its group."""

import numpy as np

from frugalfit.arrays import Floats, Mask
from frugalfit.gp.posterior import Posterior
from frugalfit.models.training import TrainingSet

_MOST_LABELS = 1000


def as_if_unvisited(training: TrainingSet) -> Mask:
    """Which labels to hold out with their whole group: as large a share as the pool has in groups with no label."""
    return training.rng().random(len(training.labels)) < training.unvisited_share


def linear_group_optimism(training: TrainingSet, x: Floats) -> float:
    """The factor by which the trend x misses by more if whole groups are held out.

    Least squares is a Gaussian process with a linear kernel and a vague prior.
    """
    if training.groups is None or not training.unvisited_share:
        return 1.0
    z, residuals = training.problem.rows[:_MOST_LABELS], training.problem.residuals(x)[:_MOST_LABELS]
    posterior = Posterior(z @ z.T, 0.1, residuals)
    with_group, _ = posterior.held_out_by_group(training.groups[:_MOST_LABELS])
    ratio = np.sum(with_group**2) / max(np.sum(posterior.held_out_errors**2), 1e-300)
    return float(np.sqrt(1 + training.unvisited_share * max(ratio - 1, 0)))
