"""The default method's fit: the plain model, fitted to a surrogate's guesses for the whole pool and then corrected."""

from dataclasses import dataclass, replace

import numpy as np

from frugalfit.arrays import Floats, shared_folds, stack
from frugalfit.models.coordinates import Coordinates
from frugalfit.models.linearisation import Linearisation
from frugalfit.models.penalty import pool_rows
from frugalfit.models.predictor import Prediction
from frugalfit.models.surrogate import Surrogate
from frugalfit.models.training import TrainingSet
from frugalfit.sampling.design import Choice
from frugalfit.solvers import Problem, Solution, solve
from frugalfit.solvers.gauss_newton import objective_norm
from frugalfit.solvers.single_index import linearised_start

_REFERENCE_ROWS = 4000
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
    surrogate_held_out: Floats
    """What the surrogate predicted for each label without it."""
    surrogate_unlabelled: Floats
    """What it predicts for the sample's rows that have no label."""
    self_influence: Floats
    """To first order, how far each label's fold moved the model's prediction for its row."""
    unlabelled_covariance: Floats
    """The covariance that the unlabelled rows' own noise gives to the all-label fit."""
    trust: float
    """How far the guard let the fit move from the weighted one: 1 is all the way."""


def assist(training: TrainingSet, weighted: Linearisation, penalty: float) -> Assisted:
    """`weighted` is at the plain weighted fit, and `penalty` is one that the user asked for."""
    problem, profile = training.problem, training.profile
    size = max(_REFERENCE_ROWS, 8 * len(problem.labels), 3 * profile.basis.rank)
    positions, rows, counts = profile.reference(size, training.positions, training.rng())
    failed = training.sample.indices[~training.known]
    z = Coordinates(profile.basis, stack([rows, profile.rows(failed)]))
    surrogate = Surrogate.of(training, np.r_[positions, failed], z)
    held_out, count = surrogate.held_out, len(positions)
    guess = Prediction(surrogate.pool.mean[:count], surrogate.pool.spread[:count])
    z = Coordinates(profile.basis, rows) if len(failed) else z
    noise = _noise_quantiles(training, held_out)
    if z.is_sparse and problem.link.is_identity and problem.loss.elicits_mean and not penalty:
        solution, pool = _solve_normal_equations(training, z, counts, guess, weighted)
    else:
        guessed = _guessed_problem(training, z.dense, counts, guess, noise)
        solution = _solve(
            guessed.penalised(penalty, pool_rows(training, sketch=True)) if penalty else guessed, weighted.x
        )
        pool = Linearisation.at(guessed, solution.x)
    means = problem.means(solution.x)
    expected = (held_out.mean - means)[:, None] + np.outer(held_out.spread, noise)
    scores = pool.loss.gradient(problem.labels - means, means) - pool.loss.gradient(expected, means[:, None]).mean(
        axis=1
    )
    influence, jacobian = pool.influence(problem.rows), pool.jacobian(problem.rows)
    terms = influence * (pool.unit * scores)[:, None]
    x = solution.x + _correction(training, pool, terms, surrogate.trained_share)
    trust = _guard(training, weighted, x, pool, held_out.mean)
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
        surrogate_held_out=held_out.mean,
        surrogate_unlabelled=surrogate.pool.mean[count:],
        self_influence=moved,
        unlabelled_covariance=pool.sandwich(z.gram(counts * (noise_scores / len(profile.pool)) ** 2)),
        trust=trust,
    )


def _noise_quantiles(training: TrainingSet, held_out: Prediction) -> Floats:
    """How labels scatter round their guesses, in spreads."""
    if training.loss.elicits_mean:
        return np.zeros(1)
    fair = ~training.chosen(Choice.GIVEN) | ~training.fair.any()
    errors = np.sort(((training.problem.labels - held_out.mean) / np.maximum(held_out.spread, 1e-300))[fair])
    if len(errors) > _NOISE_QUANTILES:
        errors = errors[((np.arange(_NOISE_QUANTILES) + 0.5) * len(errors) / _NOISE_QUANTILES).astype(int)]
    # Half way to a symmetric shape: a few labels show skew only faintly.
    return 0.75 * errors - 0.25 * errors[::-1]


def _guessed_problem(training: TrainingSet, z: Floats, counts: Floats, guess: Prediction, noise: Floats) -> Problem:
    """The expected loss over the pool: true labels where known, elsewhere guesses with evenly spaced noise."""
    problem, copies = training.problem, 1 if len(noise) == 1 else 4 if z.size < 2**18 else 2
    offsets = training.rng().random(len(z))
    levels = (np.arange(copies)[:, None] + np.array([offsets, 1 - offsets] * 2)[:copies]) / copies
    labels = guess.mean + guess.spread * noise[np.minimum((levels * len(noise)).astype(int), len(noise) - 1)]
    return replace(
        problem,
        rows=np.vstack([problem.rows, *[z] * copies]),
        labels=np.r_[problem.labels, labels.ravel()],
        weights=np.r_[np.ones(len(problem.labels)), np.tile(counts / copies, copies)],
    )


def _solve(problem: Problem, weighted: Floats) -> Solution:
    if problem.link.is_identity:
        return solve(problem, tol=1e-7)
    # The weighted fit has already searched among many starts.
    rough = (solve(problem, start, tol=1e-4).x for start in (weighted, linearised_start(problem)))
    return solve(problem, min(rough, key=lambda x: objective_norm(problem, x)), tol=1e-7)


def _solve_normal_equations(
    training: TrainingSet, z: Coordinates, counts: Floats, guess: Prediction, weighted: Linearisation
) -> tuple[Solution, Linearisation]:
    """Least squares on the labels and the guesses, as one Newton step from the weighted fit. Its Hessian is near I."""
    own, size = Coordinates(z.basis, training.rows), len(training.profile.pool)
    pool = replace(weighted, pool_hessian=(own.gram(np.ones(len(training.labels))) + z.gram(counts)) / size)
    gradient = (own.sum(weighted.residuals) + z.sum(counts * (guess.mean - z.times(weighted.x)))) / size
    return Solution(weighted.x + pool.influence(gradient), True, 0), pool


def _correction(training: TrainingSet, pool: Linearisation, score_terms: Floats, trained_share: float) -> Floats:
    """A share of the Newton step sum (w_i - 1) score_terms_i / n. All of it would undo any bias of the surrogate.

    The step is mostly noise when the surrogate is good, so the share is James and Stein's: it grows with the
    step's size over the size that noise alone would give it.
    """
    if training.fair.sum() <= len(pool.x):
        return np.zeros(len(pool.x))
    terms = score_terms * ((training.weights - 1) / len(training.profile.pool))[:, None]
    step = terms.sum(axis=0)
    share = max(1 - 0.5 * _noise_over_step(training.clustered(terms), step, pool.hessian), 0)
    if training.sample.prices:
        # A few expensive rows stand for most of the pool, so the step is noisier than their own errors show. Kish's efficiency:
        share *= training.weights.mean() ** 2 / np.mean(training.weights**2)
    return step * (1 - (1 - share) * trained_share**2)


def _guard(training: TrainingSet, weighted: Linearisation, x: Floats, pool: Linearisation, guesses: Floats) -> float:
    """One wild label on an extreme row can mislead a surrogate everywhere, while the weighted fit stays sound."""
    if training.fair.sum() <= len(x) + 3:
        return 1.0
    # Where the fit passes through a label, by leverage or through a flexible link, its residual says nothing.
    interpolated = (weighted.leverage > 0.9) | (not training.link.is_identity)
    errors = weighted.held_out_residuals(training.folds)
    errors = np.copysign(np.maximum(np.abs(errors), interpolated * np.abs(training.labels - guesses)), errors)
    terms = training.clustered(weighted.error_terms(errors, training.variances))
    return min(1.0, _GUARD * _noise_over_step(terms, x - weighted.x, pool.hessian))


def _noise_over_step(terms: Floats, step: Floats, hessian: Floats) -> float:
    """trace(T'T H) / (step' H step)"""
    return float(np.sum((terms @ hessian) * terms)) / max(float(step @ hessian @ step), 1e-300)
