"""The files of a Parquet folder, and the columns that its subfolders' names hold."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from frugalfit.errors import InputError

SUFFIXES = (".parquet", ".pq", ".parq")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def parquet_paths(path: Path, *, follow_links: bool = True) -> list[Path]:
    """In order of name, as pandas and polars read a folder. Names that start with . or _ are not data."""
    if not path.is_dir():
        return [path]
    files = sorted(_files_under(path, follow_links, set()), key=Path.as_posix)
    if not files:
        raise InputError(f"The folder {path} has no .parquet files. Name a folder of them, or one file.")
    return files


def _files_under(folder: Path, follow_links: bool, visited: set[Path]) -> Iterator[Path]:
    """A folder that several links lead to, such as `latest`, is read once, under its own name if it has one here."""
    if folder.resolve() in visited:
        return
    visited.add(folder.resolve())
    for entry in sorted(folder.iterdir(), key=lambda entry: (entry.is_symlink(), entry.name)):
        if entry.name[0] in "._":
            continue
        if entry.is_dir():
            if follow_links or not entry.is_symlink():
                yield from _files_under(entry, follow_links, visited)
        elif entry.suffix.lower() in SUFFIXES:
            yield entry
        elif not entry.exists():
            raise InputError(f"{entry} is a link to {os.readlink(entry)}, which is not there. Mend or remove it.")


def partition_columns(folder: Path, files: list[Path]) -> dict[str, list[str | float | None]]:
    """For folders named as `year=2026`, each file's value. They are numbers if all of a column's are."""
    found = []
    for file in files:
        pairs = (part.partition("=") for part in file.relative_to(folder).parts[:-1])
        found.append({unquote(name): unquote(value) for name, equals, value in pairs if name and equals})
    columns = {}
    for name in dict.fromkeys(name for values in found for name in values):
        texts = [None if values.get(name, _NO_VALUE) == _NO_VALUE else values[name] for values in found]
        columns[name] = _typed(texts)
    return columns


def _typed(texts: list[str | None]) -> list[str | float | None]:
    for kind, pattern in ((int, r"-?\d{1,18}"), (float, r"-?\d+(\.\d+)?")):
        if all(text is None or re.fullmatch(pattern, text) for text in texts):
            return [None if text is None else kind(text) for text in texts]
    return list(texts)
