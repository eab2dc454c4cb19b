"""Which factors vary by themselves, and which together."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.factors.constraints import Constraint
from frugalfit.factors.factor import Factor
from frugalfit.factors.region import Region


class Layout:
    """The factors that constraints tie together make a region. Each of the loose ones varies by itself."""

    def __init__(self, factors: list[Factor], constraints: list[Constraint], rng: np.random.Generator) -> None:
        self.factors, self.rng = factors, rng
        self.tied = [j for j in range(len(factors)) if any(constraint.weights[j] for constraint in constraints)]
        self.loose = [j for j in range(len(factors)) if j not in self.tied]
        own = [replace(constraint, weights=constraint.weights[self.tied]) for constraint in constraints]
        self.region = Region([factors[j] for j in self.tied], own, rng) if own else None
        self.free = [self.tied[k] for k in self.region.free] if self.region else []
        self.varying = self.free + self.loose

    def from_unit(self, units: Floats, limits: Mapping[int, tuple[float, float]] | None = None) -> Floats:
        """Points whose varying factors come from the columns of `units`, within any `limits`. The rest are unset."""
        points = np.empty((len(units), len(self.factors)))
        for j, unit in zip(self.varying, units.T, strict=False):
            points[:, j] = self.factors[j].from_unit(unit, *(limits or {}).get(j, ()))
        return points

    def valid(self, points: Floats) -> Floats:
        """Those that are in the region, once the equalities have given the factors that are not free."""
        if self.region is None:
            return points
        points[:, self.tied], valid = self.region.from_free(points[:, self.free])
        return points[valid]
