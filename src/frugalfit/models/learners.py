"""From labels to a trend, and to the kinds of predictor that `model=` names."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

from frugalfit.models.flexible import FlexiblePredictor, fit_flexible
from frugalfit.models.linear import LinearPredictor, linear_fit
from frugalfit.models.outliers import fit_without_isolated_outliers
from frugalfit.models.predictor import Bounded, Predictor, PredictorFit, Spread
from frugalfit.models.regressor import RegressorPredictor, fit_regressor
from frugalfit.models.spread import LeverageSpread
from frugalfit.models.training import TrainingSet
from frugalfit.models.trend import Trend, fit_assisted, fit_weighted, with_learned_link
from frugalfit.models.wide import fit_wide_flexible, fit_wide_trend
from frugalfit.models.wide.predictors import KernelPredictor, KernelSpread
from frugalfit.records import kinds_of
from frugalfit.sampling import Auto

# These are the classes that a saved model may hold.
Predictor.kinds = kinds_of(LinearPredictor, FlexiblePredictor, KernelPredictor, RegressorPredictor, Bounded)
Spread.kinds = kinds_of(LeverageSpread, KernelSpread)

Learner: TypeAlias = Callable[[TrainingSet, PredictorFit], PredictorFit]
"""From the labels and their fitted trend, to what `predict` uses."""


def learn_trend(training: TrainingSet, penalty: float | None) -> tuple[PredictorFit, Trend | None]:
    """Rows that all come from the papers' methods get the papers' estimator. A wide pool's has no `Trend` to assess."""
    sample, profile, count = training.sample, training.profile, len(training.labels)
    is_default = Auto.name in (sample.design.methods or {sample.options.method.name})
    if is_default and penalty is None and profile.is_wide(count) and not count == len(profile.pool) > profile.rank:
        return fit_wide_trend(training), None
    profile.coreset(len(sample))
    surrogate = None
    if training.link.name == "auto":
        training, surrogate = with_learned_link(training, is_assisted=is_default)
    trend = fit_assisted(training, penalty, surrogate) if is_default else fit_weighted(training, penalty)
    return linear_fit(training, trend), trend


def learn_flexible(training: TrainingSet, trend: PredictorFit) -> PredictorFit:
    def learn(part: TrainingSet) -> PredictorFit:
        if training.profile.has_wide_columns:
            return fit_wide_flexible(part, trend)
        return fit_flexible(part, trend if part is training else learn_trend(part, None)[0])

    return learn(training) if training.loss.link else fit_without_isolated_outliers(training, learn)


def _learn_regressor(regressor: Any, training: TrainingSet, trend: PredictorFit) -> PredictorFit:
    return fit_regressor(training, regressor)


LEARNERS: dict[str, Learner] = {"linear": lambda training, trend: trend, "flexible": learn_flexible}


def as_learner(model: Any) -> Learner:
    """`model` is one of LEARNERS, or a regressor that has passed `check_regressor`."""
    return LEARNERS[model] if isinstance(model, str) else partial(_learn_regressor, model)
