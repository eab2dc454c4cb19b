"""The rows chosen for labelling, and how they were chosen."""

from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from frugalfit.arguments import check_positions
from frugalfit.arrays import NO_ROWS, Floats, Mask, Positions, frozen
from frugalfit.errors import InputError
from frugalfit.pool.encoding import Encoding
from frugalfit.pool.missing import Placeholders
from frugalfit.sampling.design import Choice, Design
from frugalfit.sampling.options import Options
from frugalfit.sampling.prices import Prices


@dataclass(frozen=True)
class Origin:
    """Enough of the pool to know it again, and to profile it in the same way."""

    shape: tuple[int, int]
    fingerprint: str
    """A hash of the selected rows alone, since they are what the labels belong to."""
    encoding: Encoding | None
    seed: int
    """This fixes the profile's coreset, and every other random choice that a fit makes."""
    placeholders: Placeholders | None = None
    """What stands in the pool's empty cells, if a transformer or a regressor takes those."""


@dataclass(frozen=True, eq=False)
class Selection:
    """Some rows of a pool, with the design that chose them. This is all that models and inference know of a sample.

    The public `Sample` adds the goal, and saving.
    """

    indices: Positions
    """The rows' positions in the pool. They are distinct, and in the order in which they were asked for."""
    design: Design
    excluded: Positions = field(default_factory=lambda: NO_ROWS)
    """The positions that are never to be asked for."""
    options: Options = field(default_factory=Options)
    origin: Origin | None = None
    """This is None for rows that the user gave, until they are first used with a pool."""
    penalty: tuple[Positions, Floats] | None = None
    """The rows and weights over which Li and Tai's two-stage method sums its penalty, in place of the whole pool."""
    prices: Prices | None = None
    earlier: int = 0
    """How many rows there were before the last batch was added."""

    def __post_init__(self) -> None:
        for name in ("indices", "excluded"):
            object.__setattr__(self, name, frozen(getattr(self, name), np.intp))
        if self.design.weights.shape != self.indices.shape:
            raise ValueError("a sample needs one weight for each row")

    @classmethod
    def given(cls, indices: ArrayLike) -> Self:
        """Make a sample of rows that were labelled beforehand, however they were chosen.

        Pass the result to `select` or `learn` as `after`.
        """
        rows = check_positions("indices", indices)
        values, counts = np.unique(rows, return_counts=True)
        if np.any(counts > 1):
            raise InputError(
                f"indices holds row {values[counts.argmax()]} twice. Give each row once, with its mean label."
            )
        return cls(rows, Design.given(len(rows)))

    @property
    def new(self) -> Positions:
        """The positions that the last call of `select` added."""
        return self.indices[self.earlier :]

    @property
    def weights(self) -> Floats:
        """The weight of each row's loss. It is 1 for a row that was given, or chosen by the labels before it."""
        return self.design.weights

    @property
    def drawn(self) -> Mask:
        """For each row, whether frugalfit chose it. The others were given by the user."""
        return ~self.design.rows(Choice.GIVEN)

    @property
    def transformer(self) -> Any:
        """The fitted copy of the transformer that was passed as `features`, if any. `load` needs it again."""
        return getattr(self.options.features, "transformer", None)

    def __len__(self) -> int:
        return len(self.indices)


AnySelection = TypeVar("AnySelection", bound=Selection)
"""A function that extends a selection returns the class that it was given, so a `Sample` keeps its goal."""
