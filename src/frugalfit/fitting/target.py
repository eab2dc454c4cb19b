"""The fit of one target."""

import warnings
from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Floats, frozen
from frugalfit.errors import ConvergenceWarning
from frugalfit.fitting.assessment import assess, fits_exactly
from frugalfit.fitting.assisted import assist
from frugalfit.fitting.evidence import Evidence
from frugalfit.fitting.expansion import Expansion
from frugalfit.fitting.penalty import choose_penalty, solve_penalised
from frugalfit.fitting.uncertainty import Uncertainty
from frugalfit.records import Record, nullable
from frugalfit.sampling import Auto


@dataclass(frozen=True, eq=False)
class TargetFit:
    coef: Floats
    intercept: float
    penalty: float
    converged: bool
    regularised: bool
    uncertainty: Uncertainty
    fitted: Floats
    """The model's prediction for each row of the sample, with NaN where the label failed."""
    held_out: Floats
    """The same, to first order, had the fit not seen that row's label."""
    weights: Floats
    """What each label stands for once failures are allowed for."""

    def to_record(self) -> Record:
        arrays = {name: nullable(getattr(self, name)) for name in _ARRAYS}
        return vars(self) | arrays | {"uncertainty": self.uncertainty.to_record()}

    @classmethod
    def from_record(cls, record: Record) -> "TargetFit":
        changed: Record = {name: frozen(record[name], float) for name in _ARRAYS}
        changed["uncertainty"] = Uncertainty.from_record(record["uncertainty"])
        return cls(**record | changed)


_ARRAYS = ("coef", "fitted", "held_out", "weights")


def fit_target(evidence: Evidence, penalty: float | None) -> TargetFit:
    problem = evidence.problem
    epsilon = choose_penalty(evidence) if penalty is None else penalty
    weighted = solve_penalised(evidence, problem, epsilon, exact=penalty is not None)
    assisted = assist(evidence, weighted, penalty or 0) if _needs_help(evidence, weighted.x, penalty) else None
    solution = assisted.solution if assisted else weighted
    if not solution.converged:
        message = f"The solver had not converged after {solution.iterations} steps, so the fit may not be the best."
        warnings.warn(message, ConvergenceWarning, stacklevel=4)

    x, underdetermined = solution.x, len(problem.labels) <= len(solution.x)
    fitted = problem.link(problem.rows @ x)
    if assisted:
        held_out = assisted.held_out if underdetermined else fitted - assisted.own_pull
    else:
        held_out = problem.labels - Expansion.at(problem, x).held_out_residuals()
    coef, intercept = evidence.survey.basis.to_user_units(x)
    return TargetFit(
        coef=frozen(coef, float),
        intercept=intercept,
        penalty=(penalty or 0.0) if assisted and assisted.trust == 1 else epsilon,
        converged=solution.converged,
        regularised=bool(assisted and underdetermined),
        uncertainty=assess(evidence, x, weighted.x, assisted, penalised=bool(penalty)),
        fitted=evidence.by_sample_row(fitted),
        held_out=evidence.by_sample_row(held_out),
        weights=evidence.by_sample_row(problem.weights),
    )


def _needs_help(evidence: Evidence, x: Floats, penalty: float | None) -> bool:
    problem = evidence.problem
    if not isinstance(evidence.sample.options.method, Auto) or evidence.is_complete or np.ptp(problem.labels) == 0:
        return False
    if len(problem.labels) <= len(x):
        return penalty is None
    return bool(evidence.drawn.any()) and not fits_exactly(evidence, x)
