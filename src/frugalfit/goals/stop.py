"""Why labelling ended."""

from enum import StrEnum


class Stop(StrEnum):
    EPSILON = "epsilon reached"
    ERROR = "error reached"
    MARGIN = "margin reached"
    BUDGET = "budget spent"
    CAP = "spending cap reached"
    EXHAUSTED = "no rows left"
    UNREACHABLE = "more labels cannot reach epsilon"
    NOISE = "the labels' noise is above the error"
    DOUBTFUL = "a doubtful label must be settled"
    UNBOUNDED = "more labels cannot bound the error"
