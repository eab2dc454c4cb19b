"""Labels as the lab reports them: exact numbers, or censored ones, which are only known to lie beyond a limit."""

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
    """A label such as <0.5, which is left-censored."""

    side = -1


class Above(Beyond):
    """A label such as >200, which is right-censored."""

    side = 1


def side_of(label: float | None) -> int:
    """Return -1 for a label below its number, 1 for one above it, and 0 for an exact label or none."""
    return label.side if isinstance(label, Beyond) else 0


def on_side(number: float, side: int) -> float:
    """Make a label from a number and a side as `side_of` gives it."""
    if not side:
        return number
    return Below(number) if side < 0 else Above(number)


def split_sign(text: str) -> tuple[int, str]:
    """Split text such as "<=0.5" into its side, as `side_of` gives it, and the text of its number."""
    text = text.strip()
    side = {"<": -1, "≤": -1, ">": 1, "≥": 1}.get(text[:1], 0)
    return side, text[1:].removeprefix("=").strip() if side else text


def parse_reading(text: str) -> float:
    """Read text such as "0.5" or "<0.5" as a label. Any other text raises ValueError."""
    side, number = split_sign(text)
    return on_side(float(number), side)


def mean_of(readings: Sequence[float]) -> float:
    """Average a row's readings. If one lies beyond its number, the mean does too, on the same side.

    No two readings may lie on opposite sides.
    """
    return readings[0] if len(readings) == 1 else on_side(statistics.fmean(readings), sum(map(side_of, readings)))


def as_column(name: str, labels: Sequence[float | None]) -> pl.Series:
    """Make a column of numbers, or of text if any label lies beyond a limit. NaN becomes an empty cell."""
    if not any(map(side_of, labels)):
        return pl.Series(name, labels, pl.Float64).fill_nan(None)
    return pl.Series(name, [None if label is None or math.isnan(label) else repr(label) for label in labels])


def readings_in(column: pl.Series) -> list[Any]:
    """Return the labels in a column of numbers or of text such as "<0.5", with None for an empty cell."""
    return [parse_reading(cell) if isinstance(cell, str) else cell for cell in column.to_list()]


def numbers_in(column: pl.Series) -> pl.Series:
    """Return a column of labels as numbers, where "<0.5" counts as 0.5."""
    return pl.Series(column.name, readings_in(column), pl.Float64) if column.dtype == pl.String else column
