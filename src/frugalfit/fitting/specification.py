"""Everything that the user says about the model to fit, checked once."""

from dataclasses import dataclass
from typing import Any

from frugalfit.losses import Link, link_for
from frugalfit.models.penalty import check_penalty
from frugalfit.sampling.options import Options


@dataclass(frozen=True)
class Specification:
    options: Options
    link: Link
    penalty: float | None
    """None for "auto"."""

    @classmethod
    def of(cls, options: Options, link: str | Link, penalty: Any) -> "Specification":
        return cls(options, link_for(options.loss, link), check_penalty(penalty))
