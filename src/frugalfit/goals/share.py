"""Learning what share of a pool meets a specification, however small that share is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.errors import InputError
from frugalfit.fronts import option
from frugalfit.geometry import PoolProfile
from frugalfit.goals.answer import Answer, Question
from frugalfit.goals.goal import Goal
from frugalfit.goals.level_set import LevelSet
from frugalfit.goals.passing import PassingShare, pass_chances
from frugalfit.goals.ranking import PoolPosterior
from frugalfit.goals.scoring import BACKTEST_CONFIDENCE, Measure, Trial
from frugalfit.goals.stopping import StoppingRule
from frugalfit.goals.stopping.relative_margin import RelativeMarginRule
from frugalfit.inference.spec import Spec, as_specs, meets_all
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
        Measure("coverage", "runs that held it", percent, np.mean),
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
                f"For a share, {option('margin')} is a part of that share, above 0 and below 100%, not {margin!r}. "
                f"Write it as in {option('margin', '10%')}."
            ) from None

    def stopping_rule(self, profile: PoolProfile) -> StoppingRule | None:
        margin = self.relative_margin
        return None if margin is None else RelativeMarginRule(margin, self.spec, self.first_size)

    def pool_acquisition(self, posterior: PoolPosterior) -> Floats:
        chances = pass_chances(posterior.fit, posterior.pool, self.spec)
        with np.errstate(divide="ignore"):
            return np.log(chances * (1 - chances))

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
            f"Of {len(truth):,} rows, {passing:,} meet the spec. By what part of that does the estimate miss, and how "
            f"often does its {percent(BACKTEST_CONFIDENCE)} interval hold it?"
        ]


def is_aimed_at(goal: Goal | None, specs: Sequence[Spec]) -> bool:
    """Say whether the goal chose its rows near every limit of these specs. Either side of a limit will do."""

    def limits(specs: Sequence[Spec]) -> set[tuple[int, float]]:
        return {(spec.target, limit) for spec in specs for limit in (spec.low, spec.high) if limit is not None}

    return isinstance(goal, LevelSet) and bool(specs) and limits(specs) <= limits(goal.spec)


def _checked(margin: Any) -> float:
    if not (isinstance(margin, Real) and 0 < float(margin) < 1):
        raise InputError(f"relative_margin must lie between 0 and 1, such as 0.1 for 10% of the share, not {margin!r}.")
    return float(margin)
