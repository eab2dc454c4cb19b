"""Everything that the user says about the model to fit, checked once."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from frugalfit.errors import InputError
from frugalfit.losses import Link, PowerLoss, link_for
from frugalfit.models.labels import CensoredLabels, check_label_range, check_outcomes, check_within
from frugalfit.models.learners import LEARNERS
from frugalfit.models.penalty import check_penalty
from frugalfit.models.regressor import TRIAL_ROWS, check_regressor
from frugalfit.pool import Pool
from frugalfit.sampling.options import Options


@dataclass(frozen=True)
class ModelConfig:
    """The arguments of `fit` that say which model to fit, in the form that the code uses."""

    options: Options
    link: Link
    penalty: float | None
    """It is None if the penalty is "auto"."""
    model: Any
    """It is a name in LEARNERS, or a scikit-learn regressor."""
    label_range: tuple[float, float] = (-np.inf, np.inf)
    own_ranges: tuple[tuple[float, float], ...] = ()
    """If the targets have ranges of their own, this has one for each, and `label_range` is not used."""
    signs: Mapping[int, int] = field(default_factory=dict)
    """For each target that a search optimises, by its position: 1 if high labels are good, and -1 if low ones are."""

    def range_of(self, target: int) -> tuple[float, float]:
        return self.own_ranges[target] if self.own_ranges else self.label_range

    @classmethod
    def of(
        cls,
        options: Options,
        link: str | Link,
        penalty: Any,
        model: Any = None,
        goal: Any = None,
        label_range: Any = None,
    ) -> "ModelConfig":
        """Check the user's arguments. Labels that are for a goal get the flexible model unless another is named."""
        if model is None:
            model = "linear" if goal is None else "flexible"
        chosen, signs = link_for(options.loss, link), {} if goal is None else goal.signs
        return cls(options, chosen, check_penalty(penalty), model, check_label_range(label_range), signs=signs)

    def check_labels(self, name: str, told: CensoredLabels, rows: Any) -> None:
        """Refuse labels that this model cannot take."""
        check_outcomes(name, told, rows, self.options.loss)
        check_within(name, told, rows, self.label_range)
        if told.dtype == object and (self.options.loss != PowerLoss() or not isinstance(self.model, str)):
            obstacle = self.options.loss_argument if isinstance(self.model, str) else "a scikit-learn regressor"
            raise InputError(
                f"Some labels are only limits, such as <0.5, and {obstacle} needs exact values. "
                "Use least squares, with the linear or the flexible model."
            )

    def check_model(self, pool: Pool, labels: int) -> None:
        """Refuse a model that is unknown, or that could not fit this many labels of the pool."""
        if not (isinstance(self.model, str) and self.model in LEARNERS):
            check_regressor(self.model, pool.spaced_rows(min(labels, TRIAL_ROWS)))
