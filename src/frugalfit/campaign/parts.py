"""A pool that is given as a list of Parquet files."""

from typing import Any

from frugalfit.errors import InputError
from frugalfit.pool.parquet_folder import is_part, parquet_parts


def one_or_parts(pool: Any) -> Any:
    """Unwrap a list that holds one table, and refuse a longer list unless all its files are Parquet."""
    if not isinstance(pool, list | tuple):
        return pool
    if len(pool) == 1:
        return pool[0]
    if other := next((file for file in parquet_parts(pool).files if not is_part(file)), None):
        raise InputError(
            f"Only Parquet files can be listed as one pool, and {other.name} is not Parquet. Join the tables first."
        )
    return pool
