"""The default method's design for wide pools: take the row that most lowers the pool's mean posterior variance.

This is transductive experimental design (Yu, Bi and Tresp, 2006), under a Gaussian kernel. It sees no label.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from frugalfit.arrays import NO_ROWS, Block, Floats, Mask, Positions
from frugalfit.geometry.metric import Metric
from frugalfit.geometry.wide import WideProfile
from frugalfit.gp.inner_product import kernel_between
from frugalfit.sampling.candidate_set import CandidateSet, rows_outside
from frugalfit.sampling.sampler import Draw
from frugalfit.threads import ordered_map

# The greedy design costs the square of its size, and gains less and less. Later rows are drawn at random.
_GREEDY_LABELS = 1500
# By rule of thumb, the shortlist has this many rows for each label, and at least this many in all.
_SHORTLIST_RATIO, _LEAST_SHORTLIST = 5, 1500
# At most this share of a small pool is shortlisted, so that rows which the kernel thinks redundant still have a chance.
_SHORTLIST_SHARE = 0.75
# The design assumes these noise variances, beside a kernel of variance 1. They are rules of thumb.
_NOISE, _SPECTRA_NOISE = 0.3, 0.05


def draw_wide(
    candidates: CandidateSet, budget: int, rng: np.random.Generator, prices: Callable[[Positions], Floats] | None = None
) -> Draw:
    """Return the earlier rows followed by `budget` new ones, of which every prefix is a design of its own.

    `prices(positions)` gives positive prices. If it is passed, each row is chosen for its gain over its price.
    """
    count = int(np.clip(_GREEDY_LABELS - len(candidates.earlier), 0, budget))
    chosen = _greedy_rows(candidates, count, rng, prices) if count else NO_ROWS
    rest = _random_rows(candidates, budget - count, chosen, rng, prices)
    return weigh_wide(candidates, np.r_[candidates.earlier, chosen, rest])


def weigh_wide(candidates: CandidateSet, rows: Positions) -> Draw:
    """Give the rows equal weights that sum to the number of candidates, since this design follows the pool's own
    density.
    """
    return Draw.by_inclusion(rows, np.full(len(rows), len(rows) / (candidates.count + len(candidates.earlier))))


def _random_rows(
    candidates: CandidateSet,
    count: int,
    taken: Positions,
    rng: np.random.Generator,
    prices: Callable[[Positions], Floats] | None = None,
) -> Positions:
    """Draw `count` candidates other than `taken` at random. With prices, their probabilities fall as the root of the
    price.
    """
    if count <= 0:
        return NO_ROWS
    closed = np.union1d(candidates.barred, taken)
    available = len(candidates.profile.pool) - len(closed)
    ranks = rng.choice(available, min(count * (_SHORTLIST_RATIO if prices else 1), available), replace=False)
    rows = rows_outside(closed, ranks)
    return rows[np.argsort(rng.exponential(size=len(rows)) * np.sqrt(prices(rows)))[:count]] if prices else rows


def _greedy_rows(
    candidates: CandidateSet, count: int, rng: np.random.Generator, prices: Callable[[Positions], Floats] | None
) -> Positions:
    """Pick `count` rows greedily from a random shortlist, given the earlier rows that have not failed."""
    wide, known = candidates.profile.wide, candidates.usable
    size = max(_SHORTLIST_RATIO * count, _LEAST_SHORTLIST)
    shortlist = rng.permutation(np.setdiff1d(wide.positions, candidates.closed))
    shortlist = shortlist[: max(3 * count, min(size, int(_SHORTLIST_SHARE * len(shortlist))))]
    shortlist = np.r_[shortlist, _random_rows(candidates, min(3 * count, size // 2) - len(shortlist), shortlist, rng)]
    # The rows that may be conditioned on come first. The rest of the profile's sample only stands for the pool.
    choices = np.r_[known, shortlist]
    positions = np.r_[choices, np.setdiff1d(wide.positions, choices)]
    sampled = np.isin(positions, wide.positions)
    kernel, noise = _prior(wide, candidates.profile.rows_given(wide, positions), len(choices))
    # The jitter settles ties, which rounding would otherwise settle differently from run to run.
    preference = rng.uniform(0.999, 1, len(choices)) / (prices(choices) if prices else 1)
    return choices[_greedy(kernel, noise, sampled, preference, len(known), count)]


def _prior(wide: WideProfile, rows: Block, choices: int) -> tuple[Floats, float]:
    """Return the kernel between the first `choices` rows and all rows, and the variance of the labels' noise."""

    def kernel(name: str, metric: Metric) -> Floats:
        # In single precision, the processor's rounding would decide between rows of nearly equal gain.
        points = metric.points(rows, float).densified()
        # Of the kernel's two parts, NumPy halves the work of the symmetric one, and the other can run beside it.
        own = points[:choices]
        return np.hstack(list(ordered_map(partial(kernel_between, name, own), [own, points[choices:]])))

    if not wide.has_spectra:
        # The plain Gaussian kernel would favour rows near the mean, which tell little of a slope.
        return kernel("angular", wide.prior_metric(0)), _NOISE
    # What a spectrum measures is often a minor component, and has little noise.
    raw, normalised = (kernel("gaussian 1", wide.prior_metric(-0.5, c)) for c in wide.corrections if not c.derivative)
    return (raw + normalised) / 2, _SPECTRA_NOISE


def _greedy(kernel: Floats, noise: float, in_pool: Mask, preference: Floats, fixed: int, count: int) -> Positions:
    """Pick `count` rows of the kernel K after its first `fixed`, by their gain times their `preference`.

    With S the posterior covariance, label j lowers the sum of the variances over the columns `in_pool` by |S_j|^2 /
    (S_jj + noise). It also takes f f' from S, for f = S_j / sqrt(S_jj + noise), which is a step of a pivoted Cholesky
    factorisation. With K K' in hand, no step needs a product with K.
    """
    choices, steps = len(kernel), fixed + count
    target = kernel if in_pool.all() else kernel * in_pool
    squares = target @ target.T
    totals, variances = np.diag(squares).astype(float), np.diag(kernel).astype(float) + noise
    # Row t holds f on all the columns, and then K f on the choices.
    factors = np.empty((steps, kernel.shape[1] + choices), kernel.dtype)
    f, kf = factors[:, : kernel.shape[1]], factors[:, kernel.shape[1] :]
    chosen = np.arange(steps)
    for t in range(steps):
        j = chosen[t] = t if t < fixed else np.argmax(preference * np.maximum(totals, 1e-12) / variances)
        preference[j] = 0
        factors[t] = (np.r_[kernel[j], squares[j]] - f[:t, j] @ factors[:t]) / np.sqrt(variances[j])
        overlaps, own = f[: t + 1] @ (f[t] * in_pool), f[t, :choices]
        totals -= own * (2 * (kf[t] - overlaps[:t] @ f[:t, :choices]) - overlaps[t] * own)
        variances = np.maximum(variances - own**2, noise)
    return chosen[fixed:]
