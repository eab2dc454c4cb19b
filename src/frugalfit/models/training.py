"""One target's usable labels, weighted to stand for the whole pool."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from frugalfit.arrays import Floats, Mask, Positions
from frugalfit.losses import Link
from frugalfit.sampling import Sample
from frugalfit.sampling.sample import stretched
from frugalfit.scores import Survey
from frugalfit.solvers import Problem
from frugalfit.solvers.newton import norm


@dataclass(frozen=True)
class TrainingSet:
    sample: Sample
    survey: Survey
    known: Mask
    """Which of the sample's rows have a label. The arrays below, and the problem, have only those rows."""
    variances: Floats
    problem: Problem

    @classmethod
    def of(cls, sample: Sample, survey: Survey, labels: Floats, p: float, link: Link) -> "TrainingSet":
        known = ~np.isnan(labels)
        weights, variances = sample.weights.copy(), sample.variances.copy()
        if (standing := sample.drawn & known).any():
            # The drawn rows that have a label also stand for those that failed, and for those never on offer.
            to_cover = len(survey.pool) - np.sum(known & ~sample.drawn)
            on_offer = len(survey.pool) - np.sum(~sample.drawn) - len(np.setdiff1d(sample.excluded, sample.indices))
            factor = weights[sample.drawn].sum() / weights[standing].sum() * to_cover / on_offer
            weights[standing], variances[standing] = stretched(weights[standing], variances[standing], factor)
        problem = Problem(survey.coordinates(sample.indices[known]), labels[known], weights[known], p, link)
        return cls(sample, survey, known, variances[known], problem)

    @cached_property
    def positions(self) -> Positions:
        return self.sample.indices[self.known]

    @cached_property
    def drawn(self) -> Mask:
        return self.sample.drawn[self.known]

    @property
    def is_complete(self) -> bool:
        """Whether every row of the pool has its label."""
        return len(self.positions) == len(self.survey.pool)

    def error_on_uncertain_rows(self, x: Floats) -> float:
        """The weighted l_p norm of x's residuals, on the rows that cross-validation holds out."""
        problem = self.problem
        return norm(problem.residuals(x) * (self.variances > 0) * problem.weights ** (1 / problem.p), problem.p)

    def by_sample_row(self, values: Floats) -> Floats:
        """Spread one value for each label over the sample's rows, with NaN for those that failed."""
        spread = np.full(len(self.known), np.nan)
        spread[self.known] = values
        return spread

    def rng(self) -> np.random.Generator:
        """A fresh stream from the sample's seed, so that the same labels always give the same model."""
        return np.random.default_rng([self.survey.seed, 1])
