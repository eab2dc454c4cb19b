"""Pools: the rows that could be labelled, whether they are in memory, in files or on Dask.

The rest of the package sees any of them only as a `Pool`, which it reads in blocks of rows. One reading of all the
blocks is called a pass.
"""

from frugalfit.pool.base import Pool
from frugalfit.pool.convert import as_pool, open_pool
from frugalfit.pool.memory import ArrayPool

__all__ = ["ArrayPool", "Pool", "as_pool", "open_pool"]
