"""The rows chosen for labelling."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from frugalfit.arguments import check_positions
from frugalfit.arrays import NO_ROWS, Floats, Mask, Positions, frozen
from frugalfit.errors import InputError
from frugalfit.pool.encoding import Encoding
from frugalfit.records import PathLike, Record, load_record, save_record
from frugalfit.sampling.options import Options
from frugalfit.sampling.prices import Prices


class Batch(NamedTuple):
    method: str
    size: int
    budget: int
    """In labels. Its share of the weights is in proportion to this."""


@dataclass(frozen=True)
class Origin:
    """Enough of the pool to know it again, and to survey it in the same way."""

    shape: tuple[int, int]
    fingerprint: str
    """Of the sample's own rows, since they are what the labels belong to."""
    encoding: Encoding | None
    seed: int
    """Fixes the survey's candidates, and every other random choice that a fit makes."""

    def to_record(self) -> Record:
        columns = self.encoding and self.encoding.to_record()
        return {"shape": self.shape, "fingerprint": self.fingerprint, "columns": columns, "seed": self.seed}

    @classmethod
    def from_record(cls, record: Record) -> "Origin":
        encoding = record["columns"] and Encoding.from_record(record["columns"])
        return cls(tuple(record["shape"]), record["fingerprint"], encoding, record["seed"])


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows to label, with their loss weights. Immutable. Make one with `select` or `Sample.given`.

    Attributes:
        indices: Distinct row positions, in the order asked.
        weights: The weight of each row's loss.
        drawn: Whether each row was chosen here, as opposed to given.
        excluded: Positions that are never to be asked for.
    """

    indices: Positions
    weights: Floats
    variances: Floats
    drawn: Mask
    batches: tuple[Batch, ...] = ()
    excluded: Positions = field(default_factory=lambda: NO_ROWS)
    options: Options = field(default_factory=Options)
    origin: Origin | None = None
    penalty: tuple[Positions, Floats] | None = None
    prices: Prices | None = None

    def __post_init__(self) -> None:
        arrays = {"indices": np.intp, "weights": float, "variances": float, "drawn": bool, "excluded": np.intp}
        for name, dtype in arrays.items():
            object.__setattr__(self, name, frozen(getattr(self, name), dtype))
        if any(values.shape != self.indices.shape for values in (self.weights, self.variances, self.drawn)):
            raise ValueError("a sample needs one weight for each row")

    @classmethod
    def given(cls, indices: ArrayLike) -> "Sample":
        """Rows that were labelled beforehand, chosen in any way. Pass the result to `select` or `learn` as `after`."""
        rows = check_positions("indices", indices)
        values, counts = np.unique(rows, return_counts=True)
        if np.any(counts > 1):
            raise InputError(
                f"indices holds row {values[counts.argmax()]} twice. Give each row once, with its mean label."
            )
        return cls(rows, np.ones(len(rows)), np.zeros(len(rows)), np.zeros(len(rows), bool))

    @property
    def new(self) -> Positions:
        """The last batch's positions."""
        return self.indices[len(self) - self.batches[-1].size :] if self.batches else self.indices

    @property
    def transformer(self) -> Any:
        """The fitted copy of the transformer that was passed as `features`, if any. `load` needs it again."""
        return getattr(self.options.features, "transformer", None)

    def __len__(self) -> int:
        return len(self.indices)

    def __repr__(self) -> str:
        given = f", {np.sum(~self.drawn)} given" if not self.drawn.all() else ""
        return f"Sample({len(self)} rows{given}, method={self.options.method.name!r}, {self.options.loss_argument})"

    def save(self, path: PathLike) -> None:
        """Write JSON. A file that is already there is replaced only once the new one is complete."""
        save_record(path, "sample", self.to_record())

    @classmethod
    def load(cls, path: PathLike, *, features: Any = None) -> "Sample":
        """Read what `save` wrote. If the sample used a transformer, pass its `transformer` as `features`."""
        return load_record(path, "sample", lambda record: cls.from_record(record, features))

    def to_record(self) -> Record:
        return {
            "indices": self.indices.tolist(),
            "weights": self.weights.tolist(),
            "variances": self.variances.tolist(),
            "drawn": self.drawn.tolist(),
            "batches": [{"method": batch.method, "size": batch.size, "budget": batch.budget} for batch in self.batches],
            "excluded": self.excluded.tolist(),
            "options": self.options.to_record(),
            "origin": self.origin and self.origin.to_record(),
            "prices": self.prices and self.prices.to_record(),
            "penalty": self.penalty and [part.tolist() for part in self.penalty],
        }

    @classmethod
    def from_record(cls, record: Record, transformer: Any = None) -> "Sample":
        penalty = record["penalty"]
        return cls(
            indices=record["indices"],
            weights=record["weights"],
            variances=record["variances"],
            drawn=record["drawn"],
            batches=tuple(Batch(batch["method"], batch["size"], batch["budget"]) for batch in record["batches"]),
            excluded=record["excluded"],
            options=Options.from_record(record["options"], transformer),
            origin=record["origin"] and Origin.from_record(record["origin"]),
            prices=record["prices"] and Prices.from_record(record["prices"]),
            penalty=penalty and (np.array(penalty[0], np.intp), np.array(penalty[1])),
        )
