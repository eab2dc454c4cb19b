"""A scikit-learn transformer as the features."""

from typing import Any

import numpy as np
from scipy import sparse

from frugalfit.arrays import Block, Floats, dense
from frugalfit.errors import InputError
from frugalfit.features.base import FeatureMap
from frugalfit.limits import check_width
from frugalfit.pool.base import Pool
from frugalfit.pool.tiles import report_non_finite
from frugalfit.records import Record

# A transformer needs its rows in memory, so a larger pool is fitted on evenly spaced rows with this many values.
_FIT_VALUES = 2**24
_PROBE_ROWS = 8


class Transformed(FeatureMap):
    """A fitted transformer, with a few rows of the pool by which a saved model can recognise it again."""

    def __init__(self, transformer: Any, probes: Floats, columns: list[str]) -> None:
        self.transformer, self.probes, self.columns = transformer, probes, columns
        self.width = self.transform(probes).shape[1]
        check_width(self.width, "The transformer's output", "Ask it for fewer features.")
        try:
            self.names = [str(name) for name in transformer.get_feature_names_out(columns)]
        except (AttributeError, ValueError):
            self.names = [f"feature{j}" for j in range(self.width)]

    @classmethod
    def fit(cls, transformer: Any, pool: Pool) -> "Transformed":
        from sklearn.base import clone

        rows = _spaced_rows(pool, _FIT_VALUES // pool.shape[1])
        if not np.isfinite(rows.sum()):
            report_non_finite(pool)
        return cls(clone(transformer).fit(rows), dense(_spaced_rows(pool, _PROBE_ROWS)), pool.column_names())

    def transform(self, block: Block) -> Block:
        features = self.transformer.transform(block.astype(np.float64))
        return sparse.csr_array(features) if sparse.issparse(features) else np.asarray(features)

    def to_record(self) -> Record:
        return {
            "kind": "transformer",
            "name": type(self.transformer).__name__,
            "columns": self.columns,
            "probes": self.probes.tolist(),
            "values": dense(self.transform(self.probes)).tolist(),
        }

    @classmethod
    def from_record(cls, record: Record, transformer: Any) -> "Transformed":
        remedy = "Pass the fitted one as features=: it is the `transformer` attribute of what you saved."
        if transformer is None:
            raise InputError(f"The file needs its {record['name']}, which JSON cannot hold. {remedy}")
        probes, expected = np.array(record["probes"]), np.array(record["values"])
        try:
            features = cls(transformer, probes, record["columns"])
        except (AttributeError, ValueError) as error:
            raise InputError(f"features cannot transform the stored rows ({error}). {remedy}") from error
        found = dense(features.transform(probes))
        if found.shape != expected.shape or not np.allclose(found, expected, atol=1e-8 * np.abs(expected).max()):
            raise InputError(f"features gives other values than the {record['name']} that was saved. {remedy}")
        return features


def _spaced_rows(pool: Pool, count: int) -> Block:
    return pool.take(np.linspace(0, len(pool) - 1, min(count, len(pool))).astype(np.intp))
