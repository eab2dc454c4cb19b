"""The fit of one target."""

import warnings
from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Floats, frozen
from frugalfit.errors import ConvergenceWarning
from frugalfit.fitting.evidence import Evidence
from frugalfit.fitting.penalty import choose_penalty, solve_penalised
from frugalfit.records import Record


@dataclass(frozen=True, eq=False)
class TargetFit:
    coef: Floats
    intercept: float
    penalty: float
    converged: bool

    def to_record(self) -> Record:
        return {
            "coef": self.coef.tolist(),
            "intercept": self.intercept,
            "penalty": self.penalty,
            "converged": self.converged,
        }

    @classmethod
    def from_record(cls, record: Record) -> "TargetFit":
        return cls(np.array(record["coef"]), record["intercept"], record["penalty"], record["converged"])


def fit_target(evidence: Evidence, penalty: float | None) -> TargetFit:
    epsilon = choose_penalty(evidence) if penalty is None else penalty
    solution = solve_penalised(evidence, evidence.problem, epsilon, exact=penalty is not None)
    if not solution.converged:
        message = f"The solver had not converged after {solution.iterations} steps, so the fit may not be the best."
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
    coef, intercept = evidence.survey.basis.to_user_units(solution.x)
    return TargetFit(frozen(coef, float), intercept, epsilon, solution.converged)
