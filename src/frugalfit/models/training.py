"""One target's usable labels, weighted to stand for the whole pool."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from frugalfit.arrays import Block, Floats, Mask, Positions
from frugalfit.geometry import PoolProfile
from frugalfit.losses import Link, Loss, norm
from frugalfit.models.sharing import ALONE, Tunings
from frugalfit.sampling.design import NON_ADAPTIVE, Choice
from frugalfit.sampling.selection import Selection
from frugalfit.solvers import Problem

# Labels whose range is at most this share of their size differ only by rounding.
_ROUNDING = 1e-14


@dataclass(frozen=True)
class TrainingSet:
    """One target's labels, with the rows, the weights and the model that they are to be fitted with."""

    sample: Selection
    profile: PoolProfile
    known: Mask
    """Which of the sample's rows have a label. Every other array has only those rows."""
    labels: Floats
    weights: Floats
    variances: Floats
    """With these v, sum v t^2 estimates the variance of sum weights * t, as in `Design`."""
    loss: Loss
    link: Link
    stated_range: tuple[float, float] = (-np.inf, np.inf)
    """The range that the user says every label lies in."""
    beyond: Floats | None = None
    """The least and the greatest value that each label may have, with shape (labels, 2). It is None if all are exact.
    """
    sides: Floats | None = None
    """The `censoring`, if `beyond` is given. That alone cannot show it, since ">0" may leave the whole range open."""
    is_completed: bool = False
    """Whether the censored labels have been replaced by their expected values. Until then, each is its limit."""
    asked: Mask | None = None
    """Which rows of the model's whole sample make up `sample`. It is None if all of them do."""
    tunings: Tunings = ALONE
    """The hyperparameters that this target may borrow from others that move with it."""

    def __post_init__(self) -> None:
        # Labels that differ only by rounding are equal: they give no scale, for a warp or for a limit.
        if len(self.labels) and 0 < np.ptp(self.labels) <= _ROUNDING * np.abs(self.labels).max():
            object.__setattr__(self, "labels", np.full(len(self.labels), np.median(self.labels)))

    @classmethod
    def of(
        cls,
        sample: Selection,
        profile: PoolProfile,
        labels: Floats,
        loss: Loss,
        link: Link,
        stated_range: tuple[float, float] = (-np.inf, np.inf),
        censoring: Floats | None = None,
        target: int | None = None,
    ) -> "TrainingSet":
        """`labels` has an entry for each row of the sample. With `target`, that target's own design is used if it has one."""
        asked = None
        if target is not None and target < len(sample.design.by_target):
            own = sample.design.by_target[target]
            asked, sample = own.asked, replace(sample, indices=sample.indices[own.asked], design=own.design)
            labels, censoring = labels[asked], None if censoring is None else censoring[asked]
        known, never_offered = ~np.isnan(labels), len(np.setdiff1d(sample.excluded, sample.indices))
        weights, variances = sample.design.given_labels(known, len(profile.pool), never_offered)
        beyond = sides = None
        if censoring is not None and censoring.any():
            low = np.where(censoring < 0, stated_range[0], labels)
            high = np.where(censoring > 0, stated_range[1], labels)
            beyond, sides = np.c_[low, high][known], np.where(low == high, 0.0, censoring)[known]
        return cls(
            sample,
            profile,
            known,
            labels[known],
            weights,
            variances,
            loss,
            link,
            stated_range,
            beyond,
            sides,
            asked=asked,
        )

    @property
    def label_range(self) -> tuple[float, float]:
        """The range that no label can leave, by the user's word or by the nature of the loss."""
        return _common(self.stated_range, self.loss.label_range)

    @property
    def prediction_range(self) -> tuple[float, float]:
        """The range that no prediction may leave. A side with no limit has a huge number."""
        return _common(self.stated_range, self.link.range)

    @property
    def has_limits(self) -> bool:
        """Whether some labels are still the limits that the true ones lie beyond."""
        return self.beyond is not None and not self.is_completed

    @property
    def censoring(self) -> Floats:
        """For each label, -1 if it lies below a limit, 1 if it lies above one, and 0 if it is exact."""
        return np.zeros(len(self.labels)) if self.beyond is None or self.sides is None else self.sides

    @property
    def unknown(self) -> Floats:
        """How far each true label may lie below and above its value here, with shape (labels, 2)."""
        return np.zeros((len(self.labels), 2)) if self.beyond is None else np.abs(self.beyond - self.labels[:, None])

    def without(self, places: Positions) -> "TrainingSet":
        """Return the training set that there would be if the labels at these places had failed."""
        labels = self.labels.copy()
        labels[places] = np.nan
        rest = TrainingSet.of(
            self.sample, self.profile, self.by_sample_row(labels), self.loss, self.link, self.stated_range
        )
        return replace(rest, tunings=self.tunings)

    def chosen(self, *choices: Choice) -> Mask:
        """Tell which labels' rows were chosen in one of these ways."""
        return self.sample.design.rows(*choices)[self.known]

    @cached_property
    def positions(self) -> Positions:
        return self.sample.indices[self.known]

    @cached_property
    def non_adaptive(self) -> Mask:
        return self.chosen(*NON_ADAPTIVE)

    def weights_with(self, *choices: Choice) -> Floats:
        """Return the weights, but with a typical non-adaptive row's weight for the rows that were chosen in these ways.

        Such rows stand for no others in a total, but they test a model as well as any row does.
        """
        typical = np.median(self.weights[self.non_adaptive]) if self.non_adaptive.any() else self.weights
        return np.where(self.chosen(*choices), typical, self.weights)

    @cached_property
    def rows(self) -> Block:
        """The labelled rows, as the pool encodes them."""
        return self.profile.rows(self.positions)

    @cached_property
    def problem(self) -> Problem:
        """The weighted regression problem, in the coordinates of the pool's basis."""
        return Problem(self.profile.basis.coordinates(self.rows), self.labels, self.weights, self.loss, self.link)

    @cached_property
    def groups(self) -> Positions | None:
        """Each label's group, if the rows come in groups."""
        prices = self.sample.prices
        return None if prices is None or prices.groups is None else prices.groups[self.positions]

    @cached_property
    def unvisited_share(self) -> float:
        """The share of the pool's rows whose groups have no label, apart from given ones. It is 0 without groups."""
        if self.groups is None or self.sample.prices is None:
            return 0.0
        visited = np.unique(self.groups[~self.chosen(Choice.GIVEN)])
        return float(1 - self.sample.prices.group_sizes[visited].sum() / len(self.profile.pool))

    @property
    def predicts_new_groups(self) -> bool:
        return self.unvisited_share > 0.5

    @property
    def has_too_few_groups(self) -> bool:
        """Whether the labelled groups are too few to say how far the unvisited ones may differ."""
        return self.groups is not None and self.unvisited_share > 0 and len(set(self.groups[self.non_adaptive])) < 4

    @cached_property
    def folds(self) -> Positions | None:
        """Each label's fold, or None if every label is held out alone.

        The labels of a fold are held out together, and their errors are added up before they are squared. A row in a
        group with no label gets no help from its group. To mimic that, the same share of the labelled groups is held
        out whole.
        """
        if self.groups is None or not self.unvisited_share:
            return None
        groups = np.unique(self.groups, return_inverse=True)[1]
        count = groups.max() + 1
        is_whole = self.rng().permutation(count) < (count if self.predicts_new_groups else self.unvisited_share * count)
        return np.unique(np.where(is_whole[groups], groups, count + np.arange(len(groups))), return_inverse=True)[1]

    def clustered(self, terms: Floats) -> Floats:
        """Add up the labels' error terms within each fold, which makes them independent."""
        if self.folds is None:
            return terms
        sums = np.zeros((self.folds.max() + 1, *terms.shape[1:]))
        np.add.at(sums, self.folds, terms)
        return sums

    @property
    def is_complete(self) -> bool:
        """Whether every row of the pool has its label."""
        return len(self.positions) == len(self.profile.pool)

    def fits_exactly(self, x: Floats) -> bool:
        """Whether the coefficients x give every label, to within the rounding of the labels and of the pool's values."""
        rounding = max(100 * self.profile.pool.rounding.max(), 1e-9, 1e-15 * self.profile.basis.condition)
        tolerance = rounding * np.ptp(self.labels) + _ROUNDING * np.abs(self.labels).max()
        return bool(np.abs(self.problem.residuals(x)).max() <= tolerance)

    def error_on_uncertain_rows(self, x: Floats) -> float:
        """Return the weighted l_p norm of x's residuals, on the rows that were not certain to be drawn."""
        return norm(self.problem.residuals(x) * (self.variances > 0) * self.weights ** (1 / self.loss.p), self.loss.p)

    def by_sample_row(self, values: Floats) -> Floats:
        """Spread one value for each label over the sample's rows, with NaN for those that failed."""
        spread = np.full(len(self.known), np.nan)
        spread[self.known] = values
        return spread

    @property
    def model_places(self) -> Positions:
        """The place of each label in the model's whole sample."""
        return np.flatnonzero(self.known) if self.asked is None else np.flatnonzero(self.asked)[self.known]

    def by_model_row(self, values: Floats) -> Floats:
        """Spread one value for each label over the model's whole sample, with NaN for the rows that have no label."""
        spread = np.full(len(self.known if self.asked is None else self.asked), np.nan)
        spread[self.model_places] = values
        return spread

    def rng(self) -> np.random.Generator:
        """Return a fresh stream from the sample's seed, so that the same labels always give the same model."""
        return np.random.default_rng([self.profile.seed, 1])


def _common(a: tuple[float, float], b: tuple[float, float]) -> tuple[float, float]:
    return max(a[0], b[0]), min(a[1], b[1])
