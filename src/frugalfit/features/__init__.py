"""Features made from a pool's columns."""

from typing import Any

from frugalfit.errors import InputError
from frugalfit.features.base import FeatureMap
from frugalfit.features.polynomial import LegendreTerms, Polynomial
from frugalfit.features.transformer import Transformed, is_transformer
from frugalfit.pool.base import Pool
from frugalfit.records import kinds_of

__all__ = ["FeatureMap", "Polynomial", "fit_features"]

FeatureMap.kinds = kinds_of(LegendreTerms, Transformed)


def fit_features(features: Any, pool: Pool) -> FeatureMap | None:
    """Turn the user's `features` argument into a feature map for this pool. None stands for the columns as they are."""
    if features is None or isinstance(features, FeatureMap):
        return features
    if isinstance(features, Polynomial):
        return features.fit(pool)
    if is_transformer(features):
        return Transformed.fit(features, pool)
    raise InputError(f"features must be Polynomial(degree), a scikit-learn transformer or None, not {features!r}.")
