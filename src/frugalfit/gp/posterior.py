"""Conditioning on labels, for any kernel matrix (Rasmussen and Williams, algorithm 2.1 and section 5.4)."""

from functools import cached_property

import numpy as np
from scipy.linalg.blas import dsyr, dtrmm
from scipy.linalg.lapack import dlauum, dpotrf, dpotrs, dtrtri

from frugalfit.arrays import Floats, Positions, shared_folds, squared_norms

# This share of the diagonal is added to it. It is about the least that keeps C positive definite after rounding.
_JITTER = 1e-12
# The squared error is taken to fall as labels^-rate, with a rate in this range. The low end is for a rough function of
# many columns, and the high end for an analytic one of few.
RATES = (0.2, 4.0)


class Posterior:
    """A zero-mean process, given labels with independent normal noise."""

    def __init__(self, kernel: Floats, noise: Floats | float, labels: Floats) -> None:
        """Only the upper triangle of the `kernel` K is read. `noise` is the variance of each label's noise, or of all."""
        self._root, self.noise = _cholesky(kernel, noise)
        self.labels = labels
        self.dual: Floats = dpotrs(self._root, labels, lower=True)[0]

    def variance(self, cross: Floats, prior: Floats | float) -> Floats:
        """Return k(x, x) - k*' C^-1 k*, where `cross` has the rows k* and `prior` is k(x, x). Noise is not included."""
        return remaining_variance(prior, self.whiten(cross))

    def whiten(self, cross: Floats) -> Floats:
        """Return the rows L^-1 k*. Two rows' posterior covariance is their kernel less the inner product of these."""
        return dtrmm(1, self._inverse_root, cross.T, lower=True).T

    @cached_property
    def held_out_variances(self) -> Floats:
        """The variance of each label given the others, noise included, which is 1 / diag(C^-1)."""
        return 1 / squared_norms(self._inverse_root.T)

    @property
    def held_out_errors(self) -> Floats:
        """Each label minus what the others predict for it."""
        return self.dual * self.held_out_variances

    def held_out(self, folds: Positions | None) -> tuple[Floats, Floats]:
        """Return each label's mean and variance given the other folds.

        A fold F has the covariance V = ((C^-1)_FF)^-1, and its errors are V alpha_F.
        """
        errors, variances = self.held_out_errors, self.held_out_variances.copy()
        for fold in shared_folds(folds):
            block = self._inverse_root[:, fold]
            covariance = np.linalg.inv(block.T @ block)
            errors[fold], variances[fold] = covariance @ self.dual[fold], np.diag(covariance)
        return self.labels - errors, variances

    def variances_given_first(self, count: int) -> Floats:
        """Return `held_out_variances` as if only the first labels were known, whose factor is L's leading block."""
        first, others = self._inverse_root[:count, :count], self._root[count:, count:]
        return np.r_[1 / squared_norms(first.T), squared_norms(others)]

    @property
    def fitted(self) -> tuple[Floats, Floats]:
        """The mean and the variance of the process on the labelled rows, without the noise."""
        return self.labels - self.noise * self.dual, self.noise * (1 - self.noise / self.held_out_variances)

    def learning_curve(self, weights: Floats) -> tuple[float, float]:
        """Return the share of the variance that is not noise, and the power of the labels by which it has been falling.

        The labels must be in random order. diag(L)^2 is then each one's variance given those before it.
        """
        count, now = len(self.dual), np.maximum(self.held_out_variances - self.noise, 1e-300)
        earlier = np.arange(count // 5, 3 * count // 5 + 1)
        then = np.maximum(np.diag(self._root) ** 2 - self.noise, 1e-300)[earlier]
        rate = np.mean(np.log(then / now[earlier])) / max(np.mean(np.log(count / np.maximum(earlier, 1))), 1e-9)
        return float(weights @ now / (weights @ self.held_out_variances)), float(np.clip(rate, *RATES))

    @property
    def negative_log_likelihood(self) -> float:
        """The negative log marginal likelihood less its constant, which is (y' alpha + log det C) / 2."""
        return float(self.labels @ self.dual / 2 + np.log(np.diag(self._root)).sum())

    def precision(self) -> Floats:
        """Return the whole matrix C^-1."""
        lower, _ = dlauum(self._inverse_root, lower=True)
        inverse = lower + lower.T
        np.fill_diagonal(inverse, np.diag(lower))
        return inverse

    def likelihood_gradient(self) -> Floats:
        """Return U, the gradient of the negative log marginal likelihood in the upper triangle of C."""
        lower = dsyr(-1, self.dual, lower=True, a=dlauum(self._inverse_root, lower=True)[0], overwrite_a=True)
        np.fill_diagonal(lower, lower.diagonal() / 2)
        return lower.T

    @cached_property
    def _inverse_root(self) -> Floats:
        return dtrtri(self._root, lower=True)[0]


def remaining_variance(prior: Floats | float, whitened: Floats) -> Floats:
    """Return what is left of each row's `prior` variance, given its row of `Posterior.whiten`."""
    return np.maximum(prior - squared_norms(whitened), 0)


def _cholesky(kernel: Floats, noise: Floats | float) -> tuple[Floats, Floats]:
    """Return L, and the noise variances, raised as far as rounding made necessary."""
    diagonal = np.diag(kernel)
    for jitter in _JITTER * 100.0 ** np.arange(7):
        raised = noise + jitter * diagonal
        covariance = np.array(kernel.T, dtype=float, order="F")
        np.fill_diagonal(covariance, diagonal + raised)
        root, failed = dpotrf(covariance, lower=True, overwrite_a=True)
        if not failed:
            return root, raised
    raise np.linalg.LinAlgError("The kernel matrix is not positive semi-definite.")
