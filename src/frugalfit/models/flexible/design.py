"""What the labels so far say of which rows to label next."""

from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Block, Floats
from frugalfit.gp.covariance import Covariance
from frugalfit.models.flexible.predictor import FlexiblePredictor
from frugalfit.models.reference import unlabelled_reference
from frugalfit.models.training import TrainingSet

_TARGET_ROWS = 500
# Relative to the prior variance. With less noise, rounding would decide the choice.
_LEAST_NOISE = 1e-9


@dataclass(frozen=True)
class LearnedPrior:
    """A fitted member's process over a shortlist, for the greedy design in place of the prior that knows no label.

    Its targets are the pool's predictions, so the design cuts their mean posterior variance (Cohn, 1996).
    """

    coupling: Floats
    """Shape (rows, targets): the covariance of each row's warped label with each target's prediction."""
    variances: Floats
    covariance: Covariance
    embedded: list[Floats]
    unit: float
    """Variances are in units of the typical noise."""

    @classmethod
    def of(cls, training: TrainingSet, predictor: FlexiblePredictor, rows: Block) -> "LearnedPrior":
        member, input_map = predictor.members[int(np.argmax(predictor.weights))], predictor.input_map
        reference, counts = unlabelled_reference(training)
        few = training.rng().permutation(len(counts))[:_TARGET_ROWS]
        own, targets = (input_map.views(input_map.points(block)) for block in (rows, reference[few]))
        covariance = member.covariance
        embedded = covariance.embed(own)
        prior = covariance.diagonal(embedded)
        noise = covariance.noise(own) + _LEAST_NOISE * prior
        unit = float(np.median(noise))
        # An error in a warped label costs in proportion to the slope of the inverse warp there.
        slopes = np.sqrt(member.warp.moments(member.latent(targets)[0], 1e-4)[1])
        coupling = covariance.between(embedded, covariance.embed(targets)) * (
            np.sqrt(counts[few]) * slopes / slopes.max()
        )
        return cls(coupling / unit, (prior + noise) / unit, covariance, embedded, unit)

    def covariances(self, row: int) -> Floats:
        """Of one row's label with every row's."""
        column = self.covariance.between(self.embedded, [part[row, None] for part in self.embedded])[:, 0] / self.unit
        column[row] = self.variances[row]
        return column
