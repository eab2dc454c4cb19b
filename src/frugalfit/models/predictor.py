"""What every kind of model gives to `predict`, and to the inference about its errors."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from frugalfit.arrays import Block, Floats
from frugalfit.gp.posterior_covariance import PosteriorCovariance
from frugalfit.models.validation import HeldOut
from frugalfit.records import Tagged


@dataclass(frozen=True)
class Prediction:
    mean: Floats
    spread: Floats
    """The standard deviation of a label about `mean`, noise included. Inference calibrates its overall size."""


class Predictor(Tagged, ABC):
    """One target's fitted function of the pool's encoded rows. It holds no pool, and a row's result ignores other rows."""

    @abstractmethod
    def mean(self, rows: Block) -> Floats: ...

    @abstractmethod
    def predict(self, rows: Block) -> Prediction: ...

    @abstractmethod
    def posterior_covariance(self, rows: Block) -> PosteriorCovariance:
        """On the scale of the rows' spreads."""

    @property
    def guides_design(self) -> bool:
        """Whether `posterior_covariance` says better than the default method's prior which rows to label."""
        return False


@dataclass(frozen=True, eq=False)
class Bounded(Predictor):
    """Another predictor, kept within the range that the user has stated."""

    kind = "bounded"
    inner: Predictor
    limits: tuple[float, float]

    def mean(self, rows: Block) -> Floats:
        return self.inner.mean(rows).clip(*self.limits)

    def predict(self, rows: Block) -> Prediction:
        found = self.inner.predict(rows)
        return Prediction(found.mean.clip(*self.limits), found.spread)

    def posterior_covariance(self, rows: Block) -> PosteriorCovariance:
        return self.inner.posterior_covariance(rows)

    @property
    def guides_design(self) -> bool:
        return self.inner.guides_design


def bounded(predictor: Predictor, limits: tuple[float, float]) -> Predictor:
    return predictor if np.isinf(limits).all() else Bounded(predictor, limits)


class Spread(Tagged, ABC):
    """A label's standard deviation, for predictors that have no variance of their own."""

    @abstractmethod
    def at(self, rows: Block, means: Floats) -> Floats: ...

    @abstractmethod
    def posterior_covariance(self, rows: Block, means: Floats) -> PosteriorCovariance: ...


@dataclass(frozen=True)
class PredictorFit:
    predictor: Predictor
    held_out: HeldOut
    reducible: float = 0.5
    """The share of the squared error that unlimited labels would remove."""
    rate: float = 0.5
    """That share falls as labels^-rate."""

    def within(self, limits: tuple[float, float]) -> "PredictorFit":
        held_out = replace(self.held_out, mean=self.held_out.mean.clip(*limits))
        return replace(self, predictor=bounded(self.predictor, limits), held_out=held_out)
