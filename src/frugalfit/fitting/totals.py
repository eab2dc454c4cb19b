"""From a model's labels and the pool again, to totals."""

from typing import Any

import numpy as np

from frugalfit.arrays import Positions
from frugalfit.errors import InputError
from frugalfit.fitting.target import TargetFit
from frugalfit.inference.estimate import Estimate
from frugalfit.inference.totals import estimate_totals
from frugalfit.models.learners import learn_flexible
from frugalfit.models.predictor import Prediction, PredictorFit
from frugalfit.models.training import TrainingSet


def as_part(where: Any, size: int) -> Positions | None:
    """0 for the rows of a Boolean mask, and -1 for the others."""
    if where is None:
        return None
    mask = np.asarray(where)
    if mask.dtype != bool or mask.shape != (size,):
        raise InputError(
            f"where must be True or False for each of the {size} rows of X, but it has {mask.dtype} values of shape "
            f"{mask.shape}. Pass a mask such as X[:, 0] > 5."
        )
    if not mask.any():
        raise InputError("where is False for every row, so there is nothing to add up. Check its condition.")
    return mask - np.intp(1)


def target_totals(
    training: TrainingSet, target: TargetFit, is_flexible: bool, parts: Positions | None, confidence: float
) -> list[Estimate]:
    """The flexible predictor gives the narrowest intervals, so it is fitted here if the model is another."""
    held_out, spread = target.held_out[training.known], target.predictor.predict(training.rows).spread
    spread = np.where(np.isnan(spread), np.std(training.labels - held_out), spread)  # a model of format 1 has none
    fit = PredictorFit(
        target.predictor, Prediction(held_out, spread), reducible=target.error.reducible if target.error else 0
    )
    if not is_flexible and not training.is_complete:
        fit = learn_flexible(training, fit)
    return estimate_totals(training, fit, target.uncertainty, parts, confidence)
