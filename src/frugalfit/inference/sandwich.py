"""The trend's sampling error, by the sandwich estimate."""

import math
from dataclasses import replace

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.inference.uncertainty import Reason, Uncertainty
from frugalfit.models.linearisation import Linearisation
from frugalfit.models.training import TrainingSet
from frugalfit.models.trend import Trend
from frugalfit.solvers import solve

# These set `tail_inflation`, and were tuned on the coverage of coefficients where errors have heavy tails.
_TAIL_WIDENING, _MILD_TAIL = 5, 0.04
# Under prices, weights are raised to this power for the assisted fit's variance. It was tuned on priced designs.
_PRICE_TEMPERING = 0.7


def assess_trend(
    training: TrainingSet, trend: Trend | None, width: int, reason: Reason | None, pending: int
) -> Uncertainty:
    """Estimate how far the trend's `width` coefficients, and its loss, may lie from those of the all-label fit.

    `reason` says why there can be no such estimate, if that is known. `pending` counts the labels that may still
    come.
    """
    sample, profile, non_adaptive = training.sample, training.profile, int(training.non_adaptive.sum())
    on_offer = non_adaptive + pending + len(profile.pool) - len(np.union1d(sample.indices, sample.excluded))
    if trend is None:
        return Uncertainty(reason, profile.rank, non_adaptive, on_offer, np.zeros(width), np.zeros(width))
    # In the pool's basis, the index has the standard deviation |x| once the intercept is left out.
    matrix = profile.basis.matrix
    effects = np.linalg.norm(matrix, axis=1) * math.hypot(*trend.solution.x[matrix.any(axis=0)])
    found = Uncertainty(reason, profile.basis.rank, non_adaptive, on_offer, np.zeros(width), effects)
    if not found.is_known or reason == Reason.EXACT:
        return found
    if reason is None:
        found = _with_sampling_error(found, training, trend)
    return found if trend.validation or not found.is_known else _with_penalty_bias(found, training, trend.weighted)


def _with_penalty_bias(found: Uncertainty, training: TrainingSet, weighted: Linearisation) -> Uncertainty:
    """Add what a penalty fixed by the user costs, by comparing the fit with an unpenalised one on the same labels."""
    free = Linearisation.at(training.problem, solve(training.problem, weighted.x, tol=1e-6).x)
    with np.errstate(over="ignore"):
        penalised, least = (training.weights @ free.loss.value(fit.residuals, fit.means) for fit in (weighted, free))
    errors = np.hypot(found.standard_errors, training.profile.basis.matrix @ (free.x - weighted.x))
    ratio = min(float(penalised) / max(float(least), 1e-300), 1e300)
    return replace(found, bias=max(ratio - 1, 0), standard_errors=errors)


def _overfit(training: TrainingSet, trend: Trend) -> float:
    """Estimate the excess as half of the gap between the cross-validated loss and the fitted one.

    The first lies about as far above the best loss as the second lies below it. This needs no curvature, so it also
    works where a link has gone flat.
    """
    fitted, p = training.error_on_uncertain_rows(trend.weighted.x), training.loss.p
    if trend.assisted or not trend.validation or not math.isfinite(trend.validation.loss) or not fitted:
        return 0.0
    return (min(trend.validation.loss / fitted, 1e100 ** (1 / p)) ** p - 1) / 2


def _assisted_variances(training: TrainingSet) -> Floats:
    """Return the design's variance factors, evened out if rows have unequal prices.

    A few expensive rows then carry most of the weight, but the surrogate knows the price and leans on them less.
    """
    if training.sample.prices is None or not np.ptp(training.sample.prices.cost):
        return training.variances
    others = (training.weights - 1).clip(min=0) ** _PRICE_TEMPERING
    others *= (training.weights - 1).sum() / max(others.sum(), 1e-300)
    return others * (others + 1)


def _shrinkage(fit: Linearisation) -> Floats:
    """Return the bias H^-1 P'P x that a ridge penalty P gives the fit x, as one more row of error terms."""
    if (rows := fit.problem.penalty_rows) is None:
        return np.empty((0, len(fit.hessian)))
    return np.linalg.lstsq(fit.hessian * fit.problem.weights.sum(), rows.T @ (rows @ fit.x))[0][None]


def tail_inflation(errors: Floats) -> float:
    """Most samples from a heavy tail lack its largest values, and so understate their standard error.

    The factor grows with excess kurtosis / labels, which is near 1 when one label holds all of the variance.
    """
    if not (peak := np.abs(errors).max(initial=0)):
        return 1.0
    squares = (errors / peak) ** 2
    return 1 + _TAIL_WIDENING * max(float(squares @ squares / squares.sum() ** 2) - 3 / len(errors) - _MILD_TAIL, 0)


def _with_sampling_error(found: Uncertainty, training: TrainingSet, trend: Trend) -> Uncertainty:
    """Add the standard errors and the distribution of the excess.

    The fit's error e is a sum of one term for each label, which is estimated from that label's held-out residual. It
    adds e'He / 2 to the mean loss, where H is the pool's Hessian.
    """
    problem, basis, own, assisted = training.problem, training.profile.basis, trend.weighted, trend.assisted
    held_out = own.held_out_residuals(training.folds)
    terms = training.clustered(own.error_terms(held_out, training.variances))
    if assisted is None:
        terms = np.vstack([terms, _shrinkage(own)])
        pool, scores = own, own.loss.gradient(held_out, own.means)
        losses = np.sqrt(
            own.loss.value(own.residuals, own.means) * own.loss.value(problem.labels - trend.held_out, trend.held_out)
        )
    else:
        pool, scores, means = assisted.pool, assisted.scores, problem.means(trend.solution.x)
        losses = pool.loss.value(problem.labels - means, means)
        sizes = (np.sqrt(_assisted_variances(training)) / problem.weights.sum())[:, None]
        helped = training.clustered(assisted.score_terms * sizes)
        terms = np.vstack([helped * np.sqrt(assisted.trust), terms * np.sqrt(1 - assisted.trust)])
    covariance = terms.T @ terms
    variances = np.vecdot(basis.matrix @ covariance[: basis.rank, : basis.rank], basis.matrix)
    errors = np.sqrt(np.maximum(variances, 0))
    errors *= tail_inflation((scores * problem.link.derivative(problem.rows @ pool.x))[training.variances > 0])
    if assisted is not None:
        # Of a held-out error, about rank / labels is the very excess being estimated, so it is not counted twice.
        # And a greedy design may pass over noisy rows, for which the labelled ones then do not speak.
        fresh = 1 - assisted.trust * basis.rank / found.drawn
        terms, covariance = terms * np.sqrt(fresh), covariance * fresh + assisted.unlabelled_covariance

    # For least squares the basis makes the pool's Hessian the identity.
    is_least_squares = problem.link.is_identity and problem.loss.elicits_mean
    excess = covariance if is_least_squares else covariance @ pool.hessian
    least_loss = np.average(losses, weights=problem.weights)
    if not (total := np.trace(excess)) > 0 or not least_loss > 0:
        return replace(found, reason=Reason.TOO_FEW)
    # Satterthwaite's degrees of freedom. Each label's product with itself would only inflate the sum of squares.
    shares = np.sum((terms if is_least_squares else terms @ pool.hessian) * terms, axis=1) / total
    own_squares = max(np.sum(shares**2), 1e-12)
    squares = np.sum((excess / total) * (excess.T / total)) - own_squares
    return replace(
        found,
        mean_excess=max(float(total / 2 / pool.unit**2 / least_loss), _overfit(training, trend)),
        numerator_dof=float(np.clip((1 - own_squares) / max(squares, 1e-12), 1, basis.rank)),
        denominator_dof=float(np.clip(2 / own_squares, 3, found.drawn)),
        standard_errors=errors / trend.standardising[1],
    )
