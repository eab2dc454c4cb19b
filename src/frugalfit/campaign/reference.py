"""A pool too large to copy: Parquet files that the campaign points at, and knows again by their fingerprints."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from frugalfit.arguments import existing_path
from frugalfit.arrays import Positions
from frugalfit.campaign.storage.settings import Settings
from frugalfit.campaign.storage.source import Source
from frugalfit.errors import InputError
from frugalfit.fronts import command, full_command, option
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
from frugalfit.records import Record, from_record
from frugalfit.tables.reading import typed_table
from frugalfit.threads import ordered_map
from frugalfit.wording import counted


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
        self.encoding = from_record(settings.reference, Encoding)
        self._columns = ([] if settings.numbered else [settings.id_column]) + [*settings.kinds, *settings.carried]

    def pool(self) -> Pool:
        from frugalfit.pool.parquet import ParquetPool

        return ParquetPool(self._files, list(self._settings.kinds), self.encoding)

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
        flags = [each.name for each in self.encoding.columns if MISSING_LEVEL in each.levels and each.name in frame]
        texts = list({*texts, *flags})
        frame = frame.with_columns(map(typed_table("The pool", frame[texts]).text, texts))
        frame = frame.with_columns(frame[name].fill_null(MISSING_LEVEL) for name in flags)
        if settings.numbered:
            return frame.insert_column(0, pl.Series(settings.id_column, positions + 1).cast(pl.String))
        return frame


def relinked(settings: Settings, pool: Paths) -> Settings:
    """Return the settings with the pool's new place, once its content is shown to be the same.

    A pool that was a list of files can be given as a list again, or as the folder that now holds them.
    """
    if settings.reference is None:
        raise InputError("This campaign keeps its own copy of the pool, so it needs no link to the original.")
    paths = [pool] if isinstance(pool, str | os.PathLike) else pool
    parts = _stored_parts(existing_path(paths[0]), settings.reference) if len(paths) == 1 else parquet_parts(paths)
    path, found = parts.path, located(parts)
    digests, known = ([file["digest"] for file in each["files"]] for each in (found, settings.reference))
    if digests != known or _has_other_partitions(parts, settings.reference):
        raise InputError(
            f"{path} differs from the pool that the campaign began with. To go on with it, export the labels, "
            f"{command('create')} a new campaign on it, and tell them with {option('old', True)}."
        )
    return replace(settings, reference=settings.reference | found)


def located(parts: Parts) -> Record:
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
