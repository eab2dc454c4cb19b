"""What a row's label is worth to a search: its expected improvement, times its chance of meeting the specs.

Each row that a batch takes is believed to come out as predicted. That lowers the doubt on rows like it, and it may
become the row to beat. Both keep a batch from being spent on one spot.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from frugalfit.arrays import Block, Floats, Mask
from frugalfit.fitting.objective import Objective
from frugalfit.goals.ranking import PoolPosterior
from frugalfit.goals.repeats import Keys, after_a_repeat, repeats_agree, setting_keys
from frugalfit.goals.rounds import MOST_TAKEN, BatchAcquisition
from frugalfit.inference.distribution import KrigingBeliever, PredictiveDistribution
from frugalfit.inference.marginals import Marginals
from frugalfit.inference.spec import Spec

# Improvement is counted from this quantile of the labels. Their very best may be luck, and users want several good rows.
_INCUMBENT_QUANTILE = 0.9


@dataclass(frozen=True)
class BelievedRows:
    """What is believed of some rows. The mappings are by target."""

    keys: Keys
    known: Floats | None
    labels: Mapping[int, Marginals]
    doubt_shares: Mapping[int, Floats]
    """The share of each label's variance that is not noise. In `of_rows`, it is worked out only for repeats."""
    taken: Sequence[int] = ()
    """The places of those that the batch has taken so far."""
    taken_chances: Floats = field(default_factory=lambda: np.empty(0))
    """Each one's chance of meeting the specs when it was taken."""

    def after_a_repeat(self) -> dict[int, Marginals]:
        return {k: after_a_repeat(labels, self.doubt_shares[k]) for k, labels in self.labels.items()}


@dataclass(frozen=True)
class Improvement(ABC):
    """A search's acquisition for any encoded rows. `known` is their value to optimise, if that needs no label."""

    posterior: PoolPosterior
    specs: Sequence[Spec]
    sign: int
    observed: Floats
    """The signed value of each row of the sample, or -inf if it has no label or misses a spec."""

    def of_rows(self, rows: Block, known: Floats | None) -> Floats:
        """Return each row's log acquisition, if it were the only one ordered."""
        keys, distributions = setting_keys(rows), self._distributions
        is_copy, shares = np.isin(keys, self._keys), {k: np.ones(len(keys)) for k in distributions}
        for k, distribution in distributions.items():
            shares[k][is_copy] = distribution.doubt_share(rows[np.flatnonzero(is_copy)])
        labels = {k: distribution.labels(rows) for k, distribution in distributions.items()}
        return self._log_acquisition(BelievedRows(keys, known, labels, shares), is_copy)

    def in_batch(self, rows: Block, known: Floats | None) -> BatchAcquisition:
        """Return the log acquisition of a shortlist as rows are taken from it."""
        believers = {k: self._believer(k, rows) for k in self._distributions}
        is_copy = np.isin(keys := setting_keys(rows), self._keys)
        places: list[int] = []
        chances: list[float] = []

        def after_taking(taken: int | None) -> Floats:
            if taken is not None:
                is_copy[keys == keys[taken]] = True
                places.append(taken)
                chances.append(self._chance({k: each.labels for k, each in believers.items()})[taken])
                for believer in believers.values():
                    believer.take(taken)
            labels = {k: each.labels for k, each in believers.items()}
            shares = {k: each.variances / each.label_variances for k, each in believers.items()}
            return self._log_acquisition(BelievedRows(keys, known, labels, shares, places, np.array(chances)), is_copy)

        return after_taking

    @property
    def _distributions(self) -> dict[int, PredictiveDistribution]:
        return {spec.target: self.posterior.distribution(spec.target) for spec in self.specs}

    def _believer(self, target: int, rows: Block) -> KrigingBeliever:
        return self._distributions[target].believer(rows, MOST_TAKEN)

    @abstractmethod
    def _of_new(self, rows: BelievedRows) -> Floats:
        """Return the log acquisition that the rows have if their settings are new."""

    @abstractmethod
    def _of_repeats(self, rows: BelievedRows) -> Floats:
        """Return the log acquisition that the rows have if their settings have been ordered before."""

    def _log_acquisition(self, rows: BelievedRows, is_copy: Mask) -> Floats:
        with np.errstate(divide="ignore"):
            if is_copy.sum() == len(rows.taken) or not self._may_repeat(rows.keys[list(rows.taken)]):
                return np.where(is_copy, -np.inf, self._of_new(rows))
            return np.where(is_copy, self._of_repeats(rows), self._of_new(rows))

    def _chance(self, marginals: Mapping[int, Marginals]) -> Floats:
        chances = np.ones(len(next(iter(marginals.values())).mean))
        for spec in self.specs:
            chances *= self.posterior.fit.spec_chance(spec, marginals[spec.target])
        return chances

    @cached_property
    def _passed(self) -> Mask:
        return np.isfinite(self.observed)

    @cached_property
    def _keys(self) -> Keys:
        return setting_keys(self.posterior.sample_rows)

    def _may_repeat(self, taken: Keys) -> bool:
        """A model takes any detail that it cannot follow for noise, so only repeats show that there is some.

        Until a setting has been measured twice, a batch has one repeat at most. If repeats have agreed, it has none.
        """
        fit = self.posterior.fit
        if len(set(self._keys[fit.has_label])) == fit.has_label.sum():
            return len(set(taken) - set(self._keys[fit.has_label])) == len(taken)
        # A yes or no, or a label beyond a limit, often comes out the same in spite of noise.
        exact = [np.where(fit.target_sides(k), np.nan, fit.target_values(k)) for k in self._distributions]
        return fit.options.loss.is_binary or not all(repeats_agree(self._keys, labels) for labels in exact)


@dataclass(frozen=True)
class TargetImprovement(Improvement):
    """The expected improvement of a target's label (Jones, Schonlau and Welch, 1998)."""

    target: int

    @property
    def _distributions(self) -> dict[int, PredictiveDistribution]:
        own = self._objective.distribution if self._objective else self.posterior.distribution(self.target)
        return super()._distributions | {self.target: own}

    @property
    def _objective(self) -> Objective | None:
        """A spec is on the labels as they are, so a target that has one keeps its own distribution."""
        has_spec = any(spec.target == self.target for spec in self.specs)
        return None if has_spec else self.posterior.fit.objective(self.target, self.sign)

    def _of_new(self, rows: BelievedRows) -> Floats:
        labels, log_chances = rows.labels[self.target], np.log(self._chance(rows.labels))
        if not self._passed.any():
            return log_chances
        if self.posterior.fit.options.loss.is_binary:
            # Nothing beats a yes, but users want several. From half way, the improvement is half the chance of one.
            return log_chances + labels.log_expected_improvement(0.5, self.sign)
        believed = self.sign * labels.mean[list(rows.taken)]
        incumbent = believed.max(where=rows.taken_chances > 0.5, initial=self._incumbent)
        return log_chances + self._log_gain(rows, incumbent)

    def _log_gain(self, rows: BelievedRows, incumbent: float) -> Floats:
        """Return the logarithm of each row's expected improvement over a signed value."""
        return rows.labels[self.target].log_expected_improvement(self.sign * incumbent, self.sign)

    def _of_repeats(self, rows: BelievedRows) -> Floats:
        """A repeat gains only as far as it may change which setting is best. This is the knowledge gradient."""
        after = rows.after_a_repeat()
        if not self._passed.any():
            return np.log(self._chance(after))
        (best, second), best_key = self._leaders
        gaps = np.abs(self._utility(after[self.target].mean) - np.where(rows.keys == best_key, second, best))
        return np.log(self._chance(rows.labels)) + replace(after[self.target], mean=-gaps).log_expected_improvement(0)

    def _utility(self, values: Floats) -> Floats:
        """Turn values of the target into numbers like those `observed`, of which the highest is the best."""
        return self.sign * values

    @cached_property
    def _incumbent(self) -> float:
        values = self.sign * self._objective.labels if self._objective else self.observed
        return float(np.quantile(values[self._passed], _INCUMBENT_QUANTILE))

    @cached_property
    def _leaders(self) -> tuple[Floats, Keys]:
        """The signed expected values of the best setting that has passed and of the next best, and the best one's key."""
        means = self._utility(self._distributions[self.target].predictor.mean(self.posterior.sample_rows))
        first = np.where(self._passed, means, -np.inf).argmax()
        second = means.max(where=self._passed & (self._keys != self._keys[first]), initial=means.min())
        return np.array([means[first], second]), self._keys[[first]]


@dataclass(frozen=True)
class KnownImprovement(Improvement):
    """By how much a known value, such as a price, beats that of the best ordered row that truly meets the specs."""

    def _of_new(self, rows: BelievedRows) -> Floats:
        return np.log(self._chance(rows.labels) * self._gains(rows))

    def _of_repeats(self, rows: BelievedRows) -> Floats:
        """A repeat gains only as far as it may turn a pass into a failure, or a failure into a pass."""
        chances = self._chance(rows.after_a_repeat())
        return np.log(np.minimum(chances, 1 - chances) * self._gains(rows))

    def _gains(self, rows: BelievedRows) -> Floats:
        """Return by how much each value is expected to beat the incumbent's. They are all 1 until a row has passed.

        A row that was seen to pass may have been lucky, and one that was just taken may fail. So each is the incumbent
        with some chance. A value's gain is the integral, up to that value, of the chance that the incumbent lies lower.
        """
        if rows.known is None or not self._passed.any():
            return np.ones(len(rows.keys))
        values, seen = self.sign * rows.known, self.observed[self._passed]
        rivals = np.r_[seen, np.maximum(values[list(rows.taken)], seen.min())]
        order, chances = np.argsort(rivals, kind="stable"), np.r_[self._measured_chances, rows.taken_chances]
        none_above_passes = np.cumprod(1 - chances[order[:0:-1]])[::-1]
        areas = np.r_[0, np.cumsum(np.diff(rivals[order]) * none_above_passes)]
        return np.interp(values, rivals[order], areas) + np.maximum(values - rivals.max(), 0)

    @cached_property
    def _measured_chances(self) -> Floats:
        return self._chance({spec.target: self.posterior.measured(spec.target) for spec in self.specs})[self._passed]
