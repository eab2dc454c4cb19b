"""A run's claim on rows: a lock that the system drops when the process ends, however it ends.

It is SQLite's lock on an empty file beside the campaign. Unlike flock, that is not inherited by a forked worker.
"""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from frugalfit.campaign.storage.database import is_busy


@contextmanager
def live_claim(campaign: Path) -> Iterator[str]:
    """Yield a new claim's name, and hold its lock until the block ends."""
    claim = secrets.token_hex(8)
    try:
        with closing(_locked(_lock_path(campaign, claim))):
            yield claim
    finally:
        _remove(campaign, claim)


def is_live(campaign: Path, claim: str) -> bool:
    """Whether the run that made a claim is still going. The lock file of one that has ended is removed."""
    if (path := _lock_path(campaign, claim)).exists():
        try:
            with closing(sqlite3.connect(path, timeout=0)) as probe:
                probe.execute("PRAGMA schema_version").fetchall()
        except sqlite3.Error as error:
            if is_busy(error):
                return True
        _remove(campaign, claim)
    return False


def _locked(path: Path) -> sqlite3.Connection:
    try:
        lock = sqlite3.connect(path, isolation_level=None)
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE;")
    except sqlite3.Error as error:
        raise OSError(f"Could not make a lock in {path.parent}: {error}. Is it full, or read-only?") from error
    return lock


def _lock_path(campaign: Path, claim: str) -> Path:
    real = campaign.resolve()
    return real.with_name(f".{real.name}.{int(claim, 16):x}.lock")


def _remove(campaign: Path, claim: str) -> None:
    with suppress(OSError):
        _lock_path(campaign, claim).unlink()
