"""The default method's fit: the plain model, fitted to a surrogate's guesses for the whole pool and then corrected."""

from dataclasses import dataclass, replace

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.models.linearisation import Linearisation, pull
from frugalfit.models.penalty import pool_rows
from frugalfit.models.surrogate import Guess, Surrogate
from frugalfit.models.training import TrainingSet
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
    solution: Solution
    pool: Linearisation
    """The loss over the whole pool as the surrogate sees it."""
    surprises: Floats
    """For each label, its pull on the fit less what the surrogate expected without it."""
    held_out: Floats
    """What the surrogate predicted for each label without it."""
    own_pull: Floats
    """To first order, how far each label drew the model's prediction for its own row."""
    unseen: Floats
    """The covariance that the unlabelled rows' own noise gives to the all-label fit."""
    trust: float
    """How far the guard let the fit move from the weighted one: 1 is all the way."""


def assist(training: TrainingSet, weighted: Solution, epsilon: float) -> Assisted:
    """`weighted` is the plain weighted fit, and `epsilon` a penalty that the user asked for."""
    problem, survey = training.problem, training.survey
    candidates = survey.candidates(len(training.sample))
    size = max(_REFERENCE_ROWS, 8 * len(problem.labels), 3 * survey.basis.rank)
    places, counts = candidates.reference(size, training.rng())
    unlabelled = ~np.isin(candidates.positions[places], training.positions)
    rows, counts = candidates.rows[places[unlabelled]], counts[unlabelled]
    counts = counts * (len(survey.pool) - len(problem.labels)) / counts.sum()
    z = survey.basis.coordinates(rows)

    surrogate = Surrogate.of(training, candidates, rows, z)
    noise = _noise_quantiles(training, surrogate.held_out)
    guessed = _guessed_problem(training, z, counts, surrogate.pool, noise)
    solution = _solve(guessed.penalised(epsilon, pool_rows(training, sketch=True)) if epsilon else guessed, weighted.x)

    pool = Linearisation.at(guessed, solution.x)
    residuals = problem.residuals(solution.x)
    expected = (surrogate.held_out.mean - problem.labels + residuals)[:, None] + np.outer(
        surrogate.held_out.spread, noise
    )
    surprises = pull(residuals, pool.unit, problem.p) - pull(expected, pool.unit, problem.p).mean(axis=1)
    x = solution.x + _correction(training, pool, surprises, surrogate.trained_share)
    trust = _guard(training, weighted.x, x, pool, surrogate.held_out.mean)
    solution = replace(solution, x=x + (1 - trust) * (weighted.x - x))
    reach = (
        np.sum(pool.influence(problem.rows) * pool.jacobian(problem.rows), axis=1) * problem.weights / len(survey.pool)
    )
    own_pull = pool.unit * surprises * np.minimum(reach, 1)
    noise_pulls = pull(surrogate.pool.spread, pool.unit, problem.p) * np.sqrt(counts) / len(survey.pool)
    unseen = pool.influence(z) * (pool.unit * noise_pulls)[:, None]
    return Assisted(solution, pool, surprises, surrogate.held_out.mean, own_pull, unseen.T @ unseen, trust)


def _noise_quantiles(training: TrainingSet, held_out: Guess) -> Floats:
    """How labels scatter round their guesses, in spreads. Squared loss depends on the mean alone."""
    if training.problem.p == 2:
        return np.zeros(1)
    fair = training.drawn | ~training.drawn.any()
    errors = np.sort(((training.problem.labels - held_out.mean) / np.maximum(held_out.spread, 1e-300))[fair])
    if len(errors) > _NOISE_QUANTILES:
        errors = errors[((np.arange(_NOISE_QUANTILES) + 0.5) * len(errors) / _NOISE_QUANTILES).astype(int)]
    # Half way to a symmetric shape: a few labels show skew only faintly.
    return 0.75 * errors - 0.25 * errors[::-1]


def _guessed_problem(training: TrainingSet, z: Floats, counts: Floats, guess: Guess, noise: Floats) -> Problem:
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


def _correction(training: TrainingSet, pool: Linearisation, surprises: Floats, trained_share: float) -> Floats:
    """A share of the Newton step that the surprises call for. All of it would undo any bias of the surrogate.

    The step is mostly noise when the surrogate is good, so the share is James and Stein's: it grows with the
    step's size over the size that noise alone would give it.
    """
    problem, rank = training.problem, len(pool.x)
    spare_labels = 1 - rank / max(training.drawn.sum(), 1)
    if spare_labels <= 0:
        return np.zeros(rank)
    parts = pool.influence(problem.rows) * (surprises * (problem.weights - 1) / len(training.survey.pool))[:, None]
    step = parts.sum(axis=0)
    noise_share = np.sum((parts @ pool.hessian) * parts) / max(step @ pool.hessian @ step, 1e-300)
    share = max(1 - 0.5 * noise_share, 0.15) * spare_labels
    return pool.unit * step * (1 - (1 - share) * trained_share**2)


def _guard(training: TrainingSet, weighted: Floats, assisted: Floats, pool: Linearisation, guesses: Floats) -> float:
    """One wild label on an extreme row can mislead a surrogate everywhere, while the weighted fit stays sound."""
    problem = training.problem
    if training.drawn.sum() <= len(weighted) + 3:
        return 1.0
    own = Linearisation.at(problem, weighted)
    # Where the fit passes through a label, by leverage or through a flexible link, its residual says nothing.
    silent = (own.leverage > 0.9) | (not problem.link.is_identity)
    errors = np.maximum(np.abs(own.held_out_residuals()), silent * np.abs(problem.labels - guesses))
    sizes = own.unit * pull(errors, own.unit, problem.p) * np.sqrt(training.variances) / problem.weights.sum()
    parts = own.own_influence * sizes[:, None]
    step = assisted - weighted
    return float(min(1, _GUARD * np.sum((parts @ pool.hessian) * parts) / max(step @ pool.hessian @ step, 1e-300)))
