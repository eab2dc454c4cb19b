"""A scikit-learn transformer as the features."""

from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import sparse

from frugalfit.arrays import Block, Floats, dense
from frugalfit.errors import InputError
from frugalfit.features.base import FeatureMap
from frugalfit.limits import check_width
from frugalfit.pool.base import Pool
from frugalfit.pool.encoding import Encoding
from frugalfit.pool.missing import Placeholders, placeholders_of, restored
from frugalfit.pool.tiles import report_non_finite
from frugalfit.records import Record, from_record, to_record

# A transformer needs its rows in memory, so a larger pool is fitted on evenly spaced rows with this many values.
_FIT_VALUES = 2**24
# A saved model keeps this many rows with their features, to check the transformer that is passed on loading.
_PROBE_ROWS = 8


def is_transformer(features: Any) -> bool:
    """Whether `features` has the methods of a scikit-learn transformer."""
    return hasattr(features, "fit") and hasattr(features, "transform")


class Transformed(FeatureMap):
    """A fitted transformer, with a few rows of the pool by which a saved model can recognise it again."""

    kind = "transformer"

    def __init__(
        self,
        transformer: Any,
        probes: Floats,
        columns: list[str],
        table: Encoding | None,
        placeholders: Placeholders | None = None,
    ) -> None:
        """With `table`, the transformer takes a frame of that table's columns, and not an array of features.

        With `placeholders`, it takes empty cells, and sees the cells that hold those values as empty.
        """
        self.placeholders = placeholders
        self.transformer, self.probes, self.columns, self.table = transformer, probes, columns, table
        self.width = self.transform(probes).shape[1]
        check_width(self.width, "The transformer's output", "Ask it for fewer features.")
        try:
            self.names = [str(name) for name in transformer.get_feature_names_out(None if table else columns)]
        except (AttributeError, ValueError):
            self.names = [f"feature{j}" for j in range(self.width)]

    @classmethod
    def fit(cls, transformer: Any, pool: Pool) -> "Transformed":
        """Fit a clone of the transformer on the pool, or on evenly spaced rows of a large one."""
        from sklearn.base import clone

        rows = pool.spaced_rows(_FIT_VALUES // pool.shape[1])
        if not np.isfinite(rows.sum()):
            report_non_finite(pool)
        probes = dense(pool.spaced_rows(_PROBE_ROWS))
        table = pool.encoding if _picks_by_name(transformer) else None
        if placeholders := placeholders_of(pool):
            with_gaps = placeholders.restore(rows)
            with suppress(KeyError, ValueError):  # If empty cells are not the cause, the next fit reports it.
                fitted = clone(transformer).fit(_as_input(with_gaps, table))
                if taken := placeholders.taken_by(lambda block: fitted.transform(_as_input(block, table)), rows):
                    return cls(fitted, probes, pool.column_names(), table, taken)
                if with_gaps is rows:
                    return cls(fitted, probes, pool.column_names(), table)
        try:
            fitted = clone(transformer).fit(_as_input(rows, table))
        except (KeyError, ValueError) as error:
            remedy = "Check its settings against X's columns; to pick them by name, pass X as a data frame."
            raise InputError(f"features could not be fitted on X ({error}). {remedy}") from error
        return cls(fitted, probes, pool.column_names(), table)

    def transform(self, block: Block) -> Block:
        rows = restored(block.astype(np.float64), self.placeholders)
        features = self.transformer.transform(_as_input(rows, self.table))
        return sparse.csr_array(features) if sparse.issparse(features) else np.asarray(features)

    def to_record(self) -> Record:
        return {
            "name": type(self.transformer).__name__,
            "columns": self.columns,
            "table": self.table and to_record(self.table),
            "placeholders": self.placeholders and to_record(self.placeholders),
            "probes": self.probes.tolist(),
            "values": dense(self.transform(self.probes)).tolist(),
        }

    @classmethod
    def from_record(cls, record: Record, supplied: Record) -> "Transformed":
        """Rebuild the map around the user's own fitted transformer, which must reproduce the stored features."""
        transformer = supplied.get("features")
        remedy = "Pass the fitted one as features=: it is the `transformer` attribute of what you saved."
        if transformer is None:
            raise InputError(f"The file needs its {record['name']}, which JSON cannot hold. {remedy}")
        probes, expected = np.array(record["probes"]), np.array(record["values"])
        try:
            table = record["table"] and from_record(record["table"], Encoding)
            placeholders = from_record(record.get("placeholders"), Placeholders | None)
            features = cls(transformer, probes, record["columns"], table, placeholders)
        except (AttributeError, ValueError) as error:
            raise InputError(f"features cannot transform the stored rows ({error}). {remedy}") from error
        found = dense(features.transform(probes))
        if found.shape != expected.shape or not np.allclose(found, expected, atol=1e-8 * np.abs(expected).max()):
            raise InputError(f"features gives other values than the {record['name']} that was saved. {remedy}")
        return features


def _picks_by_name(transformer: Any) -> bool:
    """Whether it is, or holds, a `ColumnTransformer` that names its columns or finds them by type or pattern."""
    from sklearn.compose import ColumnTransformer

    parts = [transformer, *getattr(transformer, "get_params", dict)().values()]
    picks = [pick for part in parts if isinstance(part, ColumnTransformer) for *_, pick in part.transformers]
    keys = [key for pick in picks for key in ([pick.start, pick.stop] if isinstance(pick, slice) else np.ravel(pick))]
    return any(isinstance(key, str) or type(key).__name__ == "make_column_selector" for key in keys)


def _as_input(block: Block, table: Encoding | None) -> Any:
    """Return a block as the transformer takes it: as it is, or as a frame with the table's own columns."""
    if table is None:
        return block
    # make_column_selector needs pandas, which frugalfit itself does not.
    return import_module("pandas" if find_spec("pandas") else "polars").DataFrame(table.decode(block))
