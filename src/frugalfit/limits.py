"""Sizes past which input is refused before any work is done."""

from frugalfit.errors import InputError

# The scores keep a few d x d matrices: 0.5 GiB each at this width.
MAX_COLUMNS = 8192
# Each category becomes a column.
MAX_CATEGORIES = 2000
# A campaign refers to a larger Parquet pool where it lies, and copies a smaller one.
MAX_COPIED_BYTES = 100 * 10**6


def check_width(columns: int, what: str, remedy: str) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{what} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. {remedy}")
