"""The trend: the linear or single-index model, estimated by its weighted fit or with a surrogate's help."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.models.assisted import Assisted, assist
from frugalfit.models.linearisation import Linearisation
from frugalfit.models.penalty import PenaltyChoice, choose_penalty, solve_penalised
from frugalfit.models.training import TrainingSet
from frugalfit.solvers import Solution


@dataclass(frozen=True)
class Trend:
    solution: Solution
    """In the coordinates of the pool's basis."""
    weighted: Linearisation
    """At the plain weighted fit, which an assisted one starts from."""
    penalty: float
    held_out: Floats
    """Each label's prediction, to first order, had the fit not seen it."""
    validation: PenaltyChoice | None
    """None if the user fixed a penalty."""
    assisted: Assisted | None = None
    regularised: bool = False


TrendEstimator: TypeAlias = Callable[[TrainingSet, float | None], Trend]
"""Takes the user's penalty, or None for "auto"."""


def fit_weighted(training: TrainingSet, penalty: float | None) -> Trend:
    """The papers' estimator."""
    validation = None if penalty else choose_penalty(training, may_penalise=penalty is None)
    chosen = validation.penalty if validation else penalty or 0.0
    solution = solve_penalised(training, training.problem, chosen, exact=penalty is not None)
    near = Linearisation.at(training.problem, solution.x)
    return Trend(solution, near, chosen, near.held_out_means(training.folds), validation)


def fit_assisted(weighted: TrendEstimator, training: TrainingSet, penalty: float | None) -> Trend:
    """The model-assisted estimator, wherever a surrogate has something to add to the `weighted` one."""
    plain = weighted(training, penalty)
    underdetermined = len(training.labels) <= len(plain.solution.x)
    if training.is_complete or np.ptp(training.labels) == 0:
        return plain
    if penalty is not None if underdetermined else not training.fair.any() or training.fits_exactly(plain.solution.x):
        return plain
    assisted = assist(training, plain.weighted, penalty or 0)
    x = assisted.solution.x
    # The guard reads distances from the loss's curvature, and so is blind where a link has gone flat. This is not.
    if plain.validation and training.error_on_uncertain_rows(x) > plain.validation.loss:
        return plain
    held_out = (
        assisted.surrogate_held_out
        if underdetermined
        else training.loss.shifted(training.problem.means(x), -assisted.self_influence)
    )
    chosen = (penalty or 0.0) if assisted.trust == 1 else plain.penalty
    return Trend(assisted.solution, plain.weighted, chosen, held_out, plain.validation, assisted, underdetermined)
