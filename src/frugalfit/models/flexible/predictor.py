"""The fitted flexible model, as plain data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from frugalfit.arrays import Block, Floats
from frugalfit.geometry.inputs import InputMap, Inputs
from frugalfit.gp.posterior_covariance import PosteriorCovariance
from frugalfit.gp.process import GaussianProcess
from frugalfit.models.linear import LinearPredictor
from frugalfit.models.predictor import Prediction, Predictor

# Views are made for so many rows at a time, which bounds the memory.
_TILE_ROWS = 2048
# Fitted processes guide a design better than the prior only if they have labels enough for the columns, leave little
# of their variance unexplained, and leave the trend little say. With few labels to a column, sparse members were found
# to fit chance patterns and then to choose rows by them.
_LEAST_LABELS_PER_COLUMN, _MOST_UNEXPLAINED, _MOST_TREND_WEIGHT = 1.5, 0.45, 0.25


@dataclass(frozen=True, eq=False)
class FlexiblePredictor(Predictor):
    """A weighted sum of Gaussian processes, the trend and a single index. Its spread comes from the processes."""

    kind = "flexible"
    input_map: InputMap
    points: Floats
    """The labelled rows, as `input_map.points` gives them."""
    members: tuple[GaussianProcess, ...]
    weights: Floats
    """Each member's weight."""
    trend: LinearPredictor | None
    trend_weight: float
    """The weights add up to more than 1 if a member was fitted to the trend's residuals, since it brings the trend."""
    limits: tuple[float, float]
    """A prediction passes these only as far as the trend does."""
    index: LinearPredictor | None = None
    """A function of one learned direction."""
    index_weight: float = 0.0

    def __post_init__(self) -> None:
        if self.members[0].inputs is None:
            inputs = self.input_map.views(self.points)
            object.__setattr__(self, "members", tuple(replace(member, inputs=inputs) for member in self.members))

    def mean(self, rows: Block) -> Floats:
        mean = [self.weights @ [member.mean(inputs) for member in self.members] for inputs in self._inputs(rows)]
        return self._with_trend(np.concatenate([np.empty(0), *mean]), rows)

    def predict(self, rows: Block) -> Prediction:
        parts = (combined(self.weights, [m.predict(inputs) for m in self.members]) for inputs in self._inputs(rows))
        return self._prediction(np.hstack([np.empty((2, 0)), *parts]), rows)

    def posterior_covariance(self, rows: Block) -> PosteriorCovariance:
        inputs = self._seen(rows)
        return PosteriorCovariance.mixture(self.weights, [m.posterior_covariance(inputs) for m in self.members])

    def predict_with_covariance(self, rows: Block) -> tuple[Prediction, PosteriorCovariance]:
        inputs = self._seen(rows)
        latents, covariances = zip(*(member.latent_with_covariance(inputs) for member in self.members), strict=True)
        moments = combined(self.weights, [m.unwarp(*latent) for m, latent in zip(self.members, latents, strict=True)])
        return self._prediction(moments, rows), PosteriorCovariance.mixture(self.weights, list(covariances))

    @property
    def design_guide(self) -> Predictor | None:
        """The member with the most weight, alone, if the processes fit well.

        A poor member has little weight but a large variance. In the mixture it would draw labels to where only it is unsure.
        """
        unexplained = np.average([member.typical_variance for member in self.members], weights=self.weights)
        has_enough = len(self.points) >= _LEAST_LABELS_PER_COLUMN * len(self.input_map.low)
        is_curved = self.trend_weight + self.index_weight < _MOST_TREND_WEIGHT
        if not (has_enough and is_curved and unexplained < _MOST_UNEXPLAINED):
            return None
        return replace(self, members=(self.members[int(self.weights.argmax())],), weights=np.ones(1))

    def _prediction(self, moments: Floats, rows: Block) -> Prediction:
        mean, variance = moments
        return Prediction(self._with_trend(mean, rows), bounded_spread(variance, self.limits))

    def _with_trend(self, mean: Floats, rows: Block) -> Floats:
        if self.trend is None:
            return mean.clip(*self.limits)
        mean = mean + self.index_weight * self.index.mean(rows) if self.index else mean
        return limited(mean + self.trend_weight * (trend := self.trend.mean(rows)), trend, self.limits)

    def _seen(self, rows: Block) -> Inputs:
        """Return the views of the rows that any member reads."""
        views = {term.view for member in self.members for term in member.covariance.terms}
        return self.input_map.views(self.input_map.points(rows), views)

    def _inputs(self, rows: Block) -> Iterator[Inputs]:
        for start in range(0, rows.shape[0], _TILE_ROWS):
            yield self._seen(rows[start : start + _TILE_ROWS])


def combined(weights: Floats, moments: list[tuple[Floats, Floats]]) -> Floats:
    """Return the weighted sum of the members' means and the weighted mean of their variances, with shape (2, rows)."""
    means, variances = np.swapaxes(moments, 0, 1)
    return np.array([weights @ means, weights @ variances / weights.sum()])


def bounded_spread(variance: Floats, limits: tuple[float, float]) -> Floats:
    """Return the standard deviation, capped at half of the limits' distance, which none can exceed (Popoviciu)."""
    return np.minimum(np.sqrt(variance), (limits[1] - limits[0]) / 2)


def limited(mean: Floats, trend: Floats, limits: tuple[float, float]) -> Floats:
    """Keep predictions within the limits, or else no further out than the trend is."""
    return mean.clip(np.fmin(trend, limits[0]), np.fmax(trend, limits[1]))
