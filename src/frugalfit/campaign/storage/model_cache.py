"""The last model that was slow to fit, stored so that status, report, predict and total share one fit."""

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
"""A fit to fewer takes about a second, which is not worth a change to the file."""


def key_of(ledger: Ledger, pool_key: str) -> str:
    """All that the model depends on."""
    rows = [(row.position, row.choice, row.is_open, row.order, len(row.history)) for row in ledger.rows.values()]
    state = repr((pool_key, ledger.settings, rows, ledger.barred.tolist()))
    return f"model {hashlib.sha256(state.encode()).hexdigest()}"


def store(path: Path, key: str, model: Model) -> None:
    """Only if that can be done at once: a file that is busy, read-only or of an older version is left as it is."""
    # The prices, and a goal's values, are as long as the pool, which has them anyway.
    record = to_record(replace(model, sample=replace(model.sample, prices=None, goal=None)))
    content = zlib.compress(json.dumps(record).encode(), 1)
    with suppress(OSError, InputError), closing(Database(path, patience=0)) as database:
        if database.is_current():
            with database.transaction(write=True) as db:
                db.execute("DELETE FROM cache WHERE key LIKE 'model %'")
                db.execute("INSERT INTO cache VALUES (?, ?)", (key, content))


def unpack(content: bytes, profile: PoolProfile, prices: Prices | None) -> Model:
    model = from_record(json.loads(zlib.decompress(content)), Model)
    options = replace(model.options, features=profile.features)
    return replace(
        model, options=options, sample=anchored(replace(model.sample, options=options, prices=prices), profile)
    )
