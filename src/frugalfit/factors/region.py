"""The polytope that constraints leave of their factors' ranges."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from scipy import linalg, optimize

from frugalfit.arrays import Floats, Mask
from frugalfit.errors import InputError
from frugalfit.factors.constraints import Constraint
from frugalfit.factors.factor import Factor, tidy

_TOLERANCE = 1e-9
_MOST_BASES = 50_000
_RANDOM_CORNERS = 200
_ROUNDINGS_TRIED = 40


class Region:
    """Each equality is solved for one factor, which then follows from the free ones.

    The geometry is in z, the free factors scaled to [0, 1]: the points are x = origin + z @ basis, where A z <= b.
    """

    def __init__(self, factors: Sequence[Factor], constraints: Sequence[Constraint], rng: np.random.Generator) -> None:
        self.factors, self.constraints, self._rng = list(factors), list(constraints), rng
        self._low = np.array([factor.low for factor in factors])
        self._span = np.array([factor.high - factor.low or 1 for factor in factors])
        self._refuse_if_empty()
        self._solve_equalities()
        limits = [constraint for constraint in constraints if constraint.relation != "="]
        weights = np.array([*np.eye(len(factors)), *-np.eye(len(factors)), *(each.weights for each in limits)])
        bounds = np.array([*(factor.high for factor in factors), *-self._low, *(each.bound for each in limits)])
        scaled = weights @ self._basis.T
        norms = np.linalg.norm(scaled, axis=1)
        live = norms > _TOLERANCE * (np.abs(weights) @ self._span)
        self._A, self._b = scaled[live] / norms[live, None], (bounds - weights @ self._origin)[live] / norms[live]
        self._vertices = self._find_vertices()
        self.corners = self._points(self._vertices)

    def _points(self, z: Floats) -> Floats:
        return self._origin + z @ self._basis

    def _refuse_if_empty(self) -> None:
        if self._is_feasible(self.constraints):
            return
        # Drop each constraint that the conflict does not need, so that the message names only those that it does.
        needed = list(self.constraints)
        for constraint in self.constraints:
            if not self._is_feasible(others := [each for each in needed if each is not constraint]):
                needed = others
        texts = " together with ".join(dict.fromkeys(repr(each.text) for each in needed))
        used = [factor for j, factor in enumerate(self.factors) if any(each.weights[j] for each in needed)]
        ranges = ", ".join(f"{factor.name} from {factor.low:g} to {factor.high:g}" for factor in used[:8])
        raise InputError(f"No candidate can meet {texts}, with {ranges}. Loosen it, or widen a range.")

    def _is_feasible(self, constraints: Sequence[Constraint]) -> bool:
        rows = []
        for each in constraints:
            size = np.linalg.norm(each.weights * self._span)
            bound = (each.bound - each.weights @ self._low) / size
            rows.append(
                optimize.LinearConstraint(
                    each.weights * self._span / size, bound if each.relation == "=" else -np.inf, bound
                )
            )
        ends = optimize.Bounds(0, [float(factor.high > factor.low) for factor in self.factors])
        return bool(optimize.milp(np.zeros(len(self.factors)), constraints=rows, bounds=ends).success)

    def _solve_equalities(self) -> None:
        """Solve for the factors that can best absorb the others' rounding: with no step or a fine one, and wide."""
        equalities = [constraint for constraint in self.constraints if constraint.relation == "="]
        weights = np.array([each.weights for each in equalities]).reshape(-1, len(self.factors))
        order = sorted(
            range(len(self.factors)),
            key=lambda j: (
                bool(self.factors[j].levels),
                self.factors[j].step or 0,
                self.factors[j].log,
                -self._span[j],
            ),
        )
        self.solved: list[int] = []
        for j in order if equalities else ():
            if np.linalg.matrix_rank(weights[:, [*self.solved, j]]) > len(self.solved):
                self.solved.append(j)
        self.free = [j for j in range(len(self.factors)) if j not in self.solved]
        inverse = np.linalg.pinv(weights[:, self.solved])
        self._constant = inverse @ np.array([each.bound for each in equalities])
        self._slopes = -(inverse @ weights[:, self.free]).T
        self._origin = self._completed(self._low[None, self.free])[0]
        self._basis = self._completed(self._low[self.free] + np.diag(self._span[self.free])) - self._origin

    def _completed(self, free: Floats) -> Floats:
        points = np.empty((len(free), len(self.factors)))
        points[:, self.free], points[:, self.solved] = free, self._constant + free @ self._slopes
        return points

    def _find_vertices(self) -> Floats:
        """All of them where there are few ways to choose the active limits. Otherwise extremes in many directions."""
        limits, size = self._A.shape
        if not size:
            return np.empty((1, 0))
        if math.comb(limits, size) <= _MOST_BASES:
            active = np.array(list(itertools.combinations(range(limits), size)))
            active = active[np.abs(np.linalg.det(self._A[active])) > 1e-12]
            found = np.linalg.solve(self._A[active], self._b[active][..., None])[..., 0]
            # As loose as the solver that judged the region not to be empty.
            excess = (found @ self._A.T - self._b).max(axis=1)
            found = found[excess <= max(excess.min(), 0) + _TOLERANCE]
        else:
            directions = [*np.eye(size), *-np.eye(size), *self._rng.normal(size=(_RANDOM_CORNERS, size))]
            answers = (optimize.linprog(each, self._A, self._b, bounds=(None, None)) for each in directions)
            found = np.array([answer.x for answer in answers if answer.success])
        return found[np.unique(found.round(9) + 0.0, axis=0, return_index=True)[1]]

    def on_edges(self, count: int) -> Floats:
        """Each point leaves a vertex along the line on which all but one of its limits stay active."""
        points, size = self._vertices[self._rng.integers(len(self._vertices), size=count)], len(self.free)
        for point in points if size else ():
            active = self._rng.permutation(np.flatnonzero(self._b - self._A @ point < 100 * _TOLERANCE))
            line = linalg.null_space(self._A[active[: size - 1]])[:, :1].T if size > 1 else np.ones((1, 1))
            point += line[0] * self._rng.uniform(*self._chords(point[None], line))[0]
        return self._points(points)

    def _chords(self, z: Floats, directions: Floats) -> tuple[Floats, Floats]:
        """The least and the greatest t for which each z + t * direction is in the region."""
        room, rates = np.maximum(self._b - z @ self._A.T, 0), directions @ self._A.T
        moves = np.abs(rates) > _TOLERANCE * np.abs(rates).max(axis=1, keepdims=True)
        reach = np.divide(room, rates, out=np.zeros_like(room), where=moves)
        least = np.where(moves & (rates < 0), reach, -np.inf).max(axis=1)
        most = np.where(moves & (rates > 0), reach, np.inf).min(axis=1)
        return np.nan_to_num(least, neginf=0), np.nan_to_num(most, posinf=0)

    def walk(self, count: int) -> Floats:
        """Points spread over a region too thin to hit by chance, by hit-and-run (Smith, 1984) in many chains.

        A direction is the difference of two chains, so steps fit the region's shape however thin it is.
        """
        chains, size, logs = min(max(count, 256), 4096), len(self.free), [factor.log for factor in self.factors]
        z = (
            self._rng.dirichlet(np.full(len(self._vertices), min((size + 1) / len(self._vertices), 1)), chains)
            @ self._vertices
        )
        burn_in, found = 30 * size, []
        for step in range(1, burn_in + 3 * size * math.ceil(count / chains) + 1):
            directions = z[self._rng.permutation(chains)] - z[self._rng.permutation(chains)]
            moved = z + directions * self._rng.uniform(*self._chords(z, directions))[:, None]
            # A log scale asks for a density of 1 / x, which Metropolis' rule gives.
            odds = (self._points(z)[:, logs] / self._points(moved)[:, logs]).prod(axis=1)
            z = np.where((self._rng.random(chains) < odds)[:, None], moved, z)
            if step > burn_in and step % (3 * size) == 0:
                found.append(z)
        return self._points(np.concatenate(found or [z])[:count])

    def from_free(self, free: Floats) -> tuple[Floats, Mask]:
        """Whole points from allowed values of the free factors, and which of them meet every constraint and step."""
        points = self._completed(free)
        valid = np.ones(len(points), bool)
        for j in self.solved:
            factor, exact = self.factors[j], tidy(points[:, j], self._span[j])
            points[:, j] = factor.snap(exact) if factor.is_discrete else exact.clip(factor.low, factor.high)
            valid &= np.abs(points[:, j] - exact) <= _TOLERANCE * self._span[j]
        for constraint in self.constraints:
            valid &= constraint.holds(points)
        return points, valid

    def rounded(self, points: Floats) -> tuple[Floats, Mask]:
        """Allowed points near these, and for which of them one was found. Rounding to the nearest may leave the region."""
        result, done = points.copy(), np.zeros(len(points), bool)
        for attempt in range(_ROUNDINGS_TRIED):
            left = np.flatnonzero(~done)
            free = points[left][:, self.free]
            for k, j in enumerate(self.free):
                shift = self._rng.uniform(-1, 1, len(left)) * min(attempt, 0.5 + attempt / 15)
                free[:, k] = self.factors[j].snap(free[:, k] + shift * self.factors[j].spacing(free[:, k]))
            result[left], done[left] = self.from_free(free)
        return result, done
