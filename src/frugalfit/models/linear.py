"""The trend as a predictor."""

from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Block, Floats
from frugalfit.features import FeatureMap
from frugalfit.losses import Link
from frugalfit.models.predictor import Prediction, Predictor, PredictorFit
from frugalfit.models.training import TrainingSet
from frugalfit.models.trend import Trend
from frugalfit.pool.tiles import tiles
from frugalfit.records import Record, nullable


@dataclass(frozen=True, eq=False)
class LinearPredictor(Predictor):
    """link(features(rows) @ coef + intercept)"""

    kind = "linear"
    coef: Floats
    intercept: float
    link: Link
    features: FeatureMap | None

    def mean(self, rows: Block) -> Floats:
        with np.errstate(invalid="ignore", over="ignore"):
            return self.link(np.concatenate([tile @ self.coef for tile in tiles(rows, self.features)]) + self.intercept)

    def predict(self, rows: Block) -> Prediction:
        return Prediction(self.mean(rows), np.ones(rows.shape[0]))

    def to_record(self) -> Record:
        return {"coef": nullable(self.coef), "intercept": nullable(self.intercept)}

    @classmethod
    def from_record(cls, record: Record, link: Link, features: FeatureMap | None) -> "LinearPredictor":
        return cls(np.array(record["coef"], float), float(np.array(record["intercept"], float)), link, features)


def linear_fit(training: TrainingSet, trend: Trend) -> PredictorFit:
    coef, intercept = training.survey.basis.to_user_units(trend.solution.x)
    predictor = LinearPredictor(coef, intercept, training.link, training.survey.features)
    return PredictorFit(predictor, Prediction(trend.held_out, np.ones(len(trend.held_out))))
