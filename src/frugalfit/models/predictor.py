"""What every kind of model gives: means, spreads and covariances. `inference/distribution.py` calibrates them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from frugalfit.arrays import Block, Floats
from frugalfit.gp.posterior_covariance import PosteriorCovariance
from frugalfit.models.validation import HeldOut
from frugalfit.records import Tagged

TAIL_FREEDOM = 4
"""Where errors need a tail, it is Student's with these degrees of freedom, a usual choice in robust regression."""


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
        """Return how the doubts about these rows go together. Each variance plus its noise is about spread^2."""

    def predict_with_covariance(self, rows: Block) -> tuple[Prediction, PosteriorCovariance]:
        """Return both `predict` and `posterior_covariance`. Override it if the two can share their work."""
        return self.predict(rows), self.posterior_covariance(rows)

    @property
    def design_guide(self) -> "Predictor | None":
        """The predictor whose posterior says which rows to label, or None if the default method's prior does better."""
        return None


@dataclass(frozen=True, eq=False)
class Bounded(Predictor):
    """Another predictor, whose means are kept within the labels' range."""

    kind = "bounded"
    inner: Predictor
    limits: tuple[float, float]

    def mean(self, rows: Block) -> Floats:
        return self.inner.mean(rows).clip(*self.limits)

    def predict(self, rows: Block) -> Prediction:
        return self._clipped(self.inner.predict(rows))

    def posterior_covariance(self, rows: Block) -> PosteriorCovariance:
        return self.inner.posterior_covariance(rows)

    def predict_with_covariance(self, rows: Block) -> tuple[Prediction, PosteriorCovariance]:
        prediction, covariance = self.inner.predict_with_covariance(rows)
        return self._clipped(prediction), covariance

    @property
    def design_guide(self) -> Predictor | None:
        return self.inner.design_guide

    def _clipped(self, prediction: Prediction) -> Prediction:
        return Prediction(prediction.mean.clip(*self.limits), prediction.spread)


def bounded(predictor: Predictor, limits: tuple[float, float]) -> Predictor:
    """Keep a predictor within the limits. An open end becomes the largest float, since JSON cannot store infinity."""
    low, high = np.nan_to_num(limits).tolist()
    return predictor if np.isinf(limits).all() else Bounded(predictor, (low, high))


class Spread(Tagged, ABC):
    """A label's standard deviation, for predictors that have no variance of their own."""

    @abstractmethod
    def at(self, rows: Block, means: Floats) -> Floats: ...

    @abstractmethod
    def posterior_covariance(self, rows: Block, means: Floats) -> PosteriorCovariance: ...


@dataclass(frozen=True)
class PredictorFit:
    """A predictor, with its held-out predictions and its learning curve."""

    predictor: Predictor
    held_out: HeldOut
    reducible: float = 0.5
    """The share of the squared error that unlimited labels would remove."""
    rate: float = 0.5
    """That share falls as labels^-rate."""

    def within(self, limits: tuple[float, float]) -> "PredictorFit":
        """Return the same fit with all its predictions, the held-out ones too, kept within the limits."""
        held_out = replace(self.held_out, mean=self.held_out.mean.clip(*limits))
        return replace(self, predictor=bounded(self.predictor, limits), held_out=held_out)
