"""A pool too large to copy: Parquet files that the campaign points at, and knows again by their fingerprints."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from frugalfit.arguments import existing_path
from frugalfit.arrays import Positions
from frugalfit.campaign.creation import column_settings, enter_old_labels
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.storage.settings import Settings
from frugalfit.campaign.storage.source import Source
from frugalfit.errors import InputError
from frugalfit.limits import MAX_COPIED_BYTES
from frugalfit.pool import Pool
from frugalfit.pool.encoding import Encoding
from frugalfit.pool.parquet import ParquetPool
from frugalfit.pool.parquet_files import ParquetFiles
from frugalfit.pool.parquet_folder import parquet_paths
from frugalfit.pool.pieces import split_rows
from frugalfit.progress import progress_bar
from frugalfit.records import Record
from frugalfit.tables.codes import refuse_case_twins, refuse_codes
from frugalfit.tables.columns import read_groups, read_prices, require_distinct_ids, with_ids
from frugalfit.tables.dataset import read_results
from frugalfit.tables.habits import Habits, Missing
from frugalfit.tables.reading import is_parquet, parquet_tables, typed_table
from frugalfit.tables.roles import Roles, apply_roles, feature_kinds
from frugalfit.tables.table import Table
from frugalfit.threads import ordered_map
from frugalfit.wording import counted


class Reference(Source):
    def __init__(self, campaign: Path, settings: Settings) -> None:
        assert settings.reference is not None
        self._settings, path = settings, Path(settings.reference["path"])
        if change := _change(path, settings.reference):
            raise InputError(
                f"The pool {path} {change}. Your labels are safe in {campaign}, and export still works. "
                f"Put the pool back as it was, or point at it with: frugalfit relink {campaign} POOL"
            )
        self._files = ParquetFiles(path, follow_links=_follows_links(settings.reference))
        self._encoding = Encoding.from_record(settings.reference["columns"])
        self._columns = ([] if settings.numbered else [settings.id_column]) + [*settings.kinds, *settings.carried]

    def pool(self) -> Pool:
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
        frame, settings = pl.DataFrame(table), self._settings
        texts = [name for name in (settings.id_column, *settings.carried) if name in frame and name != settings.cost]
        cells = typed_table("The pool", frame[texts])
        frame = frame.with_columns(map(cells.text, texts))
        if settings.numbered:
            return frame.insert_column(0, pl.Series(settings.id_column, positions + 1).cast(pl.String))
        return frame


def is_too_large_to_copy(pool: Any) -> bool:
    if not isinstance(pool, str | os.PathLike) or not Path(pool).exists() or not is_parquet(Path(pool)):
        return False
    # Compression can hide a huge table in a small file, so cells count too.
    files = ParquetFiles(Path(pool))
    return max(sum(file.stat().st_size for file in files.files), 2 * files.starts[-1] * files.width) > MAX_COPIED_BYTES


def found_on_reference(
    db: sqlite3.Connection, path: Path, roles: Roles, settle: Callable[..., Settings], habits: Habits | None = None
) -> list[str]:
    """Columns keep their Parquet types, but for those named as categories."""
    if roles.missing != Missing.REFUSE:
        raise InputError(f"{path} is too large to copy, so --missing cannot change it. Fill or drop those rows first.")
    if roles.text:
        raise InputError(f"{path} is too large to copy, so --text cannot add to it. Store the embeddings as a column.")
    files = ParquetFiles(path)
    head, roles = apply_roles(next(parquet_tables(path, habits=habits)), roles)
    kinds, notes = feature_kinds(head, roles)
    for name, kind in (kinds | ({roles.cost: "number"} if roles.cost else {})).items():
        _check_as_stored(path, head, name, kind)
    encoding = ParquetPool(files, list(kinds)).find_encoding([name for name in kinds if kinds[name] == "category"])
    _check_prices_and_groups(path, roles)
    reference = {
        "path": str(path.resolve()),
        "follows_links": True,
        "files": _fingerprints(files.files),
        "columns": encoding.to_record(),
    }
    settings = settle(kinds=kinds, size=int(files.starts[-1]), reference=reference, **column_settings(head, roles))
    settings.write(db)
    source = Reference(path, settings)
    if roles.id:
        _require_distinct_ids(source, files, settings.id_column)
    targets = {target: column for target in settings.targets if (column := head.find(target))}
    if targets and (count := _enter_old_labels(Ledger(db), source, path, targets, head.habits)):
        notes.append(f"Took the results of {counted(count, 'row')} as old labels.")
    return [f"{path} is too large to copy, so the campaign refers to it. Keep it where it is, unchanged.", *notes]


def _check_as_stored(path: Path, head: Table, name: str, kind: str) -> None:
    """Doubtful cells are looked for in the first rows only, which costs no pass."""
    if kind != "category" and head.cells[name].dtype == pl.String:
        raise InputError(f"{path} stores {name!r} as text. Store it as a {kind}, or name it in --category or --drop.")
    coded = head.values(name).is_null() & head.cells[name].is_not_null()
    head.refuse_cell(
        name, coded, "stands for no value, and the pool is too large to copy. Fill or drop such rows first."
    )
    if kind == "number":
        refuse_codes(head, name, head.cells[name])
    if kind == "category":
        refuse_case_twins(head, name, head.text(name))


def _check_prices_and_groups(path: Path, roles: Roles) -> None:
    names, any_price = [name for name in (roles.cost, roles.group) if name], False
    for table in parquet_tables(path, names) if names else ():
        if roles.cost:
            any_price |= (read_prices(table, roles.cost) > 0).any()
        if roles.group:
            read_groups(table, roles.group)
    if roles.cost and not any_price:
        raise InputError(f"{path}: every price in column {roles.cost!r} is 0. Give real prices, or no --cost.")


def relinked(settings: Settings, path: Path) -> Settings:
    if settings.reference is None:
        raise InputError("This campaign keeps its own copy of the pool, so it needs no link to the original.")
    found = _fingerprints(parquet_paths(existing_path(path), follow_links=_follows_links(settings.reference)))
    if [file["digest"] for file in found] != [file["digest"] for file in settings.reference["files"]]:
        raise InputError(
            f"{path} differs from the pool that the campaign began with. To go on with it, export the labels, "
            "init a new campaign on it, and tell them with --old."
        )
    return replace(settings, reference=settings.reference | {"path": str(path.resolve()), "files": found})


def _follows_links(reference: Record) -> bool:
    """A pool that was referenced under schema 1 has no rows from linked subfolders, and must keep its positions."""
    return reference.get("follows_links", False)


def _fingerprints(files: list[Path]) -> list[Record]:
    def fingerprint(file: Path) -> Record:
        return {
            "name": file.name,
            "size": file.stat().st_size,
            "modified": file.stat().st_mtime_ns,
            "digest": _digest(file),
        }

    return list(ordered_map(fingerprint, files))


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _change(path: Path, reference: Record) -> str | None:
    """A file is read again only if its time stamp has changed."""
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return "has moved or is gone"
    files, known = parquet_paths(path, follow_links=_follows_links(reference)), reference["files"]
    if len(files) != len(known):
        return f"has changed: it has {counted(len(files), 'file')}, not {len(known)}"
    for file, was in zip(files, known, strict=True):
        untouched = (file.name, file.stat().st_mtime_ns) == (was["name"], was["modified"])
        if file.stat().st_size != was["size"] or not (untouched or _digest(file) == was["digest"]):
            return f"has changed: {file.name} differs"
    return None


def _require_distinct_ids(source: Reference, files: ParquetFiles, name: str) -> None:
    """By hash first, which takes 8 bytes a row."""
    hashes = np.concatenate([part.to_series().hash().to_numpy() for part in source.parts(ids_only=True)])
    empty, ordered = pl.Series([None], dtype=pl.String).hash().to_numpy(), np.sort(hashes)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    suspects = np.flatnonzero(np.any([hashes == value for value in np.r_[repeated[:1], empty]], axis=0))[:1000]
    if suspects.size:
        table = typed_table("The pool", source.rows(suspects))
        file, row = files.locate(int(suspects[0]))
        table = replace(table, source=f"The pool (first in {file}, row {row + 1})", lines=pl.Series(suspects + 1))
        require_distinct_ids(with_ids(table, name), name)


def _enter_old_labels(ledger: Ledger, source: Reference, path: Path, targets: dict[str, str], habits: Habits) -> int:
    start = 0
    for table in parquet_tables(path, list(targets.values()), habits):
        labels = {target: read_results(table, column, ledger.settings.loss) for target, column in targets.items()}
        enter_old_labels(ledger, lambda: source, labels, start, table.source)
        start += len(table)
    return len(ledger.rows)
