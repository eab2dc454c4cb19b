"""The pool's survey, stored so that later commands need no pass over the pool. It can always be made again."""

import io
import json
import sqlite3
from typing import Any

import numpy as np
from scipy import sparse

from frugalfit import __version__
from frugalfit.arrays import Block
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.features.choice import features_from_record
from frugalfit.pool import Pool
from frugalfit.scores import Basis, Candidates, Survey
from frugalfit.scores.wide import WideSurvey

# SQLite holds at most 1 GB in a value.
_MAX_BYTES = 900 * 10**6


def key_of(ledger: Ledger) -> str:
    """All that the survey depends on and that can change. Rows and settings as run are only ever added."""
    settings, [(amendments,)] = ledger.settings, ledger.db.execute("SELECT count(*) FROM as_run").fetchall()
    return f"survey {__version__} degree {settings.degree} rows {settings.size} as run {amendments}"


def write(db: sqlite3.Connection, key: str, survey: Survey, *, with_rows: bool) -> None:
    """Whatever the survey has found so far. The candidates' rows are worth their space only if the pool is far away."""
    facts: dict[str, Any] = {"features": survey.features and survey.features.to_record(), "seed": survey.seed}
    arrays: dict[str, Any] = {}
    if basis := vars(survey).get("basis"):
        facts["condition"] = basis.condition
        arrays |= {"shift": basis.shift, "matrix": basis.matrix, "offset": basis.offset}
        arrays |= {"mean": basis.mean, "spread": basis.spread}
    if kept := survey.kept:
        facts["size"] = kept.size
        arrays |= {"positions": kept.positions, "counts": kept.counts}
        arrays |= _packed("kept", kept.rows) if with_rows else {}
    if wide := vars(survey).get("wide"):
        facts["has_many_columns"] = wide.has_many_columns
        arrays |= _packed("sampled", wide.rows) if with_rows else {}
    buffer = io.BytesIO()
    np.savez(buffer, facts=json.dumps(facts), **arrays)
    db.execute("DELETE FROM cache")
    if buffer.tell() <= _MAX_BYTES:
        db.execute("INSERT INTO cache VALUES (?, ?)", (key, buffer.getbuffer()))


def unpack(content: bytes, pool: Pool) -> Survey:
    arrays = dict(np.load(io.BytesIO(content)))
    facts = json.loads(str(arrays["facts"]))
    survey = Survey(pool, True, features_from_record(facts["features"], None), facts["seed"])
    if "matrix" in arrays:
        survey.basis = Basis(
            features=survey.features,
            shift=arrays["shift"],
            matrix=arrays["matrix"],
            offset=arrays["offset"],
            condition=facts["condition"],
            mean=arrays["mean"],
            spread=arrays["spread"],
        )
    if (positions := arrays.get("positions")) is not None:
        rows = _unpacked("kept", arrays, pool)
        rows = pool.take(positions) if rows is None else rows
        survey.kept = Candidates(survey.basis, survey.seed, facts["size"], positions, rows, arrays["counts"])
    if "has_many_columns" in facts:
        survey.wide = WideSurvey(pool, survey.seed, _unpacked("sampled", arrays, pool))
        survey.wide.has_many_columns = facts["has_many_columns"]
    return survey


def _packed(name: str, rows: Block) -> dict[str, Any]:
    if sparse.issparse(rows):
        return {f"{name} data": rows.data, f"{name} indices": rows.indices, f"{name} indptr": rows.indptr}
    return {name: rows}


def _unpacked(name: str, arrays: dict[str, Any], pool: Pool) -> Block | None:
    if (indptr := arrays.get(f"{name} indptr")) is None:
        return arrays.get(name)
    return sparse.csr_array(
        (arrays[f"{name} data"], arrays[f"{name} indices"], indptr), (len(indptr) - 1, pool.shape[1])
    )
