"""The polytope that constraints leave of their factors' ranges."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
import scipy
from scipy import sparse

from frugalfit.arrays import Floats, Mask
from frugalfit.errors import InputError
from frugalfit.factors.constraints import Constraint
from frugalfit.factors.factor import Factor, tidy
from frugalfit.factors.hit_and_run import chords, hit_and_run

_TOLERANCE = 1e-9
# Every vertex is listed if there are at most this many ways to choose the limits that meet at one.
_MOST_BASES = 50_000
# Otherwise vertices are looked for along each axis, and in this many random directions.
_RANDOM_CORNERS = 200
_PROGRAMS_AT_ONCE = 32
_ROUNDINGS_TRIED = 40


class Region:
    """The points that meet the constraints and lie within the factors' ranges.

    Each equality is solved for one factor, which then follows from the others, the `free` ones. The geometry is done in
    z, the free factors scaled to [0, 1]: the points are x = origin + z @ basis, where A z <= b.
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
        # A limit that the equalities hold constant says nothing of z, and is left out.
        self._A, self._b = scaled[live] / norms[live, None], (bounds - weights @ self._origin)[live] / norms[live]
        self._vertices = self._find_vertices()
        self.corners = self._points(self._vertices)

    @property
    def rules(self) -> str:
        """The constraints in quotes, for a message."""
        return _quoted(self.constraints)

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
        used = [factor for j, factor in enumerate(self.factors) if any(each.weights[j] for each in needed)]
        ranges = ", ".join(f"{factor.name} from {factor.low:g} to {factor.high:g}" for factor in used[:8])
        raise InputError(f"No candidate can meet {_quoted(needed)}, with {ranges}. Loosen it, or widen a range.")

    def _is_feasible(self, constraints: Sequence[Constraint]) -> bool:
        """Whether any point within the ranges meets these constraints, by a linear program in shares of the ranges."""
        rows = []
        for each in constraints:
            size = np.linalg.norm(weights := each.weights * self._span)
            bound = (each.bound - each.weights @ self._low) / size
            rows.append(
                scipy.optimize.LinearConstraint(weights / size, bound if each.relation == "=" else -np.inf, bound)
            )
        ends = scipy.optimize.Bounds(0, [float(factor.high > factor.low) for factor in self.factors])
        return bool(scipy.optimize.milp(np.zeros(len(self.factors)), constraints=rows, bounds=ends).success)

    def _solve_equalities(self) -> None:
        """Choose the factor that each equality is solved for, and work out how it follows from the free ones.

        It has to absorb the others' rounding, so a factor with no step or a fine one is preferred, and then a wide one.
        """
        equalities = [constraint for constraint in self.constraints if constraint.relation == "="]
        weights = np.array([each.weights for each in equalities]).reshape(-1, len(self.factors))
        stiffness = [(bool(each.levels), each.step or 0, each.log) for each in self.factors]
        order = sorted(range(len(self.factors)), key=lambda j: (stiffness[j], -self._span[j]))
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
        """Return whole points from the values of their free factors."""
        points = np.empty((len(free), len(self.factors)))
        points[:, self.free], points[:, self.solved] = free, self._constant + free @ self._slopes
        return points

    def _find_vertices(self) -> Floats:
        """Return the polytope's vertices, in z.

        All are found if there are few ways to choose the limits that meet at one. Otherwise linear programs find the
        extreme vertex in many directions.
        """
        limits, size = self._A.shape
        if not size:
            return np.empty((1, 0))
        if math.comb(limits, size) <= _MOST_BASES:
            active = np.array(list(itertools.combinations(range(limits), size)))
            active = active[np.abs(np.linalg.det(self._A[active])) > 1e-12]
            found = np.linalg.solve(self._A[active], self._b[active][..., None])[..., 0]
            # The tolerance is as loose as that of the solver that judged the region not to be empty.
            excess = (found @ self._A.T - self._b).max(axis=1)
            found = found[excess <= max(excess.min(), 0) + _TOLERANCE]
        else:
            directions = np.vstack([np.eye(size), -np.eye(size), self._rng.normal(size=(_RANDOM_CORNERS, size))])
            cuts = range(_PROGRAMS_AT_ONCE, len(directions), _PROGRAMS_AT_ONCE)
            found = np.vstack([self._lowest_along(part) for part in np.split(directions, cuts)])
        return found[np.unique(found.round(9) + 0.0, axis=0, return_index=True)[1]]

    def _lowest_along(self, directions: Floats) -> Floats:
        """Return the lowest vertex along each direction.

        The linear programs are solved as one, since starting the solver is most of the cost.
        """
        cuts_box = np.maximum(self._A, 0).sum(axis=1) > self._b
        rows = sparse.kron(sparse.eye_array(len(directions)), self._A[cuts_box], "csc")
        limits = scipy.optimize.LinearConstraint(rows, ub=np.tile(self._b[cuts_box], len(directions)))
        answer = scipy.optimize.milp(directions.ravel(), constraints=limits, bounds=(0, 1), options={"presolve": False})
        return answer.x.reshape(directions.shape) if answer.success else directions[:0]

    def on_edges(self, count: int) -> Floats:
        """Return random points on the edges.

        Each leaves a vertex along a line on which all but one of its limits stay active.
        """
        points, size = self._vertices[self._rng.integers(len(self._vertices), size=count)], len(self.free)
        for point in points if size else ():
            active = self._rng.permutation(np.flatnonzero(self._b - self._A @ point < 100 * _TOLERANCE))
            line = np.linalg.qr(self._A[active[: size - 1]].T, "complete").Q[:, -1]
            point += line * self._rng.uniform(*chords((self._b - self._A @ point)[:, None], self._A @ line))[0]
        return self._points(points)

    def inside(self, count: int) -> Floats:
        """Return points spread evenly, on each factor's scale, over a region that is too thin to hit by chance."""
        logs = [factor.log for factor in self.factors]
        log_factors = self._basis[:, logs].T, self._origin[logs]
        return self._points(hit_and_run(self._A, self._b, self._vertices, log_factors, count, self._rng))

    def from_free(self, free: Floats) -> tuple[Floats, Mask]:
        """Return whole points from allowed values of the free factors, and whether each is allowed as a whole."""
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
        """Return an allowed point near each of these, and whether one was found.

        Rounding to the nearest step may leave the region, so later attempts shift the point at random first.
        """
        result, done = points.copy(), np.zeros(len(points), bool)
        for attempt in range(_ROUNDINGS_TRIED):
            if not (left := np.flatnonzero(~done)).size:
                break
            free = points[left][:, self.free]
            for k, j in enumerate(self.free):
                shift = self._rng.uniform(-1, 1, len(left)) * min(attempt, 0.5 + attempt / 15)
                free[:, k] = self.factors[j].snap(free[:, k] + shift * self.factors[j].spacing(free[:, k]))
            result[left], done[left] = self.from_free(free)
        return result, done


def _quoted(constraints: Sequence[Constraint]) -> str:
    return " together with ".join(dict.fromkeys(repr(each.text) for each in constraints))
