"""The files of a Parquet pool in their order, and the columns that their folders' names hold."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias
from urllib.parse import unquote

from frugalfit.arguments import existing_path
from frugalfit.errors import InputError
from frugalfit.records import PathLike

Paths: TypeAlias = PathLike | Sequence[PathLike]

SUFFIXES = (".parquet", ".pq", ".parq")
_CODECS = (".gzip", ".gz", ".snappy", ".sz", ".zstd", ".zst", ".lz4", ".brotli", ".br")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


class Parts(NamedTuple):
    """The files that make up one Parquet table, in their order."""

    path: Path
    """The one file, or the folder below which the names of subfolders give columns."""
    files: list[Path]
    is_list: bool = False
    """Whether the user named each file, so that the folder may hold others."""


def parquet_parts(source: Paths, how_to_list: str = "") -> Parts:
    """Find the parts of a file, a folder or a list of files.

    A folder is refused if its parts or their order are in doubt. `how_to_list` then tells the user how to name each
    file, if the caller takes a list.
    """
    if not isinstance(source, str | os.PathLike):
        return _listed(source, how_to_list)
    if not (path := existing_path(source)).is_dir():
        return Parts(path, [path])
    found = {file: is_part(file) for file in folder_files(path)}
    if stray := next((file for file in found if not found[file] and _starts_as_parquet(file)), None):
        raise InputError(f"{stray} holds Parquet, but is not named as a part. Rename it, or move it away.")
    if not (files := [file for file in found if found[file]]):
        raise InputError(f"The folder {path} has no .parquet files. Name a folder of them, or one file.")
    for by_name, by_number in zip(files, sorted(files, key=_natural_key), strict=True):
        if by_name != by_number:
            way_out = f" Or list the files in their order, {how_to_list}." if how_to_list else ""
            raise InputError(
                f"The order of the rows in {path} is unclear: pandas and polars read {by_name.relative_to(path)} "
                f"before {by_number.relative_to(path)}, and Dask after it. Pad the numbers in the names with zeros."
                + way_out
            )
    return Parts(path, files)


def _listed(paths: Sequence[PathLike], how_to_list: str) -> Parts:
    """Check a list of files that the user gave, and keep its order."""
    if not (isinstance(paths, Sequence) and paths and all(isinstance(path, str | os.PathLike) for path in paths)):
        raise InputError(f"Expected a path, or a list of Parquet files in their order, not {paths!r:.80}.")
    if len(paths) == 1:
        return parquet_parts(paths[0], how_to_list)
    files: dict[Path, Path] = {}
    for path in map(existing_path, paths):
        if path.is_dir() or path.resolve() in files:
            raise InputError(f"{path} is {'a folder' if path.is_dir() else 'listed twice'}. List each file once.")
        files[path.resolve()] = Path(os.path.abspath(path))
    if len({file.anchor for file in files.values()}) > 1:
        raise InputError("The pool's files are on several drives. Move them to one.")
    return Parts(Path(os.path.commonpath(list(files.values()))), list(files.values()), is_list=True)


def is_part(file: Path) -> bool:
    """Whether a file is named as Parquet, with or without its codec.

    Hive and Athena give their parts no suffix, so a file without one is judged by its first bytes.
    """
    name = Path(file.stem) if file.suffix.lower() in _CODECS else file
    return name.suffix.lower() in SUFFIXES or (not file.suffix and _starts_as_parquet(file))


def _starts_as_parquet(file: Path) -> bool:
    if not (file.is_file() and os.access(file, os.R_OK)):
        return False
    with file.open("rb") as stream:
        return stream.read(4) == b"PAR1"


def _natural_key(file: Path) -> list[str | int]:
    """Return a key that sorts the numbers in a name by value, so that part.2 comes before part.10."""
    return [int(run) if k % 2 else run for k, run in enumerate(re.split(r"(\d+)", file.as_posix()))]


def folder_files(folder: Path, *, follow_links: bool = True) -> list[Path]:
    """List all the files below a folder in order of name. Names that start with . or _ are left out, as no data."""
    return sorted(_files_under(folder, follow_links, set()), key=Path.as_posix)


def _files_under(folder: Path, follow_links: bool, visited: set[Path]) -> Iterator[Path]:
    """Yield the files below a folder.

    A folder that several links lead to, such as `latest`, is read once, under its own name if it has one here.
    """
    if folder.resolve() in visited:
        return
    visited.add(folder.resolve())
    for entry in sorted(folder.iterdir(), key=lambda entry: (entry.is_symlink(), entry.name)):
        if entry.name[0] in "._":
            continue
        if entry.is_dir():
            if follow_links or not entry.is_symlink():
                yield from _files_under(entry, follow_links, visited)
        elif entry.exists():
            yield entry
        else:
            raise InputError(f"{entry} is a link to {os.readlink(entry)}, which is not there. Mend or remove it.")


def partition_columns(folder: Path, files: list[Path]) -> dict[str, list[str | float | None]]:
    """Return the columns that folders named as `year=2026` give, with a value for each file."""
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
    """Convert a column's texts to whole numbers or to floats if all of them allow it."""
    for kind, pattern in ((int, r"-?\d{1,18}"), (float, r"-?\d+(\.\d+)?([eE][-+]?\d{1,2})?")):
        if all(text is None or re.fullmatch(pattern, text) for text in texts):
            return [None if text is None else kind(text) for text in texts]
    return list(texts)
