"""Limits for the true values of measured rows, which allow for how little a few labels say of the size of the noise.

A measured row's true value is its label less the noise, so its limits rest on the noise variance. A tuned model takes
some of the noise for signal, and its own estimate of that variance is then too low. The limits therefore use the
variance's posterior mean, given the residuals and the degrees of freedom that fitting and tuning have left to them.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax, stdtrit

from frugalfit.arrays import Floats, WithGaps
from frugalfit.inference.marginals import Marginals
from frugalfit.inference.scores import LEVELS, ScoreDistribution
from frugalfit.models.validation import HeldOut

# The quadrature has so many nodes. They start where the likelihood's factor exp(-Q / 2 λ) is exp(-this) or less.
_NODES, _NEGLIGIBLE = 1000, 20


@dataclass(frozen=True, eq=False, kw_only=True)
class MeasuredValues(Marginals):
    """True values whose `interval` allows for doubt about the noise. Chances and draws take the noise as it was fitted."""

    noise_factor: float
    """The expected noise variance, as a multiple of the fitted one."""
    count: int
    """How many labels that rests on."""

    def interval(self, confidence: float) -> Floats:
        """Return limits that hold both the usual ones, whose scores know of heavy tails, and those for the expected noise."""
        # The factor comes from the held-out errors already, so their scores must not scale the spread a second time.
        scores = ScoreDistribution(stdtrit(self.count, LEVELS))
        rescaled = replace(self, spread=self.spread * np.sqrt(self.noise_factor), scores=scores)
        lows, highs = np.transpose([Marginals.interval(each, confidence) for each in (self, rescaled)])
        return np.c_[lows.min(axis=1), highs.max(axis=1)]


def with_uncertain_noise(values: Marginals, labels: WithGaps, held_out: HeldOut, noise: Floats) -> Marginals:
    """Let the limits of measured rows' `values` allow for doubt about `noise`, which is each row's fitted variance.

    They are returned as they are if the labels leave no residual to judge the noise by.
    """
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        squares = ((labels - held_out.mean) / held_out.spread) ** 2
        shares = np.minimum(noise / held_out.spread**2, 1)
    tested = np.isfinite(squares * shares)
    if not shares[tested] @ squares[tested] > 0:
        return values
    factor = noise_factor(squares[tested], shares[tested], held_out.optimism)
    return MeasuredValues(**vars(values), noise_factor=factor, count=int(tested.sum()))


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
