"""Transformations of the labels, under which a Gaussian process may fit them better (Snelson and others, 2003)."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import boxcox, expit, inv_boxcox, logit

from frugalfit.arrays import Floats
from frugalfit.limits import MAX_LABEL

# Gauss-Hermite quadrature with nine nodes gives a normal variable's moments exactly up to the 17th.
NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(9)
NODE_WEIGHTS /= NODE_WEIGHTS.sum()
# Tukey's ladder of powers. The power 1 is the identity, which is always tried.
_POWERS = (-2, -1, -0.5, 0, 0.5, 2)
# The inverse follows its curve to this factor beyond the labels, and then its tangent, so that it cannot explode.
_REACH = 1.5


@dataclass(frozen=True)
class Warp:
    """A map from labels to the scale of the process: latent = (f((label - origin) / unit) - centre) / scale."""

    function: Literal["identity", "box-cox", "logit"]
    origin: float = 0.0
    unit: float = 1.0
    power: float = 1.0
    reach: tuple[float, float] = (0.0, 0.0)
    """The arguments of Box and Cox's function between which it is followed."""
    centre: float = 0.0
    scale: float = 1.0

    def standardising(self, labels: Floats, reach: tuple[float, float] | None = None) -> "Warp":
        """Return the same function, scaled to give these labels mean 0 and variance 1.

        Unless a `reach` is given, Box and Cox's curve is followed to a little beyond the labels.
        """
        arguments = (labels - self.origin) / self.unit
        warp = replace(self, reach=reach or (float(arguments.min() / _REACH), float(arguments.max() * _REACH)))
        values = warp._function(labels)
        return replace(warp, centre=float(values.mean()), scale=float(values.std()) or 1.0)

    def latent(self, labels: Floats) -> Floats:
        return (self._function(labels) - self.centre) / self.scale

    def log_jacobian(self, labels: Floats) -> float:
        """Return the sum of log |d latent / d label|, which makes likelihoods comparable between warps."""
        t = (labels - self.origin) / self.unit
        total = -len(labels) * np.log(abs(self.unit) * self.scale)
        if self.function == "box-cox":
            total += (self.power - 1) * np.log(t.clip(*self.reach)).sum()
        elif self.function == "logit":
            total -= np.log(t * (1 - t)).sum()
        return float(total)

    def moments(self, mean: Floats, variance: Floats | float) -> tuple[Floats, Floats]:
        """Return the mean and variance of a label whose latent value is normal, by Gauss-Hermite quadrature."""
        if self.function == "identity":
            return self._label(mean), np.broadcast_to(variance * (self.scale * self.unit) ** 2, mean.shape)
        labels = self._label(mean[:, None] + np.sqrt(np.reshape(variance, (-1, 1))) * NODES)
        expected = labels @ NODE_WEIGHTS
        return expected, (labels - expected[:, None]) ** 2 @ NODE_WEIGHTS

    def _function(self, labels: Floats) -> Floats:
        t = (labels - self.origin) / self.unit
        if self.function == "box-cox":
            within = t.clip(*self.reach)
            return boxcox(within, self.power) + (t - within) * within ** (self.power - 1)
        return logit(t) if self.function == "logit" else t

    def _label(self, latent: Floats) -> Floats:
        t = self.centre + self.scale * latent
        if self.function == "box-cox":
            within = np.clip(t, *boxcox(self.reach, self.power))
            curve = inv_boxcox(within, self.power)
            t = np.maximum(curve + (t - within) * curve ** (1 - self.power), 0)
        elif self.function == "logit":
            t = expit(t)
        return self.origin + self.unit * t


def candidate_warps(labels: Floats, limits: tuple[float, float]) -> list[Warp]:
    """Return the identity, and then the warps that these labels admit. A finite range of `limits` admits a logit."""
    warps, deviation = [Warp("identity")], float(labels.std())
    least, most = float(labels.min()), float(labels.max())
    if least > 0 or most < 0:
        warps += [Warp("box-cox", 0.0, float(np.median(labels)), power) for power in _POWERS]
    if least <= 0 or least > deviation:
        # Zero is of no use as an origin, so one is put just below the labels.
        origins = [least - gap * deviation for gap in (0.1, 0.5)]
        warps += [Warp("box-cox", origin, deviation, 0) for origin in origins if origin < least]
    if limits[1] - limits[0] <= MAX_LABEL:
        low, high = min(limits[0], least), max(limits[1], most)
        warps += [Warp("logit", low - gap * (high - low), (1 + 2 * gap) * (high - low)) for gap in (0.01, 0.1)]
    # A negative power of a label that is next to 0, as in the tail of a peak, may overflow. Such a warp is left out.
    with np.errstate(over="ignore", invalid="ignore"):
        identity, *others = (warp.standardising(labels) for warp in warps)
    return [identity, *(warp for warp in others if np.isfinite(warp.scale))]
