"""Lets targets that move together, such as the points of a curve, share the tuning of their Gaussian processes.

Tuning is most of a fit's cost. So one target of each group is tuned, and the others borrow its hyperparameters, as in
parallel partial emulation (Gu and Berger, 2016). Each is still conditioned on its own labels, and judged by its own
held-out errors. Unlike a fit to a few principal components, that cuts nothing off a curve, and needs no complete rows.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from frugalfit.arrays import Floats, WithGaps
from frugalfit.gp.regression import Labelled, ProcessFit, Regression

FEW_TARGETS = 8
"""Up to this many targets are each tuned on their own, since sharing would save little time."""
# A target joins a group if its correlation with the leader is this high, at which the two share half of their variance.
_LEAST_CORRELATION = 0.7
# Borrowed hyperparameters are kept if the held-out error, over the labels' spread, is within this factor of the lender's.
# A far larger error shows something that the lender lacks, and a far smaller one that the lender's noise is not shared.
_ERROR_FACTOR = 1.5
# These are limits on cost: the tunings that a target tries, and the targets among which a leader is sought.
_MOST_LENDERS, _MOST_CANDIDATES = 3, 200

Tuned = TypeVar("Tuned")


def standardised(columns: WithGaps) -> Floats:
    """Centre each column and give it length 1, so that inner products are correlations. A missing label becomes 0."""
    known = np.isfinite(columns)
    # Measured from one of its own labels, a constant column is exactly 0.
    shifted = np.where(known, columns - columns[known.argmax(axis=0), np.arange(columns.shape[1])], 0)
    centred = known * (shifted - shifted.sum(axis=0) / np.maximum(known.sum(axis=0), 1))
    centred /= np.maximum(np.abs(centred).max(axis=0), 1e-300)
    return centred / np.maximum(np.linalg.norm(centred, axis=0), 1)


def moving_together(labels: WithGaps) -> list[list[int]]:
    """Split the targets into groups, each of which starts with its leader. `labels` has a column for each target.

    Each leader in turn is the target that correlates well with the most of those that are left.
    """
    scores = standardised(labels.reshape(len(labels), -1))
    left, groups = np.arange(scores.shape[1]), []
    if len(left) <= FEW_TARGETS:
        return [[target] for target in left.tolist()]
    while left.size:
        candidates = left[:: -(-len(left) // _MOST_CANDIDATES)]
        # The rounding keeps the labels' unit, and the processor's arithmetic, from settling a tie.
        closeness = np.abs(scores[:, candidates].T @ scores[:, left]).round(6)
        closeness[closeness < _LEAST_CORRELATION] = 0
        leader = int(candidates[best := closeness.sum(axis=1).round(6).argmax()])
        groups.append([leader, *left[(closeness[best] > 0) & (left != leader)].tolist()])
        left = np.setdiff1d(left, groups[-1])
    return groups


@dataclass(frozen=True, eq=False)
class _Lender:
    tuned: Any
    error: float


@dataclass(frozen=True, eq=False)
class Tunings:
    """One target's access to what has been tuned so far in its group."""

    target: int = 0
    lenders: dict[Hashable, list[_Lender]] | None = field(default=None, repr=False)
    """The whole group shares this, and adds to it. It is None for a target that stands alone."""

    def borrowed_or_tuned(
        self,
        purpose: Hashable,
        data: Labelled,
        tune: Callable[[], Tuned],
        borrow: Callable[[Tuned], Tuned],
        fits: Callable[[Tuned], Iterable[ProcessFit]],
    ) -> Tuned:
        """Return a fit to `data` with another target's hyperparameters if those suit it, and else with its own.

        Args:
            purpose: Only what was tuned for the same purpose, on the same views, is borrowed.
            tune: It tunes and fits.
            borrow: Given what `tune` returned for another target, it fits with the same hyperparameters.
            fits: It lists the processes in what those two return.
        """
        if self.lenders is None or not np.ptp(data.labels):
            return tune()

        def error(found: Tuned) -> float:
            return min(float(np.std((fit.completed - fit.mean) / np.std(data.labels))) for fit in fits(found))

        views = tuple((name, view.shape[1:]) for name, view in data.inputs.items())
        lenders = self.lenders.setdefault((purpose, views), [])
        for lender in lenders:
            found = borrow(lender.tuned)
            if lender.error / _ERROR_FACTOR <= error(found) <= lender.error * _ERROR_FACTOR:
                # The next target is likely to be this one's neighbour, so it tries the same lender first.
                lenders.sort(key=lambda each: each is not lender)
                return found
        found = tune()
        lenders[:] = [_Lender(found, error(found)), *lenders[: _MOST_LENDERS - 1]]
        return found

    def fit(
        self, purpose: Hashable, regressions: list[Regression], data: Labelled, most: int, *, names_groups: bool = False
    ) -> list[tuple[Regression, ProcessFit]]:
        """Fit each regression to `data`, with borrowed hyperparameters or else tuned on its first `most` labels."""

        def fitted(tuned: Iterable[Regression]) -> list[tuple[Regression, ProcessFit]]:
            return [(each, each.fit(data, names_groups=names_groups)) for each in tuned]

        return self.borrowed_or_tuned(
            (purpose, len(regressions)),
            data,
            lambda: fitted(each.tuned(data.first(most)) for each in regressions),
            lambda lent: fitted(replace(own, mode=it.mode) for own, (it, _) in zip(regressions, lent, strict=True)),
            lambda found: (fit for _, fit in found),
        )


ALONE = Tunings()


def in_turn(labels: WithGaps) -> Iterator[Tunings]:
    """Yield each target's `Tunings`, group by group and with each leader first, which is the order to fit them in."""
    for group in moving_together(labels):
        lenders: dict[Hashable, list[_Lender]] | None = {} if len(group) > 1 else None
        yield from (Tunings(target, lenders) for target in group)
