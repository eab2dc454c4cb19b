"""How the default method chooses rows when the budget is money."""

from dataclasses import replace

import numpy as np

from frugalfit.arrays import NO_ROWS, Floats, Positions
from frugalfit.geometry import Coreset
from frugalfit.geometry.inclusion import inclusion_probabilities
from frugalfit.sampling.candidate_set import CandidateSet
from frugalfit.sampling.prices import Spending
from frugalfit.sampling.prior import DesignPrior
from frugalfit.sampling.quadrature import GREEDY_LABELS, SHORTLIST_ROWS, GreedyDesign
from frugalfit.sampling.spanning import completion
from frugalfit.sampling.wide import draw_wide

# The shortlist has this many rows for each label, and this many groups for each one that is likely to be opened. Both
# are rules of thumb.
_ROW_CHOICE, _GROUP_CHOICE = 16, 4
# The prior is smooth in the price, so it would never look at the most expensive rows. One is bought above each of these
# quantiles of the price, if it takes no more than this share of the money. These too are rules of thumb.
_EXPENSIVE_QUANTILES, _EXPENSIVE_ALLOWANCE = (0.9, 0.97), 0.1


def priced_rows(
    candidates: CandidateSet, coreset: Coreset, scores: Floats, money: float, rng: np.random.Generator
) -> Positions:
    """Buy new rows until no other can be afforded. `scores` are the coreset's Lewis weights, with 0 for closed rows."""
    spending, labels = candidates.spending(money), candidates.expected_labels(money)
    if len(candidates.earlier) + labels <= GREEDY_LABELS:
        size = min(_ROW_CHOICE * (len(candidates.earlier) + labels), SHORTLIST_ROWS)
        shortlist = _shortlist(candidates, coreset, scores, size, _GROUP_CHOICE * labels, rng)
        chosen = _greedy(candidates, coreset, scores, shortlist, spending, labels, rng)
    else:
        # The number of labels is only a guess, so 30% more rows are drawn than the money is expected to buy.
        chosen = spending.buy_in_order(_shortlist(candidates, coreset, scores, 1.3 * labels, 1.3 * labels, rng))
    return np.r_[chosen, _spend_the_rest(candidates, chosen, spending, rng)]


def priced_wide_rows(candidates: CandidateSet, money: float, rng: np.random.Generator) -> Positions:
    """Buy new rows of a wide pool until no other can be afforded.

    The design for wide pools knows nothing of groups, so some groups are drawn at random, and it chooses within those.
    """
    prices = candidates.prices
    assert prices is not None
    spending, labels, narrowed = candidates.spending(money), candidates.expected_labels(money), candidates
    if prices.groups is not None and prices.group_cost:
        rows = _rows_of_some_groups(candidates, np.zeros(len(prices.group_sizes)), labels, rng)
        narrowed = replace(candidates, barred=np.setdiff1d(np.arange(len(prices.cost)), rows))
    # The root of the price is Neyman's allocation. The price itself would buy nothing but the cheapest rows.
    design = draw_wide(narrowed, min(2 * labels, narrowed.count), rng, lambda rows: np.exp(prices.log_price(rows) / 2))
    chosen = spending.buy_in_order(design.rows[len(candidates.earlier) :])
    return np.r_[chosen, _spend_the_rest(candidates, chosen, spending, rng)]


def _spend_the_rest(
    candidates: CandidateSet, chosen: Positions, spending: Spending, rng: np.random.Generator
) -> Positions:
    """Buy random rows with any money that the shortlist left over, starting with the groups that are open."""
    rest = np.setdiff1d(candidates.rows[spending.price(candidates.rows) <= spending.money], chosen, assume_unique=True)
    return spending.buy_in_order(_by_group(rng.permutation(rest), spending))


def _shortlist(
    candidates: CandidateSet, coreset: Coreset, scores: Floats, size: float, group_rows: float, rng: np.random.Generator
) -> Positions:
    """Draw about `size` rows in random order, in proportion to score / sqrt(price), which is Neyman's allocation.

    If groups have an opening price, the rows lie in about as many groups as `group_rows` labels would open, and come
    one group after another.
    """
    prices = candidates.prices
    assert prices is not None
    if prices.groups is None or not prices.group_cost:
        sizes = scores * coreset.counts * np.exp(-prices.log_price(coreset.positions) / 2)
        return rng.permutation(coreset.positions[coreset.tree.sample(inclusion_probabilities(sizes, round(size)), rng)])
    mass = np.bincount(prices.groups[coreset.positions], scores * coreset.counts, len(prices.group_sizes))
    rows = rng.permutation(_rows_of_some_groups(candidates, mass, group_rows, rng))[: 8 * round(size)]
    sizes = np.maximum(coreset.scores(candidates.p, candidates.profile.rows(rows)), 0.05 * scores.mean())
    probabilities = inclusion_probabilities(sizes * np.exp(-prices.log_price(rows) / 2), round(size))
    return _by_group(rows[rng.random(len(rows)) < probabilities], Spending(prices, 0, candidates.paid))


def _rows_of_some_groups(candidates: CandidateSet, mass: Floats, labels: float, rng: np.random.Generator) -> Positions:
    """Return every candidate in the open groups, and in as many more as `labels` would open. Those are drawn by their
    `mass`.
    """
    prices = candidates.prices
    assert prices is not None
    assert prices.groups is not None
    groups, count = prices.groups, int(labels / prices.rows_per_group) + 1
    available = np.bincount(groups[candidates.rows], minlength=len(mass))
    # A large pool's coreset may miss a group, so half of the mass goes by size.
    mass = mass / max(mass.sum(), 1e-300) + available / available.sum()
    possible = np.flatnonzero(available)
    drawn = possible[np.argsort(rng.exponential(size=len(possible)) / mass[possible])[:count]]
    return candidates.rows[np.isin(groups[candidates.rows], np.r_[drawn, groups[candidates.paid]])]


def _by_group(rows: Positions, spending: Spending) -> Positions:
    """Sort the rows so that those of open groups come first, and then each other group's, in order of first appearance."""
    if spending.prices.groups is None or not spending.prices.group_cost:
        return rows
    _, first, group = np.unique(spending.prices.groups[rows], return_index=True, return_inverse=True)
    return rows[np.argsort(np.where(spending.opening(rows) > 0, first[group], -1), kind="stable")]


def _greedy(
    candidates: CandidateSet,
    coreset: Coreset,
    scores: Floats,
    shortlist: Positions,
    spending: Spending,
    labels: int,
    rng: np.random.Generator,
) -> Positions:
    """Keep buying the shortlist's row with the most gain for its price, and return the positions that were bought."""
    prices, basis, known = spending.prices, coreset.basis, candidates.usable
    positions = np.r_[known, shortlist]
    spans = len(known) + labels >= basis.rank
    extra = completion(candidates.profile.coordinates(positions), coreset, scores > 0, rng) if spans else NO_ROWS
    positions = np.r_[positions, np.setdiff1d(coreset.positions[extra], positions)]
    rows = candidates.profile.rows(positions)
    z = basis.coordinates(rows)
    ridge = len(known) + labels < 2 * basis.rank
    prior = DesignPrior.of(candidates.profile, rows, z, ridge=ridge, rng=rng, prices=prices, positions=positions)
    design = GreedyDesign(
        prior.posterior_covariance, prior.coupling, len(known), 2 * GREEDY_LABELS, rng, z if spans else None
    )
    own_price, taken = np.exp(prices.log_price(positions)), design.rows.taken
    allowance = _EXPENSIVE_ALLOWANCE * min(spending.money, labels * prices.typical)
    for quantile in _EXPENSIVE_QUANTILES:
        expensive = prices.cost[positions] > np.quantile(prices.cost, quantile)
        is_affordable = spending.can_buy(positions) & (spending.price(positions) <= allowance)
        if not expensive[taken].any() and (row := design.take_best(expensive * is_affordable / own_price)) is not None:
            spending.buy(positions[row])
    while design.rows.has_room:
        # A group's first row bears only part of the opening, since it makes the others cheap.
        cost = own_price + spending.opening(positions) * max(1 / prices.rows_per_group, 1 / 3)
        if (row := design.take_best(1 / cost * spending.can_buy(positions))) is None:
            break
        spending.buy(positions[row])
    return positions[taken[len(known) :]]
