"""The public `Sample`: chosen rows, with the goal that they were chosen for."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from frugalfit.errors import InputError
from frugalfit.factors.space_pool import SpacePool
from frugalfit.geometry import PoolProfile
from frugalfit.goals import Goal
from frugalfit.inference.spec import Spec
from frugalfit.records import PathLike, from_record, load_record, save_record
from frugalfit.sampling.options import Options
from frugalfit.sampling.profiles import pool_for, profile_for
from frugalfit.sampling.selection import Selection

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False)
class Sample(Selection):
    """Rows to label, with their loss weights. A sample never changes. Make one with `select` or `Sample.given`.

    Attributes:
        indices: The rows' positions in the pool. They are distinct, and in the order in which they were asked for.
        design: How each batch of them was chosen.
        excluded: The positions that are never to be asked for.
        goal: What the labels are for. None means the trend and predictions.
        known_specs: The goal's specs on columns of the pool. Rows that break them are among the excluded.
        space_pool: If `learn` was given a space, this holds the space and the rows that it has given.
    """

    goal: Goal | None = None
    known_specs: tuple[Spec, ...] = ()
    space_pool: SpacePool | None = None

    @property
    def pool(self) -> "pl.DataFrame":
        """The rows that a space has given, with its defined columns. `indices` are positions in this frame."""
        if self.space_pool is None:
            raise InputError("These rows came from your own pool, which is not kept. Use the X that you passed.")
        return self.space_pool.frame

    def profile_of(self, X: Any, options: Options) -> PoolProfile:
        """Return the profile of the pool X that the rows came from, and refuse any other."""
        profile = profile_for(self, pool_for(self, X), options)
        profile.is_fair_draw = self.space_pool.stands_for_space if self.space_pool else None
        return profile

    def __repr__(self) -> str:
        given = f", {np.sum(~self.drawn)} given" if not self.drawn.all() else ""
        return f"Sample({len(self)} rows{given}, method={self.options.method.name!r}, {self.options.loss_argument})"

    def save(self, path: PathLike) -> None:
        """Write the sample as JSON. A file that is already there is replaced only once the new one is complete."""
        save_record(path, "sample", self)

    @classmethod
    def load(cls, path: PathLike, *, features: Any = None) -> "Sample":
        """Read what `save` wrote. If the sample used a transformer, pass its `transformer` as `features`."""
        return load_record(path, "sample", lambda record: from_record(record, cls, features=features))
