"""The instances behind the papers' lower bounds, with their known optima. None has an intercept."""

from dataclasses import dataclass

import numpy as np

from frugalfit.arguments import check_count, check_p
from frugalfit.arrays import Floats, Positions, Seed
from frugalfit.errors import InputError
from frugalfit.losses import Link


@dataclass(frozen=True)
class Instance:
    """The problem of minimising ||link(X x) - y||_p^p. The least value is `optimum`, and x = `solution` reaches it."""

    X: Floats
    y: Floats
    link: Link
    p: float
    solution: Floats
    optimum: float

    def oracle(self, rows: Positions) -> Floats:
        """Return the labels of the rows at these positions."""
        return self.y[rows]

    def loss(self, x: Floats) -> float:
        """Return ||link(X x) - y||_p^p over all the rows."""
        return float(np.sum(np.abs(self.link(self.X @ x) - self.y) ** self.p))

    def guarantee(self, epsilon: float) -> float:
        """Return the loss that Li and Tai's guarantee (4) allows: OPT + eps (OPT + L^p ||X x*||_p^p)."""
        signal = np.sum(np.abs(self.link.lipschitz * self.X @ self.solution) ** self.p)
        return self.optimum + epsilon * (self.optimum + float(signal))


def hard_instance_one(d: int, epsilon: float, *, p: float = 2, pairs: int | None = None, rng: Seed = None) -> Instance:
    """Li and Tai's instance for Theorem 2. Each coefficient is +6 or -6, and its sign is a coin's bias of `epsilon`.

    Each of the d blocks has `pairs` pairs of rows (+1, -1), by default 4 / epsilon^2, labelled (3, 2) or (2, 3).
    """
    d, p, generator = check_count("d", d), check_p(p), np.random.default_rng(rng)
    if not 0 < epsilon <= 0.5:
        raise InputError(f"epsilon is a coin's bias, so it must be above 0 and at most 0.5, not {epsilon!r}.")
    pairs = int(np.ceil(4 / epsilon**2)) if pairs is None else check_count("pairs", pairs)
    heads = generator.random((d, pairs)) < 0.5 + epsilon * generator.choice([-1, 1], (d, 1))
    count = heads.sum(axis=1)
    return Instance(
        X=np.kron(np.eye(d), np.tile([[1.0], [-1.0]], (pairs, 1))),
        y=np.where(heads[..., None], [3.0, 2.0], [2.0, 3.0]).ravel(),
        link=Link.piecewise_linear([-7, -6, -4, 0, 2], [2, 2, 0, 0, 1]),
        p=p,
        solution=np.where(2 * count >= pairs, 6.0, -6.0),
        optimum=2.0 * np.minimum(count, pairs - count).sum(),
    )


def hard_instance_two(d: int, epsilon: float, *, p: float = 3, rng: Seed = None) -> Instance:
    """Li and Tai's instance for Theorem 3. One label among each block's 2 / epsilon^p tells its coefficient's sign."""
    d, p, generator = check_count("d", d), check_p(p), np.random.default_rng(rng)
    if p < 2 or not 0 < epsilon <= 1:
        raise InputError(
            f"This instance needs p of at least 2 and epsilon above 0 and at most 1, not {p:g} and {epsilon!r}."
        )
    half = int(np.ceil(epsilon**-p - 1e-9))
    spikes = generator.integers(2 * half, size=d)
    y = np.ones((d, 2 * half))
    y[np.arange(d), spikes] += 1 / epsilon
    X = np.kron(np.eye(d), np.repeat([[1.0], [-1.0]], half, axis=0))
    return Instance(X, y.ravel(), Link.clip(), p, np.where(spikes < half, 1.0, -1.0), d * (half + epsilon**-p))


def volume_trap(n: int = 1000, d: int = 5, *, share: float = 0.5) -> Instance:
    """The instance on which standard volume sampling needs a constant share of all labels.

    The identity, labelled 1, stands above many faint copies of itself, labelled 0. `share` is the leverage of
    each of the first d rows, and also each entry of the solution.
    """
    n, d = check_count("n", n), check_count("d", d)
    if n % d or n < 2 * d or not 0 < share < 1:
        raise InputError(
            f"n must be a multiple of d and at least 2d, and share between 0 and 1, not {n}, {d} and {share}."
        )
    X = np.tile(np.eye(d), (n // d, 1))
    X[d:] *= np.sqrt((1 / share - 1) / (n // d - 1))
    return Instance(X, (np.arange(n) < d) * 1.0, Link.identity(), 2, np.full(d, share), d * (1 - share))
