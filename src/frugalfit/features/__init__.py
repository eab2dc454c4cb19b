"""Features made from a pool's columns."""

from frugalfit.features.base import FeatureMap
from frugalfit.features.polynomial import LegendreTerms, Polynomial
from frugalfit.features.transformer import Transformed
from frugalfit.records import kinds_of

__all__ = ["FeatureMap", "Polynomial"]

FeatureMap.kinds = kinds_of(LegendreTerms, Transformed)
