"""What the flexible model expects before it sees a label: a noisy table, or a smooth simulator."""

import numpy as np

from frugalfit.gp.covariance import LINEAR
from frugalfit.gp.hyperprior import Affine, Hyperprior
from frugalfit.models.flexible.inputs import BUMPS, DEGREE


def rough_prior(columns: int) -> Hyperprior:
    """Matern terms on several views, and a straight and a curved effect of each column. All share its relevance."""
    prior = Hyperprior()
    relevance = prior.normal(0, 0.7, columns)
    for view in ("points", "decorrelated", "ranks"):
        prior.add_term("matern32", view, relevance + prior.normal(np.log(1.15), 0.7), prior.normal(np.log(0.17), 1.5))
    prior.add_term(LINEAR, "unskewed", relevance, prior.normal(np.log(0.5), 1.5))
    prior.add_term(LINEAR, "bumps", relevance.outer(np.ones(BUMPS)), prior.normal(np.log(0.2), 1.5))
    prior.add_term(LINEAR, "whitened", Affine.constant(np.zeros(columns)), prior.normal(np.log(0.1), 2))
    prior.set_noise(prior.normal(np.log(0.15), 1.2), prior.normal(0.3, 0.5))
    return prior


def smooth_prior(columns: int) -> Hyperprior:
    """An analytic function of a few columns together, plus one of each column alone, with next to no noise."""
    prior = Hyperprior()
    relevance = prior.normal(0, 1.5, columns)
    prior.add_term("squared_exponential", "points", relevance + prior.normal(0, 0.7), prior.normal(0, 2))
    prior.add_term(LINEAR, "points", Affine.constant(np.zeros(columns)), prior.normal(np.log(0.3), 1.5))
    # An analytic function's Legendre coefficients fall geometrically. Each column has its own size and ratio.
    sizes = relevance.outer(0.5) + prior.normal(0, 1, columns)
    decays = prior.normal(0, 0.5, columns) + prior.normal(-0.8, 0.3)
    scales = sizes.outer(np.ones(DEGREE)) + decays.outer(np.arange(DEGREE) - 1)
    prior.add_term(LINEAR, "polynomials", scales, prior.normal(np.log(0.1), 2))
    prior.set_noise(prior.normal(np.log(1e-3), 3), Affine.constant(0))
    return prior
