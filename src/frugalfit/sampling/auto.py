"""The default method."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from frugalfit.arrays import Floats, Mask, Positions, stack
from frugalfit.sampling.offer import Offer
from frugalfit.sampling.priced import priced_rows, priced_wide_rows
from frugalfit.sampling.prior import Prior
from frugalfit.sampling.quadrature import GREEDY_LABELS, SHORTLIST_ROWS, GreedyDesign
from frugalfit.sampling.sampler import Draw, Sampler
from frugalfit.sampling.spanning import completion, trimmed
from frugalfit.sampling.wide import draw_wide, weigh_wide
from frugalfit.scores import Candidates
from frugalfit.scores.inclusion import inclusion_probabilities, inclusion_rate

# The shortlist is random, and only so many times the design, so that no kind of row can be shunned altogether.
_SHORTLIST_RATIO = 8
# A learned prior aims at the predictions for this many rows.
_PREDICTED_ROWS = 600
# Nominal chances fall at most as this power of the price. Steeper ones would leave one dear row standing for the pool.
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
        if offer.survey.is_wide(total):
            return draw_wide(offer, budget, rng)
        nominal = _NominalChances(offer, offer.survey.candidates(budget + len(offer.barred)))
        candidates, is_open = nominal.candidates, nominal.is_open
        if total <= GREEDY_LABELS:
            places = _spread(candidates, nominal.scores * is_open, min(_SHORTLIST_RATIO * total, SHORTLIST_ROWS), rng)
        else:
            # The chance of being drawn now, for a row that was not before, which brings its total to the nominal one.
            before, after = (np.minimum(nominal.rate(labels) * nominal.scores, 1) for labels in (fixed, total))
            chances = np.where(before < 1, (after - before) / np.maximum(1 - before, 1e-12), 1)
            places = _spread(candidates, (chances + 1e-12) * is_open, budget, rng)
        return nominal.weigh(np.r_[offer.earlier, _new_rows(offer, candidates, places, is_open, budget, rng)])

    def draw_for_money(self, offer: Offer, money: float, rng: np.random.Generator) -> Draw:
        if offer.survey.is_wide(len(offer.earlier) + offer.expected_labels(money)):
            return weigh_wide(offer, np.r_[offer.earlier, priced_wide_rows(offer, money, rng)])
        nominal = _NominalChances(offer, offer.survey.candidates(offer.expected_labels(money) + len(offer.barred)))
        rows = priced_rows(offer, nominal.candidates, nominal.scores * nominal.is_open, money, rng)
        return nominal.weigh(np.r_[offer.earlier, rows])

    def weigh(self, offer: Offer) -> Draw:
        """The earlier rows alone. The weights depend only on which rows were chosen, so they need not be stored."""
        if offer.survey.is_wide(len(offer.earlier)):
            return weigh_wide(offer, offer.earlier)
        return _NominalChances(offer, offer.survey.candidates(len(offer.barred))).weigh(offer.earlier)


class _NominalChances:
    """A greedy design has no inclusion probabilities. Those of a pivotal sample of the same size serve in their place."""

    def __init__(self, offer: Offer, candidates: Candidates) -> None:
        self._offer, self.candidates = offer, candidates
        self.is_open = ~np.isin(candidates.positions, offer.barred)
        self._in_design = self.is_open | np.isin(candidates.positions, offer.earlier)
        # The floor keeps every row within reach, and every weight bounded.
        self._floor = 0.05 * np.average(candidates.scores(offer.p), weights=candidates.counts)
        self.scores = np.maximum(candidates.scores(offer.p), self._floor)

    def rate(self, labels: int, tilt: Floats | float = 1.0) -> float:
        return inclusion_rate(self.scores * self._in_design * tilt, labels, self.candidates.counts) if labels else 0.0

    def weigh(self, rows: Positions) -> Draw:
        """Scaled so that the rows stand for exactly as many as were on offer."""
        offer = self._offer
        scores = np.maximum(self.candidates.scores(offer.p, offer.survey.rows(rows)), self._floor)
        own_tilt, tilt = self._price_tilts(rows)
        spare = np.maximum(1 / (self.rate(len(rows), tilt) * scores * own_tilt) - 1, 1e-9)
        others = offer.count + len(offer.earlier) - len(rows)
        return Draw.by_inclusion(rows, 1 / (1 + spare * others / spare.sum()))

    def _price_tilts(self, rows: Positions) -> tuple[Floats | float, Floats | float]:
        """price^-power for the rows and for the candidates, at the power that explains the rows' mean log price."""
        prices = self._offer.prices
        if prices is None or not np.ptp(logs := prices.log_price(self.candidates.positions)):
            return 1.0, 1.0
        own, logs = prices.log_price(rows) - logs.min(), logs - logs.min()

        def surplus(power: float) -> float:
            tilt = np.exp(-power * logs)
            chances = np.minimum(self.rate(len(rows), tilt) * self.scores * self._in_design * tilt, 1)
            return float(np.average(logs, weights=chances * self.candidates.counts) - own.mean())

        power = (
            0
            if surplus(0) <= 0
            else _MOST_TILT
            if surplus(_MOST_TILT) >= 0
            else brentq(surplus, 0, _MOST_TILT, xtol=0.01)
        )
        return np.exp(-power * own), np.exp(-power * logs)


def _spread(candidates: Candidates, scores: Floats, size: int, rng: np.random.Generator) -> Positions:
    return candidates.tree.sample(inclusion_probabilities(scores * candidates.counts, size), rng)


def _new_rows(
    offer: Offer, candidates: Candidates, places: Positions, is_open: Mask, budget: int, rng: np.random.Generator
) -> Positions:
    """The best of the shortlist `places`, given the earlier rows that have not failed."""
    basis, known = candidates.basis, offer.usable
    fixed, total = len(known), len(known) + budget
    rows = stack([offer.survey.rows(known), candidates.rows[places]])
    z = basis.coordinates(rows)
    if total >= basis.rank and (extra := completion(z, candidates, is_open, rng)).size:
        places, rows = np.r_[places, extra], stack([rows, candidates.rows[extra]])
        z = basis.coordinates(rows)
    if len(offer.earlier) + budget <= GREEDY_LABELS:
        if offer.learned:
            targets, counts = candidates.reference(_PREDICTED_ROWS, rng)
            prior = offer.learned(rows, candidates.rows[targets], counts)
        else:
            prior = Prior.of(candidates, rows, z, ridge=total < 2 * basis.rank, rng=rng)
        design = GreedyDesign(prior, z, fixed, total, total >= basis.rank, rng)
        chosen = np.array([design.take_best() for _ in range(budget)])
    else:
        chosen = rng.permutation((np.arange(total) if len(z) == total else trimmed(z, fixed, total, rng))[fixed:])
    return candidates.positions[places[chosen - fixed]]
