"""Trying a loaded model once, so that a damaged file is refused at once and does not fail in later use."""

from typing import TYPE_CHECKING

import numpy as np

from frugalfit.models.flexible import FlexiblePredictor

if TYPE_CHECKING:
    from frugalfit.fitting.model import Model


def check_whole(model: "Model", *, with_predictions: bool) -> None:
    """Raises whatever the damage causes. The user's own objects may refuse a made-up row, so those are not tried."""
    sample, names = model.sample, model.feature_names
    assert sample.origin is not None
    row = np.zeros((1, sample.origin.shape[1]))
    if model.values.reshape(len(sample), -1).shape[1] != len(model.targets) or len(model.values) != len(sample):
        raise ValueError("a label is missing")
    if model.encoding and len(model.encoding.names) != row.size:
        raise ValueError("a column is missing")
    with np.errstate(all="ignore"):
        for k, target in enumerate(model.targets):
            arrays = target.held_out.mean, target.held_out.spread, target.index, target.weights
            trends = [target.trend, target.learned.trend if isinstance(target.learned, FlexiblePredictor) else None]
            is_whole = all(np.isfinite(np.r_[t.coef, t.intercept]).all() for t in trends if t)
            if not (is_whole or np.isnan(model.target_labels(k)).all()) or target.coef.shape != (len(names),):
                raise ValueError("a coefficient is missing")
            if any(values.shape != (len(sample),) for values in arrays):
                raise ValueError("a label's results are missing")
            _ = sample.indices[target.doubtful], target.intervals(0.9), target.uncertainty.more_labels(0.1, 0.9)
            if with_predictions:
                _ = target.predictor.mean(row), target.prediction_intervals(row, 0.9)
                _ = [region.contains(row) for region in target.regions]
        _ = model.dependent_features, model._repr_html_(), model.extent and model.extent.outside(row)
