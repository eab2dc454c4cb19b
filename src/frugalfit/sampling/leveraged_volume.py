"""Leveraged (rescaled) volume sampling: a sequence has probability det(sum x x' / q) prod q, with q = leverage / d."""

from dataclasses import dataclass

import numpy as np

from frugalfit.geometry.inclusion import Urn
from frugalfit.sampling.candidate_set import CandidateSet
from frugalfit.sampling.dpp import dpp_of_rows, projection_dpp
from frugalfit.sampling.sampler import Draw, Sampler


@dataclass(frozen=True)
class LeveragedVolume(Sampler):
    """One projection DPP, then `budget` - d independent draws by leverage.

    The least-squares fit is unbiased, and within 1 + eps of the best loss for a budget of order d log d + d / eps.
    Repeated rows leave some of the budget unspent; `DistinctVolume` spends it all.
    """

    name = "leveraged-volume"

    def draw(self, candidates: CandidateSet, budget: int, rng: np.random.Generator) -> Draw:
        urn = Urn(candidates.leverage)
        spanning = projection_dpp(urn, candidates.orthonormal, candidates.basis.rank, rng)
        return Draw.with_replacement(np.r_[spanning, urn.draw(budget - len(spanning), rng)], urn.probabilities)


@dataclass(frozen=True)
class RejectionVolume(Sampler):
    """The same law as `LeveragedVolume`, by the paper's determinantal rejection sampling. It costs O(d^4)."""

    name = "rejection-volume"

    def draw(self, candidates: CandidateSet, budget: int, rng: np.random.Generator) -> Draw:
        urn, rank = Urn(candidates.leverage), candidates.basis.rank
        size = max(budget, 4 * rank**2)
        while True:
            draws = urn.draw(size, rng)
            rows = candidates.orthonormal(draws) / np.sqrt(urn.probabilities[draws])[:, None]
            # The matrix has trace d, so its determinant is at most 1. Its mean is at least 3/4.
            if rng.random() < np.linalg.det(rows.T @ rows / size):
                break
        spanning = dpp_of_rows(np.linalg.qr(rows)[0], rng)
        others = rng.choice(np.delete(np.arange(size), spanning), budget - rank, replace=False)
        return Draw.with_replacement(draws[np.r_[spanning, others]], urn.probabilities)


@dataclass(frozen=True)
class DistinctVolume(Sampler):
    """Leveraged volume sampling with exactly the budget in distinct rows, in its clock form.

    The rows of a projection DPP ring at time 0. Every other row rings at an exponential time, with its Lewis weight as
    the rate, and the first `budget` to ring are kept. The least-squares fit is exactly unbiased, which it would not be
    if draws simply went on until enough were distinct.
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
