"""Columns that are defined by formulas."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from frugalfit.arrays import Floats
from frugalfit.errors import InputError
from frugalfit.factors.constraints import Formula, parse_formulas
from frugalfit.factors.factor import Factor
from frugalfit.tables.numbers import read_numbers
from frugalfit.tables.table import Table

# Values keep this many digits, so that a price of 4.2 is not written, or refused, as 4.200000000000001.
_DIGITS = 12


def formula_column(formula: Formula, points: Floats) -> pl.Series:
    """Return a formula's value at each point. The cell is empty where it has none, as after a division by 0."""
    values = formula.values(points)
    return pl.Series(formula.name, np.where(np.isfinite(values), values, np.nan)).fill_nan(None).round_sig_figs(_DIGITS)


def defined_name(text: str) -> str:
    """Return the name that a formula such as "price = 2 * a" defines."""
    return text.partition("=")[0].strip()


def with_defined(table: Table, texts: Sequence[str], targets: Sequence[str]) -> Table:
    """Return the table with one more column for each formula."""
    if not texts:
        return table
    columns = [Factor(name, -math.inf, math.inf) for name in table.cells.columns]
    formulas = parse_formulas(texts, columns, "column")
    used = np.flatnonzero(np.any([formula.used for formula in formulas], axis=0))
    points = np.zeros((len(table), len(columns)), order="F")
    for j in used:
        if table.is_among(name := columns[j].name, set(targets)):
            raise InputError(f"A formula uses {name!r}, which is a target. Define columns from known ones only.")
        points[:, j] = read_numbers(table, name, "A formula needs a number here.").cast(pl.Float64).to_numpy()
    return replace(table, cells=table.cells.with_columns(formula_column(formula, points) for formula in formulas))


def with_defined_anew(table: Table, texts: Sequence[str], targets: Sequence[str]) -> Table:
    """Do as `with_defined` does for a later table, whose own columns of those names are replaced."""
    stale = [name for text in texts for name in table.matching(defined_name(text))]
    return with_defined(replace(table, cells=table.cells.drop(stale)), texts, targets)
