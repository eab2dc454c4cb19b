"""Reading and writing the tables that people bring: text files, workbooks, JSON, Parquet and data frames.

A table is read in three steps. `reading` opens the file, and `layout` finds the header and the data in it, which gives
a `Table` of cells. `roles` sorts its columns into IDs, features and targets. `dataset` then reads each column as its
kind. A cell that could be read in two ways is refused, with the option that settles it.
"""

from typing import Literal, TypeAlias

ColumnKind: TypeAlias = Literal["number", "date", "duration", "category", "vector"]
"""What a column can hold."""
