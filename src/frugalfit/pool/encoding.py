"""How a table's columns become numbers. Data frames, Parquet pools and the command line all use this."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from frugalfit.arrays import Block, Floats, Positions
from frugalfit.errors import InputError
from frugalfit.limits import MAX_CATEGORIES, check_width
from frugalfit.pool.base import rounding_of
from frugalfit.records import Record

Frame: TypeAlias = nw.DataFrame[Any]
Kind: TypeAlias = Literal["number", "date", "category"]

_MICROSECONDS_PER_DAY = 86_400e6
# Past this many encoded columns for each column of the table, blocks are mostly zeros and are kept sparse.
_SPARSE_RATIO = 10


@dataclass(frozen=True)
class Column:
    """One column of a table. A category has one 0/1 feature for each level, the commonest level first."""

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    rounding: float = rounding_of(np.dtype(float))

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.name}={level}" for level in self.levels] if self.kind == "category" else [self.name]

    @property
    def unseen_category(self) -> str:
        """The end of a sentence about a value that is not among the levels."""
        known = ", ".join(self.levels[:8]) + (", ..." if len(self.levels) > 8 else "")
        return f"is a category that the pool does not have (it has {known}). Correct it, or leave the row out."


@dataclass(frozen=True)
class Encoding:
    columns: tuple[Column, ...]

    @classmethod
    def of(cls, empty: Frame, count_levels: Callable[[list[str]], Iterable[dict[str, Counter[str]]]]) -> "Encoding":
        """Read the kinds from a frame's schema. `count_levels(names)` gives `level_counts` of each part of the table."""
        check_width(len(empty.columns), "X", "Keep fewer columns, or reduce them first with PCA.")
        schema = {str(name): dtype for name, dtype in empty.schema.items()}
        kinds = {name: _kind_of(name, dtype) for name, dtype in schema.items()}
        counts: dict[str, Counter[str]] = {name: Counter() for name, kind in kinds.items() if kind == "category"}
        for part in count_levels(list(counts)) if counts else ():
            for name, found in part.items():
                counts[name].update(found)
                _check_levels(name, len(counts[name]))
        encoding = cls(tuple(_column(name, kind, schema[name], counts.get(name)) for name, kind in kinds.items()))
        check_width(
            len(encoding.names), "X, with a column for each category,", "Merge rare categories or drop columns."
        )
        return encoding

    @classmethod
    def of_frame(cls, frame: Frame) -> "Encoding":
        return cls.of(frame, lambda names: [level_counts(frame, names)])

    @cached_property
    def names(self) -> list[str]:
        return [name for column in self.columns for name in column.feature_names]

    @cached_property
    def _starts(self) -> Positions:
        return np.cumsum([0] + [len(column.feature_names) for column in self.columns[:-1]])

    @cached_property
    def _is_category(self) -> Any:
        return np.array([column.kind == "category" for column in self.columns], dtype=bool)

    @property
    def baselines(self) -> Positions:
        """The feature of each category's commonest level. An intercept takes its place."""
        return self._starts[self._is_category]

    @property
    def rounding(self) -> Floats:
        return np.array([column.rounding for column in self.columns for _ in column.feature_names])

    def compact(self, frame: Frame) -> Floats:
        """Shape (rows, table columns): numbers, and each category's level as its code. Empty cells are NaN."""
        by_name = {str(name): name for name in frame.columns}
        if missing := [column.name for column in self.columns if column.name not in by_name]:
            raise InputError(f"The table has no column {missing[0]!r}, which the model needs. Add it, or rename one.")
        single = all(column.rounding > 1e-10 for column in self.columns)
        values = np.empty((len(frame), len(self.columns)), np.float32 if single else np.float64, order="F")
        for j, column in enumerate(self.columns):
            values[:, j] = _numbers(frame.get_column(by_name[column.name]), column)
        return values

    def expand(self, compact: Floats) -> Block:
        """Shape (rows, features), from the result of `compact`."""
        if not self._is_category.any():
            return compact
        places = self._starts + np.where(self._is_category, np.nan_to_num(compact), 0).astype(np.intp)
        values = np.where(self._is_category & ~np.isnan(compact), 1.0, compact)
        rows, width = compact.shape
        block = sparse.csr_array((values.ravel(), places.ravel(), np.arange(rows + 1) * width), (rows, len(self.names)))
        return block if len(self.names) > _SPARSE_RATIO * width else block.toarray()

    def encode(self, frame: Frame) -> Block:
        return self.expand(self.compact(frame))

    def to_record(self) -> list[Record]:
        return [asdict(column) for column in self.columns]

    @classmethod
    def from_record(cls, record: list[Record]) -> "Encoding":
        return cls(tuple(Column(c["name"], c["kind"], tuple(c["levels"]), c["rounding"]) for c in record))


def level_counts(frame: Frame, names: list[str]) -> dict[str, Counter[str]]:
    counts = {}
    for name in frame.columns:
        if str(name) in names:
            found = frame.get_column(name).drop_nulls().cast(nw.String).alias("level").value_counts()
            _check_levels(str(name), len(found))
            counts[str(name)] = Counter(dict(found.iter_rows()))
    return counts


def _check_levels(name: str, count: int) -> None:
    if count > MAX_CATEGORIES:
        raise InputError(
            f"Column {name!r} has more than {MAX_CATEGORIES:,} categories, which is the limit. "
            "Drop it if it names the rows, or merge its rare categories."
        )


def _kind_of(name: str, dtype: Any) -> Kind:
    if dtype.is_numeric() or dtype in (nw.Boolean, nw.Duration):
        return "number"
    if dtype in (nw.Date, nw.Datetime):
        return "date"
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        return "category"
    raise InputError(f"Column {name!r} has type {dtype}. Convert it to numbers, dates or text, or drop it.")


def _column(name: str, kind: Kind, dtype: Any, counts: Counter[str] | None) -> Column:
    if counts is None:
        return Column(name, kind, rounding=rounding_of(np.dtype("float32" if dtype == nw.Float32 else "float64")))
    if not counts:
        raise InputError(f"Column {name!r} is empty. Drop it.")
    return Column(name, kind, tuple(sorted(counts, key=lambda level: (-counts[level], level))))


def _numbers(series: nw.Series[Any], column: Column) -> Floats:
    if column.kind == "category":
        return _codes(series, column)
    if (kind := _kind_of(column.name, series.dtype)) != column.kind:
        raise InputError(f"Column {column.name!r} holds a {kind} where the pool held a {column.kind}. Convert it.")
    if kind == "date":
        moments = series.cast(nw.Datetime("us")) if series.dtype == nw.Date else series
        return _floats(moments.dt.timestamp("us")) / _MICROSECONDS_PER_DAY
    if series.dtype == nw.Duration:
        return _floats(series.dt.total_milliseconds()) * 1000 / _MICROSECONDS_PER_DAY
    return _floats(series)


def _floats(series: nw.Series[Any]) -> Floats:
    return np.asarray(series.cast(nw.Float64).to_numpy(), dtype=float)


def _codes(series: nw.Series[Any], column: Column) -> Floats:
    text, codes = series.drop_nulls().cast(nw.String), np.full(len(series), np.nan)
    if not len(text):
        return codes
    if unseen := sorted(set(text.unique().to_list()) - set(column.levels)):
        raise InputError(f"Column {column.name!r}: {unseen[0]!r} {column.unseen_category}")
    places = text.replace_strict(list(column.levels), list(range(len(column.levels))), return_dtype=nw.Int64)
    codes[~series.is_null().to_numpy()] = places.to_numpy()
    return codes
