"""What one column of a table is, and how its cells become numbers."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np

from frugalfit.arrays import Floats
from frugalfit.errors import InputError
from frugalfit.limits import MAX_CATEGORIES
from frugalfit.pool.series import Series, as_matrix, as_numbers, as_polars, as_text, vector_lengths

Kind: TypeAlias = Literal["number", "date", "category", "vector"]

MISSING_LEVEL = "(missing)"
"""The level of an empty cell among categories."""


def rounding_of(dtype: np.dtype) -> float:
    """Return the relative precision of a type's values. Whole numbers have that of float64, in which they are used."""
    return float(np.finfo(dtype if dtype.kind == "f" and dtype.itemsize < 8 else np.float64).eps)


SINGLE, DOUBLE = rounding_of(np.dtype(np.float32)), rounding_of(np.dtype(np.float64))


@dataclass(frozen=True)
class Column:
    """One column of a table.

    A number or a date makes one feature, and a vector makes one for each coordinate. A category makes a 0/1 feature for
    each of its `levels`, which are listed with the commonest first.
    """

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    rounding: float = DOUBLE
    size: int = 1
    """How many numbers a cell holds. Only a vector holds more than one."""

    def __post_init__(self) -> None:
        if self.size < 1 or (self.size > 1 and self.kind != "vector"):
            raise ValueError(f"a {self.kind} column cannot have size {self.size}")

    @classmethod
    def of(cls, head: Series, counts: Counter[str] | None) -> "Column":
        """Describe a column from its first cells, `head`.

        For a category, `counts` has the number of rows at each level.
        """
        name = str(head.name)
        if counts is not None:
            if set(counts) <= {MISSING_LEVEL}:
                raise InputError(f"Column {name!r} is empty. Drop it.")
            return cls(name, "category", tuple(sorted(counts, key=lambda level: (-counts[level], level))))
        if (kind := kind_of(head)) != "vector":
            return cls(name, kind, rounding=SINGLE if head.dtype == nw.Float32 else DOUBLE)
        vectors = as_polars(head)
        lengths = Counter(filter(None, vector_lengths(vectors)))
        if not lengths:
            raise InputError(f"Column {name!r} has no vector in row 0, nor in the rows that follow. Fill them in.")
        is_single = str(vectors.dtype.inner) in ("Float16", "Float32")  # type: ignore[attr-defined]
        return cls(name, kind, rounding=SINGLE if is_single else DOUBLE, size=lengths.most_common(1)[0][0])

    @property
    def feature_names(self) -> list[str]:
        if self.kind == "vector":
            return [f"{self.name}[{j}]" for j in range(self.size)]
        return [f"{self.name}={level}" for level in self.levels] if self.kind == "category" else [self.name]

    @property
    def unseen_category(self) -> str:
        """The end of an error message about a value that is not among the levels."""
        known = ", ".join(self.levels[:8]) + (", ..." if len(self.levels) > 8 else "")
        return f"is a category that the pool does not have (it has {known}). Correct it, or leave the row out."

    def code_of(self, text: str) -> int | None:
        """Return the number of the level that `text` means, or None if it means none.

        That is the level with the same text, or else the only level of which it is another spelling.
        """
        exact, respelt = self._codes
        return exact.get(text, respelt.get(level_key(text)))

    @cached_property
    def _codes(self) -> tuple[dict[str, int], dict[str, int]]:
        """The levels' numbers by their exact text, and by their `level_key` where no two levels share it."""
        keys = list(map(level_key, self.levels))
        counts = Counter(keys)
        exact = {level: code for code, level in enumerate(self.levels)}
        return exact, {key: code for code, key in enumerate(keys) if counts[key] == 1}

    def values(self, series: Series) -> Floats:
        """Return the cells as numbers, of shape (rows, size).

        A category gives the number of each cell's level. An empty cell gives NaN, unless the category has a level for
        it.
        """
        if self.kind == "category":
            return self._level_codes(series)[:, None]
        # When all the cells of a block are empty, the library that read them could only guess their type.
        if not series.dtype.is_numeric() and series.is_null().all():
            return np.full((len(series), self.size), np.nan)
        if (kind := kind_of(series)) != self.kind:
            raise InputError(f"Column {self.name!r} holds a {kind} where the pool held a {self.kind}. Convert it.")
        return as_matrix(as_polars(series), self.size) if kind == "vector" else as_numbers(series)[:, None]

    def _level_codes(self, series: Series) -> Floats:
        import polars as pl

        text = as_text(as_polars(series))
        codes = {level: self.code_of(level) for level in text.drop_nulls().unique()}
        if unseen := sorted(level for level, code in codes.items() if code is None):
            raise InputError(f"Column {self.name!r}: {unseen[0]!r} {self.unseen_category}")
        codes[MISSING_LEVEL] = self.code_of(MISSING_LEVEL)
        return text.fill_null(MISSING_LEVEL).replace_strict(codes, return_dtype=pl.Float64).to_numpy()


def level_key(text: str) -> str:
    """Return a key that is the same for all the ways in which libraries spell one value, such as 1 and 1.0."""
    text = unicodedata.normalize("NFC", text).strip() or MISSING_LEVEL
    if text.lower() in ("true", "false"):
        return text.lower()
    if re.fullmatch(r"-?\d+\.0+|-?\d(\.\d+)?e[-+]?\d+|-?0\.0000\d+", text):
        return repr(float(text)).removesuffix(".0")
    return re.sub(r"^(\d{4}-\d\d-\d\d)[ T]00:00:00(\.0+)?$", r"\1", text)


def count_levels(series: Series) -> Counter[str]:
    """Count the rows at each level of a category. Spaces around a level are ignored."""
    levels = as_text(as_polars(series)).str.strip_chars().replace("", None).fill_null(MISSING_LEVEL)
    found = levels.alias("level").value_counts()
    check_levels(str(series.name), len(found))
    return Counter(dict(found.iter_rows()))


def check_levels(name: str, count: int) -> None:
    if count > MAX_CATEGORIES:
        raise InputError(
            f"Column {name!r} has more than {MAX_CATEGORIES:,} categories, which is the limit. "
            "Drop it if it names the rows, or merge its rare categories."
        )


def kind_of(series: Series) -> Kind:
    """Tell from a column's type what kind it is, and refuse a type that cannot become numbers."""
    dtype: Any = series.dtype
    if dtype in (nw.Object, nw.Unknown):
        # pandas keeps arrays, dates and decimals as objects, so the cells must tell. A mixture comes back as text.
        found = nw.from_native(as_polars(series), series_only=True).dtype
        dtype = dtype if found == nw.String else found
    if dtype.is_numeric() or dtype in (nw.Boolean, nw.Duration, nw.Time):
        return "number"
    if dtype in (nw.Date, nw.Datetime):
        return "date"
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        return "category"
    if dtype in (nw.List, nw.Array) and len(getattr(dtype, "shape", ())) < 2:
        inner = nw.from_native(as_polars(series.head(100)), series_only=True).dtype.inner  # type: ignore[attr-defined]
        if inner.is_numeric() or inner == nw.Boolean:
            return "vector"
    raise InputError(
        f"Column {str(series.name)!r} has type {dtype}. Convert it to numbers, dates, text or vectors, or drop it."
    )
