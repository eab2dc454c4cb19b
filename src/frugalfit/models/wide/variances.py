"""How much of the labels' variance each block of columns explains, and which columns deserve a block of their own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from frugalfit.arrays import Block, Floats
from frugalfit.geometry.metric import Components
from frugalfit.geometry.wide import WideProfile
from frugalfit.gp.posterior import Posterior

_STEPS = 12
# The prior on each variance counts for this many coefficients.
_PRIOR_COUNT = 0.5
_MEAN_VARIANCE = 3.0
# The chance that some column stands out by luck alone.
_FALSE_ALARM = 0.1
_MOST_STANDOUTS, _LEAST_VARYING = 16, 0.25


def block_gram(block: Components, rows: Block, power: float) -> Floats:
    """The block's inner products between rows that are already corrected."""
    values = block.standardised(rows)
    base, extra = block.weighting(power)
    scores = values @ block.directions
    return base * (values @ values.T) + (scores * extra) @ scores.T


def learn_variances(grams: Sequence[Floats], priors: Floats, labels: Floats) -> tuple[Floats, Posterior]:
    """For labels of variance 1, by MacKay's fixed point: each variance is |coefficients|^2 / their effective number."""
    stacked, variances, noise = np.array(grams), priors, 0.5
    for _ in range(_STEPS):
        posterior = Posterior(np.tensordot(variances, stacked, 1) + _MEAN_VARIANCE, noise, labels)
        precision, dual = posterior.precision(), posterior.dual
        counts = variances * np.tensordot(stacked, precision, 2)
        squares = variances**2 * (stacked @ dual @ dual)
        variances = (_PRIOR_COUNT * priors + np.maximum(squares, 0)) / (_PRIOR_COUNT + np.maximum(counts, 0))
        noise = max(noise * (dual @ dual) / np.trace(precision), 1e-9 * variances.sum())
    return variances, posterior


def standout_columns(wide: WideProfile, rows: Block, labels: Floats) -> list[Components]:
    """Columns of a long block that explain far more than their share, such as a cheap score inside a plain array.

    They are found one at a time by the score test (x' alpha)^2 / x' C^-1 x, which is chi-squared under the model.
    """
    blocks = wide.components()
    searched = [
        own
        for own, block in zip(blocks, wide.blocks, strict=True)
        if block.kind in ("vector", "table") and len(block.columns) > 1
    ]
    if not searched:
        return []
    places = [(block, place) for block in searched for place in range(len(block.columns))]
    values = np.hstack([block.standardised(rows) for block in searched])
    grams = [block_gram(block, rows, 0) for block in blocks]
    found: list[Components] = []
    # A rare bit would take all the credit for the few labelled rows that have it, and misjudge the others that do.
    is_open = np.mean(values != np.median(values, axis=0), axis=0) >= _LEAST_VARYING
    while len(found) < min(_MOST_STANDOUTS, len(labels) // 8):
        _, posterior = learn_variances(grams, prior_variances(wide, len(found)), labels)
        information = np.sum(posterior.whiten(values.T) ** 2, axis=1)
        scores = is_open * (posterior.dual @ values) ** 2 / np.maximum(information, 1e-300)
        if scores[best := int(scores.argmax())] < chdtri(1, _FALSE_ALARM / len(places)):
            break
        is_open[best] = False
        block, place = places[best]
        column = block.column(place)
        found.append(replace(column, scale=column.scale / values[:, best].std()))
        grams.append(block_gram(found[-1], rows, 0))
    return found


def prior_variances(wide: WideProfile, standouts: int) -> Floats:
    """Half of the labels' variance is taken to be signal."""
    return np.r_[wide.shares, np.full(standouts, 0.2)] / 2
