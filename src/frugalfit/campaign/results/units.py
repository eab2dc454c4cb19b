"""Keeping a target's results, specs and range on one scale.

A percentage is stored as a fraction, so 45% is 0.45. A plain 45 beside it most likely means 45% too, and would be a
hundred times too large. The campaign therefore remembers which targets came as percentages, or in a currency.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.storage.settings import Settings
from frugalfit.errors import InputError
from frugalfit.fronts import command, option
from frugalfit.goals.text import spec_limits
from frugalfit.inference.spec import parse_number
from frugalfit.tables.numbers import units_in
from frugalfit.tables.table import Table


def take_unit(
    ledger: Ledger, table: Table, target: str, labels: Sequence[float | None], is_new: pl.Series | None = None
) -> list[str]:
    """Refuse results that are on another scale than the campaign's, and remember their unit if they have one.

    Call this before the results are recorded. `is_new` is false for a result that the campaign holds already, which
    an exported sheet shows as a plain fraction. A column that the user named in `number` is taken as it stands.
    Returns notes for the user.
    """
    is_new = pl.Series([label is not None for label in labels]) if is_new is None else is_new
    column, before = table.require(target), ledger.settings.units.get(target)
    units = units_in(table.text(column))
    unit = next(iter(units.drop_nulls()), None)
    is_checked = not table.is_among(column, table.habits.number)
    # Zero and a failure are the same on any scale.
    counts = is_new & pl.Series([label is not None and abs(label) > 0 for label in labels], dtype=pl.Boolean)
    if not counts.any() and not (unit and is_new.any()):
        return []
    if is_checked and before and unit != before and (unit or before == "%"):
        earlier = "percentages, such as 45%" if before == "%" else f"in {before}"
        meaning = "a fraction, with 0.45 for 45%" if before == "%" else "meant as it stands"
        problem = (
            f"is not written like the campaign's earlier results, which are {earlier}. "
            f"Write it as they were, or name the column in {option('number')} if it is {meaning}."
        )
        table.refuse_cell(column, counts, problem)
    if is_checked and unit == "%" and not before:
        largest = _largest(_results_of(ledger, target))
        if not _may_be_fraction(largest, _largest(labels)):
            problem = (
                f"is a percentage, which is read as a fraction, but the campaign's earlier results are plain numbers "
                f"up to {largest:g}. Write it without the % sign, "
                f"or name the column in {option('number')} if those are fractions."
            )
            table.refuse_cell(column, counts, problem)
    if unit and not before:
        ledger.settings = replace(ledger.settings, units=ledger.settings.units | {target: unit})
        ledger.settings.write(ledger.db)
    if is_checked:
        refuse_limits_on_another_scale(ledger, target, labels)
    return [f"Took the percentages in {column!r} as fractions: 45% is 0.45."] if unit == "%" and not before else []


def take_printed_unit(ledger: Ledger, target: str, label: float, unit: str) -> None:
    """Do as `take_unit` does, for one label that a program gave as a percentage or as a sum of money."""
    before = ledger.settings.units.get(target)
    if before and unit != before:
        raise InputError(
            f"It is in {unit}, but the earlier results for {target!r} are in {before}. Have the program give {before}."
        )
    if unit == "%" and not before:
        largest = _largest(_results_of(ledger, target))
        if not _may_be_fraction(largest, abs(label)):
            raise InputError(
                f"A percentage is read as a fraction, but the earlier results for {target!r} are plain numbers up to "
                f"{largest:g}. Have the program leave out the % sign."
            )
    ledger.settings = replace(ledger.settings, units=ledger.settings.units | {target: unit})
    refuse_limits_on_another_scale(ledger, target, [label])
    ledger.settings.write(ledger.db)


def refuse_another_unit(settings: Settings, table: Table, target: str, labels: Sequence[float | None]) -> None:
    """Check results that are only compared with predictions, and not recorded.

    The table may be an export, so plain fractions are taken where the campaign's results are percentages.
    """
    column, before = table.require(target), settings.units.get(target)
    if table.is_among(column, table.habits.number):
        return
    units = units_in(table.text(column))
    remedy = (
        f"Write it as they were, or name the column in {option('number')} if it is meant as it stands, "
        "with 0.45 for 45%."
    )
    unlike = units != before if before else units == "%"
    if before == "%":
        unlike = unlike.fill_null(pl.Series([label is not None and label > 1 for label in labels], dtype=pl.Boolean))
    table.refuse_cell(column, unlike, f"is not written like the campaign's results. {remedy}")


def refuse_limits_on_another_scale(ledger: Ledger, target: str, labels: Iterable[float | None] = ()) -> None:
    """Refuse a spec of 80 or a range of 0:100 for percentages, and a spec of 80% for results such as 85.

    `labels` are results that are about to join the campaign's own.
    """
    settings = ledger.settings
    is_percentage = settings.units.get(target) == "%"
    limits = spec_limits(settings.specs, settings.targets, target)
    if not (is_percentage or limits) or not (largest := _largest([*_results_of(ledger, target), *labels])):
        return
    where = f"({command('create')} or {command('configure')})"
    _refuse_specs(target, limits, largest, is_percentage, f"{option('spec')} {where}")
    if is_percentage and _largest(settings.range_of(target)) >= 10 * max(1, largest):
        raise InputError(
            f"{_read_as_fractions(target)} But their range is {settings.range_words(target)}. "
            f"Give {option('range')} {where} its % signs, as in 0%:100%."
        )


def refuse_specs_unlike_table(
    table: Table, specs: Sequence[str], targets: Sequence[str], labels: Iterable[pl.Series]
) -> None:
    """Check the specs' scale as a campaign would, for a table that has all its `labels`, as in a backtest."""
    for target, values in zip(targets, labels, strict=True):
        if not table.is_among(target, table.habits.number) and (largest := _largest(values)):
            is_percentage = "%" in units_in(table.text(target))
            _refuse_specs(target, spec_limits(specs, targets, target), largest, is_percentage, option("spec"))


def _refuse_specs(target: str, limits: Mapping[str, float], largest: float, is_percentage: bool, where: str) -> None:
    """Refuse a limit that is on another scale than results up to `largest`. `where` names the option that sets it."""
    for text, limit in limits.items():
        if is_percentage and not text.endswith("%") and not _may_be_fraction(abs(limit), largest):
            raise InputError(f"{_read_as_fractions(target)} But a spec has the limit {text}. Give {where} its % sign.")
        if not is_percentage and text.endswith("%") and limit and not _may_be_fraction(largest, abs(limit)):
            raise InputError(
                f"A spec has the limit {text}, which is {limit:g}, but the results for {target!r} are plain numbers up "
                f"to {largest:g}. Write both with a % sign, or give {where} a plain number."
            )


def _read_as_fractions(target: str) -> str:
    return f"The results for {target!r} are percentages, which are read as fractions: 45% is 0.45."


def error_as_number(ledger: Ledger, target: str, error: Any) -> Any:
    """Turn an acceptable error of "5%" into 0.05, and refuse one that is on another scale than the target's results.

    Anything else is returned as it is, for the stopping rule to check.
    """
    is_percentage = ledger.settings.units.get(target) == "%"
    if isinstance(error, str) and error.endswith("%"):
        if not is_percentage:  # The user may mean a share of each result, which is no fixed error.
            raise InputError(
                f"The results for {target!r} so far are not percentages. "
                f"Give {option('error')} as a plain number, in the target's units."
            )
        try:
            return parse_number(error)
        except (ValueError, ArithmeticError):
            raise InputError(f"{option('error', error, quoted=True)} is not a percentage. Write it as 5%.") from None
    if is_percentage and isinstance(error, int | float) and error >= max(1, _largest(_results_of(ledger, target))):
        raise InputError(
            f"The results for {target!r} are percentages, which are read as fractions, so an error of {error:g} is "
            f"{error:.0%}. Give {option('error')} its % sign."
        )
    return error


def _may_be_fraction(plain: float, percentage: float) -> bool:
    """Whether a plain number is on the scale of a percentage, which is given as a fraction.

    The two scales differ by a factor of 100, so a factor of 10 lies halfway between them. A plain number above 1
    would be over 100%, which is believed only if the percentage is at least half as large.
    """
    return not plain or (plain < 10 * percentage and plain <= max(1, 2 * percentage))


def _results_of(ledger: Ledger, target: str) -> list[float]:
    return [
        reading for row in (*ledger.rows.values(), *ledger.related.rows.values()) for reading in row.readings(target)
    ]


def _largest(numbers: Iterable[float | None]) -> float:
    return max((abs(number) for number in numbers if number is not None and math.isfinite(number)), default=0.0)
