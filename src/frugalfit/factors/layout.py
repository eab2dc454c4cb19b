"""Which factors vary by themselves, and which together."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.factors.constraints import Constraint
from frugalfit.factors.factor import Factor
from frugalfit.factors.region import Region


class Layout:
    """The factors, split by whether any constraint names them. Each list holds factors' numbers.

    The `constrained` factors make up the `region`. Among them, the `free` ones can be chosen, and equalities then give
    the others. The `independent` factors are in no constraint. The `varying` ones are the free and the independent.
    """

    def __init__(self, factors: list[Factor], constraints: list[Constraint], rng: np.random.Generator) -> None:
        self.factors, self.rng = factors, rng
        self.constrained = [j for j in range(len(factors)) if any(constraint.weights[j] for constraint in constraints)]
        self.independent = [j for j in range(len(factors)) if j not in self.constrained]
        own = [replace(constraint, weights=constraint.weights[self.constrained]) for constraint in constraints]
        self.region = Region([factors[j] for j in self.constrained], own, rng) if own else None
        self.free = [self.constrained[k] for k in self.region.free] if self.region else []
        self.varying = self.free + self.independent

    def from_unit(self, units: Floats, limits: Mapping[int, tuple[float, float]] | None = None) -> Floats:
        """Return points whose varying factors come from the uniform columns of `units`, within any `limits`.

        The other factors are left unset, for `valid` to fill in.
        """
        points = np.empty((len(units), len(self.factors)))
        for j, unit in zip(self.varying, units.T, strict=False):
            points[:, j] = self.factors[j].from_unit(unit, *(limits or {}).get(j, ()))
        return points

    def valid(self, points: Floats) -> Floats:
        """Fill in the factors that the equalities give, and return the points that lie in the region."""
        if self.region is None:
            return points
        points[:, self.constrained], valid = self.region.from_free(points[:, self.free])
        return points[valid]
