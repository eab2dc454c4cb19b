"""Features made from a pool's columns."""

from frugalfit.features.base import FeatureMap
from frugalfit.features.polynomial import Polynomial

__all__ = ["FeatureMap", "Polynomial"]
