"""What every kind of model gives to `predict`, and to the inference about its errors."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from frugalfit.arrays import Block, Floats
from frugalfit.gp.process import Joint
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
    def joint(self, rows: Block) -> Joint:
        """On the scale of the rows' spreads."""

    @property
    def guides_design(self) -> bool:
        """Whether `joint` says better than the default method's prior which rows to label."""
        return False


class Spread(Tagged, ABC):
    """A label's standard deviation, for predictors that have no variance of their own."""

    @abstractmethod
    def at(self, rows: Block, means: Floats) -> Floats: ...

    @abstractmethod
    def joint(self, rows: Block, means: Floats) -> Joint: ...


@dataclass(frozen=True)
class PredictorFit:
    predictor: Predictor
    held_out: HeldOut
    reducible: float = 0.5
    """The share of the squared error that unlimited labels would remove."""
    rate: float = 0.5
    """That share falls as labels^-rate."""
