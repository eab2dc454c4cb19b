"""The fit of one target."""

from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Floats, Mask, frozen
from frugalfit.features import FeatureMap
from frugalfit.inference.reasons import bound_reason
from frugalfit.inference.sandwich import assess_trend
from frugalfit.inference.uncertainty import Reason, Uncertainty
from frugalfit.losses import Link
from frugalfit.models.linear import LinearPredictor, linear_fit
from frugalfit.models.predictor import Predictor
from frugalfit.models.training import TrainingSet
from frugalfit.models.trend import Trend
from frugalfit.records import Record, nullable
from frugalfit.sampling import Sample
from frugalfit.scores import Survey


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
    """Each row's prediction had the fit not seen its label."""
    weights: Floats
    """What each label stands for once failures are allowed for."""
    predictor: Predictor

    @classmethod
    def without_labels(cls, sample: Sample, survey: Survey, link: Link) -> "TargetFit":
        """For one of several targets whose every label failed. Its coefficients are NaN."""
        coef, nothing = np.full(len(survey.basis.matrix), np.nan), np.full(len(sample), np.nan)
        unknown = Uncertainty(Reason.TOO_FEW, survey.basis.rank, 0, 0, np.zeros(len(coef)), np.zeros(len(coef)))
        predictor = LinearPredictor(coef, np.nan, link, survey.features)
        return cls(coef, np.nan, 0.0, True, False, unknown, nothing, nothing, nothing, predictor)

    def intervals(self, confidence: float) -> Floats:
        widths = self.uncertainty.half_widths(confidence)
        return np.c_[self.coef - widths, self.coef + widths]

    def to_record(self) -> Record:
        return {
            "coef": nullable(self.coef),
            "intercept": nullable(self.intercept),
            "penalty": self.penalty,
            "converged": self.converged,
            "regularised": self.regularised,
            "uncertainty": self.uncertainty.to_record(),
            "index": nullable(self.index),
            "held_out": nullable(self.held_out),
            "weights": nullable(self.weights),
        }

    @classmethod
    def from_record(cls, record: Record, link: Link, features: FeatureMap | None) -> "TargetFit":
        coef, intercept = frozen(record["coef"], float), np.nan if record["intercept"] is None else record["intercept"]
        if np.isfinite(intercept) and not np.isfinite(coef).all():
            raise ValueError("a coefficient is missing")
        return cls(
            coef=coef,
            intercept=intercept,
            penalty=record["penalty"],
            converged=record["converged"],
            regularised=record["regularised"],
            uncertainty=Uncertainty.from_record(record["uncertainty"]),
            index=frozen(record["index"], float),
            held_out=frozen(record["held_out"], float),
            weights=frozen(record["weights"], float),
            predictor=LinearPredictor(coef, intercept, link, features),
        )


def fit_target(training: TrainingSet, trend: Trend, awaited: Mask, withheld: Reason | None) -> TargetFit:
    trend.solution.warn_unless_converged()
    reason = bound_reason(training, trend, awaited)
    if withheld and reason in (None, Reason.EXACT):
        reason = withheld
    coef, intercept = training.survey.basis.to_user_units(trend.solution.x)
    fitted = linear_fit(training, trend)
    return TargetFit(
        coef=frozen(coef, float),
        intercept=intercept,
        penalty=trend.penalty,
        converged=trend.solution.converged,
        regularised=trend.regularised,
        uncertainty=assess_trend(training, trend, reason, int(awaited.sum())),
        index=training.by_sample_row(training.problem.rows @ trend.solution.x),
        held_out=training.by_sample_row(fitted.held_out.mean),
        weights=training.by_sample_row(training.weights),
        predictor=fitted.predictor,
    )
