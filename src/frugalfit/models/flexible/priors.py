"""What the flexible model may expect before it sees a label: a noisy table, a few telling columns, or a simulator."""

import numpy as np

from frugalfit.gp.covariance import LINEAR
from frugalfit.gp.hyperprior import Affine, Hyperprior
from frugalfit.models.flexible.inputs import BUMPS, DEGREE, InputMap

# Two categories lie this many standard deviations apart, however rare one of them is.
_CATEGORY_DISTANCE = 1.4


def rough_prior(input_map: InputMap) -> Hyperprior:
    """Matern terms on three views, and a straight and a curved effect of each column. Most columns matter somewhat."""
    prior = Hyperprior()
    relevance = _relevance(prior, input_map, 0.7)
    for view in ("points", "decorrelated"):
        prior.add_term("matern32", view, relevance + prior.normal(np.log(1.15), 0.7), prior.normal(np.log(0.25), 1.5))
    alike = Affine.constant(0 * input_map.low)
    prior.add_term("matern32", "whitened", alike + prior.normal(np.log(1.2), 0.5), prior.normal(np.log(0.1), 1.5))
    for view in ("points", "unskewed"):
        prior.add_term(LINEAR, view, relevance, prior.normal(np.log(0.25), 1.5))
    prior.add_term(LINEAR, "bumps", relevance.outer(np.ones(BUMPS)), prior.normal(np.log(0.2), 1.5))
    prior.add_term(LINEAR, "whitened", alike, prior.normal(np.log(0.1), 2))
    input_map.levels.add_terms(prior)
    prior.set_noise(prior.normal(np.log(0.15), 1.2), prior.normal(0.3, 0.5))
    return prior


def cautious_prior(input_map: InputMap) -> Hyperprior:
    """For labels that are mostly noise. Like a forest, it sees only ranks, never extrapolates and has little to tune."""
    prior = Hyperprior()
    relevance = _relevance(prior, input_map, 0.3)
    prior.add_term("matern32", "ranks", relevance + prior.normal(np.log(2), 0.3), prior.normal(np.log(0.4), 0.7))
    prior.add_term(LINEAR, "ranks", relevance, prior.normal(np.log(0.2), 0.7))
    prior.add_term(LINEAR, "bumps", relevance.outer(np.ones(BUMPS)), prior.normal(np.log(0.1), 0.7))
    input_map.levels.add_terms(prior)
    prior.set_noise(prior.normal(np.log(0.35), 0.8), prior.normal(0.45, 0.25))
    return prior


def sparse_prior(input_map: InputMap) -> Hyperprior:
    """A few columns matter far more than the rest, and they interact."""
    prior = Hyperprior()
    relevance = _relevance(prior, input_map, 1.5)
    prior.add_term("matern32", "points", relevance + prior.normal(np.log(1.15), 0.7), prior.normal(0, 1.5))
    prior.add_term(LINEAR, "points", relevance, prior.normal(np.log(0.1), 1.5))
    prior.add_term(LINEAR, "bumps", relevance.outer(np.ones(BUMPS)), prior.normal(np.log(0.1), 1.5))
    input_map.levels.add_terms(prior)
    prior.set_noise(prior.normal(np.log(0.03), 2), prior.normal(0.3, 0.5))
    return prior


def smooth_prior(input_map: InputMap, *, in_logs: bool = False) -> Hyperprior:
    """An analytic function of a few columns together, plus one of each column alone, with next to no noise."""
    prior, columns = Hyperprior(), len(input_map.low)
    points, polynomials = ("logs", "log polynomials") if in_logs else ("points", "polynomials")
    relevance = prior.normal(0, 1.5, columns)
    prior.add_term("squared_exponential", points, relevance + prior.normal(0, 0.7), prior.normal(0, 2))
    prior.add_term(LINEAR, points, Affine.constant(np.zeros(columns)), prior.normal(np.log(0.3), 1.5))
    # An analytic function's Legendre coefficients fall geometrically. Each column has its own size and ratio.
    sizes = relevance.outer(0.5) + prior.normal(0, 1, columns)
    decays = prior.normal(0, 0.5, columns) + prior.normal(-0.8, 0.3)
    scales = sizes.outer(np.ones(DEGREE)) + decays.outer(np.arange(DEGREE) - 1)
    prior.add_term(LINEAR, polynomials, scales, prior.normal(np.log(0.1), 2))
    input_map.levels.add_terms(prior)
    prior.set_noise(prior.normal(np.log(1e-3), 3), Affine.constant(0))
    return prior


def _relevance(prior: Hyperprior, input_map: InputMap, spread: float) -> Affine:
    """The logarithm of a factor on each column, which all terms share."""
    centres = np.where(input_map.is_binary, np.log(_CATEGORY_DISTANCE / (input_map.high - input_map.low)), 0)
    return prior.normal(centres, spread, len(centres))
