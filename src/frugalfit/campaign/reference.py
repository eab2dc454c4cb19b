"""A pool too large to copy: Parquet files that the campaign points at, and knows again by their fingerprints."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from frugalfit.arguments import existing_path
from frugalfit.arrays import Positions
from frugalfit.campaign.creation import column_settings, enter_old_labels, lacking_notes
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.storage.settings import Settings
from frugalfit.campaign.storage.source import Source
from frugalfit.errors import InputError
from frugalfit.fronts import command, full_command, option
from frugalfit.limits import MAX_COPIED_BYTES
from frugalfit.pool import Pool
from frugalfit.pool.column import MISSING_LEVEL
from frugalfit.pool.encoding import Encoding
from frugalfit.pool.parquet_folder import (
    SUFFIXES,
    Parts,
    Paths,
    folder_files,
    is_part,
    parquet_parts,
    partition_columns,
)
from frugalfit.pool.pieces import split_rows
from frugalfit.progress import progress_bar
from frugalfit.records import Record, from_record, to_record
from frugalfit.tables.codes import refuse_case_twins, refuse_codes
from frugalfit.tables.columns import read_groups, read_prices, require_distinct_ids, with_ids
from frugalfit.tables.dataset import read_results
from frugalfit.tables.habits import Habits, Missing
from frugalfit.tables.problems import Problems
from frugalfit.tables.qualifiers import with_qualifiers
from frugalfit.tables.reading import parquet_tables, typed_table
from frugalfit.tables.roles import Roles, apply_roles, feature_kinds
from frugalfit.tables.table import Table
from frugalfit.threads import ordered_map
from frugalfit.wording import counted

if TYPE_CHECKING:
    from frugalfit.pool.parquet_files import ParquetFiles


class Reference(Source):
    """A pool that is read from its own Parquet files. Opening it fails if they have moved or changed."""

    def __init__(self, campaign: Path, settings: Settings) -> None:
        from frugalfit.pool.parquet_files import ParquetFiles

        assert settings.reference is not None
        self._settings, path = settings, Path(settings.reference["path"])
        if change := _change(path, settings.reference):
            raise InputError(
                f"The pool {path} {change}. Your labels are safe in {campaign}, and export still works. "
                f"Put the pool back as it was, or point at it with: {full_command('relink', campaign, 'POOL')}"
            )
        self._files = ParquetFiles(_stored_parts(path, settings.reference))
        self._encoding = from_record(settings.reference, Encoding)
        self._columns = ([] if settings.numbered else [settings.id_column]) + [*settings.kinds, *settings.carried]

    def pool(self) -> Pool:
        from frugalfit.pool.parquet import ParquetPool

        return ParquetPool(self._files, list(self._settings.kinds), self._encoding)

    def rows(self, positions: Positions) -> pl.DataFrame:
        places, order = split_rows(self._files.starts, positions)

        def read(piece: int) -> pl.DataFrame:
            table = self._files.take_from(piece, places[piece], self._columns)
            return self._with_ids(table, self._files.starts[piece] + places[piece])

        return pl.concat(ordered_map(read, list(places)), how="vertical_relaxed")[order]

    def parts(self, *, ids_only: bool = False) -> Iterator[pl.DataFrame]:
        return self._parts(self._columns[:1] if ids_only else self._columns)

    def column(self, name: str) -> pl.Series:
        return pl.concat([part[name] for part in self._parts([name])])

    def _parts(self, columns: list[str]) -> Iterator[pl.DataFrame]:
        start = 0
        with progress_bar("Reading the pool", self._settings.size) as update:
            for piece in range(len(self._files.pieces)):
                for table in self._files.batches(piece, columns):
                    yield self._with_ids(table, np.arange(start, start + len(table)))
                    start += len(table)
                    update(start)

    def _with_ids(self, table: Any, positions: Positions) -> pl.DataFrame:
        """Convert an Arrow table to the frame that a copied pool would give, with IDs and carried columns as text."""
        frame, settings = pl.DataFrame(table), self._settings
        texts = [name for name in (settings.id_column, *settings.carried) if name in frame and name != settings.cost]
        flags = [each.name for each in self._encoding.columns if MISSING_LEVEL in each.levels and each.name in frame]
        texts = list({*texts, *flags})
        frame = frame.with_columns(map(typed_table("The pool", frame[texts]).text, texts))
        frame = frame.with_columns(frame[name].fill_null(MISSING_LEVEL) for name in flags)
        if settings.numbered:
            return frame.insert_column(0, pl.Series(settings.id_column, positions + 1).cast(pl.String))
        return frame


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


def found_on_reference(
    db: sqlite3.Connection, pool: Paths, roles: Roles, settle: Callable[..., Settings], habits: Habits | None = None
) -> list[str]:
    """Start a campaign that refers to these Parquet files, and return notes for the user.

    Columns keep their Parquet types, except those that are named as categories. `settle` makes the settings from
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
    reference = _located(files.parts) | {"follows_links": True, "all_parts": True} | to_record(encoding)
    settings = settle(kinds=kinds, size=int(files.starts[-1]), reference=reference, **column_settings(head, roles))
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


def relinked(settings: Settings, pool: Paths) -> Settings:
    """Return the settings with the pool's new place, once its content is shown to be the same.

    A pool that was a list of files can be given as a list again, or as the folder that now holds them.
    """
    if settings.reference is None:
        raise InputError("This campaign keeps its own copy of the pool, so it needs no link to the original.")
    paths = [pool] if isinstance(pool, str | os.PathLike) else pool
    parts = _stored_parts(existing_path(paths[0]), settings.reference) if len(paths) == 1 else parquet_parts(paths)
    path, found = parts.path, _located(parts)
    digests, known = ([file["digest"] for file in each["files"]] for each in (found, settings.reference))
    if digests != known or _has_other_partitions(parts, settings.reference):
        raise InputError(
            f"{path} differs from the pool that the campaign began with. To go on with it, export the labels, "
            f"{command('create')} a new campaign on it, and tell them with {option('old', True)}."
        )
    return replace(settings, reference=settings.reference | found)


def _located(parts: Parts) -> Record:
    """Record where the pool's files are, with a fingerprint of each."""
    listed = [file.relative_to(parts.path).as_posix() for file in parts.files] if parts.is_list else None
    files = list(ordered_map(_fingerprint, parts.files))
    return {"path": str(parts.path.resolve()), "listed": listed, "files": files, "partitions": _partitions(parts)}


def _partitions(parts: Parts) -> Record:
    """Return the columns that are held in folders' names, such as dose=2. No file's digest covers those."""
    return partition_columns(parts.path, parts.files) if parts.path.is_dir() else {}


def _has_other_partitions(parts: Parts, reference: Record) -> bool:
    """Say whether the folders' names have changed. Campaigns of schemas 1 and 2 did not record them, and always pass."""
    return "partitions" in reference and _partitions(parts) != reference["partitions"]


def _stored_parts(path: Path, reference: Record) -> Parts:
    """List the pool's files by the rules of the release that began the campaign, so that every row keeps its position."""
    if not path.is_dir():
        return Parts(path, [path])
    if listed := reference.get("listed"):
        return Parts(path, [path / name for name in listed if (path / name).is_file()], is_list=True)
    files = folder_files(path, follow_links=reference.get("follows_links", False))
    if reference.get("all_parts"):
        return Parts(path, list(filter(is_part, files)))
    return Parts(path, [file for file in files if file.suffix.lower() in SUFFIXES])


def _fingerprint(file: Path) -> Record:
    stat = file.stat()
    return {"name": file.name, "size": stat.st_size, "modified": stat.st_mtime_ns, "digest": _digest(file)}


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _change(path: Path, reference: Record) -> str | None:
    """Say how the pool has changed since it was recorded, as the rest of a sentence, or return None if it has not.

    A file's content is read again only if its name or its time stamp differs.
    """
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return "has moved or is gone"
    parts = _stored_parts(path, reference)
    files, known = parts.files, reference["files"]
    if len(files) != len(known):
        return f"has changed: it has {counted(len(files), 'file')}, not {len(known)}"
    for file, was in zip(files, known, strict=True):
        untouched = (file.name, file.stat().st_mtime_ns) == (was["name"], was["modified"])
        if file.stat().st_size != was["size"] or not (untouched or _digest(file) == was["digest"]):
            return f"has changed: {file.name} differs"
    return "has changed: a folder has another name" if _has_other_partitions(parts, reference) else None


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
