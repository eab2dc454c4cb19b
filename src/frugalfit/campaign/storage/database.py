"""The campaign's one SQLite file: making it, opening it, and transactions."""

import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from frugalfit.arguments import check_folder_of
from frugalfit.errors import InputError

SCHEMA_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"frug")
# Another command holds the file only while it chooses rows, but on a huge pool that can take minutes.
_PATIENCE_SECONDS = 3600

_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {SCHEMA_VERSION};
CREATE TABLE settings (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE pool (part INTEGER PRIMARY KEY, parquet BLOB NOT NULL);
CREATE TABLE orders (
    number INTEGER PRIMARY KEY, time TEXT NOT NULL, source TEXT NOT NULL, positions TEXT NOT NULL
);
CREATE TABLE rows (
    sequence INTEGER PRIMARY KEY,
    position INTEGER NOT NULL UNIQUE,
    id TEXT NOT NULL UNIQUE,
    cells TEXT NOT NULL,
    drawn INTEGER NOT NULL,
    open INTEGER NOT NULL,
    order_number INTEGER REFERENCES orders,
    claim TEXT
);
CREATE TABLE barred (position INTEGER PRIMARY KEY);
CREATE TABLE labels (
    number INTEGER PRIMARY KEY,
    position INTEGER NOT NULL REFERENCES rows (position),
    target TEXT NOT NULL,
    outcome TEXT NOT NULL CHECK (outcome IN ('labelled', 'failed', 'pending')),
    value REAL CHECK ((value IS NOT NULL) = (outcome = 'labelled')),
    time TEXT NOT NULL,
    source TEXT NOT NULL,
    note TEXT NOT NULL
);
CREATE INDEX labels_of_row ON labels (position);
CREATE TABLE cache (key TEXT PRIMARY KEY, content BLOB NOT NULL);
"""


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError(f"{path} already exists, and init never overwrites. Choose another name.")
    check_folder_of(path)


@contextmanager
def new_database(path: Path) -> Iterator[sqlite3.Connection]:
    """The file takes its name only once it is complete."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with _explained(path), closing(sqlite3.connect(draft)) as db:
            db.executescript(_SCHEMA)
            yield db
            db.commit()
        refuse_existing(path)
        path.touch(exist_ok=False)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def transaction(path: Path, *, write: bool) -> Iterator[sqlite3.Connection]:
    """All or nothing. Writers wait their turn."""
    if not path.is_file():
        raise InputError(f"There is no campaign {path}. Check the name, or start one with: frugalfit init")
    address = f"{path.resolve().as_uri()}?mode=rw"
    with (
        _explained(path),
        closing(sqlite3.connect(address, timeout=_PATIENCE_SECONDS, isolation_level=None, uri=True)) as db,
    ):
        if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise _not_a_campaign(path)
        if (version := db.execute("PRAGMA user_version").fetchone()[0]) > SCHEMA_VERSION:
            raise InputError(f"{path} was made by a newer frugalfit (schema {version}). Upgrade to open it.")
        # EXTRA also flushes the folder, so that a commit survives a power cut.
        db.execute("PRAGMA synchronous = EXTRA")
        db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        yield db
        db.execute("COMMIT")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname == "SQLITE_NOTADB":
            raise _not_a_campaign(path) from None
        if error.sqlite_errorname.startswith("SQLITE_CORRUPT"):
            raise InputError(f"{path} is damaged ({error}). Restore it from a copy.") from error
        raise OSError(f"Could not use {path}: {error}. Nothing was changed.") from error


def _not_a_campaign(path: Path) -> InputError:
    return InputError(f"{path} is not a frugalfit campaign. Name the file that init made.")
