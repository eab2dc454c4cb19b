"""Hypervolume, which says in one number how good a set of rows is on several goals at once.

A row's *utility* on a goal is its value, signed so that more is better. `UtilityScale` turns utilities into positive
coordinates, in which each row spans a box from the origin. The hypervolume of some rows is that of their boxes' union.
Arrays of utilities and of coordinates have the goals along their last axis.
"""

from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Floats, Mask

# The whole stretch below a typical row counts as much as this share of the mean lead that the better rows have over it.
# On three real screens, 0.1 and 1 did as well, to within the noise of eight runs each.
_WORSE_SIDE = 0.3
# So many rays are followed in each draw. A round's cost grows in step with them.
_RAYS = 8


def is_on_front(utilities: Floats) -> Mask:
    """Mark the rows that no other row beats on one goal while it is as good on the rest. Of equal rows, one is marked."""
    import moocore

    return np.asarray(moocore.is_nondominated(utilities, maximise=True)) if len(utilities) else np.zeros(0, bool)


def hypervolume(coordinates: Floats) -> float:
    import moocore

    origin = np.zeros(coordinates.shape[1])
    return float(moocore.hypervolume(coordinates, ref=origin, maximise=True)) if len(coordinates) else 0.0


@dataclass(frozen=True)
class UtilityScale:
    """A scale for each goal that the pool itself sets, so that users need give no reference point and no weights.

    Above the median a coordinate grows in step with the utility. Below it, the coordinate fades towards 0 and never
    reaches it. So a row that is poor on one goal counts for little, and yet a front is found where goals conflict so
    much that no row beats the median on all of them. No coordinate depends on a goal's units.
    """

    median: Floats
    mean_lead: Floats
    """How far the utilities above the median lie from it on average."""
    mean_lag: Floats

    @classmethod
    def of(cls, utilities: Floats) -> "UtilityScale":
        """Take the scale from some rows' utilities, with shape (rows, goals)."""
        gaps = utilities - (median := np.median(utilities, axis=0))
        lead, lag = (side.clip(0).sum(axis=0) / np.maximum((side > 0).sum(axis=0), 1) for side in (gaps, -gaps))
        either = np.where(lead + lag > 0, lead + lag, 1)
        return cls(median, np.where(lead > 0, lead, either), np.where(lag > 0, lag, either))

    def coordinates(self, utilities: Floats) -> Floats:
        gaps = utilities - self.median
        return np.maximum(gaps, 0) / self.mean_lead + _WORSE_SIDE * np.exp(np.minimum(gaps, 0) / self.mean_lag)


class HypervolumeGain:
    """What rows would add to the hypervolume of those taken so far, on average over draws of all their coordinates.

    A ray from the origin along the unit vector w leaves the box of a row y at the distance min_k y_k / w_k. With K
    goals, the hypervolume is a constant times the mean over rays of the K-th power of the farthest such distance (Zhang
    and Golovin, 2020). That power is here a row's *reach*. Each draw has a few rays of its own, so one mean serves for both
    draws and rays, and the cost is linear in the rows and in the goals. Exact volumes would take a call for each row in
    each draw.
    """

    def __init__(self, draws: int, goals: int, rng: np.random.Generator) -> None:
        rays = np.abs(rng.standard_normal((goals, _RAYS, draws)))
        self._inverse_rays = (np.linalg.norm(rays, axis=0) / rays).astype(np.float32)
        self._farthest = np.zeros(_RAYS * draws, np.float32)

    def reach(self, coordinates: Floats) -> Floats:
        """From coordinates of shape (rows, draws, goals), return each row's reach along each ray."""
        by_goal = np.ascontiguousarray(np.moveaxis(coordinates, -1, 0), np.float32)[:, :, None, :]
        distances = by_goal[0] * self._inverse_rays[0]
        for own, inverse in zip(by_goal[1:], self._inverse_rays[1:], strict=True):
            np.minimum(distances, own * inverse, out=distances)
        return distances.reshape(len(coordinates), len(self._farthest)) ** len(by_goal)

    def take(self, reach: Floats) -> None:
        """Count some rows among those taken."""
        self._farthest = np.maximum(self._farthest, reach.max(axis=0, initial=0))

    def log_gain(self, reach: Floats, chances: Floats) -> Floats:
        """Return the logarithm of each row's expected gain, up to a constant.

        A row that gains in no draw gets a value far below any gain, which rises as it comes near to one and with its
        chance of meeting the specs. So rounds still aim well when the draws are too few to show what is left to gain.
        """
        excess = reach - self._farthest
        nearest = excess.max(axis=1).astype(float) / max(float(self._farthest.mean()), 1e-300)
        gain = np.maximum(excess, 0, out=excess).mean(axis=1).astype(float)
        with np.errstate(divide="ignore"):
            return np.log(gain + float(np.finfo(np.float32).tiny) * chances / (1 - np.minimum(nearest, 0)) ** 2)
