"""From a sample's labels to a `Fit`."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from frugalfit.arrays import Mask
from frugalfit.fitting.config import ModelConfig
from frugalfit.fitting.fit import Fit
from frugalfit.fitting.objective import Objective
from frugalfit.fitting.target import TargetFit
from frugalfit.geometry import PoolProfile
from frugalfit.inference.extent import extent_of
from frugalfit.inference.reasons import gaps_in
from frugalfit.inference.uncertainty import Reason
from frugalfit.models.labels import CensoredLabels, check_finite, check_size, split_labels
from frugalfit.models.link_checks import check_in_range
from frugalfit.models.sharing import in_turn
from frugalfit.models.training import TrainingSet
from frugalfit.sampling.selection import Selection
from frugalfit.threads import serial_blas


@serial_blas
def fit_sample(
    sample: Selection,
    profile: PoolProfile,
    told: CensoredLabels,
    config: ModelConfig,
    *,
    awaited: Mask | None = None,
    withheld: Reason | None = None,
    is_read: Callable[[int], bool] | None = None,
) -> Fit:
    """Fit every target of a sample's labels.

    Args:
        awaited: This has the labels' shape, and marks the missing labels that may still come.
        withheld: A reason, known only to the caller, why the labels support no limits.
        is_read: From a target's position to whether the caller will read its fit. To save time, the other targets
            are left as if they had no labels.
    """
    check_finite("The label", told, sample.indices)
    labels, sides = split_labels(told)
    beyond = np.broadcast_to(0.0 if sides is None else sides, labels.shape).reshape(len(labels), -1).T
    options, link, columns = config.options, config.link, labels.reshape(len(labels), -1).T
    waiting = np.broadcast_to(False if awaited is None else awaited.T, columns.shape)
    for column in columns:
        check_size(column)
        check_in_range(column, link)
    fits, gaps = {}, {}
    for tunings in in_turn(labels):
        k = tunings.target
        column, still_out, side = columns[k], waiting[k], beyond[k]
        if np.isnan(column).all() or (is_read and not is_read(k)):
            fits[k] = TargetFit.without_labels(sample, profile, link)
            continue
        training = TrainingSet.of(sample, profile, column, options.loss, link, config.range_of(k), side, k)
        if training.asked is not None:
            still_out = still_out[training.asked]
        # Targets usually fail together, and then share their gaps.
        parts = training.sample.indices, training.known, training.non_adaptive, still_out
        if (pattern := tuple(part.tobytes() for part in parts)) not in gaps:
            if not profile.has_wide_columns:
                profile.coreset(len(sample))
            gaps[pattern] = gaps_in(training, still_out)
        fits[k] = TargetFit.of(replace(training, tunings=tunings), config, still_out, gaps[pattern], withheld)
    targets = [fits[k] for k in range(len(columns))]
    kind = config.model if isinstance(config.model, str) else "regressor"
    dependent = [] if profile.is_wide(len(sample)) else profile.basis.dependent_features()
    fit = Fit(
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
    objectives = (
        Objective.of(k, config.signs[k], fit.training_set(profile, k), own, config)
        for k, own in enumerate(targets)
        if k in config.signs and own.error
    )
    return replace(fit, objectives=tuple(filter(None, objectives)))
