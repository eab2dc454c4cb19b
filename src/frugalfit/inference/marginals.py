"""The predictive distribution of some rows, each row by itself. Every interval and every chance is read from here."""

from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.inference.scores import ScoreDistribution


@dataclass(frozen=True, eq=False)
class Marginals:
    """For each row, the distribution of mean + spread * score, cut off at the ends of the labels' range.

    No label has shown where values lie beyond a detection limit. So the chance to lie there is split evenly between the
    two ends of that stretch, and no statement that cuts the stretch can be sure.
    """

    mean: Floats
    """The prediction, with one entry for each row."""
    spread: Floats
    """The model's own standard deviation, before calibration. `std` is the calibrated one."""
    scores: ScoreDistribution
    ends: tuple[float, float] = (-np.inf, np.inf)
    """No value can pass these."""
    readable: tuple[float, float] = (np.nan, np.nan)
    """The detection limits, below and above which nothing could be read, with NaN for a side that has none."""
    is_calibrated: bool = True
    """If not, no held-out error vouches for the spreads. Chances then rest on the model alone, and intervals are open."""

    @property
    def std(self) -> Floats:
        """The root mean square distance from the prediction, with no regard to the range."""
        return self.spread * self.scores.root_mean_square

    def cdf(self, limit: float, *, strict: bool = False) -> Floats:
        """Return each row's chance to be at most the limit, or with `strict` less than it."""
        (floor, ceiling), (least, most) = self.ends, self.readable
        if limit <= floor and (strict or limit < floor or np.isinf(limit)):
            return np.zeros(len(self.mean))
        if limit >= ceiling and (not strict or limit > ceiling or np.isinf(limit)):
            return np.ones(len(self.mean))
        if limit < least:
            return self._uncut_cdf(least, strict=True) / 2
        if limit > most:
            return (1 + self._uncut_cdf(most)) / 2
        return self._uncut_cdf(limit, strict=strict)

    def chance(self, low: float, high: float, strict: tuple[bool, bool] = (False, False)) -> Floats:
        """Return each row's chance to lie from `low` to `high`. Each end is included, unless it is `strict`."""
        (floor, ceiling), (least, most) = self.ends, self.readable
        up_to_high, short_of_low = self.cdf(high, strict=strict[1]), self.cdf(low, strict=not strict[0])
        # A window within an unreadable stretch cuts it too, so it is no surer to be missed than to be met.
        if floor < low and high < least:
            return up_to_high
        if most < low and high < ceiling:
            return 1 - short_of_low
        return np.maximum(up_to_high - short_of_low, 0)

    def quantile(self, level: float) -> Floats:
        """Return for each row the least value whose `cdf` reaches the level."""
        (floor, ceiling), (least, most) = self.ends, self.readable
        found = self.mean + self.spread * self.scores.quantile(level)
        if least > floor:
            end = np.where(level <= self.cdf(np.nextafter(least, floor)), floor, least)
            found = np.where(found < least, end, found)
        if most < ceiling:
            end = np.where(level > self.cdf(np.nextafter(most, ceiling)), ceiling, most)
            found = np.where(found > most, end, found)
        return found.clip(floor, ceiling)

    def interval(self, confidence: float) -> Floats:
        """Return limits of shape (rows, 2) that hold each row's prediction, and its value with at least that chance.

        They leave out equal chances on either side, unless a skewed distribution would then leave out the prediction.
        """
        (floor, ceiling), (least, most) = self.ends, self.readable
        if not self.is_calibrated:
            return np.tile(self.ends, (len(self.mean), 1))
        at_mean = float(self.scores.cdf(np.zeros(1))[0])
        start = np.clip((1 - confidence) / 2, at_mean - confidence, at_mean)
        first, last = self.scores.quantile(np.array([start, start + confidence]))
        low, high = self.mean + self.spread * min(first, 0), self.mean + self.spread * max(last, 0)
        # An end that falls in an unreadable stretch moves outward, to take in all of it.
        low = np.where(low < least, floor, np.fmin(low, most))
        high = np.where(high > most, ceiling, np.fmax(high, least))
        return np.c_[low, high].clip(floor, ceiling)

    def log_expected_improvement(self, incumbent: float, sign: int = 1) -> Floats:
        """Return log E max(sign * (value - incumbent), 0) for each row, with no regard to the range.

        The logarithm still tells rows apart where the improvement itself rounds to 0 (Ament and others, 2023).
        """
        with np.errstate(over="ignore"):
            gaps = np.nan_to_num(sign * (incumbent - self.mean) / self.spread)
        return np.log(self.spread) + (self.scores if sign > 0 else self.scores.mirrored).log_excess(gaps)

    def from_normal(self, deviates: Floats) -> Floats:
        """Turn standard normal draws of shape (rows, draws) into values. Past a detection limit they follow the model."""
        return (self.mean[:, None] + self.spread[:, None] * self.scores.from_normal(deviates)).clip(*self.ends)

    def _uncut_cdf(self, limit: float, *, strict: bool = False) -> Floats:
        # Where the model is exact, a limit that equals the prediction but for rounding counts as equal to it.
        rounding = (-2 if strict else 2) * np.spacing(np.abs(self.mean))
        with np.errstate(over="ignore"):
            return self.scores.cdf((limit - self.mean + rounding) / self.spread, strict=strict)


class YesOrNo(Marginals):
    """Labels that are 1 with the chance `mean`, and else 0."""

    @property
    def std(self) -> Floats:
        return np.sqrt(self.mean * (1 - self.mean))

    def cdf(self, limit: float, *, strict: bool = False) -> Floats:
        has_no, has_yes = (limit > 0, limit > 1) if strict else (limit >= 0, limit >= 1)
        return (1 - self.mean) * has_no + self.mean * has_yes

    def quantile(self, level: float) -> Floats:
        return (level > 1 - self.mean).astype(float)

    def interval(self, confidence: float) -> Floats:
        """Return the one outcome that has at least that chance, and else both."""
        if not self.is_calibrated:
            return super().interval(confidence)
        sure = max(confidence, 0.5)
        return np.c_[self.mean >= sure, self.mean > 1 - sure].astype(float)

    def log_expected_improvement(self, incumbent: float, sign: int = 1) -> Floats:
        from_no, from_yes = max(-sign * incumbent, 0), max(sign * (1 - incumbent), 0)
        return np.log(np.maximum((1 - self.mean) * from_no + self.mean * from_yes, 1e-300))

    def from_normal(self, deviates: Floats) -> Floats:
        return (ScoreDistribution.normal().cdf(deviates) > 1 - self.mean[:, None]).astype(float)
