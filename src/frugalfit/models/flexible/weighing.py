"""How much say each member gets, from the errors that it makes on labels held out."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from frugalfit.arrays import Floats

# Weights fall as this power of the squared error. Few labels can tell no more, and stacking gained nothing on it.
_SHARPNESS = 3.0


@dataclass(frozen=True)
class Score:
    errors: Floats
    """Each label minus its held-out prediction."""
    effective_dof: float
    """The effective number of settings that saw every label."""
    log_odds: float
    """How much it is favoured among equals."""


def member_weights(scores: list[Score], row_weights: Floats) -> Floats:
    errors = np.array([score.errors * np.exp(score.effective_dof / len(score.errors)) for score in scores])
    squares = np.average((errors / (np.abs(errors).max() or 1)) ** 2, axis=1, weights=row_weights)
    return softmax([score.log_odds for score in scores] - _SHARPNESS * np.log(squares + 1e-100))
