"""What a user can say about a file where it is ambiguous.

The command line imports this module as it starts, so it must stay free of heavy imports.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NoReturn

from frugalfit.errors import InputError
from frugalfit.fronts import option


class Decimal(StrEnum):
    POINT = "point"
    COMMA = "comma"


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


class Missing(StrEnum):
    REFUSE = "refuse"
    DROP = "drop"
    FILL = "fill"

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        """Enum calls this for a value that is no member's."""
        raise InputError(f"{option('missing')} must be 'refuse', 'drop' or 'fill', not {value!r}.")


@dataclass(frozen=True)
class Habits:
    """How a file was saved. What is None is worked out from the file.

    Attributes:
        na: Codes that stand for an empty cell: "-999" in any column but the ID, or "age=99" in one.
        number: Columns whose numbers are all real, even one that looks like such a code.
        category: Columns whose levels are all real, even two that differ only by letter case.
        lines: The header and the data, by the file's own line or row numbers, as in "1,4-27".
        qualifiers: Pairs of a target and its column of <, = and >. A campaign fills them in from `qualifier=`.
    """

    decimal: Decimal | None = None
    dates: DateOrder | None = None
    encoding: str | None = None
    sheet: str | None = None
    na: tuple[str, ...] = ()
    number: tuple[str, ...] = ()
    category: tuple[str, ...] = ()
    lines: str | None = None
    qualifiers: tuple[tuple[str, str], ...] = ()

    def __post_init__(self) -> None:
        for name in ("na", "number", "category"):
            object.__setattr__(self, name, as_texts(getattr(self, name)))


def with_codes(habits: Habits | None, *, na: Any = None, number: Any = None, category: Any = None) -> Habits:
    """Add codes for empty cells, and columns whose values are all real. Each argument is None, one value or several."""
    habits = habits or Habits()
    return replace(
        habits,
        na=habits.na + as_texts(na),
        number=habits.number + as_texts(number),
        category=habits.category + as_texts(category),
    )


def with_qualifier_columns(habits: Habits, columns: Mapping[str, str]) -> Habits:
    """Add these columns of qualifiers, by target. Each takes the place of any that its target had."""
    return replace(habits, qualifiers=tuple({**dict(habits.qualifiers), **columns}.items()))


def as_texts(values: Any) -> tuple[str, ...]:
    """Turn None, one value or several into a tuple of strings."""
    if values is None:
        return ()
    return (str(values),) if isinstance(values, str) or not hasattr(values, "__iter__") else tuple(map(str, values))
