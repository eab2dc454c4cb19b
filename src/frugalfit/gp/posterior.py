"""Conditioning on labels, for any kernel matrix (Rasmussen and Williams, algorithm 2.1 and section 5.4)."""

from functools import cached_property

import numpy as np
from scipy.linalg import get_blas_funcs
from scipy.linalg.lapack import dlauum, dpotrf, dpotrs, dtrtri

from frugalfit.arrays import Floats, Positions, squared_norms

# Relative to the diagonal: about the least that keeps C positive definite after rounding.
_JITTER = 1e-12


class Posterior:
    """A zero-mean process, given labels with independent normal noise."""

    def __init__(self, kernel: Floats, noise: Floats | float, labels: Floats) -> None:
        """`kernel` is K, which is left unchanged, and `noise` the variance of each label's noise or of all."""
        self._root, self.noise = _cholesky(kernel, noise)
        self.labels = labels
        self.dual: Floats = dpotrs(self._root, labels, lower=True)[0]

    def mean(self, cross: Floats) -> Floats:
        """k*' alpha, where `cross` has a row k* for each new row."""
        return cross @ self.dual.astype(cross.dtype, copy=False)

    def variance(self, cross: Floats, prior: Floats | float) -> Floats:
        """k(x, x) - k*' C^-1 k*, where `prior` is k(x, x). The new row's own noise is not included."""
        return np.maximum(prior - squared_norms(self.whiten(cross)), 0)

    def whiten(self, cross: Floats) -> Floats:
        """Rows L^-1 k*. Two rows' posterior covariance is their kernel less the inner product of these."""
        inverse = self._single_inverse_root if cross.dtype == np.float32 else self._inverse_root
        return get_blas_funcs("trmm", (inverse,))(1, inverse, cross.T, lower=True).T

    @cached_property
    def held_out_variances(self) -> Floats:
        """Of each label given the others, noise included: 1 / diag(C^-1)."""
        return 1 / squared_norms(self._inverse_root.T)

    @property
    def held_out_errors(self) -> Floats:
        """Each label minus what the others predict for it."""
        return self.dual * self.held_out_variances

    def held_out_by_group(self, groups: Positions) -> tuple[Floats, Floats]:
        """Errors and variances with a label's whole group G held out: V alpha_G and diag(V), for V = (C^-1)_GG^-1."""
        errors, variances = np.empty((2, len(groups)))
        for group in np.unique(groups):
            block = self._inverse_root[:, (own := groups == group)]
            covariance = np.linalg.inv(block.T @ block)
            errors[own], variances[own] = covariance @ self.dual[own], np.diag(covariance)
        return errors, variances

    @property
    def sequential_variances(self) -> Floats:
        """Of each label given those before it, noise included: diag(L)^2."""
        return np.diag(self._root) ** 2

    @property
    def negative_log_likelihood(self) -> float:
        """(y' alpha + log det C) / 2: the marginal likelihood, less its constant."""
        return float(self.labels @ self.dual / 2 + np.log(np.diag(self._root)).sum())

    def precision(self) -> Floats:
        """C^-1."""
        lower, _ = dlauum(self._inverse_root, lower=True)
        inverse = lower + lower.T
        np.fill_diagonal(inverse, np.diag(lower))
        return inverse

    def likelihood_gradient(self) -> Floats:
        """W."""
        gradient = self.precision()
        gradient -= self.dual[:, None] * self.dual
        return gradient

    @cached_property
    def _inverse_root(self) -> Floats:
        return dtrtri(self._root, lower=True)[0]

    @cached_property
    def _single_inverse_root(self) -> Floats:
        return self._inverse_root.astype(np.float32)


def _cholesky(kernel: Floats, noise: Floats | float) -> tuple[Floats, Floats]:
    """L, and the noise variances, raised as far as rounding made necessary."""
    diagonal = np.diag(kernel)
    for jitter in _JITTER * 100.0 ** np.arange(7):
        raised = noise + jitter * diagonal
        covariance = np.array(kernel.T, dtype=float, order="F")
        np.fill_diagonal(covariance, diagonal + raised)
        root, failed = dpotrf(covariance, lower=True, overwrite_a=True)
        if not failed:
            return root, raised
    raise np.linalg.LinAlgError("The kernel matrix is not positive semi-definite.")
