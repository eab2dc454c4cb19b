"""Each row's chance of meeting some specs, as the labels that were aimed at their limits bear it out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from frugalfit.arrays import Floats, Positions
from frugalfit.fitting import Fit
from frugalfit.goals.ranking import PoolPosterior, pool_prediction
from frugalfit.inference.conformal import Calibration
from frugalfit.inference.distribution import PredictiveDistribution
from frugalfit.inference.spec import Spec
from frugalfit.pool import Pool


class LimitPosterior(PoolPosterior):
    """A pool whose rows are judged by `near_limits`."""

    def distribution(self, target: int) -> PredictiveDistribution:
        return near_limits(self.fit, target)


def near_limits(fit: Fit, target: int) -> PredictiveDistribution:
    """Return a target's distribution, calibrated with the same weight on every held-out error.

    The usual weights make the errors stand for the whole pool, so an aimed row counts for almost nothing. But only the
    rows near a limit decide a share, and the aimed rows are the ones like those. They alone show a jump there, for one.
    """
    own = fit.target(target)
    usual, scores = own.distribution.calibration, own.held_out.scores(fit.target_labels(target))
    if not (len(usual.scores) and len(scores := scores[np.isfinite(scores)])):
        return own.distribution
    even = Calibration.of(scores, np.ones(len(scores)), usual.limits, binary=usual.binary)
    return replace(own.distribution, calibration=replace(usual, scores=even.scores, shares=even.shares))


def pass_chances(fit: Fit, pool: Pool, specs: Sequence[Spec], *, with_departures: bool = False) -> Floats:
    """Return the chance that each row of the fit's own pool passes. A measured label either does or does not.

    As in the draws, an exact model's rule is taken to hold, unless `with_departures`.
    """
    chances, every = np.ones(len(pool)), np.arange(len(pool))
    for spec in specs:
        distribution = near_limits(fit, spec.target)
        calibration = (distribution if with_departures else distribution.without_departures).calibration
        own = fit.spec_chance(spec, calibration.labels(pool_prediction(fit.target(spec.target).distribution, pool)))
        chances *= with_labels(fit, spec, every, own)
    return chances


def with_labels(fit: Fit, spec: Spec, positions: Positions, passes: Floats) -> Floats:
    """Overwrite what the model says of each measured row, among these sorted positions, with what its label shows."""
    labels, indices = fit.target_labels(spec.target), fit.sample.indices
    places = np.searchsorted(positions, indices).clip(max=len(positions) - 1)
    is_here = np.isfinite(labels) & (positions[places] == indices)
    passes.T[..., places[is_here]] = spec.is_met(labels[is_here])
    return passes
