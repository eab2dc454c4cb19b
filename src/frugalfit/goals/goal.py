"""The interface that every goal has."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from frugalfit.alignment import check_row_order
from frugalfit.arrays import Positions
from frugalfit.fitting import Fit
from frugalfit.fitting.config import ModelConfig
from frugalfit.fitting.target import TargetFit
from frugalfit.geometry import PoolProfile
from frugalfit.goals.stop import Stop
from frugalfit.inference.estimate import Estimate
from frugalfit.inference.totals import Estimator
from frugalfit.inference.uncertainty import Reason
from frugalfit.pool import Pool
from frugalfit.records import Tagged
from frugalfit.sampling import CandidateSet
from frugalfit.sampling.batches import add_batch
from frugalfit.sampling.selection import AnySelection

UNKNOWN = Estimate(np.nan, -np.inf, np.inf, Reason.TOO_FEW)


@dataclass(frozen=True)
class Look:
    """One target of a fitted model, when it is to be decided whether to go on."""

    model: Fit
    profile: PoolProfile
    target: int
    rows_left: int
    confidence: float
    is_automatic: bool
    """Whether labelling ends at the first good look, with no person to judge."""
    fresh_error: Callable[[int], float]
    """From a number of labels to the error on so many that the model had not seen. It refits, so it is slow."""
    candidates: CandidateSet | None = None
    """Given to the goal that chooses the next rows, if it may steer them and no person has to order them."""

    @property
    def fit(self) -> TargetFit:
        return self.model.targets[self.target]


class Goal(Tagged):
    """Unless it says otherwise, it orders a fair batch by the sample's own method, and only the budget ends it."""

    kind = "goal"
    reached: ClassVar[Stop]
    index: Any = None
    """That of its value for each row, if those came from pandas."""

    def resolved(self, pool: Pool, names: Sequence[str]) -> Self:
        """Checked against the pool, with positions in place of the targets' `names`."""
        return self

    def resolved_for(self, X: Any, pool: Pool, names: Sequence[str]) -> Self:
        """The same, once its values are known to be in the order of X, which is the pool as the user gave it."""
        return self.by_position(X).resolved(pool, names)

    def by_position(self, X: Any) -> Self:
        """Checked against the order of X, and then without its index, so that it also goes with X as an array or a pool."""
        if self.index is None:
            return self
        check_row_order(X, goal=self.index.to_series())
        checked = copy(self)
        vars(checked).update(index=None)
        return checked

    def steers(self, config: ModelConfig, candidates: CandidateSet) -> bool:
        """Whether the labels so far can bear on its next rows."""
        return False

    def reads(self, target: int) -> bool:
        """Whether its rows or its need depend on this target's fit."""
        return True

    def next_rows(
        self, sample: AnySelection, candidates: CandidateSet, budget: float, model: Fit | None, rng: np.random.Generator
    ) -> AnySelection:
        """The sample with a further `budget` spent. It gets a `model` only if it `steers`, and there are labels."""
        return add_batch(sample, candidates, budget, rng, self.kind)

    def round_size(self, profile: PoolProfile, spent: float, budget: float) -> float:
        """If it `steers` and nothing but the budget ends it, how much to spend before the next look."""
        return budget - spent

    def first_look(self, profile: PoolProfile, confidence: float) -> int:
        """The fewest labels with which it could be met. 0 if only the budget ends it."""
        return 0

    def need(self, look: Look) -> int | Stop | None:
        """How many more labels it should take, or why no number would do. None if it asks nothing of this target."""
        return None

    def wish(self, target: int) -> str | None:
        """What it asks of a target, in words that follow "your goal of"."""
        return None

    def screened(self, fit: Fit) -> Fit:
        """Return the fit, less any outliers that this goal expects to see."""
        return fit

    def totals(
        self, fit: Fit, profile: PoolProfile, target: int, domains: Positions | None, confidence: float
    ) -> list[Estimate]:
        """Estimate one target's total over each domain of the pool."""
        if not (estimator := fit.estimator(profile, target, domains, confidence)):
            return [UNKNOWN] * (1 if domains is None else domains.max() + 1)
        return self._estimate_totals(estimator, target)

    def _estimate_totals(self, estimator: Estimator, target: int) -> list[Estimate]:
        return estimator.totals()
