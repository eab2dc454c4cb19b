"""The default method's fit: the plain model, fitted to a surrogate's guesses for the whole pool and then corrected."""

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

# The assisted fit may lie this many times as far from the weighted one as that is expected to lie from the truth.
_GUARD = 1.5
# Each label is paired with every quantile, so their number must not grow with the labels.
_NOISE_QUANTILES = 500


@dataclass(frozen=True)
class Assisted:
    """The model-assisted estimator of survey sampling (Särndal, Swensson and Wretman, 1992), for any loss."""

    solution: Solution
    pool: Linearisation
    """The loss over the whole pool as the surrogate sees it."""
    scores: Floats
    """s_i - E s_i: each label's score, less what the surrogate expected without it."""
    score_terms: Floats
    """unit H^-1 J_i (s_i - E s_i)"""
    surrogate: Surrogate
    self_influence: Floats
    """To first order, how far each label's fold moved the model's prediction for its row."""
    unlabelled_covariance: Floats
    """The covariance that the unlabelled rows' own noise gives to the all-label fit."""
    trust: float
    """How far the guard let the fit move from the weighted one: 1 is all the way."""


def assist(training: TrainingSet, surrogate: Surrogate, weighted: Linearisation, penalty: float) -> Assisted:
    """`weighted` is at the plain weighted fit, and `penalty` is one that the user asked for."""
    problem, profile, z, counts = training.problem, training.profile, surrogate.z, surrogate.counts
    held_out, guess, noise = surrogate.held_out, surrogate.pool, _noise_quantiles(training, surrogate.held_out)
    if z.is_sparse and problem.link.is_identity and problem.loss.elicits_mean and not penalty:
        solution, pool = _solve_normal_equations(training, z, counts, guess, weighted)
    else:
        guessed = guessed_problem(training, surrogate)
        penalised = guessed.penalised(penalty, pool_rows(training, sketch=True)) if penalty else guessed
        solution = solve_near(penalised, weighted.x)
        pool = Linearisation.at(guessed, solution.x)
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
    noise_scores = pool.unit * pool.loss.gradient(guess.spread, problem.link(index)) * problem.link.derivative(index)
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
    """How labels scatter round their guesses, in spreads."""
    if training.loss.elicits_mean:
        return np.zeros(1)
    non_adaptive = ~training.chosen(Choice.GIVEN) | ~training.non_adaptive.any()
    errors = np.sort(((training.problem.labels - held_out.mean) / np.maximum(held_out.spread, 1e-300))[non_adaptive])
    if len(errors) > _NOISE_QUANTILES:
        errors = errors[((np.arange(_NOISE_QUANTILES) + 0.5) * len(errors) / _NOISE_QUANTILES).astype(int)]
    # Half way to a symmetric shape: a few labels show skew only faintly.
    return 0.75 * errors - 0.25 * errors[::-1]


def guessed_problem(training: TrainingSet, surrogate: Surrogate) -> Problem:
    """The expected loss over the pool: true labels where known, elsewhere guesses with evenly spaced noise."""
    z, counts, guess = surrogate.z.dense, surrogate.counts, surrogate.pool
    problem, noise = training.problem, _noise_quantiles(training, surrogate.held_out)
    copies = 1 if len(noise) == 1 else 4 if z.size < 2**18 else 2
    offsets = training.rng().random(len(z))
    levels = (np.arange(copies)[:, None] + np.array([offsets, 1 - offsets] * 2)[:copies]) / copies
    labels = guess.mean + guess.spread * noise[np.minimum((levels * len(noise)).astype(int), len(noise) - 1)]
    return replace(
        problem,
        rows=np.vstack([problem.rows, *[z] * copies]),
        labels=np.r_[problem.labels, labels.ravel()],
        weights=np.r_[np.ones(len(problem.labels)), np.tile(counts / copies, copies)],
    )


def _solve_normal_equations(
    training: TrainingSet, z: Coordinates, counts: Floats, guess: Prediction, weighted: Linearisation
) -> tuple[Solution, Linearisation]:
    """Least squares on the labels and the guesses, as one Newton step from the weighted fit. Its Hessian is near I."""
    both = Coordinates(z.basis, stack([training.rows, z.rows]))
    shares = np.r_[np.ones(len(training.labels)), counts] / len(training.profile.pool)
    pool = replace(weighted, pool_hessian=both.gram(shares))
    gradient = both.sum(shares * (np.r_[training.labels, guess.mean] - both.times(weighted.x)))
    return Solution(weighted.x + pool.influence(gradient), True, 0), pool


def _correction(training: TrainingSet, pool: Linearisation, score_terms: Floats, trained_share: float) -> Floats:
    """A share of the Newton step sum (w_i - 1) score_terms_i / n. All of it would undo any bias of the surrogate.

    The step is mostly noise when the surrogate is good, so the share is James and Stein's: it grows with the
    step's size over the size that noise alone would give it.
    """
    if training.non_adaptive.sum() <= len(pool.x):
        return np.zeros(len(pool.x))
    terms = score_terms * ((training.weights - 1) / len(training.profile.pool))[:, None]
    step = terms.sum(axis=0)
    share = max(1 - 0.5 * _noise_over_step(training.clustered(terms), step, pool.hessian), 0)
    if training.sample.prices:
        # A few expensive rows stand for most of the pool, so the step is noisier than their own errors show. Kish's efficiency:
        share *= training.weights.mean() ** 2 / np.mean(training.weights**2)
    return step[: len(pool.x)] * (1 - (1 - share) * trained_share**2)


def _guard(training: TrainingSet, weighted: Linearisation, x: Floats, pool: Linearisation, guesses: Floats) -> float:
    """One wild label on an extreme row can mislead a surrogate everywhere, while the weighted fit stays sound."""
    if training.non_adaptive.sum() <= len(x) + 3:
        return 1.0
    # A link lets the fit pass through a label, whose residual then says nothing.
    interpolated = not training.link.is_identity
    errors = weighted.held_out_residuals(training.folds)
    errors = np.copysign(np.maximum(np.abs(errors), interpolated * np.abs(training.labels - guesses)), errors)
    terms = training.clustered(weighted.error_terms(errors, training.variances))
    return min(
        1.0, _GUARD * _noise_over_step(terms, np.pad(x - weighted.x, (0, terms.shape[1] - len(x))), pool.hessian)
    )


def _noise_over_step(terms: Floats, step: Floats, hessian: Floats) -> float:
    """trace(T'T H) / (step' H step)"""
    return float(np.vdot(terms.T @ terms, hessian)) / max(float(step @ hessian @ step), 1e-300)
