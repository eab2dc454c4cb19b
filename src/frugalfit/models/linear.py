"""The trend as a predictor."""

from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Block, Floats
from frugalfit.features import FeatureMap
from frugalfit.losses import Link
from frugalfit.models.grouping import linear_group_optimism
from frugalfit.models.predictor import Prediction, Predictor, PredictorFit
from frugalfit.models.spread import Spread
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
    spread: Spread | None = None
    """None for a model that was fitted with no measure of its errors."""

    def mean(self, rows: Block) -> Floats:
        with np.errstate(invalid="ignore", over="ignore"):
            return self.link(
                np.concatenate([np.empty(0), *(tile @ self.coef for tile in tiles(rows, self.features))])
                + self.intercept
            )

    def predict(self, rows: Block) -> Prediction:
        mean = self.mean(rows)
        return Prediction(mean, self.spread.at(rows, mean) if self.spread else np.full(len(mean), np.nan))

    def to_record(self) -> Record:
        spread = self.spread.to_record() if self.spread else None
        return {"coef": nullable(self.coef), "intercept": nullable(self.intercept), "spread": spread}

    @classmethod
    def from_record(cls, record: Record, link: Link, features: FeatureMap | None) -> "LinearPredictor":
        spread = Spread.from_record(record["spread"]) if record["spread"] else None
        return cls(np.array(record["coef"], float), float(np.array(record["intercept"], float)), link, features, spread)


def linear_fit(training: TrainingSet, trend: Trend) -> PredictorFit:
    coef, intercept = training.survey.basis.to_user_units(trend.solution.x)
    training.survey.candidates(len(training.sample))  # the reference rows then include the extreme ones
    # A plain fit passes through a label of leverage 1 whatever it is, so that label tests nothing.
    untested = (trend.weighted.leverage > 1 - 1e-6) & (trend.assisted is None)
    spread = Spread.of(training, np.where(untested, np.nan, trend.held_out))
    predictor = LinearPredictor(coef, intercept, training.link, training.survey.features, spread)
    held_out = Prediction(trend.held_out, np.where(untested, np.inf, spread.held_out(training.rows, trend.held_out)))
    # Least squares on m labels has an excess of about rank / m, and a surrogate's help about halves that.
    excess = len(trend.solution.x) / len(training.labels) / (2 if trend.assisted else 1)
    optimism = linear_group_optimism(training, trend.solution.x)
    return PredictorFit(predictor, held_out, optimism, reducible=excess / (1 + excess), rate=1.0)
