"""Choosing the trend's estimator, and joining its fit to its uncertainty."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from frugalfit.arrays import Floats, Mask
from frugalfit.fitting.specification import Specification
from frugalfit.inference.reasons import bound_reason, wide_reason
from frugalfit.inference.sandwich import assess_trend, unassessed
from frugalfit.inference.uncertainty import Uncertainty
from frugalfit.losses import Deviance
from frugalfit.models.generalised import fit_generalised
from frugalfit.models.linear import linear_fit
from frugalfit.models.predictor import PredictorFit
from frugalfit.models.training import TrainingSet
from frugalfit.models.trend import TrendEstimator, fit_assisted, fit_weighted
from frugalfit.models.wide import fit_wide_trend
from frugalfit.sampling import Auto, Sample
from frugalfit.scores import Survey


@dataclass(frozen=True)
class AssessedTrend:
    coef: Floats
    intercept: float
    index: Floats
    fit: PredictorFit
    uncertainty: Uncertainty
    penalty: float = 0.0
    converged: bool = True
    regularised: bool = True


TrendFitter: TypeAlias = Callable[[TrainingSet, Mask], AssessedTrend]
"""The mask marks the sample's rows whose label may still come."""


def trend_fitter(sample: Sample, survey: Survey, labels: int, specification: Specification) -> TrendFitter:
    """Rows that all come from the papers' methods get the papers' estimator."""
    methods = {batch.method for batch in sample.batches if batch.size} or {sample.options.method.name}
    estimator: TrendEstimator = fit_generalised if isinstance(specification.options.loss, Deviance) else fit_weighted
    if Auto.name not in methods:
        return partial(_in_basis, estimator, specification.penalty)
    if specification.penalty is None and survey.is_wide(labels) and not labels == len(survey.pool) > survey.rank:
        return ridge_trend
    return partial(_in_basis, partial(fit_assisted, estimator), specification.penalty)


def ridge_trend(training: TrainingSet, awaited: Mask) -> AssessedTrend:
    trend = fit_wide_trend(training)
    reason = wide_reason(training, trend.fit, awaited)
    uncertainty = unassessed(training, reason, int(awaited.sum()), training.survey.rank, np.zeros(len(trend.coef)))
    return AssessedTrend(trend.coef, trend.intercept, trend.index, trend.fit, uncertainty)


def _in_basis(estimator: TrendEstimator, penalty: float | None, training: TrainingSet, awaited: Mask) -> AssessedTrend:
    trend = estimator(training, penalty)
    trend.solution.warn_unless_converged()
    return AssessedTrend(
        *training.survey.basis.to_user_units(trend.solution.x),
        index=training.problem.rows @ trend.solution.x,
        fit=linear_fit(training, trend),
        uncertainty=assess_trend(training, trend, bound_reason(training, trend, awaited), int(awaited.sum())),
        penalty=trend.penalty,
        converged=trend.solution.converged,
        regularised=trend.regularised,
    )
