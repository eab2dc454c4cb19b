"""Chen and Price's randomised BSS sampling."""

from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.errors import InputError
from frugalfit.geometry.inclusion import Urn
from frugalfit.sampling.candidate_set import CandidateSet
from frugalfit.sampling.sampler import Draw, Sampler

# A run was measured to make about this many times d (1 - gamma^2) / gamma^2 draws. That turns a budget into a gamma.
_DRAWS_PER_UNIT = 1.55


@dataclass(frozen=True)
class BSS(Sampler):
    """Each draw favours the directions in which the sample is nearest to one of two moving barriers.

    It needs O(d / eps) labels in theory, and does no better than leverage in practice. A baseline: each draw
    costs O(n d^2), with the pool in memory.

    Args:
        gamma: The step size, about sqrt(eps). By default it is set from the budget. A run that goes over is repeated.
    """

    name = "bss"
    gamma: float | None = None

    def __post_init__(self) -> None:
        if self.gamma is not None and not 0 < self.gamma < 1:
            raise InputError(
                f"gamma must lie between 0 and 1, not {self.gamma!r}. Leave it out to have it set for you."
            )

    def takes_everything(self, candidates: CandidateSet, budget: int) -> bool:
        return self.gamma is None and budget >= candidates.count

    def least_budget(self, rank: int) -> int:
        return 2 * rank

    def draw(self, candidates: CandidateSet, budget: int, rng: np.random.Generator) -> Draw:
        u = candidates.orthonormal(candidates.rows)
        gamma = self.gamma or (1 + 0.95 * budget / (_DRAWS_PER_UNIT * u.shape[1])) ** -0.5
        for _ in range(30):
            weights, squares = barrier_weights(u, gamma, rng)
            if len(kept := np.flatnonzero(weights)) <= budget:
                return Draw(candidates.rows[kept], weights[kept], squares[kept])
            gamma = self.gamma or gamma**0.95
        raise InputError(
            f"gamma {gamma:g} asks for about {len(kept)} labels, and the budget is {budget}. "
            "Raise the budget, or leave gamma out."
        )


def barrier_weights(u: Floats, gamma: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Run the barrier method on u, which has orthonormal columns. Return each row's sum of weights, and its sum of
    their squares.
    """
    rank = u.shape[1]
    weights, squares, gram = np.zeros(len(u)), np.zeros(len(u)), np.zeros((rank, rank))
    high = 2 * rank / gamma
    low, middle = -high, 2 * rank * (1 - gamma**2) / gamma**2
    while high - low < 8 * rank / gamma:
        values, vectors = np.linalg.eigh(gram)
        pressure = 1 / (high - values) + 1 / (values - low)
        scores = (u @ vectors) ** 2 @ pressure
        row = Urn(scores).draw(1, rng)[0]
        step = gamma / scores[row]
        weights[row] += step / middle
        squares[row] += (step / middle) ** 2
        gram += step * np.outer(u[row], u[row])
        high += gamma / (pressure.sum() * (1 - gamma))
        low += gamma / (pressure.sum() * (1 + gamma))
    return weights, squares
