"""The default method."""

from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Floats, Mask, Positions, stack
from frugalfit.sampling.offer import Offer
from frugalfit.sampling.prior import Prior
from frugalfit.sampling.quadrature import greedy_design
from frugalfit.sampling.sampler import Draw, Sampler
from frugalfit.sampling.spanning import completion, trimmed
from frugalfit.scores import Candidates
from frugalfit.scores.inclusion import inclusion_probabilities, inclusion_rate

# The greedy design costs the cube of its size. Past this many labels, the spatial tree alone spreads the rows.
_GREEDY_LABELS = 800
# The shortlist is random, and only so many times the design, so that no kind of row can be shunned altogether.
_SHORTLIST_RATIO, _SHORTLIST_ROWS = 8, 3200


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
        survey, fixed = offer.survey, len(offer.earlier)
        total = fixed + budget
        candidates = survey.candidates(budget + len(offer.barred))
        is_open = ~np.isin(candidates.positions, offer.barred)
        # The floor keeps every row within reach, and every weight bounded.
        floor = 0.05 * np.average(candidates.scores(offer.p), weights=candidates.counts)
        scores = np.maximum(candidates.scores(offer.p), floor)
        in_design = is_open | np.isin(candidates.positions, offer.earlier)

        def rate(labels: int) -> float:
            return inclusion_rate(scores * in_design, labels, candidates.counts) if labels else 0.0

        if total <= _GREEDY_LABELS:
            size = min(_SHORTLIST_RATIO * total, _SHORTLIST_ROWS)
            places = _spread(candidates, scores * is_open, size, rng)
        else:
            # The chance of being drawn now, for a row that was not before, which brings its total to the nominal one.
            before, after = (np.minimum(rate(labels) * scores, 1) for labels in (fixed, total))
            chances = np.where(before < 1, (after - before) / np.maximum(1 - before, 1e-12), 1)
            places = _spread(candidates, (chances + 1e-12) * is_open, budget, rng)
        rows = np.r_[offer.earlier, _new_rows(offer, candidates, places, is_open, budget, rng)]

        chosen_scores = np.maximum(candidates.scores(offer.p, survey.rows(rows)), floor)
        spare = np.maximum(1 / (rate(total) * chosen_scores) - 1, 1e-9)
        return Draw.by_inclusion(rows, 1 / (1 + spare * (offer.count - budget) / spare.sum()))


def _spread(candidates: Candidates, scores: Floats, size: int, rng: np.random.Generator) -> Positions:
    return candidates.tree.sample(inclusion_probabilities(scores * candidates.counts, size), rng)


def _new_rows(
    offer: Offer, candidates: Candidates, places: Positions, is_open: Mask, budget: int, rng: np.random.Generator
) -> Positions:
    """The best of the shortlist `places`, given the earlier rows that have not failed."""
    basis, known = candidates.basis, offer.earlier[~np.isin(offer.earlier, offer.failed)]
    fixed, total = len(known), len(known) + budget
    rows = stack([offer.survey.rows(known), candidates.rows[places]])
    z = basis.coordinates(rows)
    if total >= basis.rank and (extra := completion(z, candidates, is_open, rng)).size:
        places, rows = np.r_[places, extra], stack([rows, candidates.rows[extra]])
        z = basis.coordinates(rows)
    if len(offer.earlier) + budget <= _GREEDY_LABELS:
        prior = Prior.of(candidates, rows, z, ridge=total < basis.rank, rng=rng)
        chosen = greedy_design(prior, z, fixed, total, rng)[fixed:]
    else:
        chosen = rng.permutation((np.arange(total) if len(z) == total else trimmed(z, fixed, total, rng))[fixed:])
    return candidates.positions[places[chosen - fixed]]
