"""Starting a campaign on Parquet files that are too large to copy. They are checked a part at a time."""

import os
import sqlite3
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from frugalfit.campaign.creation import column_settings, enter_old_labels, lacking_notes
from frugalfit.campaign.reference import Reference, located
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.storage.settings import Settings
from frugalfit.errors import InputError, Problems
from frugalfit.fronts import option
from frugalfit.limits import MAX_COPIED_BYTES
from frugalfit.pool.column import MISSING_LEVEL
from frugalfit.pool.encoding import Encoding
from frugalfit.pool.parquet_folder import Paths, is_part, parquet_parts
from frugalfit.records import to_record
from frugalfit.tables.codes import refuse_case_twins, refuse_codes
from frugalfit.tables.columns import read_groups, read_prices, require_distinct_ids, with_ids
from frugalfit.tables.dataset import read_results
from frugalfit.tables.habits import Habits, Missing
from frugalfit.tables.qualifiers import with_qualifiers
from frugalfit.tables.reading import parquet_tables, typed_table
from frugalfit.tables.roles import Roles, apply_roles, feature_kinds
from frugalfit.tables.table import Table
from frugalfit.wording import counted

if TYPE_CHECKING:
    from frugalfit.pool.parquet_files import ParquetFiles


def one_or_parts(pool: Any) -> Any:
    """Unwrap a list that holds one table, and refuse a longer list unless all its files are Parquet."""
    if not isinstance(pool, list | tuple):
        return pool
    if len(pool) == 1:
        return pool[0]
    if other := next((file for file in parquet_parts(pool).files if not is_part(file)), None):
        raise InputError(
            f"Only Parquet files can be listed as one pool, and {other.name} is not Parquet. Join the tables first."
        )
    return pool


def is_too_large_to_copy(pool: Any) -> bool:
    """Say whether the pool is Parquet and so large that the campaign should only refer to it."""
    from frugalfit.pool.parquet_files import ParquetFiles

    if not isinstance(pool, str | os.PathLike | list | tuple):
        return False
    parts = parquet_parts(pool, f"with {option('pool')} for each, or as a list in Python")
    if not (parts.is_list or is_part(parts.files[0])):
        return False
    # Compression can hide a huge table in a small file, so cells count too.
    files = ParquetFiles(parts)
    size = max(sum(file.stat().st_size for file in files.files), 2 * files.starts[-1] * files.width)
    return bool(files.pieces) and size > MAX_COPIED_BYTES


def start_on_reference(
    db: sqlite3.Connection,
    pool: Paths,
    roles: Roles,
    make_settings: Callable[..., Settings],
    habits: Habits | None = None,
) -> list[str]:
    """Start a campaign that refers to these Parquet files, and return notes for the user.

    Columns keep their Parquet types, except those that are named as categories. `make_settings` makes the settings from
    what is found here.
    """
    from frugalfit.pool.parquet import ParquetPool
    from frugalfit.pool.parquet_files import ParquetFiles

    files = ParquetFiles(pool)
    path = files.parts.path
    if roles.missing != Missing.REFUSE:
        raise InputError(
            f"{path} is too large to copy, so {option('missing')} cannot change it. Fill or drop those rows first."
        )
    if roles.text:
        raise InputError(
            f"{path} is too large to copy, so {option('text')} cannot add to it. Store the embeddings as a column."
        )
    if roles.smiles:
        raise InputError(
            f"{path} is too large to copy, so {option('smiles')} cannot add to it. Store descriptors as columns."
        )
    problems = Problems()
    head, roles = apply_roles(next(parquet_tables(files, files.named_columns, habits)), roles, problems)
    whole_head, head = head, with_qualifiers(head, roles.targets, roles.names, is_pool=True)
    kinds, notes = feature_kinds(_with_later_values(files, head, roles), roles, problems)
    problems.refuse()
    checked = kinds | ({roles.cost: "number"} if roles.cost else {})
    for name, kind in checked.items():
        if kind != "category" and head.cells[name].dtype == pl.String:
            raise InputError(
                f"{path} stores {name!r} as text. "
                f"Store it as a {kind}, or name it in {option('category')} or {option('drop')}."
            )
    encoding = ParquetPool(files, list(kinds)).find_encoding([name for name in kinds if kinds[name] == "category"])
    flags = [column.name for column in encoding.columns if MISSING_LEVEL in column.levels]
    notes += [f"Took the empty cells of {name!r} as the level {MISSING_LEVEL}." for name in flags]
    _check_cells(files, head, checked, encoding)
    _check_prices_and_groups(files, roles)
    reference = located(files.parts) | {"follows_links": True, "all_parts": True} | to_record(encoding)
    settings = make_settings(
        kinds=kinds, size=int(files.starts[-1]), reference=reference, **column_settings(head, roles)
    )
    settings = settings.hiding(list(roles.hide))
    settings.write(db)
    source = Reference(path, settings)
    if roles.id:
        _require_distinct_ids(source, files, settings.id_column)
    targets = {target: column for target in settings.targets if (column := head.find(target))}
    if targets and (count := _enter_old_labels(Ledger(db), source, files, targets, whole_head)):
        notes.append(f"Took the results of {counted(count, 'row')} as old labels.")
        notes += lacking_notes(Ledger(db))
    return [f"{path} is too large to copy, so the campaign refers to it. Keep it where it is, unchanged.", *notes]


def _with_later_values(files: "ParquetFiles", head: Table, roles: Roles) -> Table:
    """Fill each column that is empty throughout the first rows with its first later values.

    A column's kind is judged from the first rows, and a rare flag may have no value among them.
    """
    for name in head.cells.columns:
        if head.cells[name].is_null().all() and not head.is_among(name, [*roles.targets, *roles.drop]):
            later = (table.cells[name].drop_nulls() for table in parquet_tables(files, [name]))
            if (values := next(filter(len, later), None)) is not None:
                padded = values.extend_constant(None, len(head))[: len(head)]
                head = replace(head, cells=head.cells.with_columns(padded))
    return head


def _check_cells(files: "ParquetFiles", head: Table, kinds: dict[str, str], encoding: Encoding) -> None:
    """Refuse codes for no value, and levels that differ only by letter case, anywhere in the pool.

    To save time, a column is read in full only if its levels, or the extremes that the files' footers record,
    suggest a problem.
    """
    known = {column.name: pl.Series(column.levels) for column in encoding.columns if column.kind == "category"}
    doubtful = [name for name in known if _is_doubtful(known[name].alias(name), "category", head.habits)]
    codes = pl.Series([code.rpartition("=")[2].strip() for code in head.habits.na], dtype=pl.String)
    codes = codes.cast(pl.Float64, strict=False)
    for name in (name for name in kinds if kinds[name] == "number" and head.cells[name].dtype.is_numeric()):
        ends = known[name] = pl.Series(files.extremes(name), dtype=pl.Float64)
        possible = codes.filter(codes.is_between(ends.min(), ends.max())) if len(ends) else ends
        summary = pl.concat([head.cells[name].cast(pl.Float64), ends, possible])
        if not len(ends) or _is_doubtful(summary, "number", head.habits):
            doubtful.append(name)
    for table in parquet_tables(files, doubtful, head.habits) if doubtful else ():
        for name in doubtful:
            own = table.text(name) if kinds[name] == "category" else table.cells[name].cast(pl.Float64)
            _refuse_doubtful(table, name, kinds[name], known[name].filter(~known[name].is_in(own.implode())))


def _is_doubtful(values: pl.Series, kind: str, habits: Habits) -> bool:
    """Say whether `_refuse_doubtful` would refuse a column that holds these values."""
    try:
        _refuse_doubtful(replace(typed_table("", values.to_frame()), habits=habits), values.name, kind)
    except InputError:
        return True
    return False


def _refuse_doubtful(table: Table, name: str, kind: str, elsewhere: Any = ()) -> None:
    """Refuse a column's codes for no value, or its levels that differ only by letter case.

    `elsewhere` holds the values that only other parts of the pool have.
    """
    coded = table.values(name).is_null() & table.cells[name].is_not_null()
    table.refuse_cell(
        name,
        coded,
        "marks an empty cell, and the pool is too large for frugalfit to fill in a copy. Fill or drop such rows first.",
    )
    if kind == "number":
        refuse_codes(table, name, table.cells[name], elsewhere)
    else:
        refuse_case_twins(table, name, table.text(name), elsewhere)


def _check_prices_and_groups(files: "ParquetFiles", roles: Roles) -> None:
    for name, read in ((roles.cost, read_prices), (roles.group, read_groups)):
        if name:
            for table in parquet_tables(files, [name]):
                read(table, name)


def _require_distinct_ids(source: Reference, files: "ParquetFiles", name: str) -> None:
    """Refuse empty or repeated IDs. Their hashes are compared first, which needs only 8 bytes a row."""
    hashes = np.concatenate([part.to_series().hash().to_numpy() for part in source.parts(ids_only=True)])
    empty, ordered = pl.Series([None], dtype=pl.String).hash().to_numpy(), np.sort(hashes)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    suspects = np.flatnonzero(np.any([hashes == value for value in np.r_[repeated[:1], empty]], axis=0))[:1000]
    if suspects.size:
        table = typed_table("The pool", source.rows(suspects))
        file, row = files.locate(int(suspects[0]))
        table = replace(table, source=f"The pool (first in {file}, row {row + 1})", lines=pl.Series(suspects + 1))
        require_distinct_ids(with_ids(table, name), name)


def _enter_old_labels(
    ledger: Ledger, source: Reference, files: "ParquetFiles", targets: dict[str, str], head: Table
) -> int:
    """Record the results that the pool's files already hold, and return how many rows had one."""
    start = 0
    qualifiers = [head.require(name) for _, name in head.habits.qualifiers]
    for piece in parquet_tables(files, list(dict.fromkeys([*targets.values(), *qualifiers])), head.habits):
        table = with_qualifiers(piece, list(targets), ())
        labels = {
            target: read_results(table, column, ledger.settings.loss, limits=True) for target, column in targets.items()
        }
        enter_old_labels(ledger, lambda: source, labels, start, table)
        start += len(table)
    return len(ledger.rows)
