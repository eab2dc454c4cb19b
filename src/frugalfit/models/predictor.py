"""What every kind of model gives to `predict`, and to the inference about its errors."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from frugalfit.arrays import Block, Floats
from frugalfit.records import Record


@dataclass(frozen=True)
class Prediction:
    mean: Floats
    spread: Floats
    """The standard deviation of a label about `mean`, noise included. Inference calibrates its overall size."""


class Predictor(ABC):
    """One target's fitted function of the pool's encoded rows. It holds no pool, and a row's result ignores other rows."""

    kind: ClassVar[str]
    """Its name in a saved model."""

    @abstractmethod
    def predict(self, rows: Block) -> Prediction: ...

    def mean(self, rows: Block) -> Floats:
        """Override this where the mean alone is cheaper."""
        return self.predict(rows).mean

    @abstractmethod
    def to_record(self) -> Record: ...


@dataclass(frozen=True)
class PredictorFit:
    predictor: Predictor
    held_out: Prediction
    """For each label of the training set, the prediction made without it. Where there is none, its spread is infinite."""
    optimism: float = 1.0
    """The factor by which held-out errors fall short of fresh ones, because settings were tuned on the same labels."""
    reducible: float = 0.5
    """The share of the squared error that unlimited labels would remove."""
    rate: float = 0.5
    """That share falls as labels^-rate."""
