"""Learning which rows meet a specification."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg.blas import dger

from frugalfit.arrays import Block, Floats, Positions
from frugalfit.fitting import Fit
from frugalfit.geometry import PoolProfile
from frugalfit.goals.rounds import Aimed, Belief, Merit
from frugalfit.inference.spec import Spec, resolved_specs
from frugalfit.models.applying import map_rows
from frugalfit.pool import Pool


@dataclass(frozen=True)
class Boundary(Aimed):
    """The rows whose labels remove the most variance from the rows in doubt (Picheny and others, 2010)."""

    kind = "spec"
    spec: tuple[Spec, ...]

    def resolved(self, pool: Pool, names: Sequence[str]) -> "Boundary":
        return Boundary(resolved_specs(self.spec, names))

    @property
    def targets(self) -> set[int]:
        return {spec.target for spec in self.spec}

    def promise(self, model: Fit, profile: PoolProfile) -> Floats:
        chances = map_rows(profile.pool, [partial(model.pass_chance, self.spec)])[:, 0]
        return chances * (1 - chances)

    def merit(self, model: Fit, positions: Positions, rows: Block) -> Merit:
        beliefs = [Belief(model.target(spec.target).predictor, rows) for spec in self.spec]
        covariances = [
            np.asfortranarray(belief.posterior_covariance.columns(np.arange(len(positions)))) for belief in beliefs
        ]
        squares = np.empty_like(covariances[0])

        def merit(taken: int | None) -> Floats:
            for belief, covariance in zip(beliefs, covariances, strict=True) if taken is not None else ():
                column = belief.take(taken or 0)
                dger(-1, column, column, a=covariance, overwrite_a=True)
            chances = [
                model.spec_chance(spec, belief.prediction) for spec, belief in zip(self.spec, beliefs, strict=True)
            ]
            worth = np.zeros(len(positions))
            for k, (belief, covariance) in enumerate(zip(beliefs, covariances, strict=True)):
                # A target's doubt matters only as far as the others pass. Each row's variance is measured in its own.
                doubt = chances[k] * (1 - chances[k]) * math.prod(chances[:k] + chances[k + 1 :])
                total = belief.label_variances
                worth += np.square(covariance, out=squares) @ (doubt / total) / total
            return worth

        return merit
