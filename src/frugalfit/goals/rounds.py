"""Choosing a round of rows as a whole: greedily, from a shortlist, by an acquisition function.

Acquisitions are logarithms throughout, since those of unpromising rows would otherwise round to 0 and tie (Ament and
others, 2023). A row whose label would be worth nothing has -inf.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from frugalfit.arrays import Floats, Mask, Positions
from frugalfit.goals.goal import Round
from frugalfit.sampling.prices import Spending

# These two limit the cost of a round, which grows with the square of each. Rows beyond the greedy ones are drawn in
# proportion to their own acquisition.
_SHORTLIST_ROWS, _GREEDY_ROWS = 1000, 300
MOST_TAKEN = 2 * _GREEDY_ROWS
"""No more rows than this are taken from one shortlist, pending ones included."""
# Every price is raised by this share of the typical one, so that free rows too are told apart by their acquisition.
_LEAST_PRICE = 0.01
# Comparing a part of the pool costs as much as a round, so only this many of the most promising are compared.
_PARTS_COMPARED = 6

BatchAcquisition: TypeAlias = Callable[[int | None], Floats]
"""From the place of the row just taken, or None at first, to the log acquisition of each row of the shortlist."""


@dataclass(frozen=True)
class GreedyBatch:
    """Rows in the order in which they were taken."""

    rows: Positions
    log_total: float
    """The logarithm of the sum of their acquisitions, each given the rows before it. It compares whole batches."""


def greedy_batch(
    after_taking: BatchAcquisition,
    feasibility: Floats,
    count: int,
    pending: int = 0,
    spending: Spending | None = None,
    positions: Positions | None = None,
) -> GreedyBatch:
    """Take the best row of any shortlist, then the best given that one, and so on. Return their places in the shortlist.

    Args:
        feasibility: Each row's chance of giving a label. A row with 0 is never taken.
        count: How many rows to take, if the shortlist and the money last. At most 300 are taken.
        pending: So many rows at the start of the shortlist have been ordered already.
        spending: With prices, the money to spend. `positions` must then give each row's position in the pool.
    """
    feasibility, values = np.r_[np.zeros(pending), feasibility[pending:]], after_taking(None)
    for place in range(pending):
        values = after_taking(place)
    places: list[int] = []
    log_total = -np.inf
    while len(places) < min(count, _GREEDY_ROWS):
        priorities = _priorities(values, feasibility, spending, positions)
        if priorities[place := int(priorities.argmax())] == -np.inf:
            break
        places.append(place)
        if _is_promising(values, feasibility)[place]:
            log_total = np.logaddexp(log_total, values[place] + np.log(feasibility[place]))
        feasibility[place], values = 0, after_taking(place)
        if spending and positions is not None:
            spending.buy(positions[place])
    return GreedyBatch(np.array(places, np.intp), float(log_total))


@dataclass(frozen=True)
class GreedyRound:
    """A round among the rows of a pool. `choose` may be called many times, to compare parts of the pool."""

    round_: Round
    log_acquisitions: Floats
    """One for each row of the pool, as if that row were the only one ordered. These pick the shortlist."""
    feasibility: Floats
    """Each row's chance of giving a label."""
    in_batch: Callable[[Positions], BatchAcquisition]
    """From a shortlist's positions to its acquisition as rows are taken from it."""

    def choose(self, among: Mask | None = None) -> GreedyBatch:
        """Spend the round's budget on the candidates, or on those of them that `among` marks in the pool."""
        candidates, budget, rng = self.round_.candidates, self.round_.budget, self.round_.rng
        prices, pending = candidates.prices, self.round_.pending[:_GREEDY_ROWS]
        spending = candidates.spending(budget) if prices else None
        # The jitter settles ties at random, and keeps a processor's rounding from settling them.
        feasibility = rng.uniform(0.999, 1, len(self.feasibility)) * self.feasibility
        if among is not None:
            feasibility[~among] = 0
        feasibility[candidates.barred] = 0

        # In a dense pool the very best rows all lie on one spot, so half of the shortlist is drawn in proportion to
        # the acquisition instead, by adding Gumbel noise to its logarithm.
        own = _priorities(self.log_acquisitions, feasibility, spending, slice(None))
        drawn = _largest(own + rng.gumbel(size=len(own)), _SHORTLIST_ROWS + 2 * candidates.expected_labels(budget))
        positions = np.r_[pending, np.union1d(_largest(own, _SHORTLIST_ROWS // 2), drawn[: _SHORTLIST_ROWS // 2])]
        if len(positions) == len(pending):
            return GreedyBatch(drawn, -np.inf)
        count = len(positions) if spending else int(budget)
        batch = greedy_batch(self.in_batch(positions), feasibility[positions], count, len(pending), spending, positions)
        chosen = positions[batch.rows]
        rest = drawn[~np.isin(drawn, chosen)]
        if spending:
            # The shortlist may have too few rows of the groups that were opened, so all that can be afforded follow it.
            feasibility[np.r_[chosen, rest]] = 0
            left = _priorities(self.log_acquisitions, feasibility, spending, slice(None))
            rest = spending.buy_in_order(np.r_[rest, _largest(left, len(left))])
        else:
            rest = rest[: count - len(chosen)]
        return GreedyBatch(np.r_[chosen, rest], batch.log_total)

    def best_part(self, parts: Positions) -> int:
        """Return the part of the pool whose batch is worth the most. `parts` has each row's number, or -1 for none.

        Parts are shortlisted by the sum of their best rows' own acquisitions, which ignores that those may be alike.
        """
        candidates = self.round_.candidates
        rows = candidates.rows[parts[candidates.rows] >= 0]
        own = _priorities(self.log_acquisitions[rows], self.feasibility[rows], None, None)
        order = np.lexsort((-own, parts[rows]))
        numbers, starts, sizes = np.unique(parts[rows][order], return_index=True, return_counts=True)
        is_counted = np.arange(len(rows)) - starts.repeat(sizes) < candidates.expected_labels(self.round_.budget)
        log_sums = np.logaddexp.reduceat(np.where(is_counted, own[order], -np.inf), starts)
        shortlist = numbers[np.argsort(-log_sums, kind="stable")[:_PARTS_COMPARED]].tolist()
        return int(max(shortlist, key=lambda part: self.choose(parts == part).log_total))


def _is_promising(log_acquisitions: Floats, feasibility: Floats) -> Mask:
    """Nothing checks a prediction where rows are more likely than not to fail, so an acquisition there means nothing."""
    return np.isfinite(log_acquisitions) & (feasibility > 0.5)


def _priorities(
    log_acquisitions: Floats, feasibility: Floats, spending: Spending | None, positions: Positions | slice | None
) -> Floats:
    """Return the logarithm of acquisition x feasibility / price, with -inf for a row that cannot be ordered.

    Rows that promise nothing come after all the others, in the order of their feasibility for their price.
    """
    is_promising = _is_promising(log_acquisitions, feasibility)
    last = log_acquisitions.min(where=is_promising, initial=0) + np.log(np.finfo(float).tiny)
    if spending:
        price = spending.price(positions)
        feasibility = feasibility * spending.can_buy(positions) / (price + _LEAST_PRICE * spending.prices.typical)
    with np.errstate(divide="ignore"):
        return np.where(is_promising, log_acquisitions, last) + np.log(feasibility)


def _largest(values: Floats, count: int) -> Positions:
    """Return the places of the largest values above -inf, in falling order."""
    places = np.argpartition(-values, min(count, len(values)) - 1)[:count]
    return places[np.argsort(-values[places], kind="stable")][: np.count_nonzero(values > -np.inf)]
