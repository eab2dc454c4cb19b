"""The default method's fit: the plain model, fitted to a surrogate's imputations for the whole pool and then corrected.

A score s_i is the derivative of the loss at label i. H is the pool's Hessian, and J_i the gradient of row i's mean.
"""

from dataclasses import dataclass, replace

import numpy as np

from frugalfit.arrays import Floats, shared_folds, stack
from frugalfit.models.coordinates import Coordinates
from frugalfit.models.linearisation import Linearisation
from frugalfit.models.model_based import solve_near
from frugalfit.models.penalty import pool_rows
from frugalfit.models.predictor import Prediction
from frugalfit.models.surrogate import Surrogate
from frugalfit.models.training import TrainingSet
from frugalfit.sampling.design import Choice
from frugalfit.solvers import Problem, Solution

# The assisted fit's squared distance from the weighted one may be this many times the weighted fit's own variance.
# It was chosen in trials with one outlier on an extreme row, where it cut the excess from 1.2 to the weighted fit's.
_GUARD = 1.5
# Each label is paired with every quantile, so their number must not grow with the labels.
_NOISE_QUANTILES = 500


@dataclass(frozen=True)
class Assisted:
    """The model-assisted estimator of survey sampling (Särndal, Swensson and Wretman, 1992), for any loss."""

    solution: Solution
    pool: Linearisation
    """The quadratic approximation of the loss over the whole pool, with imputed labels for the unlabelled rows."""
    scores: Floats
    """Each label's score, less what the surrogate expected without that label: s_i - E s_i."""
    score_terms: Floats
    """How each of those scores moves the fit: unit H^-1 J_i (s_i - E s_i), with one row for each label."""
    surrogate: Surrogate
    self_influence: Floats
    """To first order, how far each label's fold moved the model's prediction for its row."""
    unlabelled_covariance: Floats
    """The covariance that the unlabelled rows' own noise gives to the all-label fit."""
    trust: float
    """How far the guard let the fit move from the weighted one: 1 is all the way."""


def assist(training: TrainingSet, surrogate: Surrogate, weighted: Linearisation, penalty: float) -> Assisted:
    """Fit the model to the labels and the surrogate's imputations, correct it by the held-out errors, and guard it.

    `weighted` is the linearisation at the plain weighted fit, and `penalty` is one that the user asked for.
    """
    problem, profile, z, counts = training.problem, training.profile, surrogate.z, surrogate.counts
    held_out, imputed, noise = surrogate.held_out, surrogate.pool, _noise_quantiles(training, surrogate.held_out)
    if z.is_sparse and problem.link.is_identity and problem.loss.elicits_mean and not penalty:
        solution, pool = _solve_normal_equations(training, z, counts, imputed, weighted)
    else:
        expected_loss = imputed_problem(training, surrogate)
        penalised = expected_loss.penalised(penalty, pool_rows(training, sketch=True)) if penalty else expected_loss
        solution = solve_near(penalised, weighted.x)
        pool = Linearisation.at(expected_loss, solution.x)
    means = problem.means(solution.x)
    expected = (held_out.mean - means)[:, None] + np.outer(held_out.spread, noise)
    expected_scores = pool.loss.gradient(expected, means[:, None]).mean(axis=1)
    scores = pool.loss.gradient(problem.labels - means, means) - expected_scores
    influence, jacobian = pool.influence(problem.rows), pool.jacobian(problem.rows)
    terms = influence * (pool.unit * scores)[:, None]
    # A model that is right needs neither the correction nor the guard, whose weights would only add noise.
    x = solution.x + surrogate.misfit * _correction(training, pool, terms, surrogate.trained_share)
    trust = 1 - surrogate.misfit * (1 - _guard(training, weighted, x, pool, held_out.mean))
    shares = problem.weights / len(profile.pool)
    leverage = np.sum(influence * jacobian, axis=1) * shares
    leverage = np.minimum(leverage, 1 / pool.loss.curvature(scores, means) if pool.loss.elicits_mean else 1)
    moved = pool.unit * scores * leverage
    for fold in shared_folds(training.folds):
        moved[fold] = jacobian[fold] @ (shares[fold] @ terms[fold])
    index = z.times(solution.x)
    noise_scores = pool.unit * pool.loss.gradient(imputed.spread, problem.link(index)) * problem.link.derivative(index)
    return Assisted(
        solution=replace(solution, x=x + (1 - trust) * (weighted.x - x)),
        pool=pool,
        scores=scores,
        score_terms=terms,
        surrogate=surrogate,
        self_influence=moved,
        unlabelled_covariance=pool.sandwich(z.gram(counts * (noise_scores / len(profile.pool)) ** 2)),
        trust=trust,
    )


def _noise_quantiles(training: TrainingSet, held_out: Prediction) -> Floats:
    """Return quantiles of the held-out errors in units of their spreads, or just 0 if the loss needs only a mean."""
    if training.loss.elicits_mean:
        return np.zeros(1)
    non_adaptive = ~training.chosen(Choice.GIVEN) | ~training.non_adaptive.any()
    errors = np.sort(((training.problem.labels - held_out.mean) / np.maximum(held_out.spread, 1e-300))[non_adaptive])
    if len(errors) > _NOISE_QUANTILES:
        errors = errors[((np.arange(_NOISE_QUANTILES) + 0.5) * len(errors) / _NOISE_QUANTILES).astype(int)]
    # A few labels show skew only faintly, so the quantiles are moved half way to a symmetric shape.
    return 0.75 * errors - 0.25 * errors[::-1]


def imputed_problem(training: TrainingSet, surrogate: Surrogate) -> Problem:
    """Return the expected loss over the pool, with true labels where they are known.

    Every other row appears a few times, with its imputed label plus evenly spaced quantiles of the noise.
    """
    z, counts, imputed = surrogate.z.dense, surrogate.counts, surrogate.pool
    problem, noise = training.problem, _noise_quantiles(training, surrogate.held_out)
    copies = 1
    if len(noise) > 1:
        copies = 4 if z.size < 2**18 else 2  # A large problem gets fewer, which limits the cost.
    offsets = training.rng().random(len(z))
    levels = (np.arange(copies)[:, None] + np.array([offsets, 1 - offsets] * 2)[:copies]) / copies
    labels = imputed.mean + imputed.spread * noise[np.minimum((levels * len(noise)).astype(int), len(noise) - 1)]
    return replace(
        problem,
        rows=np.vstack([problem.rows, *[z] * copies]),
        labels=np.r_[problem.labels, labels.ravel()],
        weights=np.r_[np.ones(len(problem.labels)), np.tile(counts / copies, copies)],
    )


def _solve_normal_equations(
    training: TrainingSet, z: Coordinates, counts: Floats, imputed: Prediction, weighted: Linearisation
) -> tuple[Solution, Linearisation]:
    """Solve least squares on the labels and the imputations without making a sparse pool dense.

    One Newton step from the weighted fit is exact, and it is stable because the Hessian is near the identity.
    """
    both = Coordinates(z.basis, stack([training.rows, z.rows]))
    shares = np.r_[np.ones(len(training.labels)), counts] / len(training.profile.pool)
    pool = replace(weighted, pool_hessian=both.gram(shares))
    gradient = both.sum(shares * (np.r_[training.labels, imputed.mean] - both.times(weighted.x)))
    return Solution(weighted.x + pool.influence(gradient), True, 0), pool


def _correction(training: TrainingSet, pool: Linearisation, score_terms: Floats, trained_share: float) -> Floats:
    """Return a share of the Newton step sum (w_i - 1) score_terms_i / n, all of which would undo the surrogate's bias.

    The step is mostly noise when the surrogate is good, so the share is James and Stein's: it grows with the step's
    size over the size that noise alone would give it.
    """
    if training.non_adaptive.sum() <= len(pool.x):
        return np.zeros(len(pool.x))
    terms = score_terms * ((training.weights - 1) / len(training.profile.pool))[:, None]
    step = terms.sum(axis=0)
    share = max(1 - 0.5 * _noise_over_step(training.clustered(terms), step, pool.hessian), 0)
    if training.sample.prices:
        # A few expensive rows stand for most of the pool, so the step is noisier than their own errors show.
        # The factor is Kish's efficiency of unequal weights.
        share *= training.weights.mean() ** 2 / np.mean(training.weights**2)
    return step[: len(pool.x)] * (1 - (1 - share) * trained_share**2)


def _guard(
    training: TrainingSet, weighted: Linearisation, x: Floats, pool: Linearisation, imputations: Floats
) -> float:
    """Return how far, from 0 to 1, the fit may move from the weighted one towards x.

    One outlier on an extreme row can mislead a surrogate everywhere, while the weighted fit stays sound.
    """
    if training.non_adaptive.sum() <= len(x) + 3:
        return 1.0
    errors = weighted.held_out_residuals(training.folds)
    if not training.link.is_identity:
        # A link lets the fit pass through a label, whose residual then says nothing.
        errors = np.copysign(np.maximum(np.abs(errors), np.abs(training.labels - imputations)), errors)
    terms = training.clustered(weighted.error_terms(errors, training.variances))
    step = np.pad(x - weighted.x, (0, terms.shape[1] - len(x)))
    return min(1.0, _GUARD * _noise_over_step(terms, step, pool.hessian))


def _noise_over_step(terms: Floats, step: Floats, hessian: Floats) -> float:
    """Return trace(T'T H) / (step' H step): the squared size that noise alone gives a step, over its actual one."""
    return float(np.vdot(terms.T @ terms, hessian)) / max(float(step @ hessian @ step), 1e-300)
