"""The trend as a predictor."""

from dataclasses import dataclass, replace

import numpy as np

from frugalfit.arrays import Block, FloatOrNaN, Floats, WithGaps
from frugalfit.features import FeatureMap
from frugalfit.gp.posterior_covariance import PosteriorCovariance
from frugalfit.losses import Link
from frugalfit.losses.splines import LearnedLink
from frugalfit.models.predictor import Prediction, Predictor, PredictorFit, Spread
from frugalfit.models.spread import LeverageSpread
from frugalfit.models.training import TrainingSet
from frugalfit.models.trend import Trend
from frugalfit.models.validation import HeldOut
from frugalfit.pool.tiles import tiles


@dataclass(frozen=True, eq=False)
class LinearPredictor(Predictor):
    """Predicts link(features(rows) @ coef + intercept). For a target with no labels, the coefficients are NaN."""

    kind = "linear"
    coef: WithGaps
    intercept: FloatOrNaN
    link: Link
    features: FeatureMap | None
    spread: Spread | None = None
    """It is None for a model that was fitted with no measure of its errors."""

    def __post_init__(self) -> None:
        self.coef.flags.writeable = False

    def index(self, rows: Block) -> Floats:
        return (
            np.concatenate([np.empty(0), *(tile @ self.coef for tile in tiles(rows, self.features))]) + self.intercept
        )

    def standardised(self, centre: float, scale: float) -> "LinearPredictor":
        """Return a predictor with the same predictions, whose index is (index - centre) / scale.

        The link must be a spline or the identity.
        """
        knots, slopes, start = self.link.arguments or ([0, 1], [1, 1], 0)
        link = Link.spline((np.array(knots) - centre) / scale, np.array(slopes) * scale, start)
        return replace(self, coef=self.coef / scale, intercept=(self.intercept - centre) / scale, link=link)

    def mean(self, rows: Block) -> Floats:
        with np.errstate(invalid="ignore", over="ignore"):
            return self.link(self.index(rows))

    def predict(self, rows: Block) -> Prediction:
        mean = self.mean(rows)
        return Prediction(mean, self.spread.at(rows, mean) if self.spread else np.full(len(mean), np.nan))

    def posterior_covariance(self, rows: Block) -> PosteriorCovariance:
        assert self.spread is not None
        return self.spread.posterior_covariance(rows, self.mean(rows))


def linear_fit(training: TrainingSet, trend: Trend) -> PredictorFit:
    """Turn a fitted trend into a predictor in the user's units, with a spread that is fitted to its held-out errors."""
    (coef, intercept), link = training.profile.basis.to_user_units(trend.solution.x), training.link
    # A plain fit passes through a label of leverage 1 whatever it is, so that label tests nothing.
    means = np.where((trend.weighted.leverage > 1 - 1e-6) & (trend.assisted is None), np.nan, trend.held_out)
    spread = LeverageSpread.of(training, means)
    predictor = LinearPredictor(coef, intercept, link, training.profile.features, spread)
    predictor = predictor.standardised(*trend.standardising) if isinstance(link, LearnedLink) else predictor
    # Least squares on m labels has an excess of about rank / m, and a surrogate's help about halves that.
    excess = len(trend.solution.x) / len(training.labels) / (2 if trend.assisted else 1)
    return PredictorFit(predictor, HeldOut(means, spread.held_out(training.rows, means)), excess / (1 + excess), 1.0)
