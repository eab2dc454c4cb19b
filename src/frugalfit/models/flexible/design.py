"""What the labels so far say of which rows to label next."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from frugalfit.arrays import Block, Floats
from frugalfit.gp.covariance import Covariance
from frugalfit.models.flexible.predictor import FlexiblePredictor
from frugalfit.models.predictor import Predictor

# A fitted process guides better than the prior only if it has labels enough, leaves little of their variance
# unexplained, and leaves the trend little say.
_LEAST_LABELS, _LEAST_LABELS_PER_COLUMN = 20, 1.5
_MOST_UNEXPLAINED, _MOST_TREND_WEIGHT = 0.45, 0.25
# Relative to the prior variance. With less noise, rounding would decide the choice.
_LEAST_NOISE = 1e-9


def learned_prior(predictor: Predictor) -> Callable[[Block, Block, Floats], "LearnedPrior"] | None:
    """`LearnedPrior.of` for this predictor, or None if its labels should not steer the next batch."""
    if not isinstance(predictor, FlexiblePredictor) or any(
        any(member.variance_function) for member in predictor.members
    ):
        return None
    unexplained = np.average([member.typical_variance for member in predictor.members], weights=predictor.weights)
    has_enough = len(predictor.points) >= max(_LEAST_LABELS, _LEAST_LABELS_PER_COLUMN * len(predictor.input_map.low))
    steers = has_enough and unexplained < _MOST_UNEXPLAINED and predictor.trend_weight < _MOST_TREND_WEIGHT
    return partial(LearnedPrior.of, predictor) if steers else None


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
    def of(cls, predictor: FlexiblePredictor, rows: Block, reference: Block, counts: Floats) -> "LearnedPrior":
        """For the shortlist `rows`. The `reference` rows stand for `counts` rows of the pool each."""
        member, input_map = predictor.members[int(np.argmax(predictor.weights))], predictor.input_map
        own, targets = (input_map.views(input_map.points(block)) for block in (rows, reference))
        covariance = member.covariance
        embedded = covariance.embed(own)
        prior = covariance.diagonal(embedded)
        noise = covariance.noise(own) + _LEAST_NOISE * prior
        unit = float(np.median(noise))
        # An error in a warped label costs in proportion to the slope of the inverse warp there.
        slopes = np.sqrt(member.warp.moments(member.latent(targets)[0], 1e-4)[1])
        coupling = covariance.between(embedded, covariance.embed(targets)) * (np.sqrt(counts) * slopes / slopes.max())
        return cls(coupling / unit, (prior + noise) / unit, covariance, embedded, unit)

    def covariances(self, row: int) -> Floats:
        """Of one row's label with every row's."""
        column = self.covariance.between(self.embedded, [part[row, None] for part in self.embedded])[:, 0] / self.unit
        column[row] = self.variances[row]
        return column
