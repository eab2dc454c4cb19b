"""Where rows live, behind a few operations: map over blocks, sum, take rows."""

from frugalfit.pool.base import Pool
from frugalfit.pool.convert import as_pool, open_pool
from frugalfit.pool.memory import ArrayPool

__all__ = ["ArrayPool", "Pool", "as_pool", "open_pool"]
