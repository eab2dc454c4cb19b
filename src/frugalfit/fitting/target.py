"""The fit of one target: its trend, its predictor, and how far each can be trusted."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from frugalfit.arrays import NO_ROWS, Block, Floats, Positions, frozen
from frugalfit.features import FeatureMap
from frugalfit.fitting.trends import AssessedTrend
from frugalfit.inference.estimate import Estimate
from frugalfit.inference.prediction_error import PredictionError, Scope, assess_predictions
from frugalfit.inference.uncertainty import Reason, Uncertainty
from frugalfit.losses import Link
from frugalfit.models.learners import predictor_from_record, predictor_to_record, trend_from_record
from frugalfit.models.linear import LinearPredictor
from frugalfit.models.outliers import wild_labels
from frugalfit.models.predictor import Predictor, PredictorFit
from frugalfit.models.training import TrainingSet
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
    """The predictor's value for each row, had it not seen that row's label."""
    weights: Floats
    """What each label stands for once failures are allowed for."""
    trend: Predictor
    predictor: Predictor
    """What `predict` uses. For the linear model it is the trend."""
    error: PredictionError | None
    """None for a target with no labels, and in a model saved in format 1."""
    wild: Positions
    """Places in the sample of the labels that the others flatly contradict."""

    @classmethod
    def of(cls, training: TrainingSet, trend: AssessedTrend, fit: PredictorFit) -> "TargetFit":
        error = assess_predictions(training, fit)
        if trend.uncertainty.is_lopsided:
            error = replace(error, scope=Scope.LIKE_LABELLED)
        return cls(
            coef=frozen(trend.coef, float),
            intercept=trend.intercept,
            penalty=trend.penalty,
            converged=trend.converged,
            regularised=trend.regularised,
            uncertainty=trend.uncertainty,
            index=training.by_sample_row(trend.index),
            held_out=training.by_sample_row(fit.held_out.mean),
            weights=training.by_sample_row(training.weights),
            trend=trend.fit.predictor,
            predictor=fit.predictor,
            error=error,
            wild=np.flatnonzero(training.known)[wild_labels(training.labels, fit.held_out)],
        )

    @classmethod
    def without_labels(cls, sample: Sample, survey: Survey, link: Link) -> "TargetFit":
        """For one of several targets whose every label failed. Its coefficients are NaN."""
        width = survey.features.width if survey.features else survey.pool.shape[1]
        coef, nothing = np.full(width, np.nan), np.full(len(sample), np.nan)
        unknown = Uncertainty(Reason.TOO_FEW, survey.rank, 0, 0, np.zeros(width), np.zeros(width))
        trend = LinearPredictor(coef, np.nan, link, survey.features)
        return cls(coef, np.nan, 0.0, True, False, unknown, nothing, nothing, nothing, trend, trend, None, NO_ROWS)

    def intervals(self, confidence: float) -> Floats:
        widths = self.uncertainty.half_widths(confidence)
        return np.c_[self.coef - widths, self.coef + widths]

    def rmse(self, confidence: float) -> Estimate:
        return self.error.rmse(confidence) if self.error else Estimate(np.nan, 0.0, np.inf)

    def prediction_intervals(self, rows: Block, confidence: float) -> Floats:
        if self.error is None:
            return np.tile([-np.inf, np.inf], (rows.shape[0], 1))
        return self.error.interval(self.predictor.predict(rows), confidence)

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
            "trend": predictor_to_record(self.trend),
            "predictor": None if self.predictor is self.trend else predictor_to_record(self.predictor),
            "error": self.error and self.error.to_record(),
            "wild": self.wild.tolist(),
        }

    @classmethod
    def from_record(cls, record: Record, link: Link, features: FeatureMap | None, regressor: Any) -> "TargetFit":
        coef, intercept = frozen(record["coef"], float), np.nan if record["intercept"] is None else record["intercept"]
        trend, own = trend_from_record(record["trend"], link, features), record["predictor"]
        if np.isfinite(intercept) and not (
            np.isfinite(coef).all() and np.array_equal(coef, getattr(trend, "coef", coef))
        ):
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
            trend=trend,
            predictor=predictor_from_record(own, trend, link, regressor) if own else trend,
            error=record["error"] and PredictionError.from_record(record["error"]),
            wild=frozen(record["wild"], np.intp),
        )
