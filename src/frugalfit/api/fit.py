"""The public `fit`: from a sample and its labels to a model."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from frugalfit.alignment import check_alignment, row_index
from frugalfit.api.model import Model
from frugalfit.api.sample import Sample
from frugalfit.arguments import LinkText, LossName, ModelName, Penalty, Regressor
from frugalfit.errors import InputError
from frugalfit.fitting.config import ModelConfig
from frugalfit.fitting.estimation import fit_sample
from frugalfit.losses import Link
from frugalfit.models.labels import as_labels, label_names, numbers_of
from frugalfit.models.reading import pool_and_options
from frugalfit.pool.missing import placeholders_of
from frugalfit.sampling.options import INHERIT, OptionChanges
from frugalfit.sampling.profiles import anchored, pool_for, profile_for
from frugalfit.threads import serial_blas


@serial_blas
def fit(
    X: Any,
    sample: Sample,
    y: ArrayLike,
    *,
    model: ModelName | Regressor | None = None,
    link: LinkText | Link = "identity",
    penalty: Penalty = "auto",
    label_range: tuple[float | None, float | None] | None = None,
    p: float | None = None,
    loss: LossName | None = None,
    intercept: bool | None = None,
    features: Any = INHERIT,
) -> Model:
    """Estimate, from a sample's labels, the model that all labels would give.

    `p`, `loss`, `intercept` and `features` default to the sample's. Labels already paid for can be refitted with others.

    Args:
        X: The pool that the sample was chosen from.
        sample: The result of `select` or `Sample.given`.
        y: Labels in the order of `sample.indices`: shape (rows,), or (rows, targets). NaN is a label that failed.
            Text such as "<0.5" or ">200" is one that lies beyond that limit.
        model: What `predict` uses. "linear" is the trend itself, and "flexible" the most accurate predictor that
            the labels allow. Or a scikit-learn regressor, of which a copy is fitted.
            By default "flexible" if the sample has a goal, and otherwise "linear".
        link: The f in f(X @ coef + intercept): a name such as "relu" or "sigmoid:0:100", or a `Link`.
            "auto" learns an increasing one, and scales the index to mean 0 and variance 1 over X.
        penalty: The eps in Li and Tai's penalty eps L^p ||Ax||_p^p. "auto" chooses it by cross-validation,
            and is 0 for the identity link.
        label_range: No label can lie outside (low, high), so no prediction or limit does. Either end may be None.
        p: The loss is the sum of |residual|^p.
        loss: "logistic" for labels of 0 and 1, or "poisson" for counts, in place of `p` and `link`.
        intercept: Whether the model has a constant term.
        features: `Polynomial(degree)`, a scikit-learn transformer, or None.
    """
    if not isinstance(sample, Sample):
        raise InputError("sample must be a Sample, from select. For rows that you chose, pass Sample.given(positions).")
    labels = as_labels("y", y, len(sample))
    if np.isnan(numbers_of(labels)).all():
        raise InputError("There is no label to fit: y is empty or all NaN. Label some rows first.")
    changes = OptionChanges(None, p, loss, intercept, features)
    pool, options = pool_and_options(pool_for(sample, X), sample.options, changes, model, is_new=not sample.origin)
    config = ModelConfig.of(options, link, penalty, model, sample.goal, label_range)
    config.check_labels("y", labels, sample.indices)
    profile = profile_for(sample, pool, options)
    config.check_model(pool, len(sample))
    check_alignment("y", y, sample.indices, row_index(X))
    if sample.origin is None:
        sample = anchored(replace(sample, options=options), profile)
    elif sample.origin.placeholders is not placeholders_of(pool):
        sample = anchored(sample, profile)  # the origin says which cells may be empty in the rows to predict
    return replace(Model.of(fit_sample(sample, profile, labels, config)), target_names=label_names(y))
