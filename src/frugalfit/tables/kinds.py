"""What a column can hold."""

from typing import Literal, TypeAlias

ColumnKind: TypeAlias = Literal["number", "date", "duration", "category", "vector"]
