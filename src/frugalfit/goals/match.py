"""Finding the rows whose labels are nearest to a value."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.errors import InputError
from frugalfit.fitting import Fit
from frugalfit.fronts import option
from frugalfit.goals.goal import GoalText
from frugalfit.goals.improvement import BelievedRows, Improvement, TargetImprovement
from frugalfit.goals.ranking import PoolPosterior
from frugalfit.goals.search import Search
from frugalfit.goals.space_improvement import SpaceImprovement
from frugalfit.inference.marginals import Marginals
from frugalfit.inference.spec import Spec, parse_number

# The expected improvement is the mean chance to lie within these shares of the incumbent's gap, times that gap.
_SHARES_OF_GAP = (np.arange(4) + 0.5) / 4


@dataclass(frozen=True, eq=False, init=False)
class Match(Search):
    """Find the rows whose labels are nearest to a value.

    Args:
        value: The label that is wanted.
        target: A target's position or name. Or a known value for each row, or that column's name.
        spec: A `Spec`, or a list of them, that the rows must meet.
    """

    kind, usage, sign = "match", "match NAME=VALUE", -1
    _: KW_ONLY
    target: Any
    value: float

    def __init__(
        self, value: float, target: Any = 0, *, spec: Spec | Sequence[Spec] | None = None, known: Any = None
    ) -> None:
        if not isinstance(value, Real) or not math.isfinite(value):
            raise InputError(f"The value to match must be a number, as in Match(1100, 'viscosity'), not {value!r:.60}.")
        super().__init__(target, spec=spec, known=known)
        vars(self).update(value=float(value))
        for own in self.spec if self.known is None else ():
            if own.target == self.target and not own.is_met(np.float64(value)):
                raise InputError(
                    f"The value to match, {value:.10g}, breaks the spec {own.in_words('it')}. Change one of the two."
                )

    @classmethod
    def parse(cls, text: GoalText) -> Self:
        name, _, number = text.argument.rpartition("=")
        try:
            value = parse_number(number.strip())
        except (ValueError, ArithmeticError):
            raise InputError(
                f"{option('goal', f'match {text.argument}'.strip(), quoted=True)} has no value to match. "
                'Write it as "match viscosity=1100", with no unit and no commas.'
            ) from None
        return cls(value, **cls.arguments_in(replace(text, argument=name.strip())))

    @property
    def signs(self) -> Mapping[int, int]:
        return {}

    def quantity(self, values: Floats) -> Floats:
        return np.abs(values - self.value)

    def quantity_name(self, targets: Sequence[str]) -> str:
        return f"distance of {self.name(targets)} from {self.value:,.10g}"

    def best_name(self, targets: Sequence[str]) -> str:
        return f"{self.name(targets)} nearest to {self.value:,.10g}"

    def utility(self, posterior: PoolPosterior) -> Floats:
        """Rank by the expected gap, so that a row which is sure to be near beats one whose vague prediction is nearer."""

        def expected_gap(own: Marginals) -> Floats:
            return np.exp([own.log_expected_improvement(self.value, side) for side in (-1, 1)]).sum(axis=0)

        return -(posterior.read(self.target, expected_gap) if self.known is None else self.quantity(self.known))

    def _improvement(self, posterior: PoolPosterior) -> Improvement | SpaceImprovement:
        if self.known is not None:
            return super()._improvement(posterior)
        return _GapImprovement(
            posterior, self.spec, self.sign, self._observed_utility(posterior.fit), self.target, self.value
        )

    def _chance_to_beat(self, labels: Marginals, best: float) -> Floats:
        return np.maximum(labels.cdf(self.value - best, strict=True) - labels.cdf(self.value + best), 0)

    def observed(self, fit: Fit) -> Floats:
        """A label beyond a limit may lie on either side of the value, so it counts as what the model expects of it."""
        return super().observed(fit) if self.known is not None else self.quantity(fit.target_labels(self.target))

    def _censoring(self, fit: Fit) -> Floats:
        return np.zeros(len(fit.sample))


@dataclass(frozen=True)
class _GapImprovement(TargetImprovement):
    """By how much a row's gap to the value is expected to be smaller than the incumbent's."""

    value: float

    @property
    def _objective(self) -> None:
        return None

    def _utility(self, values: Floats) -> Floats:
        return -np.abs(values - self.value)

    def _of_new(self, rows: BelievedRows) -> Floats:
        if not self._passed.any():
            return super()._of_new(rows)
        own, spread = rows.labels[self.target], np.nanstd(self.posterior.fit.target_labels(self.target))
        gap = max(-self._incumbent, spread / 100)  # After an exact match, near ones must still be worth something.
        within = np.mean([own.chance(self.value - each, self.value + each) for each in gap * _SHARES_OF_GAP], axis=0)
        return np.log(gap * within * self._chance(rows.labels))
