"""How a table's columns become numbers. Data frames, Parquet pools and the command line all use this."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from frugalfit.arrays import Block, Floats, Mask, Positions, dense
from frugalfit.errors import InputError
from frugalfit.limits import check_width
from frugalfit.pool.column import SINGLE, Column, Kind, check_levels, count_levels, kind_of

__all__ = ["HEAD_ROWS", "Column", "Encoding", "Frame", "Kind", "level_counts"]

Frame: TypeAlias = nw.DataFrame[Any]
LevelCounts: TypeAlias = dict[str, Counter[str]]

HEAD_ROWS = 100
"""A column's kind is read from this many first rows, which show what pandas' objects are and how long vectors are."""
# Past this many features for each number of the compact form, blocks are mostly zeros and are kept sparse.
_SPARSE_RATIO = 10


@dataclass(frozen=True)
class Encoding:
    """How a table's columns become numbers, in two steps.

    The compact form has one number for each cell, so a category is the number of its level. The features, which models
    see, have a 0/1 column for each level instead.
    """

    columns: tuple[Column, ...]

    @classmethod
    def of(
        cls, head: Frame, count_parts: Callable[[list[str]], Iterable[LevelCounts]], categories: Sequence[str] = ()
    ) -> "Encoding":
        """Read the kinds from a table's first rows.

        Args:
            head: Those rows.
            count_parts: Given the names of the categories, it yields `level_counts` of each part of the table.
            categories: Columns that are categories whatever their type.
        """
        check_width(len(head.columns), "X")
        heads = {str(name): head.get_column(name) for name in head.columns}
        counts: LevelCounts = {
            name: Counter() for name, series in heads.items() if name in categories or kind_of(series) == "category"
        }
        for part in count_parts(list(counts)) if counts else ():
            for name, found in part.items():
                counts[name].update(found)
                check_levels(name, len(counts[name]))
        encoding = cls(tuple(Column.of(series, counts.get(name)) for name, series in heads.items()))
        what = "X, with a column for each category and each coordinate of a vector,"
        check_width(len(encoding.names), what, "Merge rare categories or drop columns.")
        return encoding

    @classmethod
    def of_frame(cls, frame: Frame) -> "Encoding":
        return cls.of(frame.head(HEAD_ROWS), lambda names: [level_counts(frame, names)])

    @cached_property
    def names(self) -> list[str]:
        """The name of each feature."""
        return [name for column in self.columns for name in column.feature_names]

    @cached_property
    def spans(self) -> list[slice]:
        """For each column, the range of features that it makes."""
        ends = np.cumsum([len(column.feature_names) for column in self.columns]).tolist()
        return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]

    @property
    def vector_blocks(self) -> list[slice]:
        """For each column of vectors, the range of features that it makes."""
        return [span for column, span in zip(self.columns, self.spans, strict=True) if column.kind == "vector"]

    def column_of(self, feature: int) -> Column:
        """Return the column that makes the feature with this number."""
        return next(column for column, span in zip(self.columns, self.spans, strict=True) if feature < span.stop)

    @cached_property
    def _starts(self) -> Positions:
        """For each column of the compact form, the number of its first feature."""
        pairs = zip(self.columns, self.spans, strict=True)
        return np.array([span.start + j for column, span in pairs for j in range(column.size)], dtype=np.intp)

    @cached_property
    def _is_category(self) -> Mask:
        """For each column of the compact form, whether it holds the numbers of levels."""
        return np.array([column.kind == "category" for column in self.columns for _ in range(column.size)], dtype=bool)

    @property
    def baselines(self) -> Positions:
        """The feature of each category's commonest level. A model with an intercept leaves these out."""
        return self._starts[self._is_category]

    @property
    def rounding(self) -> Floats:
        """The relative precision of each feature, as its column is stored."""
        return np.array([column.rounding for column in self.columns for _ in column.feature_names])

    def compact(self, frame: Frame) -> Floats:
        """Return the table in the compact form, with NaN for empty cells."""
        by_name = {str(name): name for name in frame.columns}
        if missing := [column.name for column in self.columns if column.name not in by_name]:
            raise InputError(f"The table has no column {missing[0]!r}, which the model needs. Add it, or rename one.")
        dtype = np.float32 if all(column.rounding >= SINGLE for column in self.columns) else np.float64
        # Vectors are stored by row and other columns by column. Copying is fastest into the same layout.
        values = np.empty((len(frame), len(self._starts)), dtype, order="C" if self.vector_blocks else "F")
        start = 0
        for column in self.columns:
            values[:, start : start + column.size] = column.values(frame.get_column(by_name[column.name]))
            start += column.size
        return values

    def expand(self, compact: Floats) -> Block:
        """Turn rows in the compact form into features, of shape (rows, features)."""
        if not self._is_category.any():
            return compact
        places = self._starts + np.where(self._is_category, np.nan_to_num(compact), 0).astype(np.intp)
        values = np.where(self._is_category & ~np.isnan(compact), 1.0, compact)
        rows, width = compact.shape
        block = sparse.csr_array((values.ravel(), places.ravel(), np.arange(rows + 1) * width), (rows, len(self.names)))
        return block if len(self.names) > _SPARSE_RATIO * width else block.toarray()

    def encode(self, frame: Frame) -> Block:
        """Turn a table into features, of shape (rows, features)."""
        return self.expand(self.compact(frame))

    def decode(self, block: Block) -> dict[str, Any]:
        """Turn features back into named columns, with categories as text.

        Dates stay numbers of days, and a vector gives a column for each coordinate.
        """
        features, columns = dense(block), {}
        for column, span in zip(self.columns, self.spans, strict=True):
            if column.kind == "category":
                columns[column.name] = np.array(column.levels)[features[:, span].argmax(axis=1)]
            else:
                columns |= dict(zip(column.feature_names, features[:, span].T, strict=True))
        return columns


def level_counts(frame: Frame, names: list[str]) -> LevelCounts:
    """Count the rows at each level, for each of the named columns."""
    return {str(name): count_levels(frame.get_column(name)) for name in frame.columns if str(name) in names}
