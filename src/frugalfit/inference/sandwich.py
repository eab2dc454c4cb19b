"""The trend's sampling error, by the sandwich estimate."""

import math
from dataclasses import replace

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.inference.coefficients import CoefficientErrors, ErrorSource
from frugalfit.inference.uncertainty import Reason, Uncertainty
from frugalfit.losses.splines import LearnedLink
from frugalfit.models.linearisation import Linearisation
from frugalfit.models.training import TrainingSet
from frugalfit.models.trend import Trend
from frugalfit.solvers import solve
from frugalfit.solvers.least_squares import has_full_rank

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
    zeros, unknown = np.zeros(width), CoefficientErrors.unknown(width)
    if trend is None:
        return Uncertainty(reason, profile.rank, non_adaptive, on_offer, zeros, zeros, regression=unknown)
    found = Uncertainty(reason, profile.basis.rank, non_adaptive, on_offer, zeros, zeros, regression=unknown)
    if reason is None:
        found = _with_excess(found, training, trend)
    if not (found.is_known or (reason == Reason.HAND_PICKED and _determines_coefficients(training, trend))):
        return found
    bias = np.zeros(profile.basis.rank)
    if not trend.validation and reason != Reason.EXACT:
        excess, bias = _penalty_bias(training, trend.weighted)
        found = replace(found, bias=excess if found.is_known else 0.0)
    return _with_standard_errors(found, training, trend, bias)


def _determines_coefficients(training: TrainingSet, trend: Trend) -> bool:
    """Return whether hand-picked labels vary, and their rows cover every direction of the pool."""
    return bool(np.ptp(training.labels)) and not trend.regularised and has_full_rank(training.problem.rows)


def _with_standard_errors(found: Uncertainty, training: TrainingSet, trend: Trend, bias: Floats) -> Uncertainty:
    """Add the coefficients' standard errors, both about the all-label fit and about the process behind the pool.

    `bias` is how far a fixed penalty has moved the fit, in the coordinates of the pool's basis.
    """
    basis, x, assisted = training.profile.basis, trend.solution.x, trend.assisted
    # This maps the fit to the intercept and the coefficients, as they are reported.
    matrix = np.vstack([basis.offset - basis.shift @ basis.matrix, basis.matrix]) / trend.standardising[1]
    sources = _design_errors(training, trend) if found.reason is None else []
    fit = assisted.pool if assisted else trend.weighted
    shrinkage = np.empty((0, basis.rank)) if assisted else _shrinkage(fit)
    if training.loss.link and trend.validation:
        # A logistic or Poisson fit is shrunk towards 0, by a ridge or by its surrogate's prior. That bias is estimated by
        # one Newton step on the labels' own loss, and the ridge is not allowed to narrow the intervals.
        free = Linearisation.at(training.problem, x)
        shrinkage = free.error_terms(free.residuals, training.weights**2).sum(axis=0, keepdims=True)
        fit = fit if assisted else free
    process = ErrorSource.of_process(training, fit, x, trend.weighted.leverage)
    biases = np.vstack([bias, shrinkage[:, : basis.rank]])
    about_pool = sum((each.variances(training, matrix) for each in sources), np.sum((matrix @ biases.T) ** 2, axis=1))
    # Rows that depart from the trend are taken to be off by its own spread, which in the pool's basis is |x| once the
    # intercept is left out. The share of them that m labels have all missed has the root mean square sqrt(2) / m.
    effects = np.linalg.norm(matrix, axis=1) * math.hypot(*x[basis.matrix.any(axis=0)])
    unseen = found.departing_share(found.drawn, -math.expm1(-math.sqrt(2)))
    errors = np.maximum(np.sqrt(about_pool + process.variances(training, matrix)), effects * unseen)
    # An exact fit leaves only rounding in its residuals and in its null coefficients, which must not look significant.
    errors = np.maximum(errors, np.linalg.norm(matrix, axis=1) * math.hypot(*x) * 1e-13)
    if isinstance(training.link, LearnedLink):
        errors[0] = 0  # A learned link absorbs any shift of the index, so the intercept is not estimated.
    regression = CoefficientErrors(errors, min(each.dof(training) for each in [*sources, process]))
    return replace(found, standard_errors=np.sqrt(about_pool[1:]), departure_effects=effects[1:], regression=regression)


def _design_errors(training: TrainingSet, trend: Trend) -> list[ErrorSource]:
    """Return the sources of the error that comes from labelling only some rows: the assisted fit's and the weighted one's."""
    own, assisted, weights = trend.weighted, trend.assisted, training.weights * (training.variances > 0)
    scores = own.loss.gradient(own.held_out_residuals(training.folds), own.means)
    trust = assisted.trust if assisted else 0
    sources = [ErrorSource(own, scores, training.variances * (1 - trust), weights)] if trust < 1 else []
    if assisted and trust > 0:
        sources.append(ErrorSource(assisted.pool, assisted.scores, _assisted_variances(training) * trust, weights))
    return sources


def _penalty_bias(training: TrainingSet, weighted: Linearisation) -> tuple[float, Floats]:
    """Return the excess that a penalty fixed by the user causes on the labels, and how far it has moved the fit."""
    free = Linearisation.at(training.problem, solve(training.problem, weighted.x, tol=1e-6).x)
    with np.errstate(over="ignore"):
        penalised, least = (training.weights @ free.loss.value(fit.residuals, fit.means) for fit in (weighted, free))
    return max(min(float(penalised) / max(float(least), 1e-300), 1e300) - 1, 0), free.x - weighted.x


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


def _with_excess(found: Uncertainty, training: TrainingSet, trend: Trend) -> Uncertainty:
    """Add the distribution of the excess.

    The fit's error e is a sum of one term for each label, which is estimated from that label's held-out residual. It
    adds e'He / 2 to the mean loss, where H is the pool's Hessian.
    """
    problem, basis, own, assisted = training.problem, training.profile.basis, trend.weighted, trend.assisted
    held_out = own.held_out_residuals(training.folds)
    terms = training.clustered(own.error_terms(held_out, training.variances))
    if assisted is None:
        terms = np.vstack([terms, _shrinkage(own)])
        pool = own
        losses = np.sqrt(
            own.loss.value(own.residuals, own.means) * own.loss.value(problem.labels - trend.held_out, trend.held_out)
        )
    else:
        pool, means = assisted.pool, problem.means(trend.solution.x)
        losses = pool.loss.value(problem.labels - means, means)
        sizes = (np.sqrt(_assisted_variances(training)) / problem.weights.sum())[:, None]
        helped = training.clustered(assisted.score_terms * sizes)
        terms = np.vstack([helped * np.sqrt(assisted.trust), terms * np.sqrt(1 - assisted.trust)])
    covariance = terms.T @ terms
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
    )
