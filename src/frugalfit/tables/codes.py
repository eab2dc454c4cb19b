"""Numbers that are codes for "no value", such as -999, and levels that differ only by letter case."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from frugalfit.fronts import option
from frugalfit.tables.beyond import is_limit
from frugalfit.tables.table import Table, folded

_NINES = [10.0**digits - 1 + end for digits in range(2, 11) for end in (0, 0.9, 0.99, 0.999)]
# Besides runs of nines, the codes are -999.25 from well logs, and the overflow marks of instruments and gridded data.
_CODES = np.array(
    [-9, -999.25, *(sign * code for code in (*_NINES, 1e20, 1e30, 1e36, 9.9e37, 9.91e37) for sign in (1, -1))]
)
# Among fewer values than this, a 99 or a -9 may stand out by chance.
_ENOUGH_VALUES = 8


def refuse_codes(table: Table, column: str, values: pl.Series, beside: Any = ()) -> None:
    """Refuse a number such as -999 that lies far from all the column's other values.

    `beside` holds values that the campaign has for this column already. They count among the others, and are never refused.
    """
    if table.is_among(column, table.habits.number):
        return
    own = values.cast(pl.Float64).to_numpy()
    if not _are_codes(own).any():
        return
    known = np.asarray(beside, dtype=float).ravel()
    cells = np.r_[own, known]
    numbers = np.unique(cells[np.isfinite(cells)])
    is_code = _are_codes(numbers)
    others = numbers[~is_code]
    count = np.isin(cells, others).sum()
    for code in numbers[is_code]:
        if code not in known and _is_far(code, others, count):
            text = f"{code:.10g}" if values.dtype != pl.Float32 else f"{code:.7g}"
            rest = f"the other values, {others[0]:.6g} to {others[-1]:.6g}" if len(others) else "any usual value"
            problem = (
                f"lies far from {rest}, and looks like a code for a missing value. "
                f"If it is one, pass {option('na', text)}. If it is real, name the column in {option('number')}."
            )
            table.refuse_cell(column, pl.Series(own == code) & ~is_limit(table.cells[column]), problem)


def _are_codes(numbers: Any) -> Any:
    with np.errstate(over="ignore"):
        is_code = np.isin(numbers.astype(np.float32), _CODES.astype(np.float32))
    # A code may have passed through float32. But that rounds 9,999,999.9 to 10,000,000, which is none.
    return is_code & (np.isin(numbers, _CODES) | (numbers != np.round(numbers)) | (np.abs(numbers) > 2**53))


def _is_far(code: float, others: Any, count: int) -> bool:
    """Whether a code stands so far from the column's other values that it is unlikely to be a measurement.

    `others` are those values, sorted and distinct, and `count` is the number of cells that they fill.
    """
    if abs(code) < 999 and (count < _ENOUGH_VALUES or len(others) < 2):
        return False
    if not len(others):
        return code < 0
    low, high = others[0], others[-1]
    if code <= -99 and low >= 0:
        return True
    return max(low - code, code - high) > 2 * (high - low) and (abs(code) > 2 * max(-low, high) or code * high < 0)


def refuse_case_twins(table: Table, column: str, levels: pl.Series, known: Iterable[str] = ()) -> None:
    """Refuse a level that differs from another only in letter case or spacing, unless the campaign has it among `known`.

    It may be a slip, or a level of its own, as the genotypes AA and Aa are. Only the user can tell.
    """
    if table.is_among(column, table.habits.category):
        return

    def key(level: str) -> str:
        return folded(level).removesuffix(".")

    known = set(known)
    first = {key(level): level for level in sorted(known)}
    counts = levels.drop_nulls().alias("level").value_counts().sort("count", "level", descending=[True, False])
    for level in counts["level"]:
        if level not in known and (twin := first.setdefault(key(level), level)) != level:
            problem = (
                f"differs from {twin!r} only in letter case, spacing or a full stop. Spell them alike, "
                f"or name the column in {option('category')} if they are different levels."
            )
            table.refuse_cell(column, levels == level, problem)
