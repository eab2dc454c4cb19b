"""The posterior of a single-index model, by iterated posterior linearisation.

A tangent at the fitted index is a poor stand-in for a link that bends or goes flat within what the index may be. So
this method keeps a normal approximation to the posterior of x, and replaces the link at each row by the straight line
that fits best over that row's distribution of the index. What the line misses counts as noise. It solves the resulting
linear model, and repeats (García-Fernández, Svensson, Morelande and Särkkä, 2015). The labels' dispersion and the width
of the prior are learned on the way, by MacKay's updates (1992).
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.solvers.problem import Problem

# These are the nodes of Gauss-Hermite quadrature. A link with a corner needs more of them than a smooth one would.
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(21)
_WEIGHTS = _WEIGHTS / _WEIGHTS.sum()
# The search ends when a step's squared length, in posterior standard deviations, is below the tolerance. In trials that
# took about 16 steps, and seldom as many as the limit.
_TOLERANCE, _MAX_STEPS = 1e-3, 60


class Linearised(NamedTuple):
    """For each row, label = mean + slope * (index - its posterior mean) + an error whose variance is `noise`."""

    means: Floats
    slopes: Floats
    noise: Floats


@dataclass(frozen=True)
class IndexPosterior:
    """A normal distribution for a problem's coefficients x. A label's variance is `dispersion` times its loss's V."""

    problem: Problem
    mean: Floats
    covariance: Floats
    dispersion: float

    def linearised(self, rows: Floats) -> Linearised:
        """Regress each row's label on its index, over the posterior distribution of that index."""
        link, index = self.problem.link, rows @ self.mean
        # The floor keeps the nodes apart by more than the index's rounding.
        variances = np.maximum(np.sum(rows @ self.covariance * rows, axis=1), (1e-10 * index) ** 2 + 1e-300)
        deviations = np.sqrt(variances)
        with np.errstate(all="ignore"):
            values = link((index[:, None] + np.outer(deviations, _NODES)).ravel()).reshape(-1, len(_NODES))
        # A user's link need not be defined everywhere.
        values = np.nan_to_num(values, posinf=0, neginf=0)
        means = values @ _WEIGHTS
        changes = values - means[:, None]
        tilts = changes @ (_WEIGHTS * _NODES)
        missed = (changes - np.outer(tilts, _NODES)) ** 2 @ _WEIGHTS
        own_noise = self.dispersion * np.maximum(self.problem.loss.variance(values) @ _WEIGHTS, 1e-9)
        return Linearised(means, tilts / deviations, own_noise + missed)


def index_posterior(problem: Problem, start: Floats) -> IndexPosterior:
    """Approximate the posterior of x, starting from a fit. There must be more labels than coefficients.

    Every label counts alike, whatever the problem's weights. The intercept has a flat prior, and the other coefficients
    share a normal one.
    """
    rows, labels, link, loss = problem.rows, problem.labels, problem.link, problem.loss
    is_slope = np.arange(len(start)) >= problem.has_intercept
    first_size = max(float(np.sum(start[is_slope] ** 2)), float(link.rough_inverse(labels).var())) or 1.0
    precision = max(is_slope.sum(), 1) / first_size

    def solved(linear: Linearised) -> tuple[Floats, Floats]:
        """Return the labels' information matrix and the posterior covariance, under this linear model."""
        scaled = rows * (linear.slopes / np.sqrt(linear.noise))[:, None]
        information = scaled.T @ scaled
        # The tiny ridge keeps the matrix invertible if no label says anything of some direction.
        ridge = precision * is_slope + 1e-6 * precision + 1e-10 * information.diagonal().max()
        return information, np.linalg.inv(information + np.diag(ridge))

    # The first dispersion is generous, as if the start explained only three quarters of the labels' variance. The link
    # is then smoothed widely at first, which leads the search out of a poor local minimum.
    dispersion = first_dispersion = labels.var() / 4 / loss.variance(labels.mean()) if loss.has_dispersion else 1.0
    posterior = IndexPosterior(problem, start, 1e-12 * first_size * np.eye(len(start)), dispersion)
    posterior = replace(posterior, covariance=solved(posterior.linearised(rows))[1])
    for _ in range(_MAX_STEPS):
        linear = posterior.linearised(rows)
        residuals, (information, covariance) = labels - linear.means, solved(linear)
        gradient = rows.T @ (linear.slopes * residuals / linear.noise) - precision * is_slope * posterior.mean
        step = covariance @ gradient
        effective_dof = float(np.vdot(covariance, information))
        if loss.has_dispersion:
            # The residuals are taken at the posterior mean. Otherwise what the lines miss could explain all of the noise.
            fitted = problem.means(posterior.mean)
            squares = np.nansum((labels - fitted) ** 2 / np.maximum(loss.variance(fitted), 1e-9))
            dispersion = max(float(squares) / (len(labels) - effective_dof), 1e-12 * first_dispersion)
        # Full steps can oscillate about a corner, so half steps are taken.
        posterior = IndexPosterior(
            problem, posterior.mean + step / 2, (posterior.covariance + covariance) / 2, dispersion
        )
        # The floors keep the prior proper when the labels show no slope at all.
        size = max(float(np.sum(posterior.mean[is_slope] ** 2)), 1e-6 * first_size)
        precision = max(effective_dof - problem.has_intercept, 0.5) / size
        if step @ information @ step < _TOLERANCE:
            break
    return posterior
