"""From the user's `features` argument, or a saved record of it, to a feature map."""

from typing import Any

from frugalfit.errors import InputError
from frugalfit.features.base import FeatureMap
from frugalfit.features.polynomial import Polynomial
from frugalfit.features.transformer import Transformed, is_transformer
from frugalfit.pool.base import Pool


def fit_features(features: Any, pool: Pool) -> FeatureMap | None:
    if features is None or isinstance(features, FeatureMap):
        return features
    if isinstance(features, Polynomial):
        return features.fit(pool)
    if is_transformer(features):
        return Transformed.fit(features, pool)
    raise InputError(f"features must be Polynomial(degree), a scikit-learn transformer or None, not {features!r}.")
