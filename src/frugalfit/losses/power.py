"""The l_p loss."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.losses.loss import Loss


def norm(values: Floats, p: float) -> float:
    """Return the l_p norm of the values. They are scaled first, so that a high power cannot overflow."""
    peak = np.abs(values).max(initial=0)
    return float(peak * np.sum(np.abs(values / peak) ** p) ** (1 / p)) if peak else 0.0


@dataclass(frozen=True)
class PowerLoss(Loss):
    """The loss |r|^p / p for r = residual / unit, smoothed to (r^2 + smoothing^2)^(p/2) / p.

    For p < 2 the derivatives are defined at r = 0 only if `smoothing` is positive.
    """

    name = "power"
    p: float = 2.0
    unit: float = 1.0
    smoothing: float = 0.0

    @property
    def has_kink(self) -> bool:
        """Whether the second derivative is unbounded at 0."""
        return self.p < 2

    @property
    def elicits_mean(self) -> bool:
        return self.p == 2

    def smoothed(self, smoothing: float) -> Self:
        return replace(self, smoothing=smoothing) if self.has_kink else self

    def value(self, residuals: Floats, means: Any = None) -> Floats:
        return self._squares(residuals) ** (self.p / 2) / self.p

    def gradient(self, residuals: Floats, means: Any = None) -> Floats:
        r = residuals / self.unit
        return r if self.p == 2 else r * self._squares(residuals) ** (self.p / 2 - 1)

    def curvature(self, residuals: Floats, means: Any = None) -> Floats:
        p, r = self.p, residuals / self.unit
        if self.has_kink:
            return self._squares(residuals) ** (p / 2 - 2) * ((p - 1) * r * r + self.smoothing**2)
        curvature = (p - 1) * np.abs(r) ** (p - 2)
        return curvature + 1e-14 * curvature.max()

    def expected_curvature(self, residuals: Floats, means: Floats, weights: Floats, rank: int) -> Floats:
        if self.p == 2 or not residuals.any():
            return np.ones(len(residuals))
        if not self.has_kink:
            curvature = self.curvature(residuals)
            # A residual near 0 by luck would give its row no curvature. By rule of thumb, a fifth of the mean is added.
            return 0.8 * curvature + 0.2 * np.average(curvature, weights=weights)
        # For p < 2 the expected curvature depends on the residuals' density at 0, so it is estimated as a density is,
        # with a bandwidth that falls as the cube root of the labels. The fit itself pulls `rank` residuals to 0. Those
        # say nothing of the density, and are moved out to the bandwidth.
        r = np.abs(residuals / self.unit)
        free = np.sort(r)[min(rank, len(r) - 1) :]
        bandwidth = max(np.median(free), 0.1 * free.mean(), 1e-9) * max((rank / len(r)) ** (1 / 3), 0.2)
        return PowerLoss(self.p, smoothing=bandwidth).curvature(np.maximum(r, bandwidth * (r < free[0])))

    def scaled_to(self, residuals: Floats, weights: Floats) -> Self:
        unit = norm(residuals * (weights / weights.sum()) ** (1 / self.p), self.p)
        return replace(self, unit=unit or 1.0).smoothed(1e-9)

    def _squares(self, residuals: Floats) -> Floats:
        r = residuals / self.unit
        return r * r + self.smoothing**2
