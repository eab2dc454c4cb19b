"""From a sample and its labels to a model."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from frugalfit.alignment import check_alignment, row_index
from frugalfit.arrays import Floats, Mask
from frugalfit.errors import InputError
from frugalfit.fitting.model import Model
from frugalfit.fitting.specification import Specification
from frugalfit.fitting.target import TargetFit
from frugalfit.fitting.trends import ridge_trend, trend_fitter
from frugalfit.inference.extent import Extent
from frugalfit.inference.uncertainty import Reason
from frugalfit.inference.wide_outside import WideExtent
from frugalfit.losses import Link
from frugalfit.models.labels import as_labels, check_finite, check_in_range, check_outcomes, check_size
from frugalfit.models.learners import as_learner
from frugalfit.models.levels import ManyLevels
from frugalfit.models.training import TrainingSet
from frugalfit.sampling import Sample
from frugalfit.sampling.options import INHERIT
from frugalfit.sampling.surveys import anchored, pool_for, survey_for
from frugalfit.scores import Survey
from frugalfit.threads import serial_blas


@serial_blas
def fit(
    X: Any,
    sample: Sample,
    y: ArrayLike,
    *,
    model: Any = "linear",
    link: str | Link = "identity",
    penalty: float | str = "auto",
    p: float | None = None,
    loss: str | None = None,
    intercept: bool | None = None,
    features: Any = INHERIT,
) -> Model:
    """Estimate, from a sample's labels, the model that all labels would give.

    `p`, `loss`, `intercept` and `features` default to the sample's. Labels already paid for can be refitted with others.

    Args:
        X: The pool that the sample was chosen from.
        sample: The result of `select` or `Sample.given`.
        y: Labels in the order of `sample.indices`: shape (rows,), or (rows, targets). NaN is a label that failed.
        model: What `predict` uses. "linear" is the trend itself, and "flexible" the most accurate predictor that
            the labels allow. Or a scikit-learn regressor, of which a copy is fitted.
        link: The f in f(X @ coef + intercept): a name such as "relu" or "sigmoid:0:100", or a `Link`.
        penalty: The eps in Li and Tai's penalty eps L^p ||Ax||_p^p. "auto" chooses it by cross-validation,
            and is 0 for the identity link.
        p: The loss is the sum of |residual|^p.
        loss: "logistic" for labels of 0 and 1, or "poisson" for counts, in place of `p` and `link`.
        intercept: Whether the model has a constant term.
        features: `Polynomial(degree)`, a scikit-learn transformer, or None.
    """
    if not isinstance(sample, Sample):
        raise InputError("sample must be a Sample, from select. For rows that you chose, pass Sample.given(positions).")
    labels = as_labels("y", y, len(sample))
    if np.isnan(labels).all():
        raise InputError("There is no label to fit: y is empty or all NaN. Label some rows first.")
    pool = pool_for(sample, X)
    options = sample.options.changed(pool, p=p, loss=loss, intercept=intercept, features=features)
    specification = Specification.of(options, link, penalty, model)
    check_outcomes("y", labels, sample.indices, options.loss)
    survey = survey_for(sample, pool, options)
    specification.check_model(pool, len(sample))
    check_alignment("y", y, sample.indices, row_index(X))
    if sample.origin is None:
        sample = anchored(replace(sample, options=options), survey)
    return fit_sample(sample, survey, labels, specification)


@serial_blas
def fit_sample(
    sample: Sample,
    survey: Survey,
    labels: Floats,
    specification: Specification,
    *,
    awaited: Mask | None = None,
    withheld: Reason | None = None,
) -> Model:
    """`awaited`, shaped like `labels`, marks missing ones that may still come. `withheld` is a reason to give no bound."""
    check_finite("The label", labels, sample.indices)
    options, link, learner = specification.options, specification.link, as_learner(specification.model)
    columns = labels.reshape(len(labels), -1).T
    fitter = trend_fitter(sample, survey, int(np.isfinite(columns).any(axis=0).sum()), specification)
    waiting = np.broadcast_to(False if awaited is None else awaited.T, columns.shape)
    targets = []
    for column, still_out in zip(columns, waiting, strict=True):
        check_size(column)
        check_in_range(column, link)
        if np.isnan(column).all():
            targets.append(TargetFit.without_labels(sample, survey, link))
            continue
        training = TrainingSet.of(sample, survey, column, options.loss, link)
        trend = fitter(training, still_out)
        if withheld and not trend.uncertainty.is_lopsided and not training.is_complete:
            trend = replace(trend, uncertainty=replace(trend.uncertainty, reason=withheld))
        targets.append(TargetFit.of(training, trend, learner(training, trend.fit)))
    kind = specification.model if isinstance(specification.model, str) else "regressor"
    dependent = [] if fitter is ridge_trend else survey.basis.dependent_features()
    return Model(sample, labels, link, options, kind, tuple(targets), dependent, _extent(survey, len(sample)))


def _extent(survey: Survey, labels: int) -> Extent | WideExtent:
    if survey.has_wide_columns:
        return WideExtent.of(survey.wide)
    candidates = survey.candidates(labels)
    return Extent.of(candidates.rows, candidates.counts, ManyLevels.of(survey))
