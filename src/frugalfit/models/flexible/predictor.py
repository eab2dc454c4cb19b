"""The fitted flexible model, as plain data."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from frugalfit.arrays import Block, Floats
from frugalfit.gp.covariance import NOISE, Covariance, Inputs
from frugalfit.gp.posterior import Posterior
from frugalfit.gp.regression import cross_kernels
from frugalfit.models.flexible.inputs import InputMap
from frugalfit.models.flexible.warp import Warp
from frugalfit.models.predictor import Prediction, Predictor
from frugalfit.records import Record, finite

VARIANCE_LABELS = 1000
_TILE_ROWS = 2048


@dataclass(frozen=True, eq=False)
class Member:
    """A Gaussian process on warped labels."""

    covariance: Covariance
    warp: Warp
    inputs: Inputs
    """Of the labelled rows."""
    dual: Floats
    noise: Floats
    """Of the first labels. A row's variance costs the square of their number, so it is conditioned on these alone."""
    typical_variance: float
    """Stands in for a row's own variance when its mean is unwarped, so that means cost no more than k*."""
    variance_function: tuple[float, ...] = (0.0,)
    """Any noise that comes after the warp, as for counts: a polynomial in the mean, from the constant up."""

    def mean(self, inputs: Inputs) -> Floats:
        latent = self.covariance.times(self.covariance.embed(inputs), self._embedded, self.dual)
        return self.warp.moments(latent, self.typical_variance)[0]

    def predict(self, inputs: Inputs) -> tuple[Floats, Floats]:
        """The mean and the variance of each row's label."""
        return self.unwarp(*self.latent(inputs))

    def latent(self, inputs: Inputs) -> tuple[Floats, Floats]:
        """The same for its warped label."""
        mean, variance = np.empty(len(inputs[NOISE])), self.covariance.noise(inputs)
        for rows, embedded, cross in cross_kernels(self.covariance, self._embedded, inputs):
            mean[rows] = cross @ self.dual
            variance[rows] += self.posterior.variance(cross[:, : len(self.noise)], self.covariance.diagonal(embedded))
        return mean, variance

    def unwarp(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        expected = self.warp.moments(mean, self.typical_variance)[0]
        noise = np.polynomial.polynomial.polyval(expected, self.variance_function)
        return expected, self.warp.moments(mean, variance)[1] + np.maximum(noise, 0)

    @cached_property
    def posterior(self) -> Posterior:
        """For variances only, which do not depend on the labels."""
        first = [part[: len(self.noise)] for part in self._embedded]
        return Posterior(self.covariance.between(first, first), self.noise, np.zeros(len(self.noise)))

    @cached_property
    def _embedded(self) -> list[Floats]:
        return self.covariance.embed(self.inputs)

    def to_record(self) -> Record:
        return {
            "covariance": self.covariance.to_record(),
            "warp": self.warp.to_record(),
            "dual": self.dual.tolist(),
            "noise": self.noise.tolist(),
            "typical_variance": self.typical_variance,
            "variance_function": list(self.variance_function),
        }

    @classmethod
    def from_record(cls, record: Record, inputs: Inputs) -> "Member":
        dual = finite(record["dual"])
        if len(dual) != len(inputs[NOISE]):
            raise ValueError("a labelled row is missing")
        covariance, warp = Covariance.from_record(record["covariance"]), Warp.from_record(record["warp"])
        noise, variance_function = finite(record["noise"]), tuple(finite(record["variance_function"]).tolist())
        return cls(covariance, warp, inputs, dual, noise, float(record["typical_variance"]), variance_function)


@dataclass(frozen=True, eq=False)
class FlexiblePredictor(Predictor):
    kind = "flexible"
    input_map: InputMap
    points: Floats
    """Of the labelled rows."""
    members: tuple[Member, ...]
    weights: Floats
    """Of the members."""
    trend: Predictor
    trend_weight: float
    """It is more than 1 less the members' weights if one of them was fitted to the trend's residuals."""
    limits: tuple[float, float]
    """The link's range."""

    def mean(self, rows: Block) -> Floats:
        mean = [self.weights @ [member.mean(inputs) for member in self.members] for inputs in self._inputs(rows)]
        return self._with_trend(np.concatenate([np.empty(0), *mean]), rows)

    def predict(self, rows: Block) -> Prediction:
        parts = (combined(self.weights, [m.predict(inputs) for m in self.members]) for inputs in self._inputs(rows))
        mean, variance = np.hstack([np.empty((2, 0)), *parts])
        return Prediction(self._with_trend(mean, rows), np.sqrt(variance))

    def _with_trend(self, mean: Floats, rows: Block) -> Floats:
        if self.trend_weight:
            mean += self.trend_weight * self.trend.mean(rows)
        return mean.clip(*self.limits)

    def _inputs(self, rows: Block) -> Iterator[Inputs]:
        names = {term.view for member in self.members for term in member.covariance.terms}
        for start in range(0, rows.shape[0], _TILE_ROWS):
            yield self.input_map.views(self.input_map.points(rows[start : start + _TILE_ROWS]), names)

    def to_record(self) -> Record:
        """The trend is left out, since a model stores it anyway."""
        return {
            "input_map": self.input_map.to_record(),
            "points": self.points.tolist(),
            "members": [member.to_record() for member in self.members],
            "weights": self.weights.tolist(),
            "trend_weight": self.trend_weight,
            "limits": list(self.limits),
        }

    @classmethod
    def from_record(cls, record: Record, trend: Predictor) -> "FlexiblePredictor":
        input_map, points = InputMap.from_record(record["input_map"]), finite(record["points"])
        inputs = input_map.views(points)
        members = tuple(Member.from_record(member, inputs) for member in record["members"])
        low, high = finite(record["limits"]).tolist()
        weights = finite(record["weights"]).reshape(len(members))
        return cls(input_map, points, members, weights, trend, float(record["trend_weight"]), (low, high))


def combined(weights: Floats, moments: list[tuple[Floats, Floats]]) -> Floats:
    """Shape (2, rows): the weighted sum of the members' means, and the weighted mean of their variances."""
    means, variances = np.swapaxes(moments, 0, 1)
    return np.array([weights @ means, weights @ variances / weights.sum()])
