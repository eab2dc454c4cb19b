"""Standard volume sampling: Pr(S) is proportional to det(X_S' X_S)."""

from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Floats, Positions, squared_norms
from frugalfit.geometry.inclusion import Urn
from frugalfit.sampling.candidate_set import CandidateSet
from frugalfit.sampling.dpp import projection_dpp
from frugalfit.sampling.sampler import Draw, Sampler


@dataclass(frozen=True)
class Volume(Sampler):
    """One projection DPP, then uniform rows. The unweighted least-squares fit is unbiased.

    It can need half of all labels to come within 50% of the best loss; `LeveragedVolume` cannot.
    """

    name = "volume"

    def draw(self, candidates: CandidateSet, budget: int, rng: np.random.Generator) -> Draw:
        rows, rank = self._rows(candidates, budget, rng), candidates.basis.rank
        leverage = candidates.leverage[rows]
        inclusion = leverage + (1 - leverage) * (budget - rank) / (candidates.count - rank)
        # Equal weights leave the fit unweighted. They sum to the rows on offer, as the penalty and later batches expect.
        weight = candidates.count / budget
        return Draw(rows, np.full(budget, weight), weight**2 * np.maximum(1 - inclusion, 0))

    def _rows(self, candidates: CandidateSet, budget: int, rng: np.random.Generator) -> Positions:
        spanning = projection_dpp(Urn(candidates.leverage), candidates.orthonormal, candidates.basis.rank, rng)
        others = np.delete(candidates.rows, np.searchsorted(candidates.rows, spanning))
        return np.r_[spanning, rng.choice(others, budget - len(spanning), replace=False)]


@dataclass(frozen=True)
class ReverseVolume(Volume):
    """The same law by reverse iterative sampling. A reference: it costs O(n^2 d) and holds the pool in memory."""

    name = "reverse-volume"

    def _rows(self, candidates: CandidateSet, budget: int, rng: np.random.Generator) -> Positions:
        return candidates.rows[reverse_iterative(candidates.orthonormal(candidates.rows), budget, rng)]


def reverse_iterative(rows: Floats, size: int, rng: np.random.Generator) -> Positions:
    """Remove rows one at a time, each with a probability in proportion to 1 - its leverage among those left, until
    `size` remain.
    """
    left = np.arange(len(rows))
    while len(left) > size:
        # Rank-one updates drift, so factorise afresh each time a tenth of the spare rows has gone.
        u = np.linalg.qr(rows[left])[0]
        slack, inverse, alive = 1 - squared_norms(u), np.eye(u.shape[1]), np.ones(len(left), bool)
        for _ in range(max(1, (len(left) - size) // 10)):
            gone = Urn(np.where(alive & (slack > 1e-12), slack, 0)).draw(1, rng)[0]
            step = inverse @ u[gone] / np.sqrt(slack[gone])
            slack -= (u @ step) ** 2
            inverse += np.outer(step, step)
            alive[gone] = False
        left = left[alive]
    return left
