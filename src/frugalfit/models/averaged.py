"""One Gaussian process, averaged over draws of its hyperparameters (Snoek, Larochelle and Adams, 2012).

A search must act on a dozen labels. The likeliest hyperparameters are then overconfident, and lead it to one spot.
"""

from dataclasses import replace
from itertools import islice

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.geometry.inputs import NOISE, InputMap
from frugalfit.gp.covariance import LINEAR
from frugalfit.gp.hyperprior import Affine, Hyperprior
from frugalfit.gp.likelihood import gaussian_or_outcomes
from frugalfit.gp.posterior import Posterior
from frugalfit.gp.regression import Regression
from frugalfit.gp.slice_sampling import elliptical_slice_chain
from frugalfit.models.flexible.predictor import FlexiblePredictor, combined
from frugalfit.models.labelled import labelled
from frugalfit.models.predictor import PredictorFit
from frugalfit.models.training import TrainingSet
from frugalfit.models.validation import HeldOut
from frugalfit.pool.encoding import Encoding

# These limit the cost. The chain's first half is discarded, and its second gives so many draws, so many steps apart.
# With more labels the hyperparameters are well known, and averaging would gain nothing.
_DRAWS, _THINNING, _MOST_LABELS = 6, 3, 200
# The median variances of a plane and of the noise, beside a Matérn term's of 1, and the standard deviations of the
# logarithms of each variance and each length scale. On twelve screens, values several times larger or smaller found
# as many top rows, to within the 3% that chance allowed.
_PLANE, _NOISE, _VARIANCE_SPREAD, _SCALE_SPREAD = 0.1, 0.005, 1.5, 0.45


def can_average(training: TrainingSet) -> bool:
    """Say whether the labels are few, and the pool is a plain table whose columns can each have a length scale."""
    profile = training.profile
    if len(training.labels) > _MOST_LABELS or profile.has_wide_columns or profile.levels.spans or profile.features:
        return False
    return profile.input_map().whitening.space.components is None


def fit_averaged(training: TrainingSet, suspicion: Floats) -> PredictorFit:
    """Fit the process. The labels decide how much noisier those with a `suspicion` near 1 are than those with 0."""
    input_map, count = training.profile.input_map(), len(training.labels)
    points = input_map.points(training.rows)
    inputs = input_map.views(points, ["points"]) | {NOISE: np.c_[np.ones(count), suspicion]}
    data, prior = labelled(training, np.arange(count), inputs), _prior(input_map, training.profile.pool.encoding)
    likelihood = gaussian_or_outcomes(training.loss, data.labels)
    latent = likelihood.warp.latent(data.labels)

    def log_likelihood(u: Floats) -> float:
        covariance = prior.covariance(u)
        embedded = covariance.embed(inputs)
        kernel = covariance.between(embedded, embedded)
        return -Posterior(kernel, covariance.noise(inputs), latent).negative_log_likelihood

    chain, half = elliptical_slice_chain(log_likelihood, prior.size, training.rng()), _DRAWS * _THINNING
    fits = [Regression(prior, likelihood, u).fit(data) for u in islice(chain, half, 2 * half, _THINNING)]
    # No new row is under suspicion, so the second coefficient of the noise goes.
    members = tuple(
        replace(own, covariance=replace(own.covariance, noise_coef=own.covariance.noise_coef * [1, 0]))
        for own in (fit.process for fit in fits)
    )
    weights = np.full(_DRAWS, 1 / _DRAWS)
    mean, variance = combined(weights, [(fit.mean, fit.variance) for fit in fits])
    predictor = FlexiblePredictor(input_map, points, members, weights, None, 0, (-1e200, 1e200))
    return PredictorFit(predictor, HeldOut(mean, np.sqrt(variance)))


def _prior(input_map: InputMap, encoding: Encoding | None) -> Hyperprior:
    """Give each of the table's columns one length scale, so that a category counts for as much as a number does."""
    space, prior = input_map.whitening.space, Hyperprior(steps=0)
    starts = [span.start for span in encoding.spans] if encoding else space.columns
    factors = np.unique(np.searchsorted(starts, space.columns, "right"), return_inverse=True)[1]
    count = factors.max() + 1
    # These scales undo the standardising of each level's 0/1 column, and give each factor a variance of 1 / count.
    sizes = space.scale / np.sqrt(count * np.bincount(factors, space.scale**2)[factors])
    even = Affine.constant(np.log(sizes / input_map.scales["points"]))
    # The kernel's distances lack the usual factor of root 5, so typical rows lie root 2 length scales apart.
    own = prior.normal(0, _SCALE_SPREAD, count) + prior.normal(np.log(5) / 2, _SCALE_SPREAD)
    scales = even + Affine(own.offset[factors], own.loadings[factors])
    prior.add_term("matern52", "points", scales, prior.normal(0, _VARIANCE_SPREAD))
    prior.add_term(LINEAR, "points", even, prior.normal(np.log(_PLANE), _VARIANCE_SPREAD))
    # A suspect label's noise may be anything from the others' to as large as the labels' own variance.
    reach = -np.log(_NOISE) / 2
    prior.set_noise(prior.normal(np.log(_NOISE), _VARIANCE_SPREAD), prior.normal(reach, reach))
    return prior
