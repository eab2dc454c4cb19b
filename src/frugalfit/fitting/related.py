"""What the labels of related studies add to a `Fit`. They change its predictions, and are no part of its sample."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np

from frugalfit.arrays import Floats, Mask
from frugalfit.fitting.config import ModelConfig
from frugalfit.fitting.estimation import fit_sample
from frugalfit.fitting.fit import Fit
from frugalfit.geometry import PoolProfile
from frugalfit.inference.conformal import Calibration
from frugalfit.inference.prediction_error import Scope, assess_predictions
from frugalfit.models.censored import with_drawn_labels
from frugalfit.models.related.fit import StudyLabels, fit_studies, with_related_labels
from frugalfit.models.validation import HeldOut
from frugalfit.sampling.selection import Selection
from frugalfit.threads import serial_blas

AnyFit = TypeVar("AnyFit", bound=Fit)


@serial_blas
def with_related(fit: AnyFit, profile: PoolProfile, related: Mapping[int, StudyLabels]) -> AnyFit:
    """Return the fit with new predictors for the targets in `related`. Their errors still rest on the own labels alone."""
    targets = list(fit.targets)
    for k, labels in related.items():
        if (error := (own := targets[k]).error) is None:
            continue
        training = fit.training_set(profile, k)
        alone = replace(own.predictor_fit(training), rate=error.rate)
        if (found := with_related_labels(training, alone, labels)) is alone:
            continue
        bounded = found.within(training.stated_range)
        held_out, is_biased = bounded.held_out, error.scope is Scope.LIKE_LABELLED
        targets[k] = replace(
            own,
            learned=found.predictor,
            held_out=held_out.by_model_row(training),
            error=assess_predictions(with_drawn_labels(training, held_out), bounded, own.regions, is_biased=is_biased),
        )
    # A search's second fit of a target has seen no related label, so it must not choose the rows in this one's place.
    objectives = tuple(each for each in fit.objectives if targets[each.target] is fit.targets[each.target])
    return replace(fit, targets=tuple(targets), objectives=objectives)


@serial_blas
def believed_fit(
    sample: Selection,
    profile: PoolProfile,
    labels: Floats,
    is_believed: Mask,
    config: ModelConfig,
    related: Mapping[int, StudyLabels],
) -> Fit:
    """Return a fit by which a search can aim before it has enough labels of its own. It must answer no question.

    A goal needs some labels to improve on. So the rows of the sample that `is_believed` marks are given the labels that
    the related studies predict, as a kriging believer would. `labels` has a column for each target.
    """
    rows, labels, fits = profile.rows(sample.indices), labels.copy(), {}
    for k, theirs in related.items():
        known = np.flatnonzero(np.isfinite(labels[:, k]))
        data = theirs.thinned(np.random.default_rng([profile.seed, 1]))
        data = data.after_own(rows[known], labels[known, k], np.zeros(len(known)))
        training, found = fit_studies(data, profile, config.options.loss, config.link, config.range_of(k))
        predicted = found.within(training.stated_range).predictor.predict(rows)
        labels[is_believed, k] = predicted.mean[is_believed]
        fits[k] = found.predictor, predicted, Calibration.from_held_out(training, found.held_out)
    fit = fit_sample(sample, profile, labels, replace(config, model="linear"), awaited=np.isnan(labels))
    targets = list(fit.targets)
    for k, (predictor, predicted, calibration) in fits.items():
        if error := targets[k].error:
            error = replace(error, value=float(predicted.spread.mean()), calibration=calibration, exact_share=0.0)
        held_out = HeldOut(predicted.mean, predicted.spread)
        targets[k] = replace(targets[k], learned=predictor, held_out=held_out, error=error)
    return replace(fit, targets=tuple(targets))
