"""A process whose noise level and overall scale are integrated out, through one eigendecomposition of K."""

import numpy as np
from scipy.special import logsumexp, softmax

from frugalfit.arrays import Floats

# The average is over this grid of noise variances, which runs from none to all noise for a kernel of variance 1.
_NOISE = np.logspace(-10, 2.5, 51)
_TINY = 1e-200


class NoiseAverage:
    """With C = K + noise I and the scale integrated out, the likelihood is (y' C^-1 y)^(-m/2) det(C)^(-1/2).

    The noise has the reference prior (Berger, de Oliveira and Sanso, 2001), which gives no weight to the long stretches
    at either end where the noise no longer changes the fit. With `constant`, the mean has a flat prior.

    Attributes:
        dual: alpha, averaged over the noise. A new row's mean is k*' dual + offset.
        noise: The geometric mean of the noise's posterior.
        held_out_errors: Each label minus what the others predict, the noise too being judged from the others alone.
        held_out_log_evidence: For each label, `log_evidence` without it.
    """

    def __init__(self, kernel: Floats, labels: Floats, constant: bool = True) -> None:
        values, vectors = _eigenpairs(kernel, constant)
        count, projected = len(values), labels @ vectors
        inverses = 1 / (values[:, None] + _NOISE)
        duals, precisions = vectors @ (projected[:, None] * inverses), vectors**2 @ inverses + _TINY
        squares = projected**2 @ inverses + _TINY
        shrinkage = _NOISE * inverses
        prior = np.linalg.norm(shrinkage - shrinkage.sum(axis=0) / max(count, 1), axis=0) + 1e-12
        rest = np.log(prior / prior.sum()) + np.log(inverses).sum(axis=0) / 2

        likelihoods = rest - count / 2 * np.log(squares)
        self.log_evidence, posterior = float(logsumexp(likelihoods)), softmax(likelihoods)
        self.dual: Floats = duals @ posterior
        self.offset = float(np.mean(labels - kernel @ self.dual)) if constant else 0.0
        self.noise = float(np.exp(posterior @ np.log(_NOISE)))

        # Leaving out label i takes alpha_i^2 / c_i from y' C^-1 y and multiplies det(C) by c_i, for c = diag(C^-1).
        errors = duals / precisions
        remaining = np.maximum(squares - duals * errors, 1e-12 * squares)
        likelihoods = rest - np.log(precisions) / 2 - (count - 1) / 2 * np.log(remaining)
        self.held_out_log_evidence: Floats = logsumexp(likelihoods, axis=1)
        self.held_out_errors: Floats = np.sum(errors * softmax(likelihoods, axis=1), axis=1)


def _eigenpairs(kernel: Floats, constant: bool) -> tuple[Floats, Floats]:
    """Return K's eigenvalues and eigenvectors. With a constant, K is first restricted to the labels' contrasts."""
    if constant:
        # Centring both ways makes the constant an eigenvector, and the last term gives it the least eigenvalue, -1.
        means = kernel.mean(axis=0)
        kernel = kernel - means - means[:, None] + (means.mean() - 1 / len(kernel))
    values, vectors = np.linalg.eigh(kernel)
    return np.maximum(values[int(constant) :], 0), vectors[:, int(constant) :]
