"""How a sample's rows were chosen, and so what each may stand for. Every estimator asks here."""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

import numpy as np

from frugalfit.arrays import Floats, Mask, frozen


class Choice(StrEnum):
    """The first two kinds of row are a fair sample. Any other row stands for itself alone."""

    DRAWN = "drawn"
    """At random, with known chances."""
    BALANCED = "balanced"
    """Spread over the pool without a look at any label. Its chances are only nominal."""
    ADAPTIVE = "steered"
    """By the labels before it, wherever in the pool the model was least sure."""
    TARGETED = "targeted"
    """By the labels before it, in one part of the pool."""
    GIVEN = "given"
    """By the user."""


NON_ADAPTIVE = (Choice.DRAWN, Choice.BALANCED)


@dataclass(frozen=True, eq=False)
class Batch:
    choice: Choice
    size: int
    method: str | None = None
    goal: str | None = None
    budget: int = 0
    """In labels, if it is fair. Its share of the weights is in proportion to this."""
    chances: Floats | None = None
    """Each row's chance of being drawn, given the earlier batches."""


@dataclass(frozen=True, eq=False)
class Design:
    batches: tuple[Batch, ...]
    weights: Floats
    """Of each row's loss."""
    variances: Floats
    """With these v, sum v t^2 over the rows estimates the variance of sum weights * t, for any values t."""

    def __post_init__(self) -> None:
        for name in ("weights", "variances"):
            object.__setattr__(self, name, frozen(getattr(self, name), float))
            if getattr(self, name).shape != (sum(batch.size for batch in self.batches),):
                raise ValueError("a sample needs one weight for each row")

    @classmethod
    def given(cls, size: int) -> "Design":
        return cls((Batch(Choice.GIVEN, size),) if size else (), np.ones(size), np.zeros(size))

    def rows(self, *choices: Choice) -> Mask:
        is_chosen = np.array([batch.choice in choices for batch in self.batches], bool)
        return is_chosen.repeat([batch.size for batch in self.batches])

    @cached_property
    def non_adaptive(self) -> Mask:
        return self.rows(*NON_ADAPTIVE)

    @property
    def has_chances(self) -> bool:
        """Whether its fair rows are a probability sample that the default method drew for a total."""
        non_adaptive = [batch for batch in self.batches if batch.size and batch.choice in NON_ADAPTIVE]
        return bool(non_adaptive) and all(
            batch.chances is not None and batch.method == "auto" for batch in non_adaptive
        )

    @property
    def methods(self) -> set[str]:
        return {batch.method for batch in self.batches if batch.size and batch.method}

    def with_certain(self, batch: Batch) -> "Design":
        """After a batch that is not fair. The fair rows no longer stand for its rows."""
        others = self.weights - 1
        kept = max(1 - batch.size / others.sum(), 0) if others.sum() > 0 else 1
        weights = np.r_[1 + kept * others, np.ones(batch.size)]
        return Design((*self.batches, batch), weights, np.r_[kept**2 * self.variances, np.zeros(batch.size)])

    def pooled(self, batch: Batch, weights: Floats, variances: Floats, shares: Floats | None = None) -> "Design":
        """Average two unbiased estimates of the pool's loss: the earlier one, and the known rows plus this batch.

        `shares` are the second one's, for each row so far, if the batches did not all have the same rows on offer.
        """
        if shares is None:
            share = batch.budget / (sum(each.budget for each in self.batches) + batch.budget)
            shares = np.full(len(self.weights) + batch.size, share)
        lost, own = np.split(shares, [len(self.weights)])
        return Design(
            (*self.batches, batch),
            np.r_[(1 - lost) * (self.weights - 1) + 1, own * weights],
            np.r_[(1 - lost) ** 2 * self.variances, own**2 * variances],
        )

    def cut_short(self, count: int) -> "Design":
        """The first `count` rows, for when labelling stopped inside a batch. They stand in for the rest of it."""
        *earlier, last = self.batches
        lost, earlier_budget = min(len(self.weights) - count, last.size), sum(batch.budget for batch in earlier)
        if not lost:
            return self
        end, start = len(self.weights) - lost, len(self.weights) - last.size
        is_one_design = not self.rows(Choice.DRAWN).any() or last.choice not in NON_ADAPTIVE
        standing = self.non_adaptive[:end] & (is_one_design | (np.arange(end) >= start))
        weights, variances = self.weights[:end].copy(), self.variances[:end].copy()
        if standing.any():
            factor = 1 + lost / (standing.sum() if last.choice in NON_ADAPTIVE else weights[standing].sum())
            weights[standing], variances[standing] = _stretched(weights[standing], variances[standing], factor)
        elif earlier_budget:
            # Nothing of the batch is left, so the earlier rows take back the share that they gave it.
            kept = earlier_budget / (earlier_budget + last.budget)
            weights, variances = (weights - 1) / kept + 1, variances / kept**2
        if lost == last.size:
            return Design(tuple(earlier), weights, variances).cut_short(count) if earlier else Design.given(0)
        chances = None if last.chances is None else last.chances[:-lost] * (1 - lost / last.size)
        rest = replace(last, size=last.size - lost, budget=max(last.budget - lost, 0), chances=chances)
        return Design((*earlier, rest), weights, variances)

    def given_labels(self, known: Mask, pool_size: int, never_offered: int) -> tuple[Floats, Floats]:
        """The weights and variances of the rows that have a label. The fair ones also stand for all that gave none."""
        weights, variances, non_adaptive = self.weights[known], self.variances[known], self.non_adaptive[known]
        if not non_adaptive.any():
            return weights * pool_size / known.sum(), variances  # the penalty sums over the pool, so the loss must too
        to_cover, on_offer = pool_size - np.sum(~non_adaptive), pool_size - np.sum(~self.non_adaptive) - never_offered
        factor = self.weights[self.non_adaptive].sum() / weights[non_adaptive].sum() * to_cover / on_offer
        weights[non_adaptive], variances[non_adaptive] = _stretched(
            weights[non_adaptive], variances[non_adaptive], factor
        )
        return weights, variances


def _stretched(weights: Floats, variances: Floats, factor: float) -> tuple[Floats, Floats]:
    """Weights and variances of rows that also stand for others lost at random, `factor` times as many in all."""
    return factor * weights, factor**2 * variances + factor * max(factor - 1, 0) * weights
