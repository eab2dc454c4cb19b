"""The kinds of predictor that `model=` names, and how each is read back from a saved model."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

from frugalfit.features import FeatureMap
from frugalfit.losses import Link
from frugalfit.models.flexible import FlexiblePredictor, fit_flexible
from frugalfit.models.linear import LinearPredictor
from frugalfit.models.predictor import Predictor, PredictorFit
from frugalfit.models.regressor import RegressorPredictor, fit_regressor
from frugalfit.models.training import TrainingSet
from frugalfit.models.wide import KernelPredictor, RidgePredictor, fit_wide_flexible
from frugalfit.records import Record

Learner: TypeAlias = Callable[[TrainingSet, PredictorFit], PredictorFit]
"""From the labels and their fitted trend, to what `predict` uses."""


def learn_linear(training: TrainingSet, trend: PredictorFit) -> PredictorFit:
    return trend


def learn_flexible(training: TrainingSet, trend: PredictorFit) -> PredictorFit:
    return fit_wide_flexible(training) if training.survey.has_wide_columns else fit_flexible(training, trend)


def _learn_regressor(regressor: Any, training: TrainingSet, trend: PredictorFit) -> PredictorFit:
    return fit_regressor(training, regressor)


LEARNERS: dict[str, Learner] = {"linear": learn_linear, "flexible": learn_flexible}


def as_learner(model: Any) -> Learner:
    """`model` is one of LEARNERS, or a regressor that has passed `check_regressor`."""
    return LEARNERS[model] if isinstance(model, str) else partial(_learn_regressor, model)


def predictor_to_record(predictor: Predictor) -> Record:
    return {"kind": predictor.kind} | predictor.to_record()


def trend_from_record(record: Record, link: Link, features: FeatureMap | None) -> Predictor:
    if record["kind"] == RidgePredictor.kind:
        return RidgePredictor.from_record(record, link)
    return LinearPredictor.from_record(record, link, features)


def predictor_from_record(record: Record, trend: Predictor, link: Link, regressor: Any) -> Predictor:
    readers: dict[str, Callable[[], Predictor]] = {
        FlexiblePredictor.kind: lambda: FlexiblePredictor.from_record(record, trend),
        KernelPredictor.kind: lambda: KernelPredictor.from_record(record, link),
        RidgePredictor.kind: lambda: RidgePredictor.from_record(record, link),
        RegressorPredictor.kind: lambda: RegressorPredictor.from_record(record, regressor),
    }
    return readers[record["kind"]]()
