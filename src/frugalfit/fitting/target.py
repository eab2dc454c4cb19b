"""The fit of one target."""

from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Floats, frozen
from frugalfit.inference.sandwich import assess, fits_exactly
from frugalfit.inference.uncertainty import Reason, Uncertainty
from frugalfit.models.assisted import assist
from frugalfit.models.linearisation import Linearisation
from frugalfit.models.penalty import Validation, cross_validate, solve_penalised
from frugalfit.models.training import TrainingSet
from frugalfit.records import Record, nullable
from frugalfit.sampling import Auto, Sample
from frugalfit.scores import Basis


@dataclass(frozen=True, eq=False)
class TargetFit:
    coef: Floats
    intercept: float
    penalty: float
    converged: bool
    regularised: bool
    uncertainty: Uncertainty
    index: Floats
    """X @ coef + intercept for each row of the sample, with NaN where the label failed."""
    held_out: Floats
    """Each row's prediction, to first order, had the fit not seen its label."""
    weights: Floats
    """What each label stands for once failures are allowed for."""

    @classmethod
    def without_labels(cls, sample: Sample, basis: Basis) -> "TargetFit":
        """For one of several targets whose every label failed. Its coefficients are NaN."""
        width, nothing = len(basis.matrix), np.full(len(sample), np.nan)
        unknown = Uncertainty(Reason.TOO_FEW, basis.rank, 0, 0, np.zeros(width))
        return cls(np.full(width, np.nan), np.nan, 0.0, True, False, unknown, nothing, nothing, nothing)

    def intervals(self, confidence: float) -> Floats:
        widths = self.uncertainty.half_widths(confidence)
        return np.c_[self.coef - widths, self.coef + widths]

    def to_record(self) -> Record:
        arrays = {name: nullable(getattr(self, name)) for name in _ARRAYS}
        return (
            vars(self) | arrays | {"intercept": nullable(self.intercept), "uncertainty": self.uncertainty.to_record()}
        )

    @classmethod
    def from_record(cls, record: Record) -> "TargetFit":
        changed: Record = {name: frozen(record[name], float) for name in _ARRAYS}
        changed["intercept"] = np.nan if record["intercept"] is None else record["intercept"]
        if np.isfinite(changed["intercept"]) and not np.isfinite(changed["coef"]).all():
            raise ValueError("a coefficient is missing")
        changed["uncertainty"] = Uncertainty.from_record(record["uncertainty"])
        return cls(**record | changed)


_ARRAYS = ("coef", "index", "held_out", "weights")


def fit_target(training: TrainingSet, penalty: float | None) -> TargetFit:
    problem = training.problem
    validation = None if penalty else cross_validate(training, may_penalise=penalty is None)
    epsilon = validation.epsilon if validation else penalty or 0.0
    weighted = solve_penalised(training, problem, epsilon, exact=penalty is not None)
    assisted = assist(training, weighted, penalty or 0) if _needs_help(training, weighted.x, penalty) else None
    if assisted and validation and _is_refuted(training, assisted.solution.x, validation):
        assisted = None
    solution = assisted.solution if assisted else weighted
    solution.warn_unless_converged()

    x, underdetermined = solution.x, len(problem.labels) <= len(solution.x)
    fitted = problem.link(problem.rows @ x)
    if assisted:
        held_out = assisted.held_out if underdetermined else fitted - assisted.own_pull
    else:
        held_out = problem.labels - Linearisation.at(problem, x).held_out_residuals()
    coef, intercept = training.survey.basis.to_user_units(x)
    return TargetFit(
        coef=frozen(coef, float),
        intercept=intercept,
        penalty=(penalty or 0.0) if assisted and assisted.trust == 1 else epsilon,
        converged=solution.converged,
        regularised=bool(assisted and underdetermined),
        uncertainty=assess(training, x, weighted.x, assisted, validation),
        index=training.by_sample_row(problem.rows @ x),
        held_out=training.by_sample_row(held_out),
        weights=training.by_sample_row(problem.weights),
    )


def _needs_help(training: TrainingSet, x: Floats, penalty: float | None) -> bool:
    problem = training.problem
    if not isinstance(training.sample.options.method, Auto) or training.is_complete or np.ptp(problem.labels) == 0:
        return False
    if len(problem.labels) <= len(x):
        return penalty is None
    return bool(training.drawn.any()) and not fits_exactly(training, x)


def _is_refuted(training: TrainingSet, x: Floats, weighted: Validation) -> bool:
    """Whether x does worse on labels that it has seen than the weighted fit does on labels that it has not.

    The guard reads distances from the loss's curvature, and so is blind where a link has gone flat.
    """
    return training.error_on_uncertain_rows(x) > weighted.loss
