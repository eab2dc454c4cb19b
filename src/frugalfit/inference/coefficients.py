"""Standard errors, intervals and p-values of the trend's coefficients, as in any regression.

A coefficient can miss the process behind the data for two reasons. Only some of the pool's rows are labelled, and the
pool is itself only a sample, so even the all-label fit would miss. The two variances add up.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from frugalfit.arrays import Floats
from frugalfit.models.linearisation import Linearisation
from frugalfit.models.training import TrainingSet

# A fit passes through a label of leverage 1, whose residual of 0 would otherwise be divided by 0.
_LEAST_RESIDUAL_SHARE = 1e-6


@dataclass(frozen=True, eq=False)
class CoefficientErrors:
    """The sampling distribution of the intercept and the coefficients, in that order, taken as Student's t."""

    standard_errors: Floats
    dof: float
    """The degrees of freedom, which are 0 if the labels support no standard errors."""

    @classmethod
    def unknown(cls, width: int) -> "CoefficientErrors":
        """Return the record for a model with `width` coefficients whose labels support no standard errors."""
        return cls(np.zeros(width + 1), 0.0)

    def half_widths(self, confidence: float) -> Floats:
        """Return the half-width of each confidence interval, which is infinite if there is none."""
        if not self.dof:
            return np.full(len(self.standard_errors), np.inf)
        return self.standard_errors * stdtrit(self.dof, (1 + confidence) / 2)

    def p_values(self, estimates: Floats) -> Floats:
        """Return the two-sided p-value of "this is 0" for each estimate, or NaN where there is no test."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return 2 * stdtr(self.dof or np.nan, -np.abs(estimates) / self.standard_errors)


@dataclass(frozen=True)
class ErrorSource:
    """One source of error in an M-estimator: label i moves the fit by unit H^-1 J_i score_i sqrt(factor_i) / sum(w)."""

    fit: Linearisation
    """It gives the Hessian H and each row's gradient J_i."""
    scores: Floats
    factors: Floats
    weights: Floats
    """How much each score counts in the pooled variance of the scores."""
    least_dispersion: float = 0.0
    """The pooled variance is at least this multiple of the loss's variance function."""

    @classmethod
    def of_process(cls, training: TrainingSet, fit: Linearisation, x: Floats, leverage: Floats) -> "ErrorSource":
        """Return the error that the all-label fit would itself have, from the residuals at x.

        Each squared score is divided by 1 - leverage (HC2), which undoes the pull of a label on its own fit. Where no
        design says what the labels stand for, the rows are treated as fixed, and this is the whole error.
        """
        means, kept = training.problem.means(x), np.maximum(1 - leverage, _LEAST_RESIDUAL_SHARE)
        scores, weights = fit.loss.gradient(training.labels - means, means) / np.sqrt(kept), training.weights
        has_design = training.non_adaptive.any() and not training.is_complete
        # A yes-or-no label has the variance that its chance implies, even if the fit separates the labels perfectly.
        return cls(fit, scores, weights if has_design else weights**2, weights * kept, float(fit.loss.is_binary))

    def variances(self, training: TrainingSet, matrix: Floats) -> Floats:
        """Return the variance of each entry of matrix @ x: the sandwich estimate or the classical one, if that is larger.

        The sandwich allows for uneven noise, but it comes out too small if the few rows that decide a coefficient
        happen to have small residuals. The classical estimate pools all residuals, and covers that case.
        """
        fit, rows = self.fit, training.problem.rows
        sizes = fit.unit * np.sqrt(self.factors) / training.weights.sum()
        influence = fit.influence(rows)[:, : matrix.shape[1]] * sizes[:, None]
        shapes = np.maximum(fit.loss.variance(training.problem.means(fit.x)), 1e-15)
        dispersion = self.weights @ (self.scores * shapes) ** 2 / max(self.weights @ shapes, 1e-300)
        sandwich = training.clustered(influence * self.scores[:, None])
        classical = influence * np.sqrt(max(dispersion, self.least_dispersion) / shapes)[:, None]
        found = [np.vecdot(matrix @ (terms.T @ terms), matrix) for terms in (sandwich, classical)]
        return np.max(found, axis=0, initial=0)

    def dof(self, training: TrainingSet) -> float:
        """Return the degrees of freedom of that variance."""
        problem, counted = training.problem, self.factors > 0
        residuals = self.scores * problem.link.derivative(problem.rows @ self.fit.x)
        free = len(residuals) - len(self.fit.hessian)
        independent = free if training.folds is None else min(free, training.folds.max())
        return effective_dof(residuals[counted], independent)


def effective_dof(residuals: Floats, normal_dof: int) -> float:
    """Return the degrees of freedom of a variance from these residuals, which are `normal_dof` unless a few dominate.

    Welch and Satterthwaite's formula is 1 / sum(share^2), over each residual's share of the sum of squares. Normal
    residuals give that sum about 3 / m, and their degrees of freedom are known exactly, so only the excess counts.
    """
    if normal_dof < 1 or not (peak := np.abs(residuals).max(initial=0)):
        return float(max(normal_dof, 0))
    squares = (residuals / peak) ** 2
    excess = max(float(squares @ squares / squares.sum() ** 2) - 3 / len(squares), 0)
    return max(1 / (1 / normal_dof + excess), 1.0)
