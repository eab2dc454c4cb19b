"""What a user can say about a file where it is ambiguous. Kept free of heavy imports for the command line's sake."""

from dataclasses import dataclass
from enum import StrEnum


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


@dataclass(frozen=True)
class Habits:
    """How a file was saved. Each is worked out from the file if it is None."""

    decimal: Decimal | None = None
    dates: DateOrder | None = None
    encoding: str | None = None
    sheet: str | None = None
