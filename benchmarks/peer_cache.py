"""A slow peer's runs, kept between rebuilds in a file outside the repository."""

import hashlib
import json
import os
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path


class PeerCache:
    """{the peer's version: {a digest of the work: runs}}. Where the peer is not installed, it reads the version last added."""

    def __init__(self, package):
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self.path = home / "frugalfit-benchmarks" / f"{package}.json"
        self._stored = json.loads(self.path.read_text()) if self.path.exists() else {}
        try:
            self.version = version(package)
        except PackageNotFoundError:
            self.version = next(reversed(self._stored), None)

    def runs(self, work):
        return self._stored.get(self.version, {}).get(_digest(work), [])

    def add(self, work, run):
        self._stored.setdefault(self.version, {}).setdefault(_digest(work), []).append(run)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path.with_suffix(".tmp")
        draft.write_text(json.dumps(self._stored))
        draft.replace(self.path)


def _digest(work):
    return hashlib.sha256(work.encode()).hexdigest()
