"""What each process expects before it sees a label. Every tuned prior stands in the table PRIORS.

A pair is the median of a positive quantity and the standard deviation of its logarithm. Labels have variance 1, and
typical rows lie 1 apart. The values are those that predicted best on public tables and simulators.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from frugalfit.geometry.inputs import DEGREE, KNOTS, InputMap, Inputs
from frugalfit.gp.covariance import LINEAR
from frugalfit.gp.hyperprior import Affine, Hyperprior

LogNormal: TypeAlias = tuple[float, float]
MATERN, GAUSSIAN = "matern32", "squared_exponential"


class TermPrior(NamedTuple):
    kernel: str
    view: str
    variance: LogNormal
    scale: LogNormal | None = None
    """The prior of one over the length scale, if it is learned."""
    by_column: bool = True
    """Whether each column's relevance scales it."""


class Prior(NamedTuple):
    terms: tuple[TermPrior, ...]
    relevance: float
    """The standard deviation of the logarithm of each column's relevance, which the terms share."""
    noise: LogNormal
    growth: tuple[float, float]
    """The mean and the standard deviation of the power of a row's leverage by which its noise grows."""
    steps: int
    """How often tuning may evaluate the likelihood. Stopping early regularises."""
    log_odds: float = 0.0
    """How much the flexible model favours it among equals."""


def _smooth(points: str, polynomials: str) -> Prior:
    terms = (
        TermPrior(GAUSSIAN, points, (1, 2), (1, 0.7)),
        TermPrior(LINEAR, points, (0.3, 1.5), by_column=False),
        TermPrior(LINEAR, polynomials, (0.1, 2)),
    )
    return Prior(terms, 1.5, (1e-3, 3), (0, 0), steps=40, log_odds=-3.2)


# fmt: off
PRIORS = {
    # Most tables: many columns matter somewhat.
    "rough": Prior((
        TermPrior(MATERN, "points", (0.25, 1.5), (1.15, 0.7)),
        TermPrior(MATERN, "decorrelated", (0.25, 1.5), (1.15, 0.7)),
        TermPrior(LINEAR, "points", (0.25, 1.5)),
        TermPrior(LINEAR, "radial", (0.2, 1.5)),
        TermPrior(LINEAR, "whitened", (0.1, 2), by_column=False),
    ), relevance=0.7, noise=(0.15, 1.2), growth=(0.3, 0.5), steps=10),
    # A few columns matter far more than the rest, and they interact. What extreme rows show is signal, not noise.
    "sparse": Prior((
        TermPrior(MATERN, "points", (1, 1.5), (1.15, 0.7)),
        TermPrior(MATERN, "points", (0.2, 2), (8, 0.7)),
        TermPrior(LINEAR, "points", (0.1, 1.5)),
        TermPrior(LINEAR, "radial", (0.1, 1.5)),
    ), relevance=1.5, noise=(0.03, 2), growth=(0, 0), steps=24, log_odds=-1.4),
    # Simulators: an analytic function with next to no noise, of the columns or of their logarithms.
    "smooth": _smooth("points", "polynomials"),
    "smooth in logs": _smooth("logs", "log polynomials"),
    # Labels beyond a limit are far from the others, and a plane that is right foretells them best.
    "plane": Prior((TermPrior(LINEAR, "points", (4, 1), by_column=False),), 0, (0.15, 2), (0, 0), steps=6),
    # The trend's surrogate.
    "surrogate": Prior((
        TermPrior(MATERN, "points", (0.25, 1.5), (1.15, 0.7)),
        TermPrior(MATERN, "ranks", (0.25, 1.5), (1.15, 0.7)),
        TermPrior(LINEAR, "points", (0.5, 1.5)),
        TermPrior(LINEAR, "radial", (0.1, 1.5)),
    ), relevance=0.9, noise=(0.1, 1.5), growth=(0.3, 0.5), steps=20),
    # What a model that is right leaves, scaled by its residuals, which are smaller than the noise.
    "noise": Prior((), relevance=0, noise=(1.5, 0.7), growth=(0, 0.3), steps=8),
    # Yes or no, and counts. Such labels say little each, so it leans towards effects of one column at a time.
    "outcomes": Prior((
        TermPrior(MATERN, "ranks", (0.1, 1)),
        TermPrior(LINEAR, "radial", (0.1, 1)),
        TermPrior(LINEAR, "points", (0.5, 1)),
        TermPrior(LINEAR, "ranks", (0.5, 1)),
        TermPrior(LINEAR, "whitened", (0.05, 1.5), by_column=False),
    ), relevance=0.7, noise=(1.35, 1), growth=(0, 0), steps=18),
}
_GROUP_EFFECT = TermPrior(GAUSSIAN, "group", (0.15, 2))
# Terms that every prior gains if the inputs have a view whose name starts so.
_OPTIONAL = (
    TermPrior(GAUSSIAN, "level", (0.15, 2)),
    _GROUP_EFFECT,
    TermPrior(LINEAR, "price", (0.01, 2)),
    TermPrior(LINEAR, "trend", (0.1, 2)),
    TermPrior(LINEAR, "tangent", (100, 0)),
)
# fmt: on
# The trend's held-out errors are linearised, and look a little better than they are.
TREND_LOG_ODDS = -1.3


class WidePrior(NamedTuple):
    """The prior for a wide pool, whose kernels come as matrices with only a variance to tune."""

    variance_spread: float
    """The standard deviation of the logarithm of each kernel's variance."""
    noise: LogNormal
    steps: int


# These are vague, since a spectrum may have next to no noise and a rating little else. They were not tuned.
WIDE = WidePrior(variance_spread=2, noise=(0.1, 3), steps=15)


def add_group_effect(prior: Hyperprior, inputs: Inputs) -> None:
    """Give each group of rows a random effect, as `hyperprior` does."""
    term, (median, spread) = _GROUP_EFFECT, _GROUP_EFFECT.variance
    scales = Affine.constant(np.zeros(inputs[term.view].shape[1]))
    prior.add_term(term.kernel, term.view, scales, prior.normal(np.log(median), spread))


def hyperprior(name: str, input_map: InputMap, inputs: Inputs, *, has_dispersion: bool = True) -> Hyperprior:
    """Build the prior of that name in PRIORS. Without `has_dispersion`, the likelihood alone sets the noise."""
    table, columns = PRIORS[name], len(input_map.low)
    prior = Hyperprior(table.steps)

    def log_normal(median: float, spread: float) -> Affine:
        return prior.normal(np.log(median), spread)

    relevance = prior.normal(0, table.relevance, columns)
    optional = [
        term._replace(view=view, by_column=False) for term in _OPTIONAL for view in inputs if view.startswith(term.view)
    ]
    for term in (*table.terms, *optional):
        if not term.by_column:
            scales = Affine.constant(np.zeros(inputs[term.view].shape[1]))
        elif term.view.endswith("polynomials"):
            # An analytic function's Legendre coefficients fall geometrically. Each column has its own size and ratio.
            sizes = relevance.outer(0.5) + prior.normal(0, 1, columns)
            decays = prior.normal(0, 0.5, columns) + prior.normal(-0.8, 0.3)
            scales = sizes.outer(np.ones(DEGREE)) + decays.outer(np.arange(DEGREE) - 1)
        else:
            scales = relevance.outer(np.ones(KNOTS)) if term.view == "radial" else relevance
        scales = scales + log_normal(*term.scale) if term.scale else scales
        prior.add_term(term.kernel, term.view, scales, log_normal(*term.variance))
    prior.set_noise(log_normal(*table.noise) if has_dispersion else Affine.constant(0), prior.normal(*table.growth))
    return prior
