"""Limits that a label should meet."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from frugalfit.arrays import Floats, Mask
from frugalfit.errors import InputError

SURE = 0.9
"""The chance from which a row is taken to pass."""


class _NamesToCome(tuple[str, ...]):
    """Its own class tells this empty tuple from any other."""


NAMES_TO_COME: tuple[str, ...] = _NamesToCome()
"""This stands for the targets' names until an oracle's first answer gives them. A goal then keeps the names it has."""


class Comparison(NamedTuple):
    """The parts of a spec in writing. A limit that it lacks is empty."""

    low: str
    name: str
    high: str
    strict: tuple[bool, bool] = (False, False)
    """For each limit, whether its sign is < or >, and not <= or >=."""

    @property
    def text(self) -> str:
        low_equal, high_equal = ("" if is_strict else "=" for is_strict in self.strict)
        if self.low and self.high:
            return f"{self.low} <{low_equal} {self.name} <{high_equal} {self.high}"
        return f"{self.name} >{low_equal} {self.low}" if self.low else f"{self.name} <{high_equal} {self.high}"


@dataclass(frozen=True)
class Spec:
    """A label meets it if it lies from `low` to `high`. As a goal: learn which rows meet it.

    Args:
        low: The least label that passes, or None.
        high: The greatest, or None.
        target: The target's position or name, if there are several.
        strict: For `low` and for `high`, whether a label exactly on it fails. By default both ends pass.
    """

    low: float | None = None
    high: float | None = None
    target: Any = 0
    strict: tuple[bool, bool] = field(default=(False, False), kw_only=True)

    def __post_init__(self) -> None:
        for name in ("low", "high"):
            if (limit := getattr(self, name)) is not None:
                if not isinstance(limit, Real) or math.isnan(limit):
                    raise InputError(f"A spec's {name} must be a number or None, not {limit!r}.")
                is_open = limit == (-math.inf if name == "low" else math.inf)
                object.__setattr__(self, name, None if is_open else float(limit))
        object.__setattr__(self, "target", check_target(self.target))
        if np.shape(self.strict) != (2,):
            raise InputError(f"A spec's strict is a pair for low and high, such as (True, False), not {self.strict!r}.")
        strict = (bool(self.strict[0]) and self.low is not None, bool(self.strict[1]) and self.high is not None)
        object.__setattr__(self, "strict", strict)
        low, high = self.limits
        if self.low is None and self.high is None:
            raise InputError("A spec needs a limit. Give low, high or both.")
        if low > high or (math.isinf(low) and low == high):
            raise InputError(f"No label can be at least {low:g} and at most {high:g}. Correct the spec's limits.")
        if low == high and any(strict):
            raise InputError(f"No label can meet {self.in_words('label')}. Correct the spec's limits.")

    @property
    def limits(self) -> tuple[float, float]:
        return -math.inf if self.low is None else self.low, math.inf if self.high is None else self.high

    def is_met(self, labels: Floats) -> Mask:
        """Say which labels pass. NumPy rounds the limits as the labels were, so a float32 4.3 is on a limit of 4.3."""
        (low, high), (is_low_strict, is_high_strict) = self.limits, self.strict
        with np.errstate(over="ignore"):
            is_above = low < labels if is_low_strict else low <= labels
            is_below = labels < high if is_high_strict else labels <= high
        return is_above & is_below

    def in_words(self, name: str) -> str:
        """Write the limits for a target of this name, as in "strength >= 40"."""
        low, high = ("" if limit is None else f"{limit:.10g}" for limit in (self.low, self.high))
        return Comparison(low, name, high, self.strict).text


def meets_all(specs: Sequence[Spec], labels: Floats) -> Mask:
    """For each row of `labels`, which has shape (rows, targets), say whether it meets every spec."""
    return np.all([np.ones(len(labels), bool), *(spec.is_met(labels[:, spec.target]) for spec in specs)], axis=0)


def as_specs(spec: Any) -> tuple[Spec, ...]:
    """Turn a `Spec`, a list of them or None into one spec for each target. Limits on the same target are joined."""
    if spec is None:
        return ()
    given = spec if isinstance(spec, list | tuple) else (spec,)
    joined: dict[Any, Spec] = {}
    for each in given:
        if not isinstance(each, Spec):
            raise InputError(f"spec must be a Spec or a list of them, such as Spec(low=40), not {each!r}.")
        both = (each, joined.get(each.target, each))
        # The tighter limit is kept on each side. Of two that are equal, a strict one is the tighter.
        low, is_low_strict = max((one.limits[0], one.strict[0]) for one in both)
        negated_high, is_high_strict = max((-one.limits[1], one.strict[1]) for one in both)
        joined[each.target] = Spec(low, -negated_high, each.target, strict=(is_low_strict, is_high_strict))
    return tuple(joined.values())


def resolved_specs(specs: tuple[Spec, ...], names: Sequence[str]) -> tuple[Spec, ...]:
    """Return the specs with positions in place of the targets' `names`."""
    return as_specs([replace(spec, target=position_of(spec.target, names)) for spec in specs])


def parse_number(text: str) -> float:
    """Read a number. A percentage is a fraction, as it is in a table's cells: 80% is 0.8."""
    return float(Decimal(text[:-1]) / 100) if text.endswith("%") else float(text)


def check_target(target: Any) -> int | str:
    if isinstance(target, str):
        return target
    if isinstance(target, bool) or not isinstance(target, Integral) or int(target) < 0:
        raise InputError(f"target must be a target's name, or its position from 0, not {target!r}.")
    return int(target)


def position_of(target: int | str, names: Sequence[str]) -> Any:
    """Return the position of a target among the `names`. While those are still to come, a name stays as it is."""
    if isinstance(target, int) or names is NAMES_TO_COME:
        return target
    if target not in names:
        known = f"The targets are {', '.join(names)}." if names else "The labels have no names: give its position."
        raise InputError(f"No target is called {target!r}. {known}")
    return names.index(target)
