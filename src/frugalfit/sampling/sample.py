"""The rows chosen for labelling."""

from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from frugalfit.arguments import check_positions
from frugalfit.arrays import NO_ROWS, Floats, Mask, Positions, frozen
from frugalfit.errors import InputError
from frugalfit.pool.encoding import Encoding
from frugalfit.records import PathLike, Tagged, from_record, load_record, save_record
from frugalfit.sampling.design import Choice, Design
from frugalfit.sampling.options import Options
from frugalfit.sampling.prices import Prices


@dataclass(frozen=True)
class Origin:
    """Enough of the pool to know it again, and to profile it in the same way."""

    shape: tuple[int, int]
    fingerprint: str
    """Of the sample's own rows, since they are what the labels belong to."""
    encoding: Encoding | None
    seed: int
    """Fixes the profile's coreset, and every other random choice that a fit makes."""


class Purpose(Tagged):
    """What the labels are for. A sample only keeps it: its kinds are the classes of `frugalfit.goals`."""


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows to label, with their loss weights. Immutable. Make one with `select` or `Sample.given`.

    Attributes:
        indices: Distinct row positions, in the order asked.
        design: How each batch of them was chosen.
        excluded: Positions that are never to be asked for.
    """

    indices: Positions
    design: Design
    excluded: Positions = field(default_factory=lambda: NO_ROWS)
    options: Options = field(default_factory=Options)
    origin: Origin | None = None
    penalty: tuple[Positions, Floats] | None = None
    prices: Prices | None = None
    earlier: int = 0
    """How many rows it had before the last call."""
    goal: Purpose | None = None

    def __post_init__(self) -> None:
        for name in ("indices", "excluded"):
            object.__setattr__(self, name, frozen(getattr(self, name), np.intp))
        if self.design.weights.shape != self.indices.shape:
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
        return cls(rows, Design.given(len(rows)))

    @property
    def new(self) -> Positions:
        """The positions that the last call added."""
        return self.indices[self.earlier :]

    @property
    def weights(self) -> Floats:
        """The weight of each row's loss. It is 1 for a row that was given, or chosen by the labels before it."""
        return self.design.weights

    @property
    def drawn(self) -> Mask:
        """Whether each row was chosen here, as opposed to given."""
        return ~self.design.rows(Choice.GIVEN)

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
        save_record(path, "sample", self)

    @classmethod
    def load(cls, path: PathLike, *, features: Any = None) -> "Sample":
        """Read what `save` wrote. If the sample used a transformer, pass its `transformer` as `features`."""
        import_module("frugalfit.goals")  # defines the kinds of Purpose
        return load_record(path, "sample", lambda record: from_record(record, cls, features=features))
