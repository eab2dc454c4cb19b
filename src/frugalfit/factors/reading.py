"""Factors from a table or a mapping."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from frugalfit.errors import InputError
from frugalfit.factors.distributions import distribution_fields, distribution_of, is_scipy
from frugalfit.factors.factor import Factor
from frugalfit.fronts import option
from frugalfit.limits import MAX_FACTORS
from frugalfit.notices import Notice
from frugalfit.tables.cells import COMMA_OR_THOUSANDS, number_in
from frugalfit.tables.habits import Decimal, Habits
from frugalfit.tables.numbers import is_blank, mark_of_file, read_numbers
from frugalfit.tables.reading import read_table
from frugalfit.tables.table import Table

FACTOR_FIELDS = ("name", "low", "high", "step", "levels", "scale", "distribution", "mean", "sd")
_UNCLEAR_LEVEL = rf"(^|;)\s*{COMMA_OR_THOUSANDS}\s*(;|$)"


def read_factors(source: Any, habits: Habits | None = None) -> list[Factor]:
    """Read factors from a mapping by name, a list of dicts, or a table with a row for each."""
    if isinstance(source, Mapping) and not ("name" in source and set(source) <= set(FACTOR_FIELDS) and len(source) > 1):
        factors = [_from_python(str(name), given) for name, given in source.items()]
    elif isinstance(source, list | tuple) and all(isinstance(fields, Mapping) for fields in source):
        factors = [_from_fields(**_checked(fields)) for fields in source]
    elif isinstance(source, list) and all(isinstance(factor, Factor) for factor in source):
        factors = source
    else:
        factors = _from_table(source, habits)
    names = [factor.name for factor in factors]
    if not 0 < len(names) <= MAX_FACTORS:
        raise InputError(f"There are {len(names):,} factors. Give from 1 to {MAX_FACTORS}.")
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two factors are named {twice[0]!r}. Rename or remove one.")
    return factors


def _from_python(name: str, given: Any) -> Factor:
    """Make a factor from its entry in a mapping: a dict of fields, a distribution, a tuple for a range, or a list of levels."""
    if isinstance(given, Mapping):
        return _from_fields(**_checked({**given, "name": name}))
    if is_scipy(given):
        return _from_fields(name, given)
    if isinstance(given, tuple) and len(given) in (2, 3) and not any(isinstance(end, str) for end in given):
        return Factor.of_range(name, *given)
    if isinstance(given, str) or not hasattr(given, "__iter__"):
        raise InputError(
            f"Factor {name!r} is {given!r}. Give (low, high), (low, high, step), a list of levels, a dict or a SciPy distribution."
        )
    return Factor.of_levels(name, given)


def _checked(fields: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the fields of a factor that was given in Python. Refuse an unknown one, and a level such as 1,000."""
    if unknown := [field for field in fields if field not in FACTOR_FIELDS]:
        raise InputError(f"A factor has no field {unknown[0]!r}. Its fields are {', '.join(FACTOR_FIELDS)}.")
    if isinstance(levels := fields.get("levels"), str) and re.search(_UNCLEAR_LEVEL, levels):
        raise InputError(f"The levels {levels!r} may hold decimals or thousands. Write each with no comma.")
    return fields


def _from_fields(
    name: str | None = None, distribution: Any = None, mean: Any = None, sd: Any = None, **extent: Any
) -> Factor:
    if not name:
        raise InputError("A factor has no name. Give each one.")
    if distribution is None and mean is None and sd is None:
        return _from_extent(name, None, **extent)
    if extent.get("levels") is not None and (mean, sd, str(distribution).strip().lower()) != (None, None, "uniform"):
        raise InputError(f"Factor {name!r} has levels, which are equally likely. Remove its distribution, mean and sd.")
    fields = distribution_fields(name, distribution, mean, sd)
    return replace(_from_extent(name, distribution_of(name, fields), **extent), distribution_fields=fields)


def _from_extent(
    name: str,
    distribution: Any,
    low: Any = None,
    high: Any = None,
    step: Any = None,
    levels: Any = None,
    scale: Any = None,
) -> Factor:
    """Make a factor from the fields that say which values it takes, and from SciPy's `distribution` if it has one."""
    if distribution:
        return Factor.of_distribution(name, distribution, low, high, step, scale)
    if levels is None:
        return Factor.of_range(name, low, high, step, scale)
    if any(field is not None for field in (low, high, step, scale)):
        raise InputError(f"Factor {name!r} has both levels and a range. Keep one of them.")
    if isinstance(levels, str):
        if ";" not in levels and re.search(r"[,|/\s]", levels.strip()):
            raise InputError(
                f"Factor {name!r} has the levels {levels!r}, which would be a single level. Put semicolons between "
                "them, as in gas;electric. If it is one level, end it with a semicolon."
            )
        levels = [level.strip() for level in levels.split(";") if level.strip()]
        numbers = [None if re.match(r"0\d", level) else number_in(level) for level in levels]
        levels = levels if None in numbers else numbers
    return Factor.of_levels(name, levels)


def _from_table(source: Any, habits: Habits | None) -> list[Factor]:
    table = read_table(source, FACTOR_FIELDS, habits)
    table.require("name")
    for note in table.notes:
        Notice("factors_read", note).issue()
    columns: dict[str, pl.Series] = {}
    for field in FACTOR_FIELDS:
        if column := table.find(field):
            if field in ("low", "high", "step", "mean", "sd"):
                columns[field] = read_numbers(table, column, "Write a plain number.", formatted=False)
            elif table.cells[column].dtype == pl.List:
                columns[field] = table.cells[column]
            else:
                text = table.text(column)
                columns[field] = text if field == "name" else text.set(is_blank(text), None)
    if "levels" in columns and columns["levels"].dtype == pl.String:
        _refuse_thousands(table, columns["levels"])
    factors = []
    for k, fields in enumerate(pl.DataFrame(columns).iter_rows(named=True)):
        try:
            factors.append(_from_fields(**fields))
        except InputError as error:
            raise InputError(f"{table.place(k)}: {error}", quoting=[error]) from None
    return factors


def _refuse_thousands(table: Table, levels: pl.Series) -> None:
    """Refuse a level such as 1,000, since a comma in a level is read as a decimal mark and may not be one."""
    unclear = levels.str.contains(_UNCLEAR_LEVEL)
    if unclear.any() and (table.habits.decimal or mark_of_file(table)) != Decimal.COMMA:
        problem = (
            f"may hold decimals or thousands. Write thousands with no comma, or pass {option('decimal', 'comma')}."
        )
        table.refuse_cell(levels.name, unclear, problem)
