"""Sizes past which input is refused before any work is done."""

from frugalfit.errors import InputError

# Leverage scores need a few d x d matrices, each of which takes 0.5 GiB at this width.
MAX_COLUMNS = 8192
# This is the most levels that one column may have, since each level becomes a feature.
MAX_CATEGORIES = 2000
# A campaign refers to a larger Parquet pool where it lies, and copies a smaller one.
MAX_COPIED_BYTES = 100 * 10**6
# The page takes uploads of up to this size, which holds a million rows of twenty numbers as text.
MAX_UPLOAD_BYTES = 200 * 10**6
# A compressed text file may expand to this size. Reading it takes about ten times as much memory.
MAX_EXPANDED_BYTES = 250 * 10**6
# A workbook is compressed XML, which spends more bytes on a cell than text does.
MAX_WORKBOOK_BYTES = 10**9
# These two limit a pool that `candidates` makes from ranges.
MAX_FACTORS = 100
MAX_CANDIDATES = 10**6
# The variance of a squared error is a label's fourth power, which must stay well within a float's 1e308.
MAX_LABEL = 1e60


def is_free_text(distinct: int, rows: int) -> bool:
    """Whether a text column with this many distinct values differs in so many of its rows that it is no category."""
    return rows >= 10 and distinct > 0.9 * rows


def check_width(columns: int, what: str, remedy: str = "Keep fewer columns, or reduce them first with PCA.") -> None:
    """Refuse a table with too many columns. `what` names it at the start of the message, and `remedy` ends that."""
    if columns > MAX_COLUMNS:
        raise InputError(f"{what} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. {remedy}")
