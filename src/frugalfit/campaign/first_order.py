"""How many rows to advise for an order, without a fit."""

import math
from pathlib import Path

from frugalfit.campaign.snapshot import Snapshot, take_snapshot
from frugalfit.pool.encoding import Encoding

# These sizes are rules of thumb. They only set the number that is advised, and the user may order any other.
_ROWS_PER_COEFFICIENT = 4
_LEAST_ROWS = 20
# A spectrum's columns, or a vector's coordinates, move together, so they are counted as at most this many numbers.
_MOST_NUMBERS = 50
_PER_VECTOR = 25


def first_order_size(path: Path) -> int:
    """Return how many rows to advise for a new campaign's first order, or 0 if no row is left to ask for."""
    return next_order_size(take_snapshot(path))


def next_order_size(snapshot: Snapshot) -> int:
    """Advise the larger of the last two orders again, since a lab's rounds tend to be alike. Return 0 if no row is left."""
    ledger, settings = snapshot.ledger, snapshot.ledger.settings
    if ledger.order_sizes:
        size = max(ledger.order_sizes[-2:])
    elif snapshot.goal and snapshot.goal.first_size:
        size = snapshot.goal.first_size
    else:
        size = suggested_rows(snapshot.source.encoding, settings.degree, settings.size)
    return min(size, ledger.rows_left)


def suggested_rows(encoding: Encoding, degree: int, pool_size: int) -> int:
    """Return four rows for each coefficient of the trend.

    If that is over half the pool, a quarter of the pool is advised instead, or enough to visit each category if that
    is more.
    """
    numbers = min(sum(column.kind in ("number", "date") for column in encoding.columns), _MOST_NUMBERS)
    numbers += sum(min(column.size, _PER_VECTOR) for column in encoding.columns if column.kind == "vector")
    contrasts = sum(len(column.levels) - 1 for column in encoding.columns if column.kind == "category")
    coefficients = math.comb(numbers + degree, degree) + contrasts * math.comb(numbers + degree - 1, degree - 1)
    rows = _ROWS_PER_COEFFICIENT * coefficients
    if rows > pool_size / 2:
        rows = min(rows, max(pool_size // 4, contrasts + _LEAST_ROWS))
    return max(rows, _LEAST_ROWS)
