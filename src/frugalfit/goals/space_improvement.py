"""Expected improvement within a space, where the aim is the one best setting.

On a list, users want several good rows, and the rows lie well apart. In a space there is always another setting next to
the best, so an acquisition that values a good label for its own sake would spend whole rounds on one spot.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.fitting.objective import Objective
from frugalfit.goals.improvement import BelievedRows, TargetImprovement
from frugalfit.inference.scores import ScoreDistribution


class SpaceImprovement(TargetImprovement):
    """The expected improvement of a setting's true value over the best expected value among those that were tried."""

    @property
    def _objective(self) -> Objective | None:
        """The target's own fit follows a smooth peak more closely, so it is used unless very bad labels have spoiled it."""
        objective = super()._objective
        return objective if objective and objective.ranks_rows else None

    def _log_gain(self, rows: BelievedRows, incumbent: float) -> Floats:
        """Only doubt counts, and not noise. It is taken as normal, since heavy tails favour settings far from any label."""
        labels = rows.labels[self.target]
        doubt = np.maximum(labels.spread * np.sqrt(rows.doubt_shares[self.target]), np.finfo(float).tiny)
        values = replace(labels, spread=doubt, scores=ScoreDistribution.normal())
        return values.log_expected_improvement(self.sign * incumbent, self.sign)

    @cached_property
    def _incumbent(self) -> float:
        return float(self._leaders[0][0])
