"""A probability sample for a total, with known inclusion probabilities and well-spread rows (Grafström and others,
2012).
"""

from bisect import bisect_right
from collections.abc import Callable

import numpy as np

from frugalfit.arrays import Block, Floats, Positions
from frugalfit.geometry.inclusion import inclusion_probabilities
from frugalfit.geometry.tree import Tree
from frugalfit.sampling.candidate_set import CandidateSet, rows_outside
from frugalfit.sampling.prices import Spending
from frugalfit.sampling.sampler import Draw

# A large pool is first cut to a simple random sample of this many rows, or this many for each label. That bounds
# the work, and by rule of thumb leaves enough rows to spread the sample over.
_FRAME_ROWS, _FRAME_ROWS_PER_LABEL = 4000, 10
# The rows of a wide pool are spread over this many random projections of their columns, which is a rule of thumb.
_PROJECTIONS = 16

Guide = Callable[[Block], tuple[Floats, Floats]]
"""A function that gives each row a prediction, and a size in proportion to which it should be drawn."""


def draw_spread(candidates: CandidateSet, budget: float, guide: Guide | None, rng: np.random.Generator) -> Draw:
    """Draw rows that are spread over the columns. With a `guide`, they are spread over its predictions too, and drawn
    by its sizes.
    """
    size = max(_FRAME_ROWS, _FRAME_ROWS_PER_LABEL * candidates.expected_labels(budget))
    if (prices := candidates.prices) and prices.group_cost and np.isfinite(candidates.most):
        # Whichever groups are drawn must keep enough rows to fill the order, so the frame has three times as many.
        size = max(size, 3 * len(prices.group_sizes) * int(min(candidates.most, np.ceil(prices.rows_per_group))))
    count = min(size, candidates.count)
    places = np.sort(rng.choice(candidates.count, count, replace=False))
    frame = rows_outside(candidates.barred, places)
    rows, sizes = candidates.profile.rows(frame), np.ones(count)
    if candidates.profile.has_wide_columns:
        points = rows @ rng.standard_normal((rows.shape[1], _PROJECTIONS))
    else:
        points = candidates.profile.whitening.space.points(rows)
    if guide:
        means, sizes = guide(rows)
        # The prediction counts for as much as all the columns together.
        points = np.c_[points, means / (means.std() or 1) * np.sqrt(points.var(axis=0).sum())]
    return draw_among(candidates, frame, points, sizes, budget, rng)


def draw_among(
    candidates: CandidateSet, frame: Positions, points: Floats, sizes: Floats, budget: float, rng: np.random.Generator
) -> Draw:
    """Draw from `frame` in proportion to `sizes`, so that rows whose `points` are close are seldom chosen together.

    The frame must be all of the candidates or a simple random sample of them. The probabilities allow for that stage.
    """
    prices, kept = candidates.prices, np.arange(len(frame))
    probabilities = np.full(len(frame), len(frame) / candidates.count)
    if prices and prices.group_cost:
        kept, of_group = _in_some_groups(candidates, frame, points, sizes, budget, rng)
        probabilities, sizes = probabilities[kept] * of_group, sizes[kept] / of_group
    if prices:
        money = budget - prices.of_order(frame[kept], candidates.paid) + prices.cost[frame[kept]].sum()
        own = _for_money(
            sizes / np.exp(prices.log_price(frame[kept]) / 2), prices.cost[frame[kept]], money, candidates.most
        )
    else:
        own = inclusion_probabilities(sizes, budget)
    chosen = rng.permutation(_tree(points[kept], rng).sample(own, rng))
    rows, probabilities = frame[kept][chosen], (probabilities * own)[chosen]
    if prices:
        # The draw costs the budget only on average. Those of its rows that the money reaches stand in for the rest.
        is_bought = np.isin(rows, Spending(prices, budget, candidates.paid, candidates.most).buy_in_order(rows))
        rows, probabilities = rows[is_bought], probabilities[is_bought] * is_bought.sum() / max(len(rows), 1)
    return Draw.by_inclusion(rows, probabilities)


def _tree(points: Floats, rng: np.random.Generator) -> Tree:
    """Build the tree for pivotal sampling. Points with one coordinate are simply sorted, with ties in random order."""
    if points.shape[1] > 1:
        return Tree.of(points, rng)
    size, order = len(points), np.lexsort((rng.random(len(points)), points[:, 0]))
    return Tree(np.r_[order, np.full((1 << (size - 1).bit_length()) - size, size)], size)


def _for_money(scores: Floats, costs: Floats, money: float, most: float) -> Floats:
    """Return inclusion probabilities in proportion to the scores, for the most rows whose expected cost is within the
    money.
    """

    def expected_cost(count: int) -> float:
        return float(inclusion_probabilities(scores, count) @ costs)

    # Probabilities that add up to 12 may come to a little more in binary arithmetic.
    affordable = bisect_right(range(1, int(min(len(scores), most)) + 1), money * (1 + 1e-9), key=expected_cost)
    return inclusion_probabilities(scores, max(affordable, 1))


def _in_some_groups(
    candidates: CandidateSet, frame: Positions, points: Floats, sizes: Floats, money: float, rng: np.random.Generator
) -> tuple[Positions, Floats]:
    """Draw the first stage of a two-stage sample: groups, in proportion to the sum of their rows' sizes.

    Return the places in the frame of those groups' rows, and for each such row its group's inclusion probability.
    """
    prices = candidates.prices
    assert prices is not None
    assert prices.groups is not None
    groups = np.unique(prices.groups[frame], return_inverse=True)[1]
    centres = np.array([np.bincount(groups, column) / np.bincount(groups) for column in points.T]).T
    price = prices.group_cost + prices.rows_per_group * prices.cost[frame].mean()
    affordable = min(money / price, np.ceil(candidates.most / prices.rows_per_group))
    if np.isfinite(candidates.most):
        # If the money allows a full order, open enough groups of the usual size for one, and leave enough for its rows.
        fewest = np.ceil(candidates.most * len(centres) / len(frame))
        if fewest <= (most := (money - candidates.most * prices.cost[frame].mean()) / prices.group_cost + 1e-9):
            affordable = np.clip(affordable, fewest, most)
    probabilities = inclusion_probabilities(np.bincount(groups, sizes), int(np.clip(affordable, 1, len(centres))))
    kept = np.flatnonzero(np.isin(groups, _tree(centres, rng).sample(probabilities, rng)))
    return kept, probabilities[groups[kept]]
