"""How a sample's rows were chosen, and so how many rows of the pool each may stand for.

Every estimator takes its weights from here.
"""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from itertools import groupby

import numpy as np

from frugalfit.arrays import Floats, Mask, Positions, frozen


class Choice(StrEnum):
    """How the rows of a batch were chosen. The values are stored in files.

    Drawn and balanced rows are non-adaptive: they are a sample of the pool, and each stands for others like it. Any
    other row is not typical of the pool, so it has weight 1 and stands for itself alone.
    """

    DRAWN = "drawn"
    """The rows were drawn at random, with known probabilities."""
    BALANCED = "balanced"
    """The rows were spread over the pool without a look at any label. Their probabilities are only nominal."""
    ADAPTIVE = "steered"
    """A model of the earlier labels picked the rows, wherever in the pool it was least sure."""
    TARGETED = "targeted"
    """A model of the earlier labels picked the rows in one part of the pool, such as near the best."""
    GIVEN = "given"
    """The user picked the rows."""


NON_ADAPTIVE = (Choice.DRAWN, Choice.BALANCED)


@dataclass(frozen=True, eq=False)
class Batch:
    """A run of consecutive rows of a sample that were chosen in the same way."""

    choice: Choice
    size: int
    method: str | None = None
    goal: str | None = None
    budget: int = 0
    """The labels that a non-adaptive batch was allowed. Its share of the weights is in proportion to this."""
    chances: Floats | None = None
    """Each row's inclusion probability given the earlier batches, if it is known. The name is a stored key."""


@dataclass(frozen=True, eq=False)
class TargetDesign:
    """One target's own design, for a sample whose rows were not all asked for the same targets."""

    asked: Mask
    """Which of the sample's rows were asked for this target, or came with it."""
    design: "Design"
    """How those rows were chosen."""


@dataclass(frozen=True, eq=False)
class Design:
    """The batches of a sample, and a weight and a variance term for each of its rows, in the sample's order."""

    batches: tuple[Batch, ...]
    weights: Floats
    """How many rows of the pool each row stands for in the loss."""
    variances: Floats
    """With these v, sum v t^2 over the rows estimates the variance of sum weights * t, for any values t."""
    by_target: tuple[TargetDesign, ...] = ()
    """A design for each target, to use in place of this one. It is empty if all the targets share this one."""

    def __post_init__(self) -> None:
        for name in ("weights", "variances"):
            object.__setattr__(self, name, frozen(getattr(self, name), float))
            if getattr(self, name).shape != (sum(batch.size for batch in self.batches),):
                raise ValueError("a sample needs one weight for each row")

    @classmethod
    def given(cls, size: int) -> "Design":
        """Return the design of `size` rows that the user picked."""
        return cls((Batch(Choice.GIVEN, size),) if size else (), np.ones(size), np.zeros(size))

    def rows(self, *choices: Choice) -> Mask:
        """Mark the rows that were chosen in any of these ways."""
        is_chosen = np.array([batch.choice in choices for batch in self.batches], bool)
        return is_chosen.repeat([batch.size for batch in self.batches])

    @cached_property
    def non_adaptive(self) -> Mask:
        return self.rows(*NON_ADAPTIVE)

    @property
    def is_probability_sample(self) -> bool:
        """Whether all the non-adaptive rows have true inclusion probabilities, as the default method gives them for a
        total.
        """
        non_adaptive = [batch for batch in self.batches if batch.size and batch.choice in NON_ADAPTIVE]
        return bool(non_adaptive) and all(
            batch.chances is not None and batch.method == "auto" for batch in non_adaptive
        )

    @property
    def methods(self) -> set[str]:
        return {batch.method for batch in self.batches if batch.size and batch.method}

    def reordered(self, order: Positions) -> "Design":
        """The same design with its rows in another order. A batch whose rows no longer stand together is split."""
        sizes = [batch.size for batch in self.batches]
        numbers, starts = np.repeat(np.arange(len(sizes)), sizes), np.cumsum([0, *sizes])
        batches = []
        for number, together in groupby(order.tolist(), numbers.__getitem__):
            batch, places = self.batches[number], np.array(list(together)) - starts[number]
            chances = None if batch.chances is None else batch.chances[places]
            budget = batch.budget * len(places) // batch.size
            batches.append(replace(batch, size=len(places), budget=budget, chances=chances))
        return Design(tuple(batches), self.weights[order], self.variances[order])

    def with_certain(self, batch: Batch) -> "Design":
        """Append a batch whose rows have weight 1, like the certainty units of a survey.

        The earlier rows no longer stand for these, so their weights shrink to keep the same total.
        """
        others = self.weights - 1
        kept = max(1 - batch.size / others.sum(), 0) if others.sum() > 0 else 1
        weights = np.r_[1 + kept * others, np.ones(batch.size)]
        return Design((*self.batches, batch), weights, np.r_[kept**2 * self.variances, np.zeros(batch.size)])

    def pooled(self, batch: Batch, weights: Floats, variances: Floats, shares: Floats | None = None) -> "Design":
        """Append a non-adaptive batch, which has these `weights` and `variances` as a sample of the rows that were
        left.

        There are then two unbiased estimates of the pool's loss: the earlier one, and the earlier rows at weight 1 plus
        this batch. They are averaged in proportion to their budgets. If the batches had different candidates, `shares`
        gives the second estimate's share for each row, old and new.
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
        """Return the design of the first `count` rows, for when labelling stopped inside a batch.

        The rows that remain take over the weight of those that were dropped.
        """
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
        probabilities = None if last.chances is None else last.chances[:-lost] * (1 - lost / last.size)
        rest = replace(last, size=last.size - lost, budget=max(last.budget - lost, 0), chances=probabilities)
        return Design((*earlier, rest), weights, variances)

    def given_labels(self, known: Mask, pool_size: int, never_offered: int) -> tuple[Floats, Floats]:
        """Return the weights and variances of the rows marked as `known`, adjusted for non-response.

        The non-adaptive rows with a label also stand for the rows that gave none, and for the `never_offered` excluded
        ones.
        """
        weights, variances, non_adaptive = self.weights[known], self.variances[known], self.non_adaptive[known]
        if not non_adaptive.any():
            # The penalty sums over the whole pool, so the loss must be on that scale too.
            return weights * pool_size / known.sum(), variances
        to_cover, available = pool_size - np.sum(~non_adaptive), pool_size - np.sum(~self.non_adaptive) - never_offered
        factor = self.weights[self.non_adaptive].sum() / weights[non_adaptive].sum() * to_cover / available
        weights[non_adaptive], variances[non_adaptive] = _stretched(
            weights[non_adaptive], variances[non_adaptive], factor
        )
        return weights, variances


def _stretched(weights: Floats, variances: Floats, factor: float) -> tuple[Floats, Floats]:
    """Scale the weights by `factor` to cover rows that were lost at random, and add the variance that this loss brings."""
    return factor * weights, factor**2 * variances + factor * max(factor - 1, 0) * weights
