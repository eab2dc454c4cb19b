"""Guesses at the labels that were not bought."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Floats, Mask, Positions
from frugalfit.gp.covariance import LINEAR, NOISE, Inputs, take
from frugalfit.gp.hyperprior import Affine, Hyperprior
from frugalfit.gp.regression import GaussianProcess
from frugalfit.losses import Deviance
from frugalfit.models.coordinates import Coordinates
from frugalfit.models.latent import LatentProcess
from frugalfit.models.levels import ManyLevels, add_level_terms, tuning_rows
from frugalfit.models.price_terms import add_price_terms, price_inputs
from frugalfit.models.reference import pool_reference
from frugalfit.models.training import TrainingSet
from frugalfit.scores import Candidates
from frugalfit.scores.space import Space
from frugalfit.scores.views import ViewMap
from frugalfit.solvers.least_squares import weighted_least_squares

# The posterior costs the cube of its labels. Any beyond this many serve to correct it instead.
_PROCESS_LABELS = 1200
# A row's own variance costs the square of the labels. Past this many, least squares makes do with its typical size.
_EXACT_VARIANCE_LABELS = 500
# Tuning inverts the kernel matrix at every step, so it sees only this many of the labels.
_TUNING_LABELS, _TUNING_STEPS = 350, 20


@dataclass(frozen=True)
class Guess:
    mean: Floats
    spread: Floats

    def towards(self, other: "Guess", share: float) -> "Guess":
        return Guess(self.mean + share * (other.mean - self.mean), self.spread + share * (other.spread - self.spread))


@dataclass(frozen=True)
class Surrogate:
    pool: Guess
    """For the reference rows."""
    held_out: Guess
    """For each labelled row, made without its own label."""
    group_held_out: Floats
    """The same mean, made without any label of its group."""
    trained_share: float
    """How many of the labels it learned from."""

    @classmethod
    def of(cls, training: TrainingSet, candidates: Candidates, positions: Positions, z: Coordinates) -> "Surrogate":
        """Guess for the reference rows z, which have these `positions` in the pool."""
        problem, drawn = training.problem, training.drawn
        inputs = _input_maker(training, candidates)
        own, pool = inputs(training.positions, Coordinates(z.basis, training.rows)), inputs(positions, z)
        learn = cls._learn_latent if isinstance(training.loss, Deviance) else cls._learn
        everything = learn(training, np.ones(len(drawn), bool), own, pool, z)
        if drawn.all() or drawn.sum() < 3:
            return everything
        # Given rows may have been picked for their labels, which would mislead the surrogate. So they get only
        # as much say as improves its guesses for the drawn rows.
        fair = learn(training, drawn, own, pool, z)
        change, error = (
            (everything.held_out.mean - fair.held_out.mean)[drawn],
            (problem.labels - fair.held_out.mean)[drawn],
        )
        weights = np.sqrt(problem.weights[drawn])
        share = float(np.clip((weights * change) @ error / max((weights * change) @ change, 1e-300), 0, 1))
        held_out = fair.held_out.towards(everything.held_out, share)
        return cls(
            fair.pool.towards(everything.pool, share),
            held_out,
            held_out.mean + fair.group_held_out - fair.held_out.mean,
            fair.trained_share,
        )

    @classmethod
    def _learn(cls, training: TrainingSet, usable: Mask, own: Inputs, pool: Inputs, z: Coordinates) -> "Surrogate":
        problem, rank = training.problem, z.basis.rank
        kept = _training_rows(training, usable, max(_PROCESS_LABELS, min(3 * rank, rank + 2000)))
        # When a plane explains nearly everything, the process learns what is left, or rounding would swamp it.
        plane, nearly_flat = np.zeros(rank), False
        if len(kept) > rank + 3 and "trend" in own:
            fitted = weighted_least_squares(problem.rows[kept], problem.labels[kept], np.ones(len(kept)))
            nearly_flat = (problem.labels - problem.rows @ fitted)[kept].var() < 1e-4 * problem.labels[kept].var()
            plane = fitted if nearly_flat else plane
        rest = problem.labels - problem.rows @ plane
        centre, scale = rest[kept].mean(), rest[kept].std() or 1e-300
        labels = (rest - centre) / scale
        # Single precision serves the means, but not the variances, on which the fit under other losses depends.
        process = _tuned_process(
            take(own, kept), labels[kept], free_trend=nearly_flat, rough=training.loss.elicits_mean
        )

        def guess(on_plane: Floats, mean: Floats, variance: Floats) -> Guess:
            return Guess(on_plane + centre + scale * mean, scale * np.sqrt(variance))

        def moments(inputs: Inputs) -> tuple[Floats, Floats]:
            if not training.loss.elicits_mean or len(kept) <= _EXACT_VARIANCE_LABELS:
                return process.predict(inputs)
            latent = np.mean(process.posterior.held_out_variances - process.posterior.noise)
            return process.mean(inputs), process.covariance.noise(inputs) + latent

        mean, variance = np.empty((2, len(labels)))
        mean[kept] = labels[kept] - process.posterior.held_out_errors
        variance[kept] = process.posterior.held_out_variances
        others = np.delete(np.arange(len(labels)), kept)
        mean[others], variance[others] = moments(take(own, others))
        held_out = guess(problem.rows @ plane, mean, variance)
        by_group = held_out.mean + scale * _group_shift(training, kept, process)
        return cls(guess(z.times(plane), *moments(pool)), held_out, by_group, len(kept) / usable.sum())

    @classmethod
    def _learn_latent(
        cls, training: TrainingSet, usable: Mask, own: Inputs, pool: Inputs, z: Coordinates
    ) -> "Surrogate":
        loss, kept = training.loss, _training_rows(training, usable, _PROCESS_LABELS)
        assert isinstance(loss, Deviance)
        labels = training.labels[kept]
        latent = LatentProcess.of(take(own, kept), labels, loss)

        def guess(means: Floats) -> Guess:
            return Guess(means, np.sqrt(latent.dispersion * loss.variance(means)))

        held_out = latent.mean(own)
        held_out[kept] = latent.held_out
        return cls(
            guess(latent.mean(pool)),
            guess(held_out),
            loss.link(loss.index_of(held_out) + _group_shift(training, kept, latent.process)),
            len(kept) / usable.sum(),
        )


def _group_shift(training: TrainingSet, kept: Positions, process: GaussianProcess) -> Floats:
    """How far each leave-one-out prediction moves when its whole group G is left out, whose errors are (C^-1_GG)^-1 alpha_G."""
    shift, posterior = np.zeros(len(training.labels)), process.posterior
    if training.groups is not None:
        precision, groups = posterior.precision(), training.groups[kept]
        for members in (np.flatnonzero(groups == group) for group in np.unique(groups)):
            errors = np.linalg.solve(precision[np.ix_(members, members)], posterior.dual[members])
            shift[kept[members]] = posterior.held_out_errors[members] - errors
    return shift


def _training_rows(training: TrainingSet, usable: Mask, most: int) -> Positions:
    rows = np.flatnonzero(usable)
    return rows if len(rows) <= most else np.sort(training.rng().choice(rows, most, replace=False))


def _input_maker(training: TrainingSet, candidates: Candidates) -> Callable[[Positions, Coordinates], Inputs]:
    """The map from rows, and their positions in the pool, to the views that the kernels compare."""
    basis, prices = candidates.basis, training.sample.prices
    if (levels := ManyLevels.of(training.survey)).spans:
        rows, counts = pool_reference(training)
        space = Space.of(levels.hidden(rows), counts)
        view_map = ViewMap(space.points(rows), counts)
    else:
        space, view_map = candidates.space, candidates.view_map

    def inputs_of(positions: Positions, z: Coordinates) -> Inputs:
        views, ones = view_map(space.points(z.rows)), np.ones(len(positions))
        inputs = {
            "points": views.points,
            "ranks": views.ranks,
            "bumps": views.bumps.reshape(len(ones), np.prod(views.bumps.shape[1:])),
            # The noise variance is a power of the row's leverage.
            NOISE: np.c_[ones, np.log(np.maximum(candidates.extremity(z.rows), 1e-2))],
        }
        if levels.spans:
            inputs |= levels.views(levels.codes(z.rows))
            return inputs | price_inputs(prices, positions, np.c_[ones, space.points(z.rows)])
        inputs["trend"] = z.dense / np.sqrt(basis.rank)
        if basis.features is not None or space.components is not None:
            # The views then miss some of the model's features, so ridge regression on those is added.
            inputs |= {f"trend, ridge {power}": z.dense @ basis.ridge_map(power) for power in (0.5, 1)}
        return inputs | price_inputs(prices, positions, z.dense)

    return inputs_of


def _tuned_process(inputs: Inputs, labels: Floats, *, free_trend: bool, rough: bool) -> GaussianProcess:
    prior = _hyperprior(inputs, free_trend=free_trend)
    few = tuning_rows(inputs, _TUNING_LABELS)
    mode = prior.mode(take(inputs, few), labels[few], _TUNING_STEPS)
    return GaussianProcess(prior.covariance(mode), inputs, labels, rough=rough)


def _hyperprior(inputs: Inputs, *, free_trend: bool) -> Hyperprior:
    """Two smooth terms, a straight and a curved effect of each column, and the model's own linear features.

    With `free_trend`, nothing is assumed of the size of the last.
    """
    prior, columns = Hyperprior(), inputs["points"].shape[1]
    relevance = prior.normal(0, 0.9, columns)
    for view in ("points", "ranks"):
        prior.add_term("matern32", view, relevance + prior.normal(np.log(1.15), 0.7), prior.normal(np.log(0.25), 1.5))
    prior.add_term(LINEAR, "points", relevance, prior.normal(np.log(0.5), 1.5))
    knots = np.ones(inputs["bumps"].shape[1] // columns)
    prior.add_term(LINEAR, "bumps", relevance.outer(knots), prior.normal(np.log(0.1), 1.5))
    trends = [view for view in inputs if view.startswith("trend")]
    for view in trends:
        size = Affine.constant(np.log(100)) if free_trend else prior.normal(np.log(0.1 / len(trends)), 2)
        prior.add_term(LINEAR, view, Affine.constant(np.zeros(inputs[view].shape[1])), size)
    add_price_terms(prior, inputs)
    add_level_terms(prior, inputs)
    prior.set_noise(prior.normal(np.log(0.1), 1.5), prior.normal(0.3, 0.5))
    return prior
