"""The true values of measured rows, with an allowance for how little a few labels say of the size of the noise.

A measured row's true value is its label less the noise, so its limits rest on the noise variance. A tuned model takes
some of the noise for signal, and its own estimate of that variance is then too low. The limits therefore use the
variance's posterior mean, given the residuals and the degrees of freedom that fitting and tuning have left to them.
"""

from dataclasses import replace

import numpy as np
from scipy.special import softmax, stdtrit

from frugalfit.arrays import Floats, WithGaps
from frugalfit.inference.marginals import Marginals
from frugalfit.inference.scores import LEVELS, ScoreDistribution
from frugalfit.models.validation import HeldOut

# The quadrature has so many nodes. They start where the likelihood's factor exp(-Q / 2 λ) is exp(-this) or less.
_NODES, _NEGLIGIBLE = 1000, 20


def with_uncertain_noise(values: Marginals, labels: WithGaps, held_out: HeldOut, noise: Floats) -> Marginals:
    """Widen the distribution of measured rows' `values` to allow for doubt about `noise`, which is each row's fitted variance.

    They are returned as they are if the labels leave no residual to judge the noise by.
    """
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        squares = ((labels - held_out.mean) / held_out.spread) ** 2
        shares = np.minimum(noise / held_out.spread**2, 1)
    tested = np.isfinite(squares * shares)
    if not shares[tested] @ squares[tested] > 0:
        return values
    factor = noise_factor(squares[tested], shares[tested], held_out.optimism)
    # The factor comes from the held-out errors already, so it scales Student's quantiles and not those errors' own.
    # The errors' own know of heavy tails, so at each level the quantile that lies farther out is kept.
    usual, rescaled = values.scores.quantiles, np.sqrt(factor) * stdtrit(tested.sum(), LEVELS)
    quantiles = np.where(LEVELS < 0.5, np.minimum(usual, rescaled), np.maximum(usual, rescaled))
    return replace(values, scores=ScoreDistribution(quantiles))


def noise_factor(squares: Floats, shares: Floats, optimism: float) -> float:
    """Return the posterior mean of λ, the ratio of the true noise variance to the fitted one.

    `squares` are the squared held-out errors over their variances, and `shares` the noise's share of those variances.
    In units of the fitted noise, the residual sum of squares is Q = Σ share * square. It has Σ share degrees of freedom,
    less one for each setting that `optimism` charges for. With Jeffreys's prior, log λ then has the density
    λ^(-freedom / 2) exp(-Q / 2 λ). That is cut off where noise would explain the whole of a fresh error.
    """
    residual = shares @ squares
    freedom = max(shares.sum() - len(shares) * np.log(optimism), 0)
    most = optimism**2 * squares.sum() / shares.sum()
    factors = np.geomspace(min(most, residual / (freedom + 1)) / (2 * _NEGLIGIBLE), most, _NODES)
    return float(factors @ softmax(-freedom / 2 * np.log(factors) - residual / (2 * factors)))
