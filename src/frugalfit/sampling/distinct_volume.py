"""Leveraged volume sampling with exactly the budget in distinct rows."""

from dataclasses import dataclass

import numpy as np

from frugalfit.geometry.inclusion import Urn
from frugalfit.sampling.candidate_set import CandidateSet
from frugalfit.sampling.dpp import projection_dpp
from frugalfit.sampling.sampler import Draw, Sampler


@dataclass(frozen=True)
class DistinctVolume(Sampler):
    """The clock form: a projection DPP's rows ring at time 0, every other row at an exponential time with its
    Lewis weight as the rate, and the first `budget` to ring are kept.

    The least-squares fit is exactly unbiased, which it would not be if draws simply went on until enough were distinct.
    """

    name = "distinct-volume"

    def draw(self, candidates: CandidateSet, budget: int, rng: np.random.Generator) -> Draw:
        rates = candidates.lewis
        possible = np.flatnonzero(rates)
        if budget >= len(possible):
            # Rows of zeros cannot change the fit. They only fill the budget.
            filler = np.setdiff1d(candidates.rows, possible)[: budget - len(possible)]
            return Draw.by_inclusion(np.r_[possible, filler], np.ones(budget))
        times = np.full(len(rates), np.inf)
        times[possible] = rng.exponential(size=len(possible)) / np.maximum(rates[possible], 1e-300)
        times[projection_dpp(Urn(candidates.leverage), candidates.orthonormal, candidates.basis.rank, rng)] = 0
        order = np.argpartition(times, budget)
        rows, closing_time = np.sort(order[:budget]), times[order[budget]]
        return Draw.by_inclusion(rows, -np.expm1(-rates[rows] * closing_time))
