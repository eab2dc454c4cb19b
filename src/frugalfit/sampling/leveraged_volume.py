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
