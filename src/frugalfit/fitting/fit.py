"""From a sample and its labels to a model."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from frugalfit.arrays import Floats, Mask
from frugalfit.errors import InputError
from frugalfit.fitting.model import Model
from frugalfit.fitting.specification import Specification
from frugalfit.fitting.target import TargetFit, fit_target
from frugalfit.inference.uncertainty import Reason
from frugalfit.losses import Deviance, Link, Loss
from frugalfit.models.generalised import fit_generalised
from frugalfit.models.labels import as_labels, check_alignment, check_finite, check_in_range, check_outcomes, row_index
from frugalfit.models.training import TrainingSet
from frugalfit.models.trend import TrendEstimator, fit_assisted, fit_weighted
from frugalfit.sampling import Auto, Sample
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
    check_finite("y", labels, sample.indices)
    if np.isnan(labels).all():
        raise InputError("There is no label to fit: y is empty or all NaN. Label some rows first.")
    pool = pool_for(sample, X)
    options = sample.options.changed(pool, p=p, loss=loss, intercept=intercept, features=features)
    specification = Specification.of(options, link, penalty)
    check_outcomes("y", labels, sample.indices, options.loss)
    survey = survey_for(sample, pool, options)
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
    options, link = specification.options, specification.link
    estimator = _trend_estimator(sample, options.loss)
    columns = labels.reshape(len(labels), -1).T
    targets = []
    for column, waiting in zip(
        columns, np.broadcast_to(False if awaited is None else awaited.T, columns.shape), strict=True
    ):
        check_in_range(column, link)
        if np.isnan(column).all():
            targets.append(TargetFit.without_labels(sample, survey, link))
        else:
            training = TrainingSet.of(sample, survey, column, options.loss, link)
            targets.append(fit_target(training, estimator(training, specification.penalty), waiting, withheld))
    return Model(sample, labels, link, options, tuple(targets), survey.basis.dependent_features())


def _trend_estimator(sample: Sample, loss: Loss) -> TrendEstimator:
    """Rows that all come from the papers' methods get the papers' estimator."""
    methods = {batch.method for batch in sample.batches if batch.size} or {sample.options.method.name}
    weighted = fit_generalised if isinstance(loss, Deviance) else fit_weighted
    return partial(fit_assisted, weighted) if Auto.name in methods else weighted
