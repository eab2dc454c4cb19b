"""Poses kernel matrices as a `Regression`, so that a wide pool is fitted by the same process as any other.

A matrix K = R R' is the linear kernel on the rows of R. R has at most a column for each label, so the cost of a fit
does not depend on the pool's width.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg.lapack import dpstrf

from frugalfit.arrays import Floats
from frugalfit.geometry.inputs import NOISE
from frugalfit.gp.covariance import LINEAR, MEAN_VARIANCE
from frugalfit.gp.hyperprior import Affine, Hyperprior
from frugalfit.gp.likelihood import Likelihood
from frugalfit.gp.priors import WIDE, add_group_effect
from frugalfit.gp.regression import GROUP, Labelled, Regression


def root_of(matrix: Floats) -> Floats:
    """Return an R with R R' = matrix and as few columns as its rank, by a pivoted Cholesky factorisation."""
    factor, pivots, rank, _ = dpstrf(matrix, lower=True)
    return np.tril(factor[:, : max(rank, 1)])[np.argsort(pivots)] * (rank > 0)


def kernel_regression(
    roots: Sequence[Floats],
    shares: Floats,
    data: Labelled,
    likelihood: Likelihood,
    *,
    noise: tuple[float, float] = WIDE.noise,
    intercept: bool = True,
) -> tuple[Regression, Labelled]:
    """Return a regression on a sum of kernels, whose variances are yet to be tuned, and `data` with its views.

    Args:
        roots: The `root_of` each kernel's matrix on the labelled rows. The covariance's first terms follow their order.
        shares: The median of the prior on each kernel's variance.
        data: The labels. If they have a view of their groups, each group gets a random effect.
        likelihood: How the labels arise from the process.
        noise: The median of the prior on the noise variance, and the standard deviation of its logarithm.
        intercept: Whether the process may add a constant.
    """
    prior, ones = Hyperprior(WIDE.steps), np.ones((len(data.labels), 1))
    inputs = data.inputs | {NOISE: np.c_[ones, 0 * ones]} | ({} if intercept else {MEAN_VARIANCE: 0 * ones})
    for k, (root, share) in enumerate(zip(roots, shares, strict=True)):
        inputs[view := f"root {k}"] = root
        log_variance = prior.normal(np.log(share), WIDE.variance_spread)
        prior.add_term(LINEAR, view, Affine.constant(np.zeros(root.shape[1])), log_variance)
    if GROUP in inputs:
        add_group_effect(prior, inputs)
    prior.set_noise(prior.normal(np.log(noise[0]), noise[1]), Affine.constant(0))
    return Regression(prior, likelihood), replace(data, inputs=inputs)
