"""A referenced pool's survey, stored so that later commands need no pass. It can always be made again."""

import io
import json
import sqlite3
from typing import Any

import numpy as np
from scipy import sparse

from frugalfit import __version__
from frugalfit.campaign.storage.settings import Settings
from frugalfit.features.choice import features_from_record
from frugalfit.pool import Pool
from frugalfit.scores import Basis, Candidates, Survey

# SQLite holds at most 1 GB in a value.
_MAX_BYTES = 900 * 10**6
_BASIS_ARRAYS = ("shift", "matrix", "offset", "mean", "spread")


def read(db: sqlite3.Connection, settings: Settings) -> bytes | None:
    found = db.execute("SELECT content FROM cache WHERE key = ?", (_key(settings),)).fetchone()
    return found and found[0]


def write(db: sqlite3.Connection, settings: Settings, survey: Survey) -> None:
    basis, kept = survey.basis, survey.kept
    assert kept is not None
    facts = {"features": basis.features and basis.features.to_record(), "condition": basis.condition}
    arrays: dict[str, Any] = {name: getattr(basis, name) for name in _BASIS_ARRAYS}
    arrays |= {"positions": kept.positions, "counts": kept.counts}
    if sparse.issparse(kept.rows):
        arrays |= {"data": kept.rows.data, "indices": kept.rows.indices, "indptr": kept.rows.indptr}
    else:
        arrays["rows"] = kept.rows
    buffer = io.BytesIO()
    np.savez(buffer, facts=json.dumps(facts | {"seed": survey.seed, "size": kept.size}), **arrays)
    db.execute("DELETE FROM cache")
    if buffer.tell() <= _MAX_BYTES:
        db.execute("INSERT INTO cache VALUES (?, ?)", (_key(settings), buffer.getbuffer()))


def unpack(content: bytes, pool: Pool) -> Survey:
    arrays = dict(np.load(io.BytesIO(content)))
    facts, positions = json.loads(str(arrays["facts"])), arrays["positions"]
    features = features_from_record(facts["features"], None)
    basis = Basis(features, condition=facts["condition"], **{name: arrays[name] for name in _BASIS_ARRAYS})
    if (rows := arrays.get("rows")) is None:
        rows = sparse.csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), (len(positions), pool.shape[1]))
    survey = Survey(pool, True, features, facts["seed"])
    survey.basis = basis
    survey.kept = Candidates(basis, facts["seed"], facts["size"], positions, rows, arrays["counts"])
    return survey


def _key(settings: Settings) -> str:
    return f"survey 2 {__version__} degree {settings.degree}"
