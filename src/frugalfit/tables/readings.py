"""Labels as they were told: numbers, or limits that they lie beyond."""

import math
import statistics
from collections.abc import Sequence
from typing import Any, ClassVar

import polars as pl


class Beyond(float):
    """A label that is only known to lie beyond this number."""

    side: ClassVar[int]

    def __repr__(self) -> str:
        return f"{'<' if self.side < 0 else '>'}{float(self)!r}".removesuffix(".0")


class Below(Beyond):
    side = -1


class Above(Beyond):
    side = 1


def side_of(label: float | None) -> int:
    return label.side if isinstance(label, Beyond) else 0


def on_side(number: float, side: int) -> float:
    return Below(number) if side < 0 else Above(number) if side > 0 else number


def parse_reading(text: str) -> float:
    side = {"<": -1, "≤": -1, ">": 1, "≥": 1}.get(text.strip()[:1], 0)
    return on_side(float(text.strip()[1:].removeprefix("=") if side else text), side)


def mean_of(readings: Sequence[float]) -> float:
    """If one reading lies below its number, so does their mean. No two may lie on opposite sides."""
    return readings[0] if len(readings) == 1 else on_side(statistics.fmean(readings), sum(map(side_of, readings)))


def as_column(name: str, labels: Sequence[float | None]) -> pl.Series:
    """Numbers, or text if any lies beyond a limit. NaN becomes an empty cell."""
    if not any(map(side_of, labels)):
        return pl.Series(name, labels, pl.Float64).fill_nan(None)
    return pl.Series(name, [None if label is None or math.isnan(label) else repr(label) for label in labels])


def readings_in(column: pl.Series) -> list[Any]:
    """With None for an empty cell."""
    return [parse_reading(cell) if isinstance(cell, str) else cell for cell in column.to_list()]


def numbers_in(column: pl.Series) -> pl.Series:
    """With each limit as its number."""
    return pl.Series(column.name, readings_in(column), pl.Float64) if column.dtype == pl.String else column
