"""The fitted model of a study and its related studies, as plain data."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from frugalfit.arrays import Block, Floats
from frugalfit.gp.posterior_covariance import PosteriorCovariance
from frugalfit.models.flexible.predictor import combined
from frugalfit.models.predictor import Prediction, Predictor


@dataclass(frozen=True, eq=False)
class RelatedPredictor(Predictor):
    """A weighted mean of a model of all the studies, asked about the pool's own, and a model of that one alone."""

    kind = "related"
    joint: Predictor
    """Its rows end with a 0/1 column for each related study."""
    studies: int
    own: Predictor | None = None
    own_weight: float = 0.0

    def mean(self, rows: Block) -> Floats:
        return self._weights @ [predictor.mean(seen) for predictor, seen in self._parts(rows)]

    def predict(self, rows: Block) -> Prediction:
        found = (predictor.predict(seen) for predictor, seen in self._parts(rows))
        mean, variance = combined(self._weights, [(each.mean, each.spread**2) for each in found])
        return Prediction(mean, np.sqrt(variance))

    def posterior_covariance(self, rows: Block) -> PosteriorCovariance:
        parts = [predictor.posterior_covariance(seen) for predictor, seen in self._parts(rows)]
        return PosteriorCovariance.mixture(self._weights, parts)

    @property
    def design_guide(self) -> Predictor | None:
        return self if self.joint.design_guide else None

    @property
    def _weights(self) -> Floats:
        return np.array([1 - self.own_weight, self.own_weight] if self.own else [1.0])

    def _parts(self, rows: Block) -> list[tuple[Predictor, Block]]:
        joint = self.joint, with_columns(rows, np.zeros((rows.shape[0], self.studies)))
        return [joint, (self.own, rows)] if self.own else [joint]


def with_columns(rows: Block, columns: Floats) -> Block:
    """Append columns to some rows, which stay sparse if they are."""
    if sparse.issparse(rows):
        return sparse.hstack([rows, sparse.csr_array(columns)], format="csr")
    return np.c_[rows, columns]
