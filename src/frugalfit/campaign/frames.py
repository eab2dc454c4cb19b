"""A pandas frame's named index, which holds IDs that its columns lack."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from frugalfit.tables.habits import Habits
from frugalfit.tables.reading import read_table
from frugalfit.tables.roles import Roles
from frugalfit.tables.table import Table


def read_with_index(data: Any, wanted: Sequence[str], habits: Habits | None) -> Table:
    """Read a table as `read_table` does, but make a column of each named level of a pandas index.

    A Series with a named index thus becomes a table too.
    """
    names = [name for name in _index_names(data) if name not in getattr(data, "columns", ())]
    if not names:
        return read_table(data, wanted, habits)
    return replace(read_table(data.reset_index(names), wanted, habits), index=tuple(map(str, names)))


def with_index_as_id(roles: Roles, data: Any, table: Table) -> Roles:
    """Return the roles with the frame's named index as the ID.

    The roles stay as they are if the user named another ID or gave the index another role, or if the index cannot
    tell the rows apart.
    """
    if roles.id or len(_index_names(data)) != 1 or not table.index or table.is_among(table.index[0], roles.names):
        return roles
    ids = table.cells[table.index[0]]
    return replace(roles, id=ids.name) if ids.is_unique().all() and not ids.has_nulls() else roles


def _index_names(data: Any) -> list[Any]:
    return [name for name in getattr(getattr(data, "index", None), "names", ()) if name is not None]
