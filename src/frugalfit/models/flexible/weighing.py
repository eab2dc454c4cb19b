"""How much say each member gets, from the errors that it makes on labels held out."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from frugalfit.arrays import Floats

_SHARPNESS = 3.0
# With this many labels, the stacked error and the closeness to the first weights count equally.
_STACKING_LABELS = 300


@dataclass(frozen=True)
class Score:
    errors: Floats
    """Each label minus its held-out prediction."""
    tuned: float
    """The effective number of settings that saw every label."""
    log_odds: float
    """How much it is favoured among equals."""


def first_weights(scores: list[Score], row_weights: Floats) -> Floats:
    """In proportion to a power of the mean squared error. Few labels can tell no more."""
    squares = np.diag(_error_products(scores, row_weights))
    return softmax([score.log_odds for score in scores] - _SHARPNESS * np.log(squares))


def stacked_weights(scores: list[Score], row_weights: Floats) -> Floats:
    """Stacking (Breiman, 1996), held near the first weights by their Kullback-Leibler divergence."""
    products, start = _error_products(scores, row_weights), np.log(first_weights(scores, row_weights) + 1e-300)
    evidence = len(row_weights) / _STACKING_LABELS

    def cost(logits: Floats) -> tuple[float, Floats]:
        logs = log_softmax(logits)
        weights = np.exp(logs)
        square = weights @ products @ weights
        slopes = 2 * evidence * products @ weights / square + logs - start
        return evidence * np.log(square) + weights @ (logs - start), weights * (slopes - weights @ slopes)

    return softmax(minimize(cost, start, jac=True, method="L-BFGS-B").x)


def _error_products(scores: list[Score], row_weights: Floats) -> Floats:
    errors = np.array([score.errors * np.exp(score.tuned / len(score.errors)) for score in scores])
    errors /= np.abs(errors).max() or 1
    products = (errors * row_weights) @ errors.T / row_weights.sum()
    return products + np.diag(1e-9 * np.diag(products) + 1e-100)
