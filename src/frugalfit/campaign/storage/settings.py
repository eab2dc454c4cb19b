"""A campaign's options and random state."""

import json
import sqlite3
from dataclasses import asdict, dataclass
from typing import Any

from frugalfit.arguments import check_count, check_p
from frugalfit.errors import InputError
from frugalfit.features import Polynomial
from frugalfit.losses import as_link
from frugalfit.pool.encoding import Kind
from frugalfit.records import Record


@dataclass(frozen=True)
class Settings:
    id_column: str
    numbered: bool
    """Whether the IDs are row numbers that the campaign made up."""
    targets: list[str]
    kinds: dict[str, Kind]
    size: int
    p: float
    link: str
    degree: int
    seed: int
    """With an order's number, this is the whole random state of that order."""
    reference: Record | None
    """Where a pool too large to copy lives, and its fingerprint."""
    created_by: str

    def __post_init__(self) -> None:
        if not isinstance(self.link, str):
            raise InputError("A campaign stores its link by name. Pass a name such as 'sigmoid:0:100'.")
        as_link(self.link)
        object.__setattr__(self, "p", check_p(self.p))
        object.__setattr__(self, "degree", check_count("degree", self.degree))

    @property
    def features(self) -> Any:
        return Polynomial(self.degree) if self.degree > 1 else None

    def target_named(self, name: str | None) -> str:
        if name in self.targets or (name is None and len(self.targets) == 1):
            return name or self.targets[0]
        raise InputError(f"Say which target with --target: one of {', '.join(map(repr, self.targets))}.")

    def write(self, db: sqlite3.Connection) -> None:
        db.executemany("REPLACE INTO settings VALUES (?, ?)", ((k, json.dumps(v)) for k, v in asdict(self).items()))

    @classmethod
    def read(cls, db: sqlite3.Connection) -> "Settings":
        return cls(**{name: json.loads(text) for name, text in db.execute("SELECT name, json FROM settings")})
