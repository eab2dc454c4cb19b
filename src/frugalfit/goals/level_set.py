"""Learning which rows meet a specification."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np
from scipy.linalg.blas import dger

from frugalfit.arrays import Block, Floats
from frugalfit.errors import InputError
from frugalfit.fronts import option
from frugalfit.goals.acquisition import AcquisitionGoal, Known
from frugalfit.goals.answer import Answer, Question
from frugalfit.goals.goal import GoalText
from frugalfit.goals.ranking import PoolPosterior
from frugalfit.goals.rounds import MOST_TAKEN, BatchAcquisition
from frugalfit.goals.scoring import Measure, Trial
from frugalfit.inference.spec import SURE, Spec, meets_all, resolved_specs
from frugalfit.models.applying import map_rows
from frugalfit.pool import Pool
from frugalfit.wording import counted, percent


@dataclass(frozen=True)
class LevelSet(AcquisitionGoal):
    """The goal that a `Spec` stands for.

    It takes the rows whose labels remove the most variance from the rows that are in doubt (Picheny and others, 2010).
    """

    kind = usage = "spec"
    first_size = 20
    measures: ClassVar[Sequence[Measure]] = (Measure("median_wrong", "median rows wrong"),)
    spec: tuple[Spec, ...]

    @classmethod
    def parse(cls, text: GoalText) -> "LevelSet":
        if not text.specs:
            raise InputError(
                f"{option('goal', cls.usage)} needs limits. Add them, as in {option('spec', 'strength >= 40')}."
            )
        return cls(text.specs)

    def resolved(self, pool: Pool, names: Sequence[str]) -> "LevelSet":
        return replace(self, spec=resolved_specs(self.spec, names))

    @property
    def targets(self) -> set[int]:
        return {spec.target for spec in self.spec}

    def log_acquisition(self, posterior: PoolPosterior, rows: Block, known: Known) -> Floats:
        chances = posterior.fit.pass_chance(self.spec, rows)
        with np.errstate(divide="ignore"):
            return np.log(chances * (1 - chances))

    def batch_acquisition(self, posterior: PoolPosterior, rows: Block, known: Known) -> BatchAcquisition:
        fit, every = posterior.fit, np.arange(rows.shape[0])
        believers = [posterior.distribution(spec.target).believer(rows, MOST_TAKEN) for spec in self.spec]
        covariances = [np.asfortranarray(each.posterior_covariance.columns(every)) for each in believers]
        squares = np.empty_like(covariances[0])

        def after_taking(taken: int | None) -> Floats:
            if taken is not None:
                for believer, covariance in zip(believers, covariances, strict=True):
                    column = believer.take(taken)
                    dger(-1, column, column, a=covariance, overwrite_a=True)
            chances = [fit.spec_chance(spec, each.labels) for spec, each in zip(self.spec, believers, strict=True)]
            values = np.zeros(len(every))
            for k, (believer, covariance) in enumerate(zip(believers, covariances, strict=True)):
                # A target's doubt matters only as far as the other targets pass. Squared covariances over both rows'
                # variances give the share of one row's variance that the other's label would remove.
                doubt = chances[k] * (1 - chances[k]) * math.prod(chances[:k] + chances[k + 1 :])
                variances = believer.label_variances
                values += np.square(covariance, out=squares) @ (doubt / variances) / variances
            with np.errstate(divide="ignore"):
                return np.log(values)

        return after_taking

    def utility(self, posterior: PoolPosterior) -> Floats:
        return posterior.pass_chances(self.spec)

    def answer(self, question: Question) -> Answer:
        """Count the rows that surely pass and surely fail, and list those that are most likely to pass."""
        posterior = question.posterior
        chances = posterior.pass_chances(self.spec)
        ranking = posterior.ranked(chances, chances, self.targets, question.count)
        passing, failing = int(np.sum(chances >= SURE)), int(np.sum(chances <= 1 - SURE))
        doubt = len(chances) - passing - failing
        sentences = [
            f"{counted(passing, 'row')} surely meet{'s' * (passing == 1)} {self.specs_in_words(question)}, "
            f"{failing:,} surely {'does' if failing == 1 else 'do'} not, and "
            f"{doubt:,} {'is' if doubt == 1 else 'are'} in doubt.",
            f'"Surely" means a chance of at least {percent(SURE)}.',
        ]
        return Answer(
            sentences,
            details={"spec": {"pass": passing, "fail": failing, "doubt": doubt}},
            rows=replace(self.row_table(posterior, ranking, question.confidence), title="The rows most likely to pass"),
            notices=list(self.notices(question, ranking)),
        )

    def score(self, trial: Trial) -> dict[str, float]:
        is_called = map_rows(trial.profile.pool, [partial(trial.fit.pass_chance, self.spec)])[:, 0] >= 0.5
        return {
            "median_wrong": np.delete(is_called != meets_all(self.spec, trial.truth), trial.fit.sample.indices).sum()
        }

    def describe_backtest(self, truth: Floats) -> list[str]:
        passing = meets_all(self.spec, truth).sum()
        return [
            (
                f"Of {len(truth):,} rows, {passing:,} meet the spec. "
                "How many unlabelled rows does the model wrongly call a pass or a fail?"
            )
        ]
