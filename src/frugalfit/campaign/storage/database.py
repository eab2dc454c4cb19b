"""The campaign's one SQLite file: making it, opening it, and transactions."""

import math
import os
import secrets
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from frugalfit.campaign.storage import schema
from frugalfit.errors import InputError
from frugalfit.fronts import command, full_command
from frugalfit.notices import Notice

# SQLite cannot be interrupted while it waits for a lock, so it waits briefly and is asked again.
_POLL_SECONDS = 0.2
# The user is told of a wait once it has lasted this long.
_QUIET_SECONDS = 2


class Database:
    """An open campaign file, for one transaction after another.

    Attributes:
        patience: The most seconds to wait for another command's lock.
        on_wait: Called several times a second during that wait. It may raise to give up.
    """

    def __init__(self, path: Path, patience: float = math.inf, on_wait: Callable[[], None] = lambda: None) -> None:
        if not path.is_file():
            raise InputError(
                f"There is no campaign {path}. Check the name, or start one with: {full_command('create')}"
            )
        self.path, self.patience, self.on_wait = path, patience, on_wait
        with _with_plain_errors(path):
            # A plain path, since SQLite's URIs cannot name a Windows network share.
            self._db = sqlite3.connect(path.absolute(), timeout=_POLL_SECONDS, isolation_level=None)
            self._retry_while_busy(lambda: _make_durable(self._db))

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[sqlite3.Connection]:
        """Yield the connection inside a transaction, which is committed unless an exception ends it.

        A file of an older version is migrated by its first write. Until then, each read migrates a copy in memory.
        """
        db = self._db
        with _with_plain_errors(self.path):
            try:
                db.rollback()  # Ctrl-C may have stopped the last transaction before its own rollback.
                self._retry_while_busy(lambda: db.execute("BEGIN IMMEDIATE" if write else "BEGIN"))
                version = self._retry_while_busy(self._checked_version)
                if write or version == schema.VERSION:
                    schema.migrate(db, version)
                    yield db
                else:
                    with closing(sqlite3.connect(":memory:")) as copy:
                        db.backup(copy)
                        schema.migrate(copy, version)
                        yield copy
                self._retry_while_busy(db.commit)
            except GeneratorExit:
                # After Ctrl-C this generator may be collected late, when a rollback would undo another transaction.
                raise
            except BaseException:
                db.rollback()
                raise

    def is_current(self) -> bool:
        """Whether the file needs no migration."""
        with _with_plain_errors(self.path):
            return self._retry_while_busy(self._checked_version) == schema.VERSION

    def _checked_version(self) -> int:
        if _pragma(self._db, "application_id") != schema.APPLICATION_ID:
            raise _not_a_campaign(self.path)
        if (version := _pragma(self._db, "user_version")) > schema.VERSION:
            raise InputError(f"{self.path} was made by a newer frugalfit (schema {version}). Upgrade to open it.")
        if version < 1:
            raise damaged(self.path, "it has no version")
        # SQLite would fill a last page that is cut short with zeros, and read on.
        if (lost := _pragma(self._db, "page_count") * _pragma(self._db, "page_size") - self.path.stat().st_size) > 0:
            raise damaged(self.path, f"its last {lost:,} bytes are missing")
        return version

    def _retry_while_busy(self, step: Callable[[], Any]) -> Any:
        """Run `step`, and try again while another command holds the lock, for up to `patience` seconds."""
        started, announced = time.monotonic(), False
        while True:
            try:
                return step()
            except sqlite3.OperationalError as error:
                if not is_busy(error) or time.monotonic() - started > self.patience:
                    raise
            self.on_wait()
            if not announced and time.monotonic() - started > _QUIET_SECONDS:
                announced = True
                Notice("waiting", f"Waiting for another command to finish with {self.path}. Ctrl-C gives up.").issue()


@contextmanager
def transaction(path: Path, *, write: bool) -> Iterator[sqlite3.Connection]:
    with closing(Database(path)) as database, database.transaction(write=write) as db:
        yield db


def cached(db: sqlite3.Connection, key: str) -> bytes | None:
    found = db.execute("SELECT content FROM cache WHERE key = ?", (key,)).fetchall()
    return found[0][0] if found else None


def refuse_existing(path: Path) -> None:
    from frugalfit.arguments import check_folder_of  # That loads SciPy, which reading a campaign can do without.

    if os.path.lexists(path):
        raise InputError(f"{path} already exists, and init never overwrites. Choose another name.")
    check_folder_of(path)


@contextmanager
def new_database(path: Path) -> Iterator[sqlite3.Connection]:
    """Yield a connection to a new campaign file. It is written under a hidden name, and renamed once it is complete."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with _with_plain_errors(path), closing(sqlite3.connect(draft.absolute())) as db:
            _make_durable(db)
            schema.create(db)
            yield db
            db.commit()
        refuse_existing(path)
        path.touch(exist_ok=False)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def check_integrity(path: Path) -> None:
    """Refuse a file whose orders or labels no longer agree with their indexes. The pool's bulk is not read."""
    with transaction(path, write=False) as db:
        for table in ("settings", "orders", "rows", "barred", "labels", "as_run"):
            if _pragma(db, f"integrity_check({table})") != "ok":
                raise damaged(path, f"its table of {table} is broken")


def is_busy(error: sqlite3.Error) -> bool:
    return _code(error) == sqlite3.SQLITE_BUSY


def damaged(path: Path, how: object) -> InputError:
    return InputError(f"{path} is damaged ({how}). Restore it from a copy.")


def _make_durable(db: sqlite3.Connection) -> None:
    """Make each commit survive a power cut.

    EXTRA flushes the folder as well as the file. On macOS a plain fsync stops at the drive's cache, and fullfsync does not.
    """
    db.execute("PRAGMA synchronous = EXTRA")
    db.execute("PRAGMA fullfsync = ON")


def _pragma(db: sqlite3.Connection, name: str) -> Any:
    return db.execute(f"PRAGMA {name}").fetchall()[0][0]


def _code(error: sqlite3.Error) -> int:
    """Return SQLite's primary result code. Python's own errors, as for text that is not UTF-8, count as corruption."""
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF


@contextmanager
def _with_plain_errors(path: Path) -> Iterator[None]:
    """Turn SQLite's errors into ones that name the file and the remedy. A mistake in our own SQL passes unchanged."""
    try:
        yield
    except sqlite3.ProgrammingError:
        raise
    except sqlite3.DatabaseError as error:
        if _code(error) == sqlite3.SQLITE_NOTADB:
            raise _not_a_campaign(path) from None
        if _code(error) == sqlite3.SQLITE_CORRUPT:
            raise damaged(path, error) from error
        raise OSError(f"Could not use {path}: {error}. Nothing was changed.") from error


def _not_a_campaign(path: Path) -> InputError:
    return InputError(f"{path} is not a frugalfit campaign. Name the file that {command('create')} made.")
