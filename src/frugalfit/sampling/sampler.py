"""The interface that every sampling method has."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from frugalfit.arrays import Floats, Positions
from frugalfit.errors import InputError
from frugalfit.sampling.candidate_set import CandidateSet


@dataclass(frozen=True)
class Draw:
    """Distinct rows, and the weights s of the loss sum s |residual|^p."""

    rows: Positions
    weights: Floats
    variances: Floats
    """With these v, sum v t^2 over the rows estimates the variance of sum s t, for any values t."""
    penalty: tuple[Positions, Floats] | None = None
    """Weighted rows that stand for the pool in the penalty, if the method prescribes some."""
    is_by_inclusion: bool = False
    """Whether each weight is one over the row's chance of being drawn."""

    @classmethod
    def by_inclusion(cls, rows: Positions, probabilities: Floats) -> "Draw":
        weights = 1 / probabilities
        return cls(rows, weights, weights * (weights - 1), is_by_inclusion=True)

    @classmethod
    def with_replacement(cls, draws: Positions, chances: Floats) -> "Draw":
        """From a sequence with repeats, and every row's chance at each draw. A repeat costs no label."""
        rows, counts = np.unique(draws, return_counts=True)
        each = 1 / (len(draws) * chances[rows])
        return cls(rows, counts * each, counts * each**2)

    def shuffled(self, rng: np.random.Generator) -> "Draw":
        """In random order, so that the first rows are a fair sample if labelling is cut short."""
        order = rng.permutation(len(self.rows))
        return replace(self, rows=self.rows[order], weights=self.weights[order], variances=self.variances[order])


@dataclass(frozen=True)
class Sampler(ABC):
    """A way of choosing rows. Subclasses are frozen dataclasses whose fields are their settings."""

    name: ClassVar[str]
    has_batches: ClassVar[bool] = False
    """Whether its weights are unbiased for the pool's loss given any earlier rows, so that batches can be pooled."""
    sequential: ClassVar[bool] = False
    """Whether a batch continues one design. Its draw then begins with `candidates.earlier`, weighted anew, and keeps its order."""

    @abstractmethod
    def draw(self, candidates: CandidateSet, budget: int, rng: np.random.Generator) -> Draw:
        """At most `budget` new rows."""

    def draw_for_money(self, candidates: CandidateSet, money: float, rng: np.random.Generator) -> Draw:
        """New rows that cost at most `money` at `candidates.prices`."""
        raise InputError(
            f"Method {self.name!r} has no theory of prices or groups. Use method='auto', or leave out cost and groups."
        )

    def takes_everything(self, candidates: CandidateSet, budget: int) -> bool:
        return budget >= candidates.count

    def least_budget(self, rank: int) -> int:
        return rank

    def check_budget(self, budget: int, rank: int) -> None:
        if budget < (least := self.least_budget(rank)):
            raise InputError(
                f"budget {budget} is too small for method {self.name!r}, which needs at least {least} labels "
                f"for the model's {rank} coefficients. Raise the budget, or use method='auto'."
            )
