"""The pool's profile, stored so that later commands need no pass over the pool. It can always be made again."""

import io
import json
import sqlite3
from typing import Any

import numpy as np
from scipy import sparse

from frugalfit.arrays import Block
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.features import FeatureMap
from frugalfit.geometry import Basis, Coreset, PoolProfile
from frugalfit.geometry.wide import WideProfile
from frugalfit.pool import Pool
from frugalfit.records import from_record, to_record
from frugalfit.version import __version__

# SQLite holds at most 1 GB in a value.
_MAX_BYTES = 900 * 10**6
_BASIS_ARRAYS = ("shift", "matrix", "offset", "mean", "spread")


def key_of(ledger: Ledger) -> str:
    """Name all that the profile depends on and that can change.

    Counting the rows and the settings as run is enough, since both are only ever added to.
    """
    settings, [(amendments,)] = ledger.settings, ledger.db.execute("SELECT count(*) FROM as_run").fetchall()
    return f"profile {__version__} degree {settings.degree} rows {settings.size} as run {amendments}"


def write(db: sqlite3.Connection, key: str, profile: PoolProfile, *, with_rows: bool) -> None:
    """Store the parts of the profile that have been computed so far, in place of all that was cached.

    `with_rows` also stores the rows that the profile sampled, which is worth the space only for a referenced pool.
    """
    facts: dict[str, Any] = {
        "features": profile.features and to_record(profile.features, FeatureMap),
        "seed": profile.seed,
    }
    arrays: dict[str, Any] = {}
    if basis := vars(profile).get("basis"):
        facts["condition"] = basis.condition
        arrays |= {name: getattr(basis, name) for name in _BASIS_ARRAYS}
    if kept := profile.kept:
        facts["size"] = kept.size
        arrays |= {"positions": kept.positions, "counts": kept.counts, "ranges": kept.ranges}
        arrays |= _packed("kept", kept.rows) if with_rows else {}
    if wide := vars(profile).get("wide"):
        facts["has_many_columns"] = wide.has_many_columns
        arrays |= _packed("sampled", wide.rows) if with_rows else {}
    buffer = io.BytesIO()
    np.savez(buffer, facts=json.dumps(facts), **arrays)
    db.execute("DELETE FROM cache")
    if buffer.tell() <= _MAX_BYTES:
        db.execute("INSERT INTO cache VALUES (?, ?)", (key, buffer.getbuffer()))


def unpack(content: bytes, pool: Pool) -> PoolProfile:
    """Rebuild a stored profile. Sampled rows that were not stored are read from the pool."""
    arrays = dict(np.load(io.BytesIO(content)))
    facts = json.loads(str(arrays["facts"]))
    profile = PoolProfile(pool, True, facts["features"] and from_record(facts["features"], FeatureMap), facts["seed"])
    if "matrix" in arrays:
        profile.basis = Basis(
            profile.features, condition=facts["condition"], **{name: arrays[name] for name in _BASIS_ARRAYS}
        )
    if (positions := arrays.get("positions")) is not None:
        rows = _unpacked("kept", arrays, pool)
        rows = pool.take(positions) if rows is None else rows
        profile.kept = Coreset(
            profile.basis, profile.seed, facts["size"], positions, rows, arrays["counts"], arrays["ranges"]
        )
    if "has_many_columns" in facts:
        profile.wide = WideProfile(pool, profile.seed, _unpacked("sampled", arrays, pool))
        profile.wide.has_many_columns, profile.wide.is_checked = facts["has_many_columns"], True
    return profile


def _packed(name: str, rows: Block) -> dict[str, Any]:
    """Name the arrays under which rows are saved. Sparse rows take the three arrays of their CSR form."""
    if sparse.issparse(rows):
        return {f"{name} data": rows.data, f"{name} indices": rows.indices, f"{name} indptr": rows.indptr}
    return {name: rows}


def _unpacked(name: str, arrays: dict[str, Any], pool: Pool) -> Block | None:
    if (indptr := arrays.get(f"{name} indptr")) is None:
        return arrays.get(name)
    return sparse.csr_array(
        (arrays[f"{name} data"], arrays[f"{name} indices"], indptr), (len(indptr) - 1, pool.shape[1])
    )
