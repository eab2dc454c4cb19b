"""Qualifiers: a column of <, = and > beside the results, as assay databases export it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NoReturn, TypeAlias

import polars as pl

from frugalfit.errors import InputError
from frugalfit.fronts import command, option
from frugalfit.tables.beyond import is_limit
from frugalfit.tables.numbers import is_blank, looks_numeric
from frugalfit.tables.table import Table, header_key
from frugalfit.wording import listed

Qualifiers: TypeAlias = str | Sequence[str] | Mapping[str, str]
"""Columns of qualifiers as a user names them: "COL", "TARGET=COL", several of those, or a mapping by target."""

# Each qualifier is mapped to the sign that it puts before its result. An approximate result counts as exact.
_SIGNS = (
    dict.fromkeys(["<", "<=", "≤", "<<"], "<")
    | dict.fromkeys([">", ">=", "≥", ">>"], ">")
    | dict.fromkeys(["=", "==", "~", "≈"], "")
)


def named_qualifiers(given: Qualifiers, targets: Sequence[str]) -> dict[str, str]:
    """Return the column of qualifiers by target. The target may be left out if there is only one."""
    if isinstance(given, Mapping):
        given = [f"{target}={column}" for target, column in given.items()]
    by_key, found = {header_key(target): target for target in targets}, dict[str, str]()
    for text in [given] if isinstance(given, str) else given:
        name, has_name, column = text.rpartition("=")
        target = by_key.get(header_key(name)) if has_name or len(targets) > 1 else targets[0]
        if target is None:
            raise InputError(
                f"{option('qualifier', text, quoted=True)} names no target. Write it as TARGET=COL, "
                f"where the targets are {listed([repr(each) for each in targets])}."
            )
        if found.setdefault(target, column.strip()) != column.strip():
            raise InputError(
                f"{option('qualifier')} gives {target!r} two columns. Give each target one, as TARGET=COL."
            )
    return found


def with_qualifiers(table: Table, targets: Sequence[str], known: Sequence[str], *, is_pool: bool = False) -> Table:
    """Move each qualifier into its result's cell, so that > beside 10 reads >10, and drop the qualifiers' columns.

    The columns are those in the table's habits. Any other column of qualifiers is refused unless it is among the
    `known` names, since its limits would pass for exact results. In a new pool (`is_pool`) it is refused even if it
    holds only =, since it would become a feature.
    """
    columns = {target: column for target, name in table.habits.qualifiers if (column := table.find(name))}
    results = {target: column for target in targets if (column := table.find(target))}
    for target in results.keys() & columns.keys():
        table = _qualified(table, results[target], columns[target])
    table = replace(table, cells=table.cells.drop(set(columns.values())))
    if any(table.cells[column].is_not_null().any() for column in results.values()):
        explained = {column for name in (*targets, *known) for column in table.matching(name)}
        for cells in table.cells:
            if cells.name not in explained and _holds_qualifiers(cells, with_limits=not is_pool):
                _refuse_unnamed(table.source, cells.name, len(targets), is_pool=is_pool)
    return table


def _refuse_unnamed(source: str, column: str, targets: int, *, is_pool: bool) -> NoReturn:
    """Refuse a column of qualifiers that the user did not name, and say how to name it."""
    reading = f"{option('qualifier')} TARGET={column!r}" if targets > 1 else option("qualifier", column, quoted=True)
    otherwise = f"name it in {option('category')} or {option('drop')}"
    if not is_pool:
        reading += f" to {command('create')}, {command('tell')} or {command('add')}"
        otherwise = "delete the column"
    raise InputError(
        f"{source}: column {column!r} holds signs such as <, = and >, so some results may be only limits. To read them "
        f"so, pass {reading}, or write each sign in its result's cell. If it is not about the results, {otherwise}."
    )


def _bare(cells: pl.Series) -> pl.Series:
    """Return the qualifiers without quotes. ChEMBL adds those, so that a spreadsheet does not take = for a formula."""
    text = cells.cast(pl.String).str.strip_chars("'\" ").replace("", None)
    return text.set(is_blank(text), None)


def _holds_qualifiers(cells: pl.Series, *, with_limits: bool) -> bool:
    """Whether at least half of the filled cells are qualifiers. `with_limits` also asks that one of them is < or >."""
    if cells.dtype not in (pl.String, pl.Categorical) or not cells.cast(pl.String).str.contains("[<>=≤≥]").any():
        return False
    signs = _bare(cells).drop_nulls().replace_strict(_SIGNS, default=None, return_dtype=pl.String)
    return 2 * signs.null_count() <= len(signs) > 0 and (not with_limits or (signs != "").any())


def _qualified(table: Table, result: str, qualifier: str) -> Table:
    """Put each sign from the column `qualifier` before its number in the column `result`."""
    written, values = _bare(table.verbatim(qualifier)), table.verbatim(result)
    signs = written.replace_strict(_SIGNS, default=None, return_dtype=pl.String)
    is_number = looks_numeric(values)
    # A code for an empty cell, such as -999, takes no sign.
    is_unknown = signs.is_null() & written.is_not_null() & table.values(qualifier).is_not_null()
    table.refuse_cell(
        qualifier, is_unknown & is_number, "is not a qualifier. Write <, <=, =, >= or >, or leave the cell empty."
    )
    own_signs = values.str.head(1).replace_strict(_SIGNS, default=None, return_dtype=pl.String)
    is_opposed = is_limit(values) & (signs != "") & (signs != own_signs)
    table.refuse_cell(result, is_opposed, f"has the opposite sign in {qualifier!r}. Correct one of them.")
    takes_sign = (is_number & (signs != "")).fill_null(False) & table.values(result).is_not_null()
    if not takes_sign.any():
        return table
    stored = table.stored
    if table.cells[result].dtype.is_numeric():  # As text, these numbers must not be read with a decimal comma.
        if stored is None:
            stored = pl.DataFrame({name: pl.repeat(False, len(table), eager=True) for name in table.cells.columns})
        stored = stored.with_columns(pl.lit(True).alias(result))
    cells = table.cells.with_columns((signs + values).zip_with(takes_sign, values).alias(result))
    return replace(table, cells=cells, stored=stored)
