"""The options that a sample remembers."""

from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from frugalfit.errors import InputError
from frugalfit.features import FeatureMap, fit_features
from frugalfit.losses import Loss, PowerLoss, as_loss
from frugalfit.pool import Pool
from frugalfit.records import Record, from_record, to_record
from frugalfit.sampling.auto import Auto
from frugalfit.sampling.methods import as_sampler, sampler_from_record, sampler_to_record
from frugalfit.sampling.sampler import Sampler


class Default(Enum):
    """Marks `features` as not given, since None means no features."""

    INHERIT = "inherit"

    def __repr__(self) -> str:
        return "<as before>"


INHERIT = Default.INHERIT


class OptionChanges(NamedTuple):
    """The arguments that `select`, `learn` and `fit` share, as the user gave them. A default changes nothing."""

    method: str | Sampler | None = None
    p: float | None = None
    loss: str | None = None
    intercept: bool | None = None
    features: Any = INHERIT


@dataclass(frozen=True)
class Options:
    """The arguments of `select` that later batches and fits take over, unless they are given anew."""

    method: Sampler = field(default_factory=Auto)
    loss: Loss = field(default_factory=PowerLoss)
    intercept: bool = True
    features: FeatureMap | None = None

    @property
    def p(self) -> float:
        return self.loss.p

    @property
    def loss_argument(self) -> str:
        """The argument that asks for this loss, as the user would write it."""
        return f"p={self.p:g}" if isinstance(self.loss, PowerLoss) else f"loss={self.loss.name!r}"

    def to_record(self) -> Record:
        """The method and the loss are stored by name, and looked up again in `METHODS` and `NAMED_LOSSES`."""
        return {
            "method": sampler_to_record(self.method),
            "loss": {"name": self.loss.name, "p": self.p},
            "intercept": self.intercept,
            "features": to_record(self.features, FeatureMap | None),
        }

    @classmethod
    def from_record(cls, record: Record, supplied: Record) -> "Options":
        name, p = record["loss"]["name"], record["loss"]["p"]
        return cls(
            sampler_from_record(record["method"]),
            as_loss(None, p) if name == PowerLoss.name else as_loss(name, None),
            from_record(record["intercept"], bool),
            from_record(record["features"], FeatureMap | None, **supplied),
        )

    def changed(self, pool: Pool, changes: OptionChanges) -> "Options":
        """Return these options, with each argument that the user gave in place of the old value."""
        method, p, loss, intercept, features = changes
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
