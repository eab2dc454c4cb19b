"""Where rows live, behind a few operations: map over blocks, sum, take rows."""

from frugalfit.pool.base import Pool
from frugalfit.pool.convert import as_pool, open_pool
from frugalfit.pool.features import FeatureMap
from frugalfit.pool.memory import ArrayPool
from frugalfit.pool.polynomial import Polynomial

__all__ = ["ArrayPool", "FeatureMap", "Polynomial", "Pool", "as_pool", "open_pool"]
