"""The options that a sample remembers."""

from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any

import numpy as np

from frugalfit.errors import InputError
from frugalfit.features import FeatureMap
from frugalfit.features.choice import fit_features
from frugalfit.losses import Loss, PowerLoss, as_loss
from frugalfit.pool import Pool
from frugalfit.sampling.auto import Auto
from frugalfit.sampling.methods import as_sampler
from frugalfit.sampling.sampler import Sampler


class Default(Enum):
    """Marks `features` as not given, since None means no features."""

    INHERIT = "inherit"

    def __repr__(self) -> str:
        return "<as before>"


INHERIT = Default.INHERIT


@dataclass(frozen=True)
class Options:
    method: Sampler = field(default_factory=Auto)
    loss: Loss = field(default_factory=PowerLoss)
    intercept: bool = True
    features: FeatureMap | None = None

    @property
    def p(self) -> float:
        return self.loss.p

    @property
    def loss_argument(self) -> str:
        """As the user would write it."""
        return f"p={self.p:g}" if isinstance(self.loss, PowerLoss) else f"loss={self.loss.name!r}"

    def changed(
        self,
        pool: Pool,
        *,
        method: str | Sampler | None = None,
        p: float | None = None,
        loss: str | None = None,
        intercept: bool | None = None,
        features: Any = INHERIT,
    ) -> "Options":
        """These options, with the user's arguments in place of those that were given."""
        if intercept is not None and not isinstance(intercept, bool | np.bool_):
            raise InputError(f"intercept must be True or False, not {intercept!r}.")
        options = replace(
            self,
            method=self.method if method is None else as_sampler(method),
            loss=as_loss(loss, p, self.loss),
            intercept=self.intercept if intercept is None else bool(intercept),
        )
        if features is INHERIT or (self.features is not None and self.features.comes_from(features)):
            return options
        return replace(options, features=fit_features(features, pool))
