"""Imputes the labels that were not bought, for the model-assisted estimate of the trend.

One Gaussian process learns the labels as they are. Under a link, another starts from the user's own model and learns
only what that leaves. As far as the evidence says that it leaves only noise, the imputations are that model's own.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from frugalfit.arrays import Floats, Mask, Positions, stack
from frugalfit.geometry.inputs import NOISE, Inputs
from frugalfit.gp.covariance import take
from frugalfit.gp.likelihood import gaussian_or_outcomes
from frugalfit.gp.priors import hyperprior
from frugalfit.gp.regression import GROUP, Regression
from frugalfit.models.coordinates import Coordinates
from frugalfit.models.labelled import group_view, labelled, shuffled
from frugalfit.models.linearisation import Linearisation
from frugalfit.models.model_based import model_based_fit
from frugalfit.models.predictor import Prediction
from frugalfit.models.training import TrainingSet
from frugalfit.sampling.design import Choice

_VIEWS = ("points", "ranks", "radial", "whitened")
# Labels are imputed for at least this many rows, which stand for the pool. It is a limit on cost.
_REFERENCE_ROWS = 4000
# The process is conditioned on the first number of labels, and tuned on the second, since each costs their cube. Any
# more labels still serve to correct its imputations.
_PROCESS_LABELS, _TUNING_LABELS = 1200, 350
# The user's model guides the design if its posterior probability is at least this. The value can be low, because the
# rows that are not chosen adaptively keep a wrong guide safe.
_PLAUSIBLE = 0.1


@dataclass(frozen=True)
class Imputations:
    """One process's predictions, for the reference rows and for the labelled ones."""

    pool: Prediction
    """The predictions for the reference rows. If the loss needs only the means, the spread is approximate."""
    held_out: Prediction
    trained_share: float
    """The share of the labels that the process was conditioned on."""
    log_evidence: float

    def towards(self, other: "Imputations", share: float) -> "Imputations":
        """Blend these imputations with the other's, which get this share."""

        def between(a: Prediction, b: Prediction) -> Prediction:
            return Prediction(a.mean + share * (b.mean - a.mean), a.spread + share * (b.spread - a.spread))

        pool, held_out = between(self.pool, other.pool), between(self.held_out, other.held_out)
        return Imputations(pool, held_out, self.trained_share, max(self.log_evidence, other.log_evidence))

    def stacked(self, other: "Imputations", labels: Floats, weights: Floats) -> "Imputations":
        """Blend these imputations with the other's, by the share that gives the least weighted held-out error."""
        change, error = other.held_out.mean - self.held_out.mean, labels - self.held_out.mean
        share = weights * change @ error / max(weights * change @ change, 1e-300)
        return self.towards(other, float(np.clip(share, 0, 1)))


@dataclass(frozen=True)
class Surrogate:
    """Imputed labels for some unlabelled reference rows, which stand for the rest of the pool."""

    z: Coordinates
    """The reference rows, in the pool's basis."""
    counts: Floats
    """How many of the pool's rows each reference row stands for."""
    pool: Prediction
    """The imputations for the reference rows."""
    failed: Floats
    """The imputed means for the sample's rows that have no label."""
    held_out: Prediction
    trained_share: float
    misfit: float
    """The posterior probability that the user's model leaves more than noise. It is 1 if that was not tested."""
    is_plausible: bool
    """Whether that model may be right, so that it is worth choosing rows for."""

    @classmethod
    def of(cls, training: TrainingSet, start: Floats) -> "Surrogate":
        """Fit the surrogate. `start` has coefficients near the fit of the user's own model."""
        profile, labels, failed = training.profile, training.labels, training.sample.indices[~training.known]
        size = max(_REFERENCE_ROWS, 8 * len(labels), 3 * profile.basis.rank)
        positions, rows, counts = profile.reference(size, training.positions, training.rng())
        z, count = Coordinates(profile.basis, stack([rows, profile.rows(failed)])), len(positions)
        own = _inputs(training, training.positions, Coordinates(z.basis, training.rows))
        pool, chosen = _inputs(training, np.r_[positions, failed], z), ~training.chosen(Choice.GIVEN)
        weights = np.sqrt(training.weights_with(Choice.ADAPTIVE, Choice.TARGETED))
        found, misfit, is_plausible = _impute(training, np.ones(len(labels), bool), own, pool, z, start, weights)
        if not chosen.all() and chosen.sum() >= 3:
            # Given rows may have been picked for their labels, which would mislead the surrogate. So they get only
            # as much say as improves its imputations for the other rows.
            found = _impute(training, chosen, own, pool, z, start, weights)[0].stacked(found, labels, chosen * weights)
        imputed = Prediction(found.pool.mean[:count], found.pool.spread[:count])
        z = Coordinates(z.basis, rows) if len(failed) else z
        return cls(
            z, counts, imputed, found.pool.mean[count:], found.held_out, found.trained_share, misfit, is_plausible
        )


def _impute(
    training: TrainingSet, usable: Mask, own: Inputs, pool: Inputs, z: Coordinates, start: Floats, weights: Floats
) -> tuple[Imputations, float, bool]:
    """Impute from the `usable` labels, and also return the surrogate's `misfit` and `is_plausible`.

    `own` and `pool` are the views of the labelled rows and of the reference rows.
    """
    labels, rank = training.labels, z.basis.rank
    if usable.sum() <= rank + 3 or "trend" not in own:
        return _process(training, usable, own, pool), 1.0, False
    if training.link.is_identity:
        fit = model_based_fit(training, usable, start)
        # The process has the plane among its terms. But where that explains nearly all, rounding would swamp the rest.
        is_flat = fit.residuals.var() < 1e-4 * labels[usable].var()
        return _process(training, usable, own, pool, (fit, z) if is_flat else None), 1.0, False
    plain = _process(training, usable, own, pool)
    noise = float(np.std((labels - plain.held_out.mean)[usable]))
    fit = model_based_fit(training, usable, start, noise)
    if training.loss.link:
        held_out = training.problem.means(fit.x)
        held_out[usable] = fit.held_out_means(None if training.folds is None else training.folds[usable])
        # The held-out likelihoods stand in for the marginal ones.
        losses = [training.loss.value(labels - means, means)[usable].sum() for means in (plain.held_out.mean, held_out)]
        dispersion = np.mean(plain.held_out.spread**2 / np.maximum(training.loss.variance(plain.held_out.mean), 1e-9))
        gain = (losses[0] - losses[1]) / (dispersion if training.loss.has_dispersion else 1)
        means = replace(plain.pool, mean=training.link(z.times(fit.x))), replace(plain.held_out, mean=held_out)
        alone = Imputations(*means, 1.0, plain.log_evidence + gain)
    else:
        own_noise, pool_noise = (
            {name: views[name] for name in (NOISE, GROUP) if name in views} for views in (own, pool)
        )
        alone = _process(training, usable, own_noise, pool_noise, (fit, z), "noise")
        # The marginal likelihood flatters a fit that has saturated, so its held-out errors must bear it out.
        gain = usable.sum() * np.log(noise / (np.std((labels - alone.held_out.mean)[usable]) or 1e-300) + 1e-300)
        plain = plain.stacked(_process(training, usable, own, pool, (fit, z)), labels, weights * usable)
    odds = alone.log_evidence - plain.log_evidence
    is_right = float(expit(min(odds, gain)))
    return plain.towards(alone, is_right), 1 - is_right, bool(expit(odds) > _PLAUSIBLE)


def _process(
    training: TrainingSet,
    usable: Mask,
    own: Inputs,
    pool: Inputs,
    base: tuple[Linearisation, Coordinates] | None = None,
    name: str = "surrogate",
) -> Imputations:
    """Impute by one process, under the prior of this name.

    `base` is a fit and the reference rows' coordinates. With it, the process learns what that fit leaves, and may also
    move the fit along its tangents.
    """
    labels, loss, rank = training.labels, training.loss, training.profile.basis.rank
    used = shuffled(training, max(_PROCESS_LABELS, min(3 * rank, rank + 2000)), usable)
    own_base: Floats | float = 0.0
    pool_base = own_base
    if base:
        fit, rows = base[0], (training.problem.rows, base[1].dense)
        own_base, pool_base = (training.link(z @ fit.x) for z in rows)
        size = np.sqrt(np.trace(fit.hessian) / fit.curvature.mean()) or 1.0
        own, pool = (views | {"tangent": fit.jacobian(z) / size} for views, z in zip((own, pool), rows, strict=True))
    data = replace(labelled(training, used, take(own, used)), labels=(labels - own_base)[used])
    prior = hyperprior(
        "outcomes" if loss.link else name, training.profile.input_map(), own, has_dispersion=loss.has_dispersion
    )
    regression = Regression(prior, gaussian_or_outcomes(loss, data.labels))
    [(_, found)] = training.tunings.fit(name, [regression], data, _TUNING_LABELS, names_groups=True)

    def moments(inputs: Inputs) -> tuple[Floats, Floats]:
        process = found.process
        if not loss.elicits_mean:
            return process.predict(inputs)
        mean, noise = process.mean(inputs, rough=True), process.covariance.noise(inputs)
        latent = max(process.typical_variance - np.median(process.covariance.noise(data.inputs)), 0)
        after_warp = np.polynomial.polynomial.polyval(mean, process.variance_function).clip(min=0)
        return mean, after_warp if loss.link else (noise + latent) * process.warp.scale**2

    mean, variance = np.empty((2, len(labels)))
    mean[used], variance[used] = found.mean, found.variance
    others = np.delete(np.arange(len(labels)), used)
    mean[others], variance[others] = moments(take(own, others))
    imputed, variances = moments(pool)
    # In Laplace's approximation, each effective hyperparameter costs a half for its prior density at the mode, and at
    # least another half for the narrowing of its posterior (MacKay, 1992).
    log_likelihood = -found.posterior.negative_log_likelihood - len(used) * np.log(found.process.warp.scale)
    log_evidence = log_likelihood - found.effective_dof
    held_out = Prediction(own_base + mean, np.sqrt(variance))
    return Imputations(
        Prediction(pool_base + imputed, np.sqrt(variances)), held_out, len(used) / usable.sum(), log_evidence
    )


def _inputs(training: TrainingSet, positions: Positions, z: Coordinates) -> Inputs:
    """Make the views of the rows `z`, which have these positions in the pool."""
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
