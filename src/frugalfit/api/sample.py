"""The public `Sample`: chosen rows, with the goal that they were chosen for."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from frugalfit.goals import Goal
from frugalfit.records import PathLike, from_record, load_record, save_record
from frugalfit.sampling.selection import Selection


@dataclass(frozen=True, eq=False)
class Sample(Selection):
    """Rows to label, with their loss weights. A sample never changes. Make one with `select` or `Sample.given`.

    Attributes:
        indices: The rows' positions in the pool. They are distinct, and in the order in which they were asked for.
        design: How each batch of them was chosen.
        excluded: The positions that are never to be asked for.
        goal: What the labels are for. None means the trend and predictions.
    """

    goal: Goal | None = None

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
