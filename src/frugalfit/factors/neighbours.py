"""Allowed settings near given ones, for a search to choose from."""

from dataclasses import replace

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.factors.factor import Factor
from frugalfit.factors.layout import Layout
from frugalfit.factors.space import Space

# A move changes this share of the factors, so that a factor which is best at an end of its range can stay there.
_MOVED_SHARE = 0.7
# A factor with no step keeps this many digits of its range, which is one more than in a fixed pool.
_DIGITS = 4
# Points that are still outside after this many sweeps of projections are dropped.
_SWEEPS = 25


class Neighbours(Layout):
    """Makes random moves within a space. A move that would leave it ends on its boundary, where the best often lies."""

    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        super().__init__([replace(factor, digits=_DIGITS) for factor in space.factors], space.constraints, rng)

    def around(self, centres: Floats, count: int, shortest: float, longest: float) -> Floats:
        """Return up to `count` allowed points near the centres, which need not be allowed themselves.

        Each move is normal. Its scale, as a share of the ranges, is log-uniform from `shortest` to `longest`.
        """
        points = centres[np.arange(count) % len(centres)]
        scales = shortest * (longest / shortest) ** self.rng.random(count)
        for j, factor in enumerate(self.factors):
            points[:, j] = self._moved(factor, points[:, j], scales * (self.rng.random(count) < _MOVED_SHARE))
        for j in self.independent:
            points[:, j] = self.factors[j].snap(points[:, j])
        if self.region is None:
            return points
        points[:, self.constrained], is_found = self.region.rounded(self._projected(points[:, self.constrained]))
        return points[is_found]

    def _moved(self, factor: Factor, values: Floats, scales: Floats) -> Floats:
        """Move one factor's values by random amounts of these `scales`. A level of text changes with that chance instead."""
        count = len(values)
        if factor.labels:
            is_changed = np.isnan(values) | (self.rng.random(count) < scales)
            return np.where(is_changed, factor.from_unit(self.rng.random(count)), values)
        values, steps = values.clip(factor.low, factor.high), scales * self.rng.standard_normal(count)
        low, high = factor.low, factor.high
        moved = values * (high / low) ** steps if factor.log else values + steps * (high - low)
        if factor.is_discrete:
            # Without this jitter, a move that is short beside the steps would always be rounded back.
            moved += (scales > 0) * factor.spacing(values) * self.rng.uniform(-0.6, 0.6, count)
        return moved.clip(low, high)

    def _projected(self, points: Floats) -> Floats:
        """Move points into the region, by projecting them in turn onto each constraint and onto the ranges."""
        assert self.region is not None
        low, high = np.array([[factor.low, factor.high] for factor in self.region.factors]).T
        for _ in range(_SWEEPS):
            for constraint in self.region.constraints:
                excess = points @ constraint.weights - constraint.bound
                excess = excess if constraint.relation == "=" else excess.clip(min=0)
                # Distances are measured in shares of the ranges, and a factor that is at an end stays there if it can.
                direction = constraint.weights * (high - low) ** 2
                direction = direction * np.where((points == low) | (points == high), 1e-3, 1)
                length = np.maximum(direction @ constraint.weights, np.finfo(float).tiny)
                points = (points - excess[:, None] * (direction / length[:, None])).clip(low, high)
        return points
