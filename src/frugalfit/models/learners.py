"""Fits the trend, and the kinds of predictor that `model=` names."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np

from frugalfit.arrays import NO_ROWS, dense
from frugalfit.geometry.spectra import LEAST_BLOCK
from frugalfit.models.flexible import FlexiblePredictor, fit_flexible
from frugalfit.models.flexible.members import TUNING_LABELS
from frugalfit.models.labelled import shuffled
from frugalfit.models.linear import LinearPredictor, linear_fit
from frugalfit.models.outliers import fit_without_isolated_outliers
from frugalfit.models.predictor import Bounded, Predictor, PredictorFit, Spread
from frugalfit.models.regressor import RegressorPredictor, fit_regressor
from frugalfit.models.related.predictor import RelatedPredictor
from frugalfit.models.screening import screen_columns
from frugalfit.models.spread import LeverageSpread
from frugalfit.models.training import TrainingSet
from frugalfit.models.trend import Trend, fit_assisted, fit_weighted, with_learned_link
from frugalfit.models.wide import fit_wide_flexible, fit_wide_trend
from frugalfit.models.wide.predictors import KernelPredictor, KernelSpread
from frugalfit.records import kinds_of
from frugalfit.sampling import Auto

# These are the classes that a saved model may hold.
Predictor.kinds = kinds_of(
    LinearPredictor, FlexiblePredictor, KernelPredictor, RegressorPredictor, RelatedPredictor, Bounded
)
Spread.kinds = kinds_of(LeverageSpread, KernelSpread)


Learner: TypeAlias = Callable[[TrainingSet, PredictorFit], PredictorFit]
"""A learner takes the labels and their fitted trend, and fits what `predict` will use."""


def learn_trend(training: TrainingSet, penalty: float | None) -> tuple[PredictorFit, Trend | None]:
    """Fit the user's linear or single-index model, by the estimator that suits how the rows were chosen.

    Rows that all come from the papers' methods get the papers' estimator. A wide pool with few labels gets ridge
    regression, which has no `Trend` from which to work out limits.
    """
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
    """Fit the flexible model, given the `trend` that was fitted to the same labels."""

    def learn(part: TrainingSet) -> PredictorFit:
        own_trend = cache(lambda: trend if part is training else learn_trend(part, None)[0])
        if part.profile.has_wide_columns:
            fit = fit_wide_flexible(part, trend)
        else:
            fit = fit_flexible(part, own_trend())
            if part.profile.pool.shape[1] < LEAST_BLOCK or part.profile.levels.spans:
                return fit
        return _or_on_screened_columns(part, fit, own_trend)

    return learn(training) if training.loss.link else fit_without_isolated_outliers(training, learn)


def _or_on_screened_columns(
    training: TrainingSet, fit: PredictorFit, trend: Callable[[], PredictorFit]
) -> PredictorFit:
    """Return `fit`, which cannot tell the columns apart, or a fit to the few that matter if that predicts better."""
    labels, blocks = training.labels, training.profile.wide.blocks
    # The channels of a spectrum and the coordinates of an embedding mean little one by one.
    candidates = np.concatenate([NO_ROWS, *(block.columns for block in blocks if block.scaling != "common")])
    if not candidates.size or not fit.held_out.is_tested:
        return fit

    def held_out_error(found: PredictorFit) -> float:
        return float(np.nanmean((labels - found.held_out.mean) ** 2)) * found.held_out.optimism**2

    used = shuffled(training, TUNING_LABELS[1])
    picked, residual_error = screen_columns(dense(training.rows[used][:, candidates]), labels[used])
    # The columns were picked with every label in sight. The best of d idle columns lowers the logarithm of the squared
    # error by about 2 log(d) / m (Foster and George, 1994), so each must gain more than that.
    to_beat = held_out_error(fit) * len(candidates) ** (-2 * len(picked) / len(labels))
    if not picked.size or residual_error >= held_out_error(fit):
        return fit
    screened = fit_flexible(training, trend(), np.sort(candidates[picked]))
    return screened if screened.held_out.is_tested and held_out_error(screened) < to_beat else fit


def _learn_regressor(regressor: Any, training: TrainingSet, trend: PredictorFit) -> PredictorFit:
    return fit_regressor(training, regressor)


LEARNERS: dict[str, Learner] = {"linear": lambda training, trend: trend, "flexible": learn_flexible}


def as_learner(model: Any) -> Learner:
    """Return the learner for `model`, which is a key of LEARNERS or a regressor that has passed `check_regressor`."""
    return LEARNERS[model] if isinstance(model, str) else partial(_learn_regressor, model)
