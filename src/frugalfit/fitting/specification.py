"""Everything that the user says about the model to fit, checked once."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from frugalfit.losses import Link, link_for
from frugalfit.models.learners import LEARNERS
from frugalfit.models.penalty import check_penalty
from frugalfit.models.regressor import check_regressor
from frugalfit.pool import Pool
from frugalfit.sampling.options import Options

_TRIAL_ROWS = 100


@dataclass(frozen=True)
class Specification:
    options: Options
    link: Link
    penalty: float | None
    """None for "auto"."""
    model: Any
    """A name in LEARNERS, or a scikit-learn regressor."""

    @classmethod
    def of(
        cls, options: Options, link: str | Link, penalty: Any, model: Any = None, goal: Any = None
    ) -> "Specification":
        model = model if model is not None else "linear" if goal is None else "flexible"
        return cls(options, link_for(options.loss, link), check_penalty(penalty), model)

    def check_model(self, pool: Pool, labels: int) -> None:
        """Refuse a model that is unknown, or that could not fit this many labels of the pool."""
        if not (isinstance(self.model, str) and self.model in LEARNERS):
            count = min(labels, len(pool), _TRIAL_ROWS)
            check_regressor(self.model, pool.take(np.linspace(0, len(pool) - 1, count).astype(np.intp)))
