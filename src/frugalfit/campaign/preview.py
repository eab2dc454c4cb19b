"""How each column of a table would be read, to show the user before a campaign is made of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import polars as pl

from frugalfit.campaign.description import extent_of
from frugalfit.errors import InputError
from frugalfit.limits import is_free_text
from frugalfit.pool.series import as_text
from frugalfit.tables import ColumnKind
from frugalfit.tables.columns import guess_kind, read_feature
from frugalfit.tables.labels import read_labels
from frugalfit.tables.molecule_files import MoleculeTable
from frugalfit.tables.readings import numbers_in
from frugalfit.tables.roles import counts_rows
from frugalfit.tables.table import Table
from frugalfit.wording import counted, listed

_EXAMPLES = 3
_LONGEST_EXAMPLE = 40
_READ_AS: dict[str, ColumnKind] = {"number": "number", "cost": "number", "category": "category", "group": "category"}

# A longer list of levels, such as one of molecules, is left out of a column's reading.
_LONGEST_LIST = 100


@dataclass(frozen=True)
class ColumnPreview:
    """One column, as it would be read in its role.

    Attributes:
        role: The argument of `Campaign.create` that names it, such as "id" or "target", or "feature" if none does.
        examples: Its first few cells, as the file has them.
        kind: What its cells are read as, if it is a feature or a price.
        reading: That in words, with the range or the levels.
        problem: Why it cannot be read so.
    """

    name: str
    role: str
    examples: list[str]
    kind: ColumnKind | None = None
    reading: str = ""
    problem: InputError | None = None


def preview_columns(table: Table, roles: Mapping[str, str] | None = None) -> list[ColumnPreview]:
    """Read every column in the role that `roles` gives it by name, or else in the role that it most likely has."""
    if not len(table):
        raise InputError(f"{table.source} has a header but no rows. Add the data below it.")
    columns: list[ColumnPreview] = []
    for name in table.cells.columns:
        role = (roles or {}).get(name) or _likely_role(table, name, has_id=any(each.role == "id" for each in columns))
        column = ColumnPreview(name, role, _examples(table.cells[name]))
        try:
            columns.append(_read(table, column))
        except InputError as error:
            columns.append(replace(column, problem=error))
    return columns


def _likely_role(table: Table, name: str, has_id: bool) -> str:
    """Guess a column's role. One that is mostly empty waits for results, and one that differs in every row is an ID."""
    cells = table.cells[name]
    if "smiles" in name.lower() or (isinstance(table, MoleculeTable) and name == table.structure_column):
        return "smiles"
    if _has_no_text(cells):
        return "feature"
    if cells.null_count() > len(cells) / 2:
        return "target"
    may_be_id = not has_id and not cells.has_nulls() and cells.is_unique().all()
    try:
        is_counter = guess_kind(table, name) == "number" and may_be_id and counts_rows(table, name)
    except InputError:
        if not is_free_text(cells.n_unique(), len(cells)):
            return "feature"
        return "id" if may_be_id else "show"
    return "id" if is_counter else "feature"


def _has_no_text(cells: pl.Series) -> bool:
    return cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object)


def _examples(cells: pl.Series) -> list[str]:
    first = cells.drop_nulls().head(_EXAMPLES)
    texts: list[str] = [] if _has_no_text(first) else as_text(first).to_list()
    return [text if len(text) <= _LONGEST_EXAMPLE else text[: _LONGEST_EXAMPLE - 1] + "…" for text in texts if text]


def _read(table: Table, column: ColumnPreview) -> ColumnPreview:
    name, role = column.name, column.role
    if role == "drop":
        return replace(column, reading="not read")
    if role == "target":
        results = numbers_in(read_labels(table, name, yes_no=False, limits=True)).drop_nulls()
        extent = f", {extent_of(known)}" if len(known := results.drop_nans()) else ""
        return replace(column, reading=f"{counted(len(results), 'result')} so far{extent}")
    if role in ("id", "show", "text", "smiles"):
        noun = "molecule" if role == "smiles" else "value"
        return replace(column, reading=counted(table.verbatim(name).drop_nulls().n_unique(), f"different {noun}"))
    if table.cells[name].is_null().all():
        return replace(column, reading="empty, so it is left out")
    kind = _READ_AS.get(role) or guess_kind(table, name)
    values = read_feature(table, name, kind)
    empty = f", {counted(values.null_count(), 'empty cell')}" if values.has_nulls() else ""
    return replace(column, kind=kind, reading=_in_words(values.drop_nulls(), kind) + empty)


def _in_words(values: pl.Series, kind: ColumnKind) -> str:
    if kind == "category":
        levels = values.unique().sort()
        names = listed(levels.to_list(), 5)
        count = counted(len(levels), "level")
        return f"{count}: {names}" if len(names) <= _LONGEST_LIST else count
    if not len(values):
        return "no values"
    return f"vectors of {counted(len(values[0]), 'number')}" if kind == "vector" else f"{kind}s, {extent_of(values)}"
