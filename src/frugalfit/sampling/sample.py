"""The rows chosen for labelling."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from frugalfit.arguments import check_positions
from frugalfit.arrays import NO_ROWS, Floats, Mask, Positions, frozen
from frugalfit.errors import InputError
from frugalfit.pool import Pool, as_pool
from frugalfit.pool.encoding import Encoding
from frugalfit.records import PathLike, Record, load_record, save_record
from frugalfit.sampling.options import Options
from frugalfit.scores import Survey
from frugalfit.scores.survey import fingerprint

_ARRAYS = {"indices": np.intp, "weights": float, "variances": float, "drawn": bool, "excluded": np.intp}


@dataclass(frozen=True)
class Origin:
    """Enough of the pool to know it again."""

    shape: tuple[int, int]
    fingerprint: str
    """Of the sample's own rows, since they are what the labels belong to."""
    encoding: Encoding | None

    @classmethod
    def of(cls, survey: Survey, indices: Positions) -> "Origin":
        return cls(survey.pool.shape, fingerprint(survey.rows(indices)), survey.pool.encoding)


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
    last_batch: int = 0
    spent: int = 0
    """The budgets of all batches. Each batch's share of the weights is in proportion to its own."""
    sequential: bool = False
    """Whether the drawn rows form one design of a sequential method, which a later batch continues."""
    excluded: Positions = field(default_factory=lambda: NO_ROWS)
    options: Options = field(default_factory=Options)
    seed: int | None = None
    """Fixes the survey's candidates, and every other random choice that a fit makes."""
    origin: Origin | None = None
    penalty: tuple[Positions, Floats] | None = None
    survey: Survey | None = None
    """Kept in memory only, to spare later batches and fits their passes over the pool."""

    def __post_init__(self) -> None:
        for name, dtype in _ARRAYS.items():
            object.__setattr__(self, name, frozen(getattr(self, name), dtype))
        if any(getattr(self, name).shape != self.indices.shape for name in ("weights", "variances", "drawn")):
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
        return cls(rows, np.ones(len(rows)), np.zeros(len(rows)), np.zeros(len(rows), bool), last_batch=len(rows))

    @property
    def new(self) -> Positions:
        """The last batch's positions."""
        return self.indices[len(self) - self.last_batch :]

    @property
    def transformer(self) -> Any:
        """The fitted copy of the transformer that was passed as `features`, if any. `load` needs it again."""
        return getattr(self.options.features, "transformer", None)

    def __len__(self) -> int:
        return len(self.indices)

    def __repr__(self) -> str:
        given = f", {np.sum(~self.drawn)} given" if not self.drawn.all() else ""
        return f"Sample({len(self)} rows{given}, method={self.options.method.name!r}, p={self.options.p:g})"

    def __getstate__(self) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(self)} | {"survey": None}

    def pool_of(self, X: Any) -> Pool:
        return as_pool(X, self.origin.encoding if self.origin else None)

    def survey_of(self, pool: Pool, options: Options, seed: int) -> Survey:
        """A survey of the pool for these options. Raises unless the pool is the one that the rows came from."""
        remedy = "Pass the same rows and columns, in the same order, as when the sample was chosen."
        if self.origin and pool.shape != self.origin.shape:
            raise InputError(f"X has shape {pool.shape}, but the sample came from shape {self.origin.shape}. {remedy}")
        check_positions("The sample", self.indices, len(pool))
        survey = self.survey
        same_model = survey and (survey.intercept, survey.basis.features) == (options.intercept, options.features)
        if not (survey and same_model and survey.describes(pool)):
            survey = Survey.of(pool, intercept=options.intercept, features=options.features, seed=seed)
        if self.origin and fingerprint(survey.rows(self.indices)) != self.origin.fingerprint:
            raise InputError(f"X is not the table that the sample came from: it was re-sorted or edited. {remedy}")
        return survey

    def cut_short(self, count: int) -> "Sample":
        """The first `count` rows, for when labelling stopped inside the last batch. They stand in for the rest of it."""
        assert self.survey is not None
        lost = len(self) - count
        standing = self.drawn[:count] & (self.sequential | (np.arange(count) >= len(self) - self.last_batch))
        weights, variances = self.weights[:count].copy(), self.variances[:count].copy()
        if standing.any():
            weights[standing], variances[standing] = stretched(
                weights[standing], variances[standing], 1 + lost / standing.sum()
            )
        elif lost and self.spent > self.last_batch:
            # Nothing of the batch is left, so the earlier rows take back the share that they gave it.
            kept = 1 - self.last_batch / self.spent
            weights, variances = (weights - 1) / kept + 1, variances / kept**2
        return replace(
            self,
            indices=self.indices[:count],
            weights=weights,
            variances=variances,
            drawn=self.drawn[:count],
            last_batch=self.last_batch - lost,
            spent=self.spent - lost,
            origin=Origin.of(self.survey, self.indices[:count]),
        )

    def save(self, path: PathLike) -> None:
        """Write JSON. A file that is already there is replaced only once the new one is complete."""
        save_record(path, "sample", self.to_record())

    @classmethod
    def load(cls, path: PathLike, *, features: Any = None) -> "Sample":
        """Read what `save` wrote. If the sample used a transformer, pass its `transformer` as `features`."""
        return load_record(path, "sample", lambda record: cls.from_record(record, features))

    def to_record(self) -> Record:
        origin = self.origin and {
            "shape": self.origin.shape,
            "fingerprint": self.origin.fingerprint,
            "columns": self.origin.encoding and self.origin.encoding.to_record(),
        }
        return {
            **{name: getattr(self, name).tolist() for name in _ARRAYS},
            **{name: getattr(self, name) for name in ("last_batch", "spent", "sequential", "seed")},
            "options": self.options.to_record(),
            "origin": origin,
            "penalty": self.penalty and [part.tolist() for part in self.penalty],
        }

    @classmethod
    def from_record(cls, record: Record, transformer: Any = None) -> "Sample":
        origin, penalty = record["origin"], record["penalty"]
        if origin:
            encoding = origin["columns"] and Encoding.from_record(origin["columns"])
            origin = Origin(tuple(origin["shape"]), origin["fingerprint"], encoding)
        return cls(
            **{name: record[name] for name in (*_ARRAYS, "last_batch", "spent", "sequential", "seed")},
            options=Options.from_record(record["options"], transformer),
            origin=origin,
            penalty=penalty and (np.array(penalty[0], np.intp), np.array(penalty[1])),
        )


def stretched(weights: Floats, variances: Floats, factor: float) -> tuple[Floats, Floats]:
    """Weights and variances of rows that also stand for others lost at random, `factor` times as many in all."""
    return factor * weights, factor**2 * variances + factor * max(factor - 1, 0) * weights
