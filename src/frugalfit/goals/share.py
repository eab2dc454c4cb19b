"""Learning what share of a pool meets a specification, however small that share is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from frugalfit.arrays import Block, Floats, Mask
from frugalfit.errors import InputError
from frugalfit.fronts import option
from frugalfit.geometry import PoolProfile
from frugalfit.goals.acquisition import Known
from frugalfit.goals.answer import Answer, Question
from frugalfit.goals.goal import Goal, Round
from frugalfit.goals.level_set import LevelSet
from frugalfit.goals.near_limits import LimitPosterior, pass_chances
from frugalfit.goals.passing import PassingShare
from frugalfit.goals.ranking import PoolPosterior
from frugalfit.goals.rounds import BatchAcquisition
from frugalfit.goals.scoring import BACKTEST_CONFIDENCE, Measure, Trial
from frugalfit.goals.stopping import StoppingRule
from frugalfit.goals.stopping.margin import RelativeMarginRule
from frugalfit.inference.spec import Spec, as_specs, meets_all
from frugalfit.sampling.design import Choice
from frugalfit.sampling.selection import Selection
from frugalfit.wording import percent


@dataclass(frozen=True, init=False)
class Share(LevelSet):
    """Labels for the share of the pool that meets a spec, such as how often a part fails.

    Rows are chosen as for a `Spec`: near the limit, where their labels remove the most doubt.

    Args:
        spec: A `Spec`, or a list of them that a row must all meet. Write it for the rarer outcome.
        relative_margin: Stop once both limits lie within this part of the share. With 0.1, a share of 0.002 needs
            limits from 0.0018 to 0.0022.
    """

    kind = usage = "share"
    stop_option = "margin"
    # At 1 in 1,000, so many rows are within a tenth of the true share, and a pass over them takes about a second.
    pool_size = 300_000
    measures = (
        Measure("median_miss", "median miss", percent),
        Measure("coverage", "intervals with the truth", percent, np.mean),
    )
    relative_margin: float | None = None

    def __init__(self, spec: Spec | Sequence[Spec], *, relative_margin: float | None = None) -> None:
        if not (specs := as_specs(spec)):
            raise InputError("Share needs a spec, such as Spec(low=40).")
        vars(self).update(spec=specs, relative_margin=None if relative_margin is None else _checked(relative_margin))

    def with_margin(self, margin: str, rows: int) -> "Share":
        text = margin.strip()
        try:
            return replace(self, relative_margin=float(text.removesuffix("%")) / (100 if text.endswith("%") else 1))
        except ValueError:
            raise InputError(
                f"For a share, {option('margin')} is relative to that share, and must be above 0 and below 100%, not "
                f"{margin!r}. "
                f"For example, {option('margin', '10%')} asks for a share of 2% to be known to between 1.8% and 2.2%."
            ) from None

    def stopping_rule(self, profile: PoolProfile) -> StoppingRule | None:
        margin = self.relative_margin
        return None if margin is None else RelativeMarginRule(margin, self.spec, self.first_size)

    def acquire(self, round_: Round) -> Selection:
        if round_.takes_every_row or not (greedy := self.greedy_round(round_)):
            return self.first_rows(round_)
        return round_.chosen(greedy.choose(self._unseen_side(round_)).rows, Choice.TARGETED, self.kind)

    def pool_acquisition(self, posterior: PoolPosterior) -> Floats:
        chances = pass_chances(posterior.fit, posterior.pool, self.spec, with_departures=True)
        with np.errstate(divide="ignore"):
            return np.log(chances * (1 - chances))

    def batch_acquisition(self, posterior: PoolPosterior, rows: Block, known: Known) -> BatchAcquisition:
        return super().batch_acquisition(LimitPosterior(posterior.fit, posterior.pool, True), rows, known)

    def answer(self, question: Question) -> Answer:
        share = PassingShare(question.fit, question.profile, self.spec)
        return share.answer(question, self.specs_in_words(question), self.relative_margin)

    def score(self, trial: Trial) -> dict[str, float]:
        truth = meets_all(self.spec, trial.truth).mean()
        value, low, high = PassingShare(trial.fit, trial.profile, self.spec).estimate(BACKTEST_CONFIDENCE)
        return {"median_miss": abs(value / truth - 1) if truth else np.nan, "coverage": low <= truth <= high}

    def describe_backtest(self, truth: Floats) -> list[str]:
        passing = meets_all(self.spec, truth).sum()
        return [
            f"Of {len(truth):,} rows, {passing:,} meet the spec. How far off is the estimate, as a percentage of that "
            f"number, and how often does its {percent(BACKTEST_CONFIDENCE)} interval contain the truth?"
        ]

    def _unseen_side(self, round_: Round) -> Mask | None:
        """If the model puts rows on a side of the spec where no label has fallen yet, mark those, to put it to the test.

        A model that is sure of them would otherwise never order one. The next likeliest rows fill up the round.
        """
        assert round_.fit is not None
        candidates = round_.candidates
        has_passed, has_failed = PassingShare(round_.fit, candidates.profile, self.spec).sides_seen
        if has_passed and has_failed:
            return None
        chances = pass_chances(round_.fit, candidates.profile.pool, self.spec, with_departures=True)
        chances = 1 - chances if has_passed else chances
        chances[candidates.barred] = 0
        least = np.sort(chances)[-candidates.expected_labels(round_.budget) :][0]
        return chances >= min(least, 0.5) if chances.max() > 0.5 else None


def is_aimed_at(goal: Goal | None, specs: Sequence[Spec]) -> bool:
    """Say whether the goal chose its rows near every limit of these specs. Either side of a limit will do."""

    def limits(specs: Sequence[Spec]) -> set[tuple[int, float]]:
        return {(spec.target, limit) for spec in specs for limit in (spec.low, spec.high) if limit is not None}

    return isinstance(goal, LevelSet) and bool(specs) and limits(specs) <= limits(goal.spec)


def _checked(margin: Any) -> float:
    if not (isinstance(margin, Real) and 0 < float(margin) < 1):
        raise InputError(f"relative_margin must lie between 0 and 1, such as 0.1 for 10% of the share, not {margin!r}.")
    return float(margin)
