"""A run's claim on rows. It is a lock that the system drops when the process ends, however it ends."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout


@contextmanager
def live_claim(campaign: Path) -> Iterator[str]:
    claim = secrets.token_hex(8)
    try:
        with FileLock(_lock_path(campaign, claim)):
            yield claim
    finally:
        _remove(campaign, claim)


def is_live(campaign: Path, claim: str) -> bool:
    try:
        with FileLock(_lock_path(campaign, claim), blocking=False):
            pass
    except Timeout:
        return True
    _remove(campaign, claim)
    return False


def _lock_path(campaign: Path, claim: str) -> Path:
    real = campaign.resolve()
    return real.with_name(f".{real.name}.{int(claim, 16):x}.lock")


def _remove(campaign: Path, claim: str) -> None:
    with suppress(OSError):
        _lock_path(campaign, claim).unlink()
