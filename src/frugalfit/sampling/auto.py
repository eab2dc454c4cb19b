"""The default method."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from frugalfit.arrays import Floats, Mask, Positions, stack
from frugalfit.sampling.offer import Offer
from frugalfit.sampling.priced import priced_rows, priced_wide_rows
from frugalfit.sampling.prior import DesignPrior
from frugalfit.sampling.quadrature import GREEDY_LABELS, SHORTLIST_ROWS, GreedyDesign
from frugalfit.sampling.sampler import Draw, Sampler
from frugalfit.sampling.spanning import completion, trimmed
from frugalfit.sampling.wide import draw_wide, weigh_wide
from frugalfit.scores import Coreset
from frugalfit.scores.inclusion import inclusion_probabilities, inclusion_rate

# The shortlist is random, and only so many times the design, so that no kind of row can be shunned altogether.
_SHORTLIST_RATIO = 8
# Past so many rows, this many for each label give as good a design.
_AMPLE_ROWS, _AMPLE_RATIO = 1500, 3
# Nominal chances fall at most as this power of the price. Steeper ones would leave one expensive row standing for the pool.
_MOST_TILT = 1.5


@dataclass(frozen=True)
class Auto(Sampler):
    """The method that needs the fewest labels: a greedy design on a spread-out shortlist, fitted with a surrogate's help.

    It spends exactly the budget, sees every category once the budget reaches the rank, and takes any budget.
    Its weights are nominal and its safety is measured, not proved; for a theorem, choose a paper's method.
    It alone may change between releases.
    """

    name = "auto"
    has_batches = True
    sequential = True

    def least_budget(self, rank: int) -> int:
        return 1

    def draw(self, offer: Offer, budget: int, rng: np.random.Generator) -> Draw:
        fixed, total = len(offer.earlier), len(offer.earlier) + budget
        if offer.profile.is_wide(total):
            return draw_wide(offer, budget, rng)
        nominal = _NominalChances(offer, offer.profile.coreset(budget + len(offer.barred)))
        coreset, is_open = nominal.coreset, nominal.is_open
        if total <= GREEDY_LABELS:
            places = _spread(coreset, nominal.scores * is_open, _shortlist_size(total), rng)
        else:
            # The chance of being drawn now, for a row that was not before, which brings its total to the nominal one.
            before, after = (np.minimum(nominal.rate(labels) * nominal.scores, 1) for labels in (fixed, total))
            chances = np.where(before < 1, (after - before) / np.maximum(1 - before, 1e-12), 1)
            places = _spread(coreset, (chances + 1e-12) * is_open, budget, rng)
        return nominal.weigh(np.r_[offer.earlier, _new_rows(offer, coreset, places, is_open, budget, rng)])

    def draw_for_money(self, offer: Offer, money: float, rng: np.random.Generator) -> Draw:
        if offer.profile.is_wide(len(offer.earlier) + offer.expected_labels(money)):
            return weigh_wide(offer, np.r_[offer.earlier, priced_wide_rows(offer, money, rng)])
        nominal = _NominalChances(offer, offer.profile.coreset(offer.expected_labels(money) + len(offer.barred)))
        rows = priced_rows(offer, nominal.coreset, nominal.scores * nominal.is_open, money, rng)
        return nominal.weigh(np.r_[offer.earlier, rows])

    def weigh(self, offer: Offer) -> Draw:
        """The earlier rows alone. The weights depend only on which rows were chosen, so they need not be stored."""
        if offer.profile.is_wide(len(offer.earlier)):
            return weigh_wide(offer, offer.earlier)
        return _NominalChances(offer, offer.profile.coreset(len(offer.barred))).weigh(offer.earlier)


class _NominalChances:
    """A greedy design has no inclusion probabilities. Those of a pivotal sample of the same size serve in their place."""

    def __init__(self, offer: Offer, coreset: Coreset) -> None:
        self._offer, self.coreset = offer, coreset
        self.is_open = ~np.isin(coreset.positions, offer.closed)
        self._in_design = ~np.isin(coreset.positions, np.setdiff1d(offer.barred, offer.earlier))
        # The floor keeps every row within reach, and every weight bounded.
        self._floor = 0.05 * np.average(coreset.scores(offer.p), weights=coreset.counts)
        self.scores = np.maximum(coreset.scores(offer.p), self._floor)

    def rate(self, labels: int, tilt: Floats | float = 1.0) -> float:
        return inclusion_rate(self.scores * self._in_design * tilt, labels, self.coreset.counts) if labels else 0.0

    def weigh(self, rows: Positions) -> Draw:
        """Scaled so that the rows stand for exactly as many as were on offer."""
        offer = self._offer
        scores = np.maximum(self.coreset.scores(offer.p, offer.profile.rows(rows)), self._floor)
        own_tilt, tilt = self._price_tilts(rows)
        spare = np.maximum(1 / (self.rate(len(rows), tilt) * scores * own_tilt) - 1, 1e-9)
        others = offer.count + len(offer.earlier) - len(rows)
        return Draw.by_inclusion(rows, 1 / (1 + spare * others / spare.sum()))

    def _price_tilts(self, rows: Positions) -> tuple[Floats | float, Floats | float]:
        """price^-power for the rows and for the coreset, at the power that explains the rows' mean log price."""
        prices = self._offer.prices
        if prices is None or not np.ptp(logs := prices.log_price(self.coreset.positions)):
            return 1.0, 1.0
        own, logs = prices.log_price(rows) - logs.min(), logs - logs.min()

        def surplus(power: float) -> float:
            tilt = np.exp(-power * logs)
            chances = np.minimum(self.rate(len(rows), tilt) * self.scores * self._in_design * tilt, 1)
            return float(np.average(logs, weights=chances * self.coreset.counts) - own.mean())

        if surplus(0) <= 0:
            return 1.0, 1.0
        power = _MOST_TILT if surplus(_MOST_TILT) >= 0 else brentq(surplus, 0, _MOST_TILT, xtol=0.01)
        return np.exp(-power * own), np.exp(-power * logs)


def shortlist(offer: Offer, size: int, rng: np.random.Generator) -> Positions:
    """Open rows, well spread and favouring the extreme ones, from which the labels so far may pick `size`."""
    nominal = _NominalChances(offer, offer.profile.coreset(size + len(offer.barred)))
    count = min(_SHORTLIST_RATIO * (len(offer.barred) + size), max(SHORTLIST_ROWS, 2 * size))
    return nominal.coreset.positions[_spread(nominal.coreset, nominal.scores * nominal.is_open, count, rng)]


def _shortlist_size(labels: int) -> int:
    return min(_SHORTLIST_RATIO * labels, max(_AMPLE_ROWS, _AMPLE_RATIO * labels))


def _spread(coreset: Coreset, scores: Floats, size: int, rng: np.random.Generator) -> Positions:
    return coreset.tree.sample(inclusion_probabilities(scores * coreset.counts, size), rng)


def _new_rows(
    offer: Offer, coreset: Coreset, places: Positions, is_open: Mask, budget: int, rng: np.random.Generator
) -> Positions:
    """The best of the shortlist `places`, given the earlier rows that have not failed."""
    basis, known = coreset.basis, offer.usable
    fixed, total = len(known), len(known) + budget
    rows = stack([offer.profile.rows(known), coreset.rows[places]])
    z = basis.coordinates(rows)
    if total >= basis.rank and (extra := completion(z, coreset, is_open, rng)).size:
        places, rows = np.r_[places, extra], stack([rows, coreset.rows[extra]])
        z = basis.coordinates(rows)
    if len(offer.earlier) + budget <= GREEDY_LABELS:
        prior = DesignPrior.of(offer.profile, rows, z, ridge=total < 2 * basis.rank, rng=rng)
        design = GreedyDesign(prior.joint, prior.coupling, fixed, total, rng, z if total >= basis.rank else None)
        chosen = np.array([design.take_best() for _ in range(budget)])
    else:
        chosen = rng.permutation((np.arange(total) if len(z) == total else trimmed(z, fixed, total, rng))[fixed:])
    return coreset.positions[places[chosen - fixed]]
