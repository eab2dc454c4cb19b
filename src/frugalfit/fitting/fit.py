"""From a sample and its labels to a model."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from frugalfit.errors import InputError
from frugalfit.fitting.model import Model
from frugalfit.fitting.target import TargetFit, fit_target
from frugalfit.losses import Link, as_link
from frugalfit.models.labels import as_labels, check_finite, check_in_range
from frugalfit.models.penalty import check_penalty
from frugalfit.models.training import TrainingSet
from frugalfit.sampling import Sample
from frugalfit.sampling.options import INHERIT
from frugalfit.sampling.sample import Origin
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
    intercept: bool | None = None,
    features: Any = INHERIT,
) -> Model:
    """Estimate, from a sample's labels, the model that all labels would give.

    `p`, `intercept` and `features` default to the sample's. Labels already paid for can be refitted with others.

    Args:
        X: The pool that the sample was chosen from.
        sample: The result of `select` or `Sample.given`.
        y: Labels in the order of `sample.indices`: shape (rows,), or (rows, targets). NaN is a label that failed.
        link: The f in f(X @ coef + intercept): a name such as "relu" or "sigmoid:0:100", or a `Link`.
        penalty: The eps in Li and Tai's penalty eps L^p ||Ax||_p^p. "auto" chooses it by cross-validation,
            and is 0 for the identity link.
        p: The loss is the sum of |residual|^p.
        intercept: Whether the model has a constant term.
        features: `Polynomial(degree)`, a scikit-learn transformer, or None.
    """
    if not isinstance(sample, Sample):
        raise InputError("sample must be a Sample, from select. For rows that you chose, pass Sample.given(positions).")
    link, epsilon = as_link(link), check_penalty(penalty)
    labels = as_labels("y", y, len(sample))
    check_finite("y", labels, sample.indices)
    if np.isnan(labels).all():
        raise InputError("There is no label to fit: y is empty or all NaN. Label some rows first.")
    pool = sample.pool_of(X)
    options = sample.options.changed(pool, None, p, intercept, features)
    survey = sample.survey_of(pool, options, sample.seed or 0)
    if sample.origin is None:
        sample = replace(
            sample, origin=Origin.of(survey, sample.indices), options=options, seed=survey.seed, survey=survey
        )

    targets = []
    for column in labels.T if labels.ndim == 2 else [labels]:
        check_in_range(column, link)
        if np.isnan(column).all():
            targets.append(TargetFit.without_labels(sample, survey.basis))
        else:
            targets.append(fit_target(TrainingSet.of(sample, survey, column, options.p, link), epsilon))
    return Model(sample, labels, link, options, tuple(targets))
