"""The one Gaussian process by which a search chooses its orders.

A search must act on a dozen labels, which cannot tell the flexible model's many shapes apart. This process has few
hyperparameters under narrow priors, so it stays unsure wherever it has no labels.
"""

from dataclasses import replace
from itertools import islice

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.geometry import PoolProfile
from frugalfit.geometry.inputs import NOISE
from frugalfit.gp.covariance import LINEAR
from frugalfit.gp.hyperprior import Affine, Hyperprior
from frugalfit.gp.likelihood import Gaussian
from frugalfit.gp.posterior import Posterior
from frugalfit.gp.regression import Labelled, ProcessFit, Regression
from frugalfit.gp.slice_sampling import elliptical_slice_chain
from frugalfit.gp.warp import Warp
from frugalfit.models.flexible.predictor import FlexiblePredictor, combined
from frugalfit.models.labelled import labelled
from frugalfit.models.predictor import PredictorFit
from frugalfit.models.training import TrainingSet
from frugalfit.models.validation import HeldOut

# These limit the cost. A chain's first half is discarded, and its second gives so many draws, so many steps apart.
# With more labels than the most, the flexible model knows its own shape well enough.
_DRAWS, _THINNING, _TUNING_STEPS, _MOST_LABELS = 6, 3, 30, 200
# The median variances of a plane and of the noise, beside a Matérn term's of 1, and the standard deviations of the
# logarithms of each variance and each length scale. On twelve screens, values several times larger or smaller found
# as many top rows, to within the 3% that chance allowed.
_PLANE, _NOISE, _VARIANCE_SPREAD, _SCALE_SPREAD = 0.1, 0.005, 1.5, 0.45


def suits_search_process(training: TrainingSet) -> bool:
    """Say whether the labels are few, and the pool is a plain table whose columns can each have a length scale."""
    profile = training.profile
    if len(training.labels) > _MOST_LABELS or profile.has_wide_columns or profile.levels.spans or profile.features:
        return False
    return profile.input_map().whitening.space.components is None


def fit_for_list(training: TrainingSet, suspicion: Floats) -> PredictorFit:
    """Average the process over draws of its hyperparameters (Snoek, Larochelle and Adams, 2012).

    On a list it alone chooses the rows, and its likeliest hyperparameters would be overconfident. The labels decide how
    much noisier those with a `suspicion` near 1 are than those with 0.
    """
    data, prior = _labelled(training, suspicion), _prior(training.profile, has_plane=True)
    likelihood = Gaussian(Warp("identity").standardising(data.labels))
    latent = likelihood.warp.latent(data.labels)

    def log_likelihood(u: Floats) -> float:
        covariance = prior.covariance(u)
        embedded = covariance.embed(data.inputs)
        kernel = covariance.between(embedded, embedded)
        return -Posterior(kernel, covariance.noise(data.inputs), latent).negative_log_likelihood

    chain, half = elliptical_slice_chain(log_likelihood, prior.size, training.rng()), _DRAWS * _THINNING
    draws = islice(chain, half, 2 * half, _THINNING)
    return _averaged(training, [Regression(prior, likelihood, u).fit(data) for u in draws])


def fit_for_space(training: TrainingSet, suspicion: Floats, worst: float) -> PredictorFit:
    """Fit a process that expects the `worst` label far from all of them (De Ath, Fieldsend and Everson, 2020).

    Most of a space lies far from the labels, above all its corners. If it were expected to be as good as a search's own
    labels, or to follow a plane, it would draw order after order. The hyperparameters are the likeliest ones, with which
    searches ended nearer to the best than with draws.
    """
    data, prior = _labelled(training, suspicion), _prior(training.profile, has_plane=False)
    warp = replace(Warp("identity").standardising(data.labels), centre=worst)
    fit = Regression(prior, Gaussian(warp)).tuned(data).fit(data)
    return _averaged(training, [fit], fit.effective_dof)


def _labelled(training: TrainingSet, suspicion: Floats) -> Labelled:
    input_map, count = training.profile.input_map(), len(training.labels)
    inputs = input_map.views(input_map.points(training.rows), ["points"]) | {NOISE: np.c_[np.ones(count), suspicion]}
    return labelled(training, np.arange(count), inputs)


def _averaged(training: TrainingSet, fits: list[ProcessFit], tuned: float = 0.0) -> PredictorFit:
    """`tuned` is the effective number of hyperparameters that were tuned on the labels, which flatters their errors."""
    # No new row is under suspicion, so the second coefficient of the noise goes.
    members = tuple(
        replace(own, covariance=replace(own.covariance, noise_coef=own.covariance.noise_coef * [1, 0]))
        for own in (fit.process for fit in fits)
    )
    input_map, weights = training.profile.input_map(), np.full(len(fits), 1 / len(fits))
    mean, variance = combined(weights, [(fit.mean, fit.variance) for fit in fits])
    predictor = FlexiblePredictor(
        input_map, input_map.points(training.rows), members, weights, None, 0, (-1e200, 1e200)
    )
    return PredictorFit(predictor, HeldOut.after_tuning(mean, np.sqrt(variance), tuned))


def _prior(profile: PoolProfile, *, has_plane: bool) -> Hyperprior:
    """Give each of the table's columns one length scale, so that a category counts for as much as a number does."""
    input_map, encoding = profile.input_map(), profile.pool.encoding
    space, prior = input_map.whitening.space, Hyperprior(_TUNING_STEPS, has_constant=has_plane)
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
    if has_plane:
        prior.add_term(LINEAR, "points", even, prior.normal(np.log(_PLANE), _VARIANCE_SPREAD))
    # A suspect label's noise may be anything from the others' to as large as the labels' own variance.
    reach = -np.log(_NOISE) / 2
    prior.set_noise(prior.normal(np.log(_NOISE), _VARIANCE_SPREAD), prior.normal(reach, reach))
    return prior
