"""Trying a loaded model once, so that a damaged file is refused at once and does not fail in later use."""

import numpy as np

from frugalfit.fitting.fit import Fit
from frugalfit.models.flexible import FlexiblePredictor


def check_whole(fit: Fit, *, with_predictions: bool) -> None:
    """Use each part of the fit once, and raise whatever any damage causes.

    The user's own transformer or regressor may refuse a made-up row, so with those no prediction is tried.
    """
    sample, names = fit.sample, fit.feature_names
    assert sample.origin is not None
    row = np.zeros((1, sample.origin.shape[1]))
    if fit.values.reshape(len(sample), -1).shape[1] != len(fit.targets) or len(fit.values) != len(sample):
        raise ValueError("a label is missing")
    if fit.encoding and len(fit.encoding.names) != row.size:
        raise ValueError("a column is missing")
    with np.errstate(all="ignore"):
        for k, target in enumerate(fit.targets):
            arrays = target.held_out.mean, target.held_out.spread, target.index, target.weights
            trends = [target.trend, target.learned.trend if isinstance(target.learned, FlexiblePredictor) else None]
            is_whole = all(np.isfinite(np.r_[t.coef, t.intercept]).all() for t in trends if t)
            if not (is_whole or np.isnan(fit.target_labels(k)).all()) or target.coef.shape != (len(names),):
                raise ValueError("a coefficient is missing")
            if any(values.shape != (len(sample),) for values in arrays):
                raise ValueError("a label's results are missing")
            _ = sample.indices[target.doubtful], target.intervals(0.9), target.uncertainty.more_labels(0.1, 0.9)
            if with_predictions:
                _ = target.predictor.mean(row), target.prediction_intervals(row, 0.9)
                _ = [region.contains(row) for region in target.regions]
        for objective in fit.objectives if with_predictions else ():
            rows = row.repeat(len(sample), axis=0)
            fit.seen_through(objective).target(objective.target).measured(rows, objective.labels).interval(0.9)
        _ = fit.dependent_features, fit.extent and fit.extent.outside(row)
