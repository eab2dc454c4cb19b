"""Held-out predictions, by which every predictor is judged: each label is predicted from the other folds.

A Gaussian process or a least-squares fit has them in closed form. `cross_validate` refits any other learner.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from frugalfit.arrays import Block, Floats, Mask, Positions, WithGaps
from frugalfit.models.training import TrainingSet

# However much was tuned, fresh errors were measured to be at most about exp(this) times the held-out ones.
_MOST_LOG_OPTIMISM = 0.55
# If some held-out error is as large as the labels' range, they support predictions that leave that range by only this
# share of it. It was kept after a trial without it, on the twelve benchmark tables and on made-up ones.
_OVERSHOOT = 0.25


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The mean and the standard deviation that a predictor gives each label when that label's fold is left out."""

    mean: WithGaps
    """It is NaN for a label that tests nothing, because the fit would pass through it whatever it was."""
    spread: WithGaps
    optimism: float = 1.0
    """The factor by which the errors fall short of fresh ones, because settings were tuned on the same labels."""

    @classmethod
    def after_tuning(cls, mean: Floats, spread: Floats, settings: float) -> "HeldOut":
        """Allow for `settings` hyperparameters that were tuned on all the labels, the held-out ones included.

        Tuning k of them on m labels lowers the squared error by (m - k) / (m + k), about exp(-2 k / m) (Akaike).
        Tuning again within each fold would need no such count, but in trials it was noisier and five times as slow.
        """
        return cls(mean, spread, math.exp(_MOST_LOG_OPTIMISM * math.tanh(settings / len(mean) / _MOST_LOG_OPTIMISM)))

    @property
    def is_tested(self) -> bool:
        """Whether most labels have a held-out prediction."""
        return bool(np.isfinite(self.mean).mean() > 0.5)

    def scores(self, labels: Floats) -> WithGaps:
        """Return each label's error in units of its spread, raised by the optimism."""
        return self.optimism * (labels - self.mean) / np.maximum(self.spread, 1e-300)

    def by_model_row(self, training: TrainingSet) -> "HeldOut":
        """Return these predictions with an entry for each row of the model's whole sample, and NaN for no label."""
        return replace(self, mean=training.by_model_row(self.mean), spread=training.by_model_row(self.spread))

    def __getitem__(self, places: Mask | Positions) -> "HeldOut":
        return replace(self, mean=self.mean[places], spread=self.spread[places])


def supported_range(labels: WithGaps, errors: WithGaps) -> tuple[float, float]:
    """Return the range of the predictions that these labels and their held-out errors bear out.

    It is the labels' own range with a margin on each side. The smaller the largest error is, the wider is the margin.
    """
    least, most = float(np.nanmin(labels)), float(np.nanmax(labels))
    span, largest_error = most - least, float(np.abs(np.nan_to_num(errors)).max())
    margin = _OVERSHOOT * span / min(max(largest_error / (span or 1), 1e-9), 1)
    return least - margin, most + margin


def cross_validate(
    training: TrainingSet,
    learn: Callable[[TrainingSet], Callable[[Block], Floats]],
    count: int,
    enough: float = math.inf,
) -> WithGaps:
    """Predict each label with what `learn` makes of the others, in `count` parts that keep each fold whole.

    It stops once `enough` labels have a prediction, and the rest are NaN.
    """
    folds = np.arange(len(training.labels)) if training.folds is None else training.folds
    parts, means = training.rng().permutation(folds.max() + 1)[folds] % count, np.full(len(folds), np.nan)
    if not parts.any():  # With only one part, no label would be left to learn from.
        return means
    for part in np.unique(parts):
        if np.isfinite(means).sum() < enough:
            held = np.flatnonzero(parts == part)
            means[held] = learn(training.without(held))(training.rows[held])
    return means
