"""The last fitted model, stored so that status, report, predict and total share one fit."""

import hashlib
import json
import zlib
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from frugalfit.api.model import Model
from frugalfit.campaign.storage.database import Database
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.errors import InputError
from frugalfit.geometry import PoolProfile
from frugalfit.records import from_record, to_record
from frugalfit.sampling.prices import Prices
from frugalfit.sampling.profiles import anchored

LEAST_LABELS = 500
"""A command that only reads stores its model from this many labels on, counting those of all targets and related studies.

A smaller fit takes about a second at most, which is not worth changing the file for.
"""


def is_slow_to_fit(model: Model, ledger: Ledger) -> bool:
    return (len(model.values) + len(ledger.related.rows)) * len(model.targets) >= LEAST_LABELS


def key_of(ledger: Ledger, pool_key: str) -> str:
    """Hash all that the model depends on, so that any change to the campaign gives another key."""
    rows = [(row.position, row.choice, row.is_open, row.order, len(row.history)) for row in ledger.rows.values()]
    related = [len(row.history) for row in ledger.related.rows.values()]
    state = repr((pool_key, ledger.settings, rows, related, ledger.barred.tolist()))
    return f"model {hashlib.sha256(state.encode()).hexdigest()}"


def store(path: Path, key: str, model: Model) -> None:
    """Replace the stored model, if that can be done at once. A file that is busy, read-only or older is left as it is."""
    if not model.converged:  # Only fitting warns of that, and every command should.
        return
    # The prices and the goal are left out. They have a value for every row, and can be read from the pool again.
    record = to_record(replace(model, sample=replace(model.sample, prices=None, goal=None)))
    content = zlib.compress(json.dumps(record).encode(), 1)
    with suppress(OSError, InputError), closing(Database(path, patience=0)) as database:
        if database.is_current():
            with database.transaction(write=True) as db:
                db.execute("DELETE FROM cache WHERE key LIKE 'model %'")
                db.execute("INSERT INTO cache VALUES (?, ?)", (key, content))


def unpack(content: bytes, profile: PoolProfile, prices: Prices | None) -> Model:
    """Rebuild a stored model, and give it back the pool's profile and prices, which were not stored with it."""
    model = from_record(json.loads(zlib.decompress(content)), Model)
    options = replace(model.options, features=profile.features)
    return replace(
        model, options=options, sample=anchored(replace(model.sample, options=options, prices=prices), profile)
    )
