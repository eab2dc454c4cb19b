"""The default method, which docs/methods/auto.md describes.

A shortlist is drawn at random from the pool's coreset, and a greedy design picks the rows from it. In this file,
`positions` count rows of the pool, and `places` count rows of the coreset.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from frugalfit.arrays import Floats, Mask, Positions, stack
from frugalfit.geometry import Coreset
from frugalfit.geometry.inclusion import inclusion_probabilities, inclusion_rate
from frugalfit.sampling.candidate_set import CandidateSet
from frugalfit.sampling.priced import priced_rows, priced_wide_rows
from frugalfit.sampling.prior import DesignPrior
from frugalfit.sampling.quadrature import GREEDY_LABELS, SHORTLIST_ROWS, GreedyDesign
from frugalfit.sampling.sampler import Draw, Sampler
from frugalfit.sampling.spanning import completion, trimmed
from frugalfit.sampling.wide import draw_wide, weigh_wide

# The shortlist has at most this many rows for each label. It is random and short, so the greedy design cannot shun any
# kind of row altogether. The ratio comes from trials on public tables.
SHORTLIST_RATIO = 8
# Past this many rows the shortlist grows by only three for each label, which did as well as five in trials.
_AMPLE_ROWS, _AMPLE_RATIO = 1500, 3
# Nominal probabilities fall at most as this power of the price. A steeper fall would leave one expensive row standing
# for most of the pool. The value is a rule of thumb.
_MAX_PRICE_POWER = 1.5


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

    def draw(self, candidates: CandidateSet, budget: int, rng: np.random.Generator) -> Draw:
        fixed, total = len(candidates.earlier), len(candidates.earlier) + budget
        if candidates.profile.is_wide(total):
            return draw_wide(candidates, budget, rng)
        nominal = _NominalInclusion(candidates, budget)
        coreset, is_open = nominal.coreset, nominal.is_open
        if total <= GREEDY_LABELS:
            places = _pivotal_sample(coreset, nominal.scores * is_open, _shortlist_size(total), rng)
        else:
            # A row that was not drawn before gets the probability that brings its overall one up to the nominal one.
            before, after = (np.minimum(nominal.rate(labels) * nominal.scores, 1) for labels in (fixed, total))
            probabilities = np.where(before < 1, (after - before) / np.maximum(1 - before, 1e-12), 1)
            places = _pivotal_sample(coreset, (probabilities + 1e-12) * is_open, budget, rng)
        return nominal.weigh(np.r_[candidates.earlier, _new_rows(candidates, coreset, places, is_open, budget, rng)])

    def draw_for_money(self, candidates: CandidateSet, money: float, rng: np.random.Generator) -> Draw:
        if candidates.profile.is_wide(len(candidates.earlier) + candidates.expected_labels(money)):
            return weigh_wide(candidates, np.r_[candidates.earlier, priced_wide_rows(candidates, money, rng)])
        nominal = _NominalInclusion(candidates, candidates.expected_labels(money))
        rows = priced_rows(candidates, nominal.coreset, nominal.scores * nominal.is_open, money, rng)
        return nominal.weigh(np.r_[candidates.earlier, rows])

    def weigh(self, candidates: CandidateSet) -> Draw:
        """Weight the rows `candidates.earlier` without choosing any more.

        The weights depend only on which rows were chosen, so a campaign need not store them.
        """
        if candidates.profile.is_wide(len(candidates.earlier)):
            return weigh_wide(candidates, candidates.earlier)
        return _NominalInclusion(candidates, 0).weigh(candidates.earlier)


class _NominalInclusion:
    """Stand-ins for inclusion probabilities, which a greedy design does not have.

    They are those of a sample of the same size that is drawn in proportion to the Lewis weights: min(1, rate * score).
    """

    def __init__(self, candidates: CandidateSet, new_labels: int) -> None:
        coreset = candidates.profile.coreset(new_labels + len(candidates.barred))
        self._candidates, self.coreset = candidates, coreset
        self.is_open = ~np.isin(coreset.positions, candidates.closed)
        self._in_design = ~np.isin(coreset.positions, np.setdiff1d(candidates.barred, candidates.earlier))
        # A floor at a twentieth of the mean score keeps every row within reach, and every weight bounded.
        self._floor = 0.05 * np.average(coreset.scores(candidates.p), weights=coreset.counts)
        self.scores = np.maximum(coreset.scores(candidates.p), self._floor)

    def rate(self, labels: int, tilt: Floats | float = 1.0) -> float:
        """Return the rate at which the probabilities min(1, rate * score * tilt) sum to `labels` over the pool."""
        return inclusion_rate(self.scores * self._in_design * tilt, labels, self.coreset.counts) if labels else 0.0

    def weigh(self, rows: Positions) -> Draw:
        """Weight the rows by their nominal probabilities, scaled so that the weights sum to the number of candidates."""
        candidates = self._candidates
        scores = np.maximum(self.coreset.scores(candidates.p, candidates.profile.rows(rows)), self._floor)
        own_tilt, tilt = self._price_tilts(rows)
        spare = np.maximum(1 / (self.rate(len(rows), tilt) * scores * own_tilt) - 1, 1e-9)
        others = candidates.count + len(candidates.earlier) - len(rows)
        return Draw.by_inclusion(rows, 1 / (1 + spare * others / spare.sum()))

    def _price_tilts(self, rows: Positions) -> tuple[Floats | float, Floats | float]:
        """Return the factors price^-power on the probabilities, for the chosen rows and for the coreset.

        A priced design favours cheap rows. The power is the one at which the expected mean log price equals the rows'
        own.
        """
        prices = self._candidates.prices
        if prices is None or not np.ptp(logs := prices.log_price(self.coreset.positions)):
            return 1.0, 1.0
        own, logs = prices.log_price(rows) - logs.min(), logs - logs.min()

        def surplus(power: float) -> float:
            tilt = np.exp(-power * logs)
            probabilities = np.minimum(self.rate(len(rows), tilt) * self.scores * self._in_design * tilt, 1)
            return float(np.average(logs, weights=probabilities * self.coreset.counts) - own.mean())

        if surplus(0) <= 0:
            return 1.0, 1.0
        power = _MAX_PRICE_POWER
        if surplus(power) < 0:
            power = scipy.optimize.brentq(surplus, 0, power, xtol=0.01)
        return np.exp(-power * own), np.exp(-power * logs)


def shortlist(candidates: CandidateSet, size: int, rng: np.random.Generator) -> Positions:
    """Draw candidates from which a fitted model may pick `size` rows. They are well spread, and favour high leverage."""
    nominal = _NominalInclusion(candidates, size)
    count = min(SHORTLIST_RATIO * (len(candidates.barred) + size), max(SHORTLIST_ROWS, 2 * size))
    return nominal.coreset.positions[_pivotal_sample(nominal.coreset, nominal.scores * nominal.is_open, count, rng)]


def _shortlist_size(labels: int) -> int:
    return min(SHORTLIST_RATIO * labels, max(_AMPLE_ROWS, _AMPLE_RATIO * labels))


def _pivotal_sample(coreset: Coreset, scores: Floats, size: int, rng: np.random.Generator) -> Positions:
    """Draw the places of `size` well-spread rows of the coreset, with probabilities in proportion to the scores."""
    return coreset.tree.sample(inclusion_probabilities(scores * coreset.counts, size), rng)


def _new_rows(
    candidates: CandidateSet, coreset: Coreset, places: Positions, is_open: Mask, budget: int, rng: np.random.Generator
) -> Positions:
    """Pick `budget` rows from the shortlist `places`, given the earlier rows that have not failed, and return their
    positions.
    """
    basis, known = coreset.basis, candidates.usable
    fixed, total = len(known), len(known) + budget
    rows = stack([candidates.profile.rows(known), coreset.rows[places]])
    z = basis.coordinates(rows)
    if total >= basis.rank and (extra := completion(z, coreset, is_open, rng)).size:
        places, rows = np.r_[places, extra], stack([rows, coreset.rows[extra]])
        z = basis.coordinates(rows)
    if len(candidates.earlier) + budget <= GREEDY_LABELS:
        prior = DesignPrior.of(candidates.profile, rows, z, ridge=total < 2 * basis.rank, rng=rng)
        design = GreedyDesign(
            prior.posterior_covariance, prior.coupling, fixed, total, rng, z if total >= basis.rank else None
        )
        chosen = np.array([design.take_best() for _ in range(budget)])
    else:
        chosen = rng.permutation((np.arange(total) if len(z) == total else trimmed(z, fixed, total, rng))[fixed:])
    return coreset.positions[places[chosen - fixed]]
