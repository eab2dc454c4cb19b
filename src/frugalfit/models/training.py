"""One target's usable labels, weighted to stand for the whole pool."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from frugalfit.arrays import Block, Floats, Mask, Positions
from frugalfit.losses import Link, Loss, norm
from frugalfit.sampling import Sample
from frugalfit.sampling.batches import stretched
from frugalfit.scores import Survey
from frugalfit.solvers import Problem


@dataclass(frozen=True)
class TrainingSet:
    sample: Sample
    survey: Survey
    known: Mask
    """Which of the sample's rows have a label. Every other array has only those rows."""
    labels: Floats
    weights: Floats
    variances: Floats
    loss: Loss
    link: Link

    @classmethod
    def of(cls, sample: Sample, survey: Survey, labels: Floats, loss: Loss, link: Link) -> "TrainingSet":
        known = ~np.isnan(labels)
        weights, variances = sample.weights.copy(), sample.variances.copy()
        if (standing := sample.drawn & known).any():
            # The drawn rows that have a label also stand for those that failed, and for those never on offer.
            to_cover = len(survey.pool) - np.sum(known & ~sample.drawn)
            on_offer = len(survey.pool) - np.sum(~sample.drawn) - len(np.setdiff1d(sample.excluded, sample.indices))
            factor = weights[sample.drawn].sum() / weights[standing].sum() * to_cover / on_offer
            weights[standing], variances[standing] = stretched(weights[standing], variances[standing], factor)
        else:
            # The penalty sums over the pool, so the loss must be on that scale too.
            weights *= len(survey.pool) / known.sum()
        return cls(sample, survey, known, labels[known], weights[known], variances[known], loss, link)

    @cached_property
    def positions(self) -> Positions:
        return self.sample.indices[self.known]

    @cached_property
    def drawn(self) -> Mask:
        return self.sample.drawn[self.known]

    @cached_property
    def rows(self) -> Block:
        """As the pool encodes them."""
        return self.survey.rows(self.positions)

    @cached_property
    def problem(self) -> Problem:
        """In the coordinates of the pool's basis."""
        return Problem(self.survey.basis.coordinates(self.rows), self.labels, self.weights, self.loss, self.link)

    @cached_property
    def groups(self) -> Positions | None:
        """Each label's group, if the rows come in groups."""
        prices = self.sample.prices
        return None if prices is None or prices.groups is None else prices.groups[self.positions]

    @cached_property
    def unvisited_share(self) -> float:
        """Of the pool's rows, those in groups that have no drawn label. 0 without groups."""
        if self.groups is None or self.sample.prices is None:
            return 0.0
        return float(
            1 - self.sample.prices.group_sizes[np.unique(self.groups[self.drawn])].sum() / len(self.survey.pool)
        )

    @property
    def has_too_few_groups(self) -> bool:
        """Whether they say nothing of how far the unvisited ones may differ."""
        return self.groups is not None and self.unvisited_share > 0 and len(set(self.groups[self.drawn])) < 4

    def clustered(self, within: Floats, between: Floats) -> Floats:
        """From error terms for each label, independent ones whose squares sum to the variance of two-stage sampling.

        With a share f of the pool in visited groups, that is f sum within^2 + (1 - f) sum (a group's sum of between)^2.
        """
        if self.groups is None or not self.unvisited_share:
            return within
        group = np.unique(self.groups, return_inverse=True)[1]
        sums = np.zeros((group.max() + 1, *between.shape[1:]))
        np.add.at(sums, group, between)
        return np.concatenate([np.sqrt(1 - self.unvisited_share) * within, np.sqrt(self.unvisited_share) * sums])

    @property
    def is_complete(self) -> bool:
        """Whether every row of the pool has its label."""
        return len(self.positions) == len(self.survey.pool)

    def fits_exactly(self, x: Floats) -> bool:
        """To within the rounding of the labels and of the pool's stored values."""
        rounding = max(100 * self.survey.pool.rounding.max(), 1e-9, 1e-15 * self.survey.basis.condition)
        tolerance = rounding * np.ptp(self.labels) + 1e-14 * np.abs(self.labels).max()
        return bool(np.abs(self.problem.residuals(x)).max() <= tolerance)

    def error_on_uncertain_rows(self, x: Floats) -> float:
        """The weighted l_p norm of x's residuals, on the rows that cross-validation holds out."""
        return norm(self.problem.residuals(x) * (self.variances > 0) * self.weights ** (1 / self.loss.p), self.loss.p)

    def by_sample_row(self, values: Floats) -> Floats:
        """Spread one value for each label over the sample's rows, with NaN for those that failed."""
        spread = np.full(len(self.known), np.nan)
        spread[self.known] = values
        return spread

    def rng(self) -> np.random.Generator:
        """A fresh stream from the sample's seed, so that the same labels always give the same model."""
        return np.random.default_rng([self.survey.seed, 1])
