"""Why labelling ended."""

from enum import StrEnum


class Stop(StrEnum):
    EPSILON = "epsilon reached"
    BUDGET = "budget spent"
    CAP = "spending cap reached"
    EXHAUSTED = "no rows left"
    UNREACHABLE = "more labels cannot reach epsilon"
