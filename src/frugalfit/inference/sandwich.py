"""Estimating a fit's error from its own labels."""

import math
from dataclasses import replace

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.inference.gaps import has_gap
from frugalfit.inference.uncertainty import Reason, Uncertainty, least_labels
from frugalfit.models.assisted import Assisted
from frugalfit.models.linearisation import Linearisation, pull
from frugalfit.models.penalty import Validation
from frugalfit.models.training import TrainingSet
from frugalfit.solvers import solve
from frugalfit.solvers.least_squares import orthonormalise


def fits_exactly(training: TrainingSet, x: Floats) -> bool:
    """To within the rounding of the labels and of the pool's stored values."""
    labels = training.problem.labels
    rounding = max(100 * training.survey.pool.rounding.max(), 1e-9, 1e-15 * training.survey.basis.condition)
    tolerance = rounding * np.ptp(labels) + 1e-14 * np.abs(labels).max()
    return bool(np.abs(training.problem.residuals(x)).max() <= tolerance)


def assess(
    training: TrainingSet, x: Floats, weighted: Floats, assisted: Assisted | None, validation: Validation | None
) -> Uncertainty:
    """`x` is the final fit, and `weighted` the plain weighted one that it may have started from.

    `validation` is None if the user fixed a penalty.
    """
    sample, basis, problem = training.sample, training.survey.basis, training.problem
    drawn = int(training.drawn.sum())
    untouched = len(training.survey.pool) - len(np.union1d(sample.indices, sample.excluded))
    found = Uncertainty(None, basis.rank, drawn, drawn + untouched, np.zeros(len(basis.matrix)))
    found = replace(found, reason=_reason(training, x))
    if not found.is_known or found.reason == Reason.EXACT:
        return found

    own = Linearisation.at(problem, weighted)
    if found.reason is None:
        found = _with_sampling_error(found, training, x, own, assisted)
        if validation and not assisted:
            found = replace(found, mean=max(found.mean, _overfit(own, training, validation)))
    if validation is None:
        free = solve(problem, weighted, tol=1e-6).x
        ratio = min(own.unit / Linearisation.at(problem, free).unit, 1e300 ** (1 / problem.p))
        errors = np.hypot(found.errors, basis.matrix @ (free - weighted))
        found = replace(found, reason=None, bias=max(ratio**problem.p - 1, 0), errors=errors)
    return found


def _reason(training: TrainingSet, x: Floats) -> Reason | None:
    problem, rank = training.problem, len(x)
    if training.is_complete:
        return Reason.ALL_LABELS
    if not training.sample.drawn.any():
        return Reason.HAND_PICKED
    if has_gap(training):
        return Reason.GAP
    unusual = len(problem.labels) - np.unique(problem.labels, return_counts=True)[1].max()
    if unusual == 0 and len(problem.labels) > 1:
        return Reason.ALL_EQUAL
    if training.drawn.sum() < least_labels(rank) or orthonormalise(problem.rows)[0].shape[1] < rank:
        return Reason.TOO_FEW
    # A link with a flat part can pass through a few labels that differ from the rest, and prove nothing.
    if not problem.link.is_identity and unusual < rank + 3:
        return Reason.TOO_FEW
    if fits_exactly(training, x):
        return Reason.EXACT if unusual >= 3 else Reason.TOO_FEW
    return None


def _overfit(own: Linearisation, training: TrainingSet, validation: Validation) -> float:
    """Held-out loss lies about as far above the best as the fitted loss lies below it. This needs no curvature."""
    problem = own.problem
    fitted = training.error_on_uncertain_rows(own.x)
    if not math.isfinite(validation.loss) or not fitted:
        return 0.0
    return (min(validation.loss / fitted, 1e100 ** (1 / problem.p)) ** problem.p - 1) / 2


def _with_sampling_error(
    found: Uncertainty, training: TrainingSet, x: Floats, own: Linearisation, assisted: Assisted | None
) -> Uncertainty:
    """The sandwich estimate. The fit's error is a sum over labels of (influence * pull), and each term is estimated
    from the label's held-out residual. An error e adds (p / 2) e'He to the mean loss, with H the pool's Hessian.
    """
    problem, basis = training.problem, training.survey.basis
    sizes = np.sqrt(training.variances) / problem.weights.sum()
    held_out = own.held_out_residuals()
    parts = own.own_influence * (own.unit * sizes * pull(held_out, own.unit, problem.p))[:, None]
    if assisted is None:
        pool, magnitudes = own, np.sqrt(np.abs(own.residuals * held_out))
    else:
        pool, magnitudes = assisted.pool, np.abs(problem.residuals(x))
        helped = pool.influence(problem.rows) * (pool.unit * sizes * assisted.surprises)[:, None]
        parts = np.vstack([helped * np.sqrt(assisted.trust), parts * np.sqrt(1 - assisted.trust)])
    covariance = parts.T @ parts
    errors = np.sqrt(np.maximum(np.sum((basis.matrix @ covariance) * basis.matrix, axis=1), 0))
    if assisted is not None:
        # Of a held-out error, about rank / labels is the very excess being estimated, so it is not counted twice.
        # And a greedy design may pass over noisy rows, for which the labelled ones then do not speak.
        fresh = 1 - assisted.trust * basis.rank / found.drawn
        parts, covariance = parts * np.sqrt(fresh), covariance * fresh + assisted.unseen
    hessian = np.eye(basis.rank) if problem.p == 2 and problem.link.is_identity else pool.hessian

    least_loss = np.average((magnitudes / pool.unit) ** problem.p, weights=problem.weights)
    excess = covariance @ hessian
    if not (total := np.trace(excess)) > 0 or not least_loss > 0:
        return replace(found, reason=Reason.TOO_FEW)
    # Satterthwaite's degrees of freedom. Each label's product with itself would only inflate the sum of squares.
    own_terms = max(np.sum((np.sum((parts @ hessian) * parts, axis=1) / total) ** 2), 1e-12)
    squares = np.sum((excess / total) * (excess.T / total)) - own_terms
    return replace(
        found,
        mean=float(problem.p / 2 * total / pool.unit**2 / least_loss),
        directions=float(np.clip((1 - own_terms) / max(squares, 1e-12), 1, basis.rank)),
        support=float(np.clip(2 / own_terms, 3, found.drawn)),
        errors=errors,
    )
