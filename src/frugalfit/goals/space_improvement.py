"""Expected improvement within a space, where the aim is the one best setting.

On a list, users want several good rows, and the rows lie well apart. In a space there is always another setting next to
the best, so an acquisition that values a good label for its own sake would spend whole rounds on one spot.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from frugalfit.arrays import Block, Floats
from frugalfit.fitting.objective import Objective
from frugalfit.goals.improvement import BelievedRows, TargetImprovement
from frugalfit.goals.ranking import PoolPosterior
from frugalfit.goals.rounds import MOST_TAKEN, BatchAcquisition
from frugalfit.inference.distribution import KrigingBeliever
from frugalfit.inference.scores import ScoreDistribution
from frugalfit.inference.spec import Spec

# A fit has nothing more to ask once its best row is worth less than this share of its first. It would then crowd the
# rest of the round onto one spot. The value is a rule of thumb, and was not tuned.
_NEGLIGIBLE = 0.01


class SpaceImprovement:
    """A setting's expected improvement under two fits: the target's own, and the search's second fit.

    The own fit finds any simple shape, such as a sum of effects, but may be sure of a wrong one. It nearly always
    promises more than the second, which assumes less, so it would choose whole rounds if their improvements were added
    throughout. They are added for a round's first row alone, and a wrong shape then costs one order. The rest of the
    round goes by the second fit, unless the own fit has plainly predicted better. If that fit runs out of things to
    ask, the sum takes over again. The arguments are those of `TargetImprovement`.
    """

    def __init__(
        self, posterior: PoolPosterior, specs: Sequence[Spec], sign: int, observed: Floats, target: int
    ) -> None:
        second = _ValueImprovement(posterior, specs, sign, observed, target, is_own=False)
        self._parts = [second]
        """The one that chooses the rest of a round comes first."""
        if (objective := second._objective) and not objective.ranks_rows:
            own = replace(second, is_own=True)
            self._parts = [own, second] if objective.is_outdone else [second, own]

    def of_rows(self, rows: Block, known: Floats | None) -> Floats:
        return _log_sum([part.of_rows(rows, known) for part in self._parts])

    def in_batch(self, rows: Block, known: Floats | None) -> BatchAcquisition:
        batches = [part.in_batch(rows, known) for part in self._parts]
        negligible = batches[0](None).max() + np.log(_NEGLIGIBLE)

        def after_taking(taken: int | None) -> Floats:
            trusted, *other = (each(taken) for each in batches)
            return _log_sum([trusted, *other]) if taken is None or trusted.max() < negligible else trusted

        return after_taking


@dataclass(frozen=True)
class _ValueImprovement(TargetImprovement):
    """The expected improvement of a setting's true value over the best expected value among those that were tried."""

    is_own: bool
    """Whether it goes by the target's own fit even if there is a second one."""

    @property
    def _objective(self) -> Objective | None:
        return None if self.is_own else super()._objective

    def _believer(self, target: int, rows: Block) -> KrigingBeliever:
        """A round gains the best of its true values, so a setting beside one that it has taken adds nothing, however noisy."""
        return self._distributions[target].believer(rows, MOST_TAKEN, exact=target == self.target)

    def _log_gain(self, rows: BelievedRows, incumbent: float) -> Floats:
        """Only doubt counts, and not noise. It is taken as normal, since heavy tails favour settings far from any label."""
        labels = rows.labels[self.target]
        doubt = np.maximum(labels.spread * np.sqrt(rows.doubt_shares[self.target]), np.finfo(float).tiny)
        values = replace(labels, spread=doubt, scores=ScoreDistribution.normal())
        return values.log_expected_improvement(self.sign * incumbent, self.sign)

    @cached_property
    def _incumbent(self) -> float:
        return float(self._leaders[0][0])


def _log_sum(logarithms: list[Floats]) -> Floats:
    return np.asarray(np.logaddexp.reduce(logarithms))
