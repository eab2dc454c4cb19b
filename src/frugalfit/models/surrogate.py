"""Guesses at the labels that were not bought: one Gaussian process, which also sees the trend's features and the prices."""

from dataclasses import dataclass, replace

import numpy as np

from frugalfit.arrays import Floats, Mask, Positions
from frugalfit.gp.covariance import take
from frugalfit.gp.likelihood import gaussian_or_outcomes
from frugalfit.gp.priors import hyperprior
from frugalfit.gp.regression import Regression
from frugalfit.models.coordinates import Coordinates
from frugalfit.models.labelled import group_view, labelled, shuffled
from frugalfit.models.predictor import Prediction
from frugalfit.models.training import TrainingSet
from frugalfit.sampling.design import Choice
from frugalfit.scores.inputs import Inputs
from frugalfit.solvers.least_squares import weighted_least_squares

_VIEWS = ("points", "ranks", "radial", "whitened")
# The posterior costs the cube of its labels, and tuning that much at every step. Any more serve to correct it.
_PROCESS_LABELS, _TUNING_LABELS = 1200, 350


@dataclass(frozen=True)
class Surrogate:
    pool: Prediction
    """For the reference rows. Where the loss needs only their means, the spread is its noise and a typical rest."""
    held_out: Prediction
    trained_share: float
    """How many of the labels it learned from."""

    @classmethod
    def of(cls, training: TrainingSet, positions: Positions, z: Coordinates) -> "Surrogate":
        """Guess for the reference rows z, which have these `positions` in the pool."""
        own = _inputs(training, training.positions, Coordinates(z.basis, training.rows))
        pool, chosen = _inputs(training, positions, z), ~training.chosen(Choice.GIVEN)
        everything = cls._learn(training, np.ones(len(chosen), bool), own, pool, z)
        if chosen.all() or chosen.sum() < 3:
            return everything
        # Given rows may have been picked for their labels, which would mislead the surrogate. So they get only
        # as much say as improves its guesses for the other rows.
        return cls._learn(training, chosen, own, pool, z).stacked(everything, training, chosen)

    def stacked(self, other: "Surrogate", training: TrainingSet, judges: Mask) -> "Surrogate":
        """Moved towards the other as far as lowers the held-out error on the `judges`."""
        change, error = other.held_out.mean - self.held_out.mean, training.labels - self.held_out.mean
        weighted = judges * np.sqrt(training.weights_with(Choice.STEERED)) * change
        share = float(np.clip(weighted @ error / max(weighted @ change, 1e-300), 0, 1))

        def between(a: Prediction, b: Prediction) -> Prediction:
            return Prediction(a.mean + share * (b.mean - a.mean), a.spread + share * (b.spread - a.spread))

        return replace(self, pool=between(self.pool, other.pool), held_out=between(self.held_out, other.held_out))

    @classmethod
    def _learn(cls, training: TrainingSet, usable: Mask, own: Inputs, pool: Inputs, z: Coordinates) -> "Surrogate":
        problem, rank, loss = training.problem, z.basis.rank, training.loss
        used = shuffled(training, max(_PROCESS_LABELS, min(3 * rank, rank + 2000)), usable)
        # When a plane explains nearly everything, the process learns what is left, or rounding would swamp it.
        plane = np.zeros(rank)
        if len(used) > rank + 3 and "trend" in own and not loss.link:
            fitted = weighted_least_squares(problem.rows[used], problem.labels[used], np.ones(len(used)))
            if (problem.labels - problem.rows @ fitted)[used].var() < 1e-4 * problem.labels[used].var():
                plane, own, pool = fitted, own | {"tangent": own["trend"]}, pool | {"tangent": pool["trend"]}
        rest = problem.labels - problem.rows @ plane
        data = replace(labelled(training, used, take(own, used)), labels=rest[used])
        name, input_map = "outcomes" if loss.link else "surrogate", training.profile.input_map()
        prior = hyperprior(name, input_map, own, has_dispersion=loss.has_dispersion)
        regression = Regression(prior, gaussian_or_outcomes(loss, data.labels))
        fit = regression.tuned(data.first(_TUNING_LABELS)).fit(data, names_groups=True)

        def moments(inputs: Inputs) -> tuple[Floats, Floats]:
            process = fit.process
            if not loss.elicits_mean:
                return process.predict(inputs)
            mean, noise = process.mean(inputs, rough=True), process.covariance.noise(inputs)
            latent = max(process.typical_variance - np.median(process.covariance.noise(data.inputs)), 0)
            after_warp = np.polynomial.polynomial.polyval(mean, process.variance_function)
            return mean, after_warp if loss.link else (noise + latent) * process.warp.scale**2

        mean, variance = np.empty((2, len(rest)))
        mean[used], variance[used] = fit.mean, fit.variance
        others = np.delete(np.arange(len(rest)), used)
        mean[others], variance[others] = moments(take(own, others))
        guesses, variances = moments(pool)
        held_out = Prediction(problem.rows @ plane + mean, np.sqrt(variance))
        return cls(Prediction(z.times(plane) + guesses, np.sqrt(variances)), held_out, len(used) / usable.sum())


def _inputs(training: TrainingSet, positions: Positions, z: Coordinates) -> Inputs:
    """The views of some rows, which have these positions in the pool."""
    basis, prices, input_map = z.basis, training.sample.prices, training.profile.input_map()
    points = input_map.points(z.rows)
    inputs = input_map.views(points, _VIEWS) | group_view(training, positions)
    if input_map.levels.spans:
        features = np.c_[np.ones(len(points)), points[:, : len(input_map.low)]]
    else:
        features = z.dense
        inputs["trend"] = features / np.sqrt(basis.rank)
        if basis.features is not None or input_map.whitening.space.components is not None:
            # The views then miss some of the model's features, so ridge regression on those is added.
            inputs |= {f"trend, ridge {power}": features @ basis.ridge_map(power) for power in (0.5, 1)}
    if prices and (by_price := prices.features(positions, features)).shape[1]:
        inputs["price"] = by_price
    return inputs
