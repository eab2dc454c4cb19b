"""Algorithms 1 to 3 of Li and Tai, "Near-optimal active regression of single-index models" (ICLR 2025)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from frugalfit.arrays import Floats
from frugalfit.errors import InputError
from frugalfit.geometry.lewis import lewis_weights
from frugalfit.pool import ArrayPool
from frugalfit.sampling.candidate_set import LEWIS_TOLERANCE, CandidateSet
from frugalfit.sampling.sampler import Draw, Sampler

# The rate is set so that the expected number of labels is this many standard deviations below the budget. By the normal
# approximation, about one draw in 700 then goes over, and is repeated.
_MARGIN = 3


def row_copies(lewis: Floats, n: int) -> NDArray[np.int64]:
    """Return k_i = ceil(n w_i / d). Split into that many copies, every row has a Lewis weight of at most d / n."""
    # Without the tolerance, equal weights that round to just above d / n would all be split in two.
    return np.where(lewis > 0, np.maximum(np.ceil(n * lewis / lewis.sum() - 1e-6), 1), 0).astype(np.int64)


def generate_sampling_matrix(copies: NDArray[np.int64], rate: float, rng: np.random.Generator) -> Draw:
    """Algorithm 1: keep each copy with probability `rate`. The weights are the diagonal of S, to the power p."""
    kept = rng.binomial(copies, rate)
    rows = np.flatnonzero(kept)
    each: Floats = 1 / (rate * copies[rows])
    return Draw(rows, each * kept[rows], each**2 * kept[rows] * (1 - rate))


def rate_for_budget(copies: NDArray[np.int64], budget: int) -> float:
    """Return the highest rate at which the number of distinct rows very rarely exceeds the budget."""
    sizes, rows = np.unique(copies, return_counts=True)

    def overshoot(rate: float) -> float:
        probability = 1 - (1 - rate) ** sizes
        return float(rows @ probability + _MARGIN * np.sqrt(rows @ (probability * (1 - probability))) - budget - 0.5)

    return 1.0 if overshoot(1) <= 0 else scipy.optimize.brentq(overshoot, 0, 1, xtol=1e-14)


def _draw_within(copies: NDArray[np.int64], rate: float | None, budget: int, rng: np.random.Generator) -> Draw:
    """Repeat Algorithm 1 until it gives at least one row and at most `budget`."""
    rate = rate or rate_for_budget(copies, budget)
    for _ in range(200):
        if 0 < len((draw := generate_sampling_matrix(copies, rate, rng)).rows) <= budget:
            return draw
    expected = np.sum(1 - (1 - rate) ** copies)
    raise InputError(
        f"rate {rate:g} asks for about {expected:.3g} labels, and the budget is {budget}. "
        "Change that rate or the budget."
    )


def _check_rate(name: str, rate: Any) -> None:
    if rate is not None and not 0 < rate <= 1:
        raise InputError(f"{name} must be above 0 and at most 1, not {rate!r}. Leave it out to have it set for you.")


@dataclass(frozen=True)
class OneStage(Sampler):
    """Algorithm 3. The bound on its labels grows with log n; that of `TwoStage` does not.

    Args:
        rate: The paper's alpha. By default, the highest that the budget allows. If given, the budget is only a cap.
    """

    name = "one-stage"
    rate: float | None = None

    def __post_init__(self) -> None:
        _check_rate("rate", self.rate)

    def takes_everything(self, candidates: CandidateSet, budget: int) -> bool:
        return self.rate is None and budget >= candidates.count

    def least_budget(self, rank: int) -> int:
        return rank if self.rate else int(rank + _MARGIN * np.sqrt(rank))

    def draw(self, candidates: CandidateSet, budget: int, rng: np.random.Generator) -> Draw:
        return _draw_within(row_copies(candidates.lewis, candidates.count), self.rate, budget, rng)


@dataclass(frozen=True)
class TwoStage(OneStage):
    """Algorithm 2: thin the pool without reading a label, then run Algorithm 3 on what is left.

    Args:
        rate: The paper's alpha, for the second stage. By default, the highest that the budget allows.
        first_rate: The rate of the first stage. The proof's own exceeds 1 on any real pool, so by default
            the stage keeps about 30 rows for each label.
    """

    name = "two-stage"
    first_rate: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_rate("first_rate", self.first_rate)

    def draw(self, candidates: CandidateSet, budget: int, rng: np.random.Generator) -> Draw:
        copies = row_copies(candidates.lewis, candidates.count)
        first_rate = self.first_rate or min(1, 30 * budget / copies.sum())
        first = _draw_within(copies, first_rate, candidates.count, rng)
        thinned = candidates.profile.coordinates(first.rows) * first.weights[:, None] ** (1 / candidates.p)
        lewis = lewis_weights(ArrayPool(thinned), candidates.p, tol=LEWIS_TOLERANCE)
        second = _draw_within(row_copies(lewis, len(lewis)), self.rate, budget, rng)
        carried = first.weights[second.rows]
        variances = carried**2 * second.variances + second.weights * first.variances[second.rows]
        return Draw(first.rows[second.rows], carried * second.weights, variances, (first.rows, first.weights))
