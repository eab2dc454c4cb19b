"""From a sample and its labels to a model."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from frugalfit.alignment import check_alignment, row_index
from frugalfit.arrays import NO_ROWS, Block, Floats, Mask
from frugalfit.choices import LinkText, LossName, ModelName, Penalty, Regressor
from frugalfit.errors import InputError
from frugalfit.fitting.config import ModelConfig
from frugalfit.fitting.model import Model
from frugalfit.fitting.target import TargetFit
from frugalfit.geometry import PoolProfile
from frugalfit.goals import Audit
from frugalfit.inference.extent import extent_of
from frugalfit.inference.reasons import gaps_in
from frugalfit.inference.uncertainty import Reason
from frugalfit.losses import Link
from frugalfit.models.labels import (
    CensoredLabels,
    as_labels,
    check_finite,
    check_in_range,
    check_size,
    label_names,
    numbers_of,
    split_labels,
)
from frugalfit.models.learners import as_learner, learn_trend
from frugalfit.models.training import TrainingSet
from frugalfit.models.validation import cross_validate
from frugalfit.sampling import Sample
from frugalfit.sampling.options import INHERIT
from frugalfit.sampling.profiles import anchored, pool_for, profile_for
from frugalfit.threads import serial_blas

_FRESH_FOLDS = 5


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
    pool = pool_for(sample, X)
    options = sample.options.changed(pool, p=p, loss=loss, intercept=intercept, features=features)
    config = ModelConfig.of(options, link, penalty, model, sample.goal, label_range)
    config.check_labels("y", labels, sample.indices)
    profile = profile_for(sample, pool, options)
    config.check_model(pool, len(sample))
    check_alignment("y", y, sample.indices, row_index(X))
    if sample.origin is None:
        sample = anchored(replace(sample, options=options), profile)
    return replace(fit_sample(sample, profile, labels, config), target_names=label_names(y))


@serial_blas
def fit_sample(
    sample: Sample,
    profile: PoolProfile,
    told: CensoredLabels,
    config: ModelConfig,
    *,
    awaited: Mask | None = None,
    withheld: Reason | None = None,
    is_read: Callable[[int], bool] | None = None,
) -> Model:
    """`awaited`, shaped like the labels, marks missing ones that may still come. `withheld` is a reason to give no bound.

    A model for internal use may name the targets that it `is_read` for. The others are left as if they had no labels.
    """
    check_finite("The label", told, sample.indices)
    labels, sides = split_labels(told)
    beyond = np.broadcast_to(0.0 if sides is None else sides, labels.shape).reshape(len(labels), -1).T
    options, link, columns = config.options, config.link, labels.reshape(len(labels), -1).T
    waiting = np.broadcast_to(False if awaited is None else awaited.T, columns.shape)
    targets, gaps = [], {}
    for k, (column, still_out, side) in enumerate(zip(columns, waiting, beyond, strict=True)):
        check_size(column)
        check_in_range(column, link)
        if np.isnan(column).all() or (is_read and not is_read(k)):
            targets.append(TargetFit.without_labels(sample, profile, link))
            continue
        training = TrainingSet.of(sample, profile, column, options.loss, link, config.range_of(k), side)
        # Targets usually fail together, and then share their gaps.
        if (pattern := (training.known.tobytes(), still_out.tobytes())) not in gaps:
            if not profile.has_wide_columns:
                profile.coreset(len(sample))
            gaps[pattern] = gaps_in(training, still_out)
        targets.append(TargetFit.of(training, config, still_out, gaps[pattern], withheld))
    if isinstance(sample.goal, Audit):
        targets[0] = replace(targets[0], doubtful=NO_ROWS)  # a label that departs is what an audit is there to find
    kind = config.model if isinstance(config.model, str) else "regressor"
    dependent = [] if profile.is_wide(len(sample)) else profile.basis.dependent_features()
    return Model(
        sample,
        labels,
        options,
        kind,
        tuple(targets),
        dependent,
        extent_of(profile, len(sample)),
        sides=sides,
        awaited=np.flatnonzero(waiting.any(axis=0)),
    )


@serial_blas
def fresh_error(model: Model, profile: PoolProfile, config: ModelConfig, target: int, enough: int) -> float:
    """The root mean square error on `enough` labels, each predicted by a model that was made wholly without it."""
    training = model.training_set(profile, target)

    def refitted(part: TrainingSet) -> Callable[[Block], Floats]:
        return as_learner(config.model)(part, learn_trend(part, config.penalty)[0]).predictor.mean

    errors = training.labels - cross_validate(
        training, refitted, _FRESH_FOLDS, enough * len(training.labels) / training.non_adaptive.sum()
    )
    tested = np.isfinite(errors)
    return float(np.sqrt(np.average(errors[tested] ** 2, weights=training.weights[tested]))) if tested.any() else np.inf
