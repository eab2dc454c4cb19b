"""What a sample from a heavy tail has probably missed."""

import numpy as np
from scipy.special import exprel

from frugalfit.arrays import Floats
from frugalfit.models.training import TrainingSet

# Hill's estimator uses this share of the labels as their tail. With tens of labels, a smaller share would be too few.
_TAIL_SHARE = 0.2


def unseen_excess(training: TrainingSet, errors: Floats, weights: Floats) -> float:
    """Return what the rows beyond the largest of m errors add to the mean squared error, as a share of it.

    One row in m is expected there. Their errors are taken to have the labels' own Pareto tail, with Hill's estimate
    of its index, as far as the pool has rows (Weissman, 1978).
    """
    labels, squares = training.labels, (errors / (np.abs(errors).max() or 1)) ** 2
    sizes = np.sort(np.abs(labels - np.average(labels, weights=training.weights)))[::-1]
    count = max(int(_TAIL_SHARE * len(labels)), 3)
    if len(labels) <= count or not sizes[count] or not squares.any() or training.loss.is_binary:
        return 0.0
    index = min(float(np.mean(np.log(sizes[:count] / sizes[count]))), 1)
    reach = len(training.profile.pool) / len(labels)
    # The integral of (u^-2 index - 1) over u from 1 / reach to 1.
    beyond = np.log(reach) * exprel((2 * index - 1) * np.log(reach)) - (1 - 1 / reach)
    return float(beyond / len(labels) / np.average(squares, weights=weights))
