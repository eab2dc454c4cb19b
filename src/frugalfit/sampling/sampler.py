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
    """The distinct rows that a sampler chose, and their weights s in the loss sum(s * |residual|^p)."""

    rows: Positions
    weights: Floats
    variances: Floats
    """With these v, sum v t^2 over the rows estimates the variance of sum s t, for any values t."""
    penalty: tuple[Positions, Floats] | None = None
    """Weighted rows that stand for the pool in the penalty, if the method prescribes some."""
    is_by_inclusion: bool = False
    """Whether each weight is one over the row's inclusion probability."""

    @classmethod
    def by_inclusion(cls, rows: Positions, probabilities: Floats) -> "Draw":
        """Give the rows Horvitz-Thompson weights, and the variance terms that independent inclusions would have."""
        weights = 1 / probabilities
        return cls(rows, weights, weights * (weights - 1), is_by_inclusion=True)

    @classmethod
    def with_replacement(cls, draws: Positions, probabilities: Floats) -> "Draw":
        """Give Hansen-Hurwitz weights to a sequence of draws, which may repeat a row. A repeat costs no label.

        `probabilities` has an entry for every row of the pool: its probability at each single draw.
        """
        rows, counts = np.unique(draws, return_counts=True)
        each = 1 / (len(draws) * probabilities[rows])
        return cls(rows, counts * each, counts * each**2)

    def shuffled(self, rng: np.random.Generator) -> "Draw":
        """Put the rows in random order, so that the first ones are a random subsample if labelling is cut short."""
        order = rng.permutation(len(self.rows))
        return replace(self, rows=self.rows[order], weights=self.weights[order], variances=self.variances[order])


@dataclass(frozen=True)
class Sampler(ABC):
    """A way of choosing rows. Subclasses are frozen dataclasses whose fields are their settings."""

    name: ClassVar[str]
    has_batches: ClassVar[bool] = False
    """Whether its weights are unbiased for the pool's loss given any earlier rows, so that batches can be pooled."""
    sequential: ClassVar[bool] = False
    """Whether a later batch continues the design of the earlier ones.

    If so, a draw begins with the rows `candidates.earlier`, gives them new weights, and must not be shuffled.
    """

    @abstractmethod
    def draw(self, candidates: CandidateSet, budget: int, rng: np.random.Generator) -> Draw:
        """Choose at most `budget` new rows from the candidates."""

    def draw_for_money(self, candidates: CandidateSet, money: float, rng: np.random.Generator) -> Draw:
        """Choose new rows that together cost at most `money` at `candidates.prices`."""
        raise InputError(
            f"Method {self.name!r} cannot take prices or groups into account. "
            "Use method='auto', or leave out cost and groups."
        )

    def takes_everything(self, candidates: CandidateSet, budget: int) -> bool:
        """Say whether this budget labels every candidate, so that no draw is needed."""
        return budget >= candidates.count

    def least_budget(self, rank: int) -> int:
        """Return the fewest labels that the method can work with, for a model with `rank` coefficients."""
        return rank

    def check_budget(self, budget: int, rank: int) -> None:
        if budget < (least := self.least_budget(rank)):
            raise InputError(
                f"budget {budget} is too small for method {self.name!r}, which needs at least {least} labels "
                f"for the model's {rank} coefficients. Raise the budget, or use method='auto'."
            )
