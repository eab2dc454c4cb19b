"""Versioned JSON files."""

import json
import os
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np

from frugalfit.errors import InputError
from frugalfit.migrations import MIGRATIONS

FORMAT_VERSION = len(MIGRATIONS) + 1

Record: TypeAlias = dict[str, Any]
PathLike: TypeAlias = str | os.PathLike[str]
T = TypeVar("T")


def nullable(values: Any) -> Any:
    """Numbers as JSON can hold them: NaN and infinity become null."""
    array = np.asarray(values, dtype=float)
    return np.where(np.isfinite(array), array.astype(object), np.array(None)).tolist()


def finite(values: Any) -> Any:
    """Stored numbers as an array. None of them may be missing."""
    array = np.array(values, dtype=float)
    if not np.isfinite(array).all():
        raise ValueError("a number is missing")
    return array


def write_atomically(path: PathLike, text: str) -> None:
    """After a crash or a full disk, the path holds either its old content or all of the new."""
    target = Path(path)
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}")
    try:
        with draft.open("x", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def save_record(path: PathLike, kind: str, record: Record) -> None:
    header = {"format": f"frugalfit.{kind}", "version": FORMAT_VERSION}
    write_atomically(path, json.dumps(header | record, allow_nan=False))


def load_record(path: PathLike, kind: str, build: Callable[[Record], T]) -> T:
    try:
        record = json.loads(Path(path).read_bytes())
        if record["format"] != f"frugalfit.{kind}":
            raise InputError(f"{path} holds a {record['format']}, not a {kind}. Load it with its own class.")
        if record["version"] > FORMAT_VERSION:
            raise InputError(f"{path} was saved by a newer frugalfit (format {record['version']}). Upgrade to read it.")
        for migration in MIGRATIONS[record["version"] - 1 :]:
            record = migration[kind](record)
        return build(record)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{path} is not a saved {kind}, or is damaged ({error!r}). Use the file that save wrote."
        ) from error
